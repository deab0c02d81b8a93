"""Read and write maps.npz, whose array names are `<image kind><index>_<name>`."""

import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ImageArrays = dict[str, NDArray[Any]]  # by name, such as "pixels"
ResultArrays = dict[str, ImageArrays]  # by image, such as "scan0"


def _is_compressible(image_key: str, name: str, array: NDArray[Any]) -> bool:
    """Floating-point maps and OCT speckle barely shrink, so deflating them only costs time."""
    is_speckle = image_key.startswith("scan") and name == "pixels"
    return array.dtype.kind != "f" and not is_speckle


def write_arrays(path: Path, arrays: ResultArrays, comment: bytes) -> None:
    with zipfile.ZipFile(path, "w", compresslevel=1) as archive:
        archive.comment = comment
        for image_key, image_arrays in arrays.items():
            for name, array in image_arrays.items():
                is_compressed = _is_compressible(image_key, name, array)
                archive.compression = zipfile.ZIP_DEFLATED if is_compressed else zipfile.ZIP_STORED
                with archive.open(f"{image_key}_{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, array)


def read_arrays(path: Path) -> ResultArrays:
    arrays: ResultArrays = defaultdict(dict)
    with np.load(path) as archive:
        for key in archive:
            image_key, _, name = key.partition("_")
            arrays[image_key][name] = archive[key]
    return dict(arrays)
