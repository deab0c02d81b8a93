"""Prove from a file's content that RetinaLens wrote it."""

import hashlib
import json
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

RESULT_NAME, MAPS_NAME, FIGURE_NAME = "result.json", "maps.npz", "figure.png"
SIGNATURE = "Written by RetinaLens"
OVERVIEW_SIGNATURE = f"{SIGNATURE}: overview"
ARRAY_NAME = re.compile(r"(scan|photo|localiser)\d+_\w+\.npy")
# Version 0.6.0 left figure.png unsigned, but always gave it this width and resolution.
UNSIGNED_OVERVIEW_WIDTH, UNSIGNED_OVERVIEW_DPI = 1677, 200
MAX_INSPECTED_BYTES = 2**28


def _read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_INSPECTED_BYTES)


def build_signature(companion_contents: Iterable[bytes] = ()) -> str:
    """Return metadata for an image, which also vouches for the text files written beside it."""
    digests = (hashlib.sha256(content).hexdigest() for content in companion_contents)
    return " ".join([SIGNATURE, *digests])


def is_signed_image(path: Path) -> bool:
    """PNG, TIFF, SVG and PDF all store the signature as plain bytes."""
    return SIGNATURE.encode() in _read_bytes(path)


def is_companion(path: Path, images: Iterable[Path]) -> bool:
    """Return whether one of `images` vouches for the unedited content of `path`."""
    digest = hashlib.sha256(_read_bytes(path)).hexdigest().encode()
    return any(digest in _read_bytes(image) for image in images if image.is_file())


def has_csv_header(path: Path, header_pattern: str) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(re.fullmatch(header_pattern, file.readline(2**16).rstrip()))


def is_result_document(path: Path) -> bool:
    try:
        return {"format", "notice", "models", "scans"} <= json.loads(_read_bytes(path)).keys()
    except ValueError, AttributeError:
        return False


def is_result_maps(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile:
        return False
    return bool(names) and all(map(ARRAY_NAME.fullmatch, names))


def is_result_figure(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG"]) as image:
            metadata, width = image.info, image.width
    except OSError, Image.DecompressionBombError:
        return False
    return metadata.get("Software") == OVERVIEW_SIGNATURE or (
        metadata.get("Software", "").startswith("Matplotlib")
        and width == UNSIGNED_OVERVIEW_WIDTH
        and round(metadata.get("dpi", [0])[0]) == UNSIGNED_OVERVIEW_DPI
    )


# In the order of removal: result.json never stands beside another case's arrays.
RESULT_PROOFS = {
    RESULT_NAME: is_result_document,
    FIGURE_NAME: is_result_figure,
    MAPS_NAME: is_result_maps,
}
