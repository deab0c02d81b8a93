"""Decode Heidelberg's .e2e through eyepy's index of the file."""

import shutil
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from eyepy.io.he.e2e_format import TypesEnum
from eyepy.io.he.e2e_reader import HeE2eReader
from numpy.typing import NDArray

from engine.case import Eye
from engine.codes import InputProblem
from engine.errors import InputError, MultiplePatientsError
from engine.io.decoded_image import (
    DecodedImage,
    DecodedPart,
    SkippedPart,
    convert_spacing,
    normalize_identity,
)
from engine.io.heidelberg import SCAN_PATTERNS, SCANNER, apply_display_transform
from engine.io.limits import check_dimensions, check_limits
from engine.storage.scratch import create_scratch_directory

PREFIX, PREFIX_BYTES = b"E2EMultipleVolumeFile", 64
CONTAINER_HEADER_BYTES = 60
IMAGE_HEADER = struct.Struct("<4xI4x2I")  # type, rows and columns
BSCAN_TYPE, LOCALISER_TYPE = 35652097, 33620481
LATERALITY_OFFSET = 14
EYES: dict[bytes, Eye] = {b"R": "OD", b"L": "OS"}


@cache
def _build_display_table() -> NDArray[np.uint8]:
    """Map each 16-bit float to its grey level. eyepy's own table reverses the mantissa's bits."""
    codes = np.arange(2**16)
    linear = np.ldexp(1 + (codes & 1023) / 1024, (codes >> 10) - 63)
    return apply_display_transform(linear.astype(np.float32))


@contextmanager
def _open_reader(path: Path) -> Iterator[HeE2eReader]:
    """eyepy takes a path, and offsets count from the end of any prefix, so that is cut off."""
    with create_scratch_directory() as scratch_directory:
        with path.open("rb") as source:
            if source.read(PREFIX_BYTES).startswith(PREFIX):
                with (path := scratch_directory / "volume.e2e").open("wb") as copy:
                    shutil.copyfileobj(source, copy)
        with HeE2eReader(path) as reader:
            folders = reader.file_hierarchy.all_folders
            if (
                max(f.start + CONTAINER_HEADER_BYTES + f.size for f in folders)
                > path.stat().st_size
            ):
                raise InputError(InputProblem.DAMAGED)
            yield reader


def _get_folders(structure: Any, folder_type: str) -> list[Any]:
    return structure.folders.get(TypesEnum[folder_type], [])


def _count_indexed_pixels(reader: HeE2eReader) -> int:
    images = (f for f in reader.file_hierarchy.all_folders if f.type == TypesEnum.image)
    pixel_count = sum(folder.size for folder in images) // 2
    check_limits(case_megapixels=pixel_count / 1e6)
    return pixel_count


def count_pixels(path: Path) -> int:
    with _open_reader(path) as reader:
        return _count_indexed_pixels(reader)


def _decode_images(structure: Any, image_type: int) -> Iterator[NDArray[np.uint8]]:
    for folder in _get_folders(structure, "image"):
        content = folder.get_bytes()
        stored_type, rows, columns = IMAGE_HEADER.unpack_from(content)
        if stored_type == image_type:
            check_dimensions(1, rows, columns)
            dtype = "<u2" if image_type == BSCAN_TYPE else "u1"
            values: NDArray[Any] = np.ndarray((rows, columns), dtype, content, IMAGE_HEADER.size)
            yield _build_display_table()[values] if image_type == BSCAN_TYPE else values


def _decode_series(series: Any) -> Iterator[DecodedPart]:
    """Each series has its own eye: one file may hold both."""
    laterality = (f.get_bytes()[LATERALITY_OFFSET:][:1] for f in _get_folders(series, "laterality"))
    eyes = {EYES[code] for code in laterality if code in EYES}
    patients = [
        normalize_identity(id=f.data.patient_id, name=f"{f.data.firstname} {f.data.surname}")
        for f in _get_folders(series.patient, "patient")
    ]
    series_fields: dict[str, Any] = {
        "scanner": SCANNER,
        "eye": eyes.pop() if len(eyes) == 1 else None,
        "patient": next(iter(patients), {}),
        "localiser_id": (series_id := object()),
    }
    for pixels in _decode_images(series, LOCALISER_TYPE):
        yield DecodedImage(pixels, is_localiser=True, **series_fields)
    slices = [one for one in series.slices.values() if _get_folders(one, "bscanmeta")]
    check_limits(slices=len(slices))
    description = str([f.data.text for f in _get_folders(series, "scanpattern")]).lower()
    is_circle = "circle" in description and len(slices) == 1
    expected_count, decoded_count = len(slices), 0
    for one in slices:
        meta = one._get_bscanmeta_data()
        if len(slices) > 1:  # a line or circle may carry the count of its whole protocol
            expected_count = max(expected_count, meta.n_bscans)
        with suppress(struct.error, TypeError):  # a truncated image is counted as missing
            for pixels in _decode_images(one, BSCAN_TYPE):
                decoded_count += 1
                yield DecodedImage(
                    pixels,
                    spacing=convert_spacing(meta.scale_y),
                    study_date=_format_date(meta.acquisitionTime),
                    is_raw=True,
                    series=series_id,
                    number=meta.aktImage,
                    pattern="circle" if is_circle else SCAN_PATTERNS.get(meta.scan_pattern),
                    # The vertical sign is unchecked on a real file, so only the angle is used.
                    line=(0, 0, meta.end_x - meta.start_x, meta.end_y - meta.start_y),
                    **series_fields,
                )
    if (missing := expected_count - decoded_count) > 0:
        error = InputError(InputProblem.MISSING_SLICES, missing=missing, total=expected_count)
        yield SkippedPart("Part of a series", error)


def _format_date(timestamp: object) -> str | None:
    digits = str(timestamp)[:10].replace("-", "")
    return digits if digits.isdigit() and digits > "1990" else None


def decode_file(path: Path) -> list[DecodedPart]:
    parts: list[DecodedPart] = []
    with _open_reader(path) as reader:
        _count_indexed_pixels(reader)
        if len({series.patient.id for series in reader.series}) > 1:
            raise MultiplePatientsError(
                "An .e2e file holds more than one patient. Export each alone."
            )
        for series in reader.series:
            try:
                parts += list(_decode_series(series))
            except InputError as error:
                parts.append(SkippedPart("A series", error))
            except Exception:  # eyepy reports damage as almost any exception
                parts.append(SkippedPart("A series", InputError(InputProblem.DAMAGED)))
    if not parts:
        raise InputError(InputProblem.DAMAGED)
    return parts
