"""Decode DICOM tomography, photographs and secondary captures. Tags are copied by allow-list."""

import logging
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, uid
from pydicom.errors import InvalidDicomError
from pydicom.filereader import read_file_meta_info
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import pixel_array

from engine.codes import InputProblem
from engine.errors import InputError
from engine.io import dicom_tags, jpeg_plugin
from engine.io.decoded_image import (
    DecodedImage,
    DecodedPart,
    format_scanner_name,
    normalize_identity,
)
from engine.io.limits import MEGABYTE, check_compression_ratio, check_dimensions, check_limits
from engine.io.photo_panels import separate_colour_panels
from engine.io.pixels import DisplayRange, convert_to_uint8, find_display_range

TOMOGRAPHY_MODALITIES = {"OPT", "OCT"}  # converters write the second, which is nonstandard
OTHER_MODALITIES = {"OP", "OT", "SC", "XC", ""}
META_OFFSET = 144  # after the preamble, "DICM" and the group length
PILLOW_SYNTAXES = (uid.JPEGBaseline8Bit, uid.JPEG2000, uid.JPEG2000Lossless)
MIN_WINDOW_USE = 1 / 8  # the fraction of a window that the pixel values must span


@contextmanager
def _silence_pydicom() -> Iterator[None]:
    """pydicom quotes invalid values in warnings and logs, and a value may be a patient's name."""

    def reject_record(record: logging.LogRecord) -> bool:
        return False

    logger = logging.getLogger("pydicom")
    logger.addFilter(reject_record)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.removeFilter(reject_record)


def _check_inflated_size(path: Path) -> None:
    """pydicom would inflate the whole file in memory."""
    with suppress(InvalidDicomError):
        meta = read_file_meta_info(path)
        if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            inflater = zlib.decompressobj(-zlib.MAX_WBITS)
            size, packed_size = 0, path.stat().st_size
            with path.open("rb") as file:
                file.seek(META_OFFSET + meta.FileMetaInformationGroupLength)
                while chunk := file.read(2**14):
                    size += len(inflater.decompress(chunk))
                    check_limits(inflated_megabytes=size / MEGABYTE)
                    check_compression_ratio(packed_size, size)


def _read_dataset(path: Path) -> Dataset:
    _check_inflated_size(path)
    return pydicom.dcmread(path, force=True, defer_size="1 MB")


def _read_image_dataset(path: Path) -> Dataset:
    dataset = _read_dataset(path)
    if "TransferSyntaxUID" not in dataset.file_meta:  # an old file, with no preamble
        syntaxes = uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntaxes[not dataset.original_encoding[0]]
    if "DirectoryRecordSequence" in dataset:
        raise InputError(InputProblem.METADATA)
    if "PixelData" not in dataset:
        is_intact = (
            "SeriesInstanceUID" in dataset and "Image Storage" not in dataset.SOPClassUID.name
        )
        raise InputError(InputProblem.NO_PIXEL_DATA if is_intact else InputProblem.DAMAGED)
    if _get_modality(dataset) not in TOMOGRAPHY_MODALITIES | OTHER_MODALITIES:
        raise InputError(InputProblem.OTHER_MODALITY)
    return dataset


def _get_modality(dataset: Dataset) -> str:
    return str(dataset.get("Modality") or "").upper()


def _get_dimensions(dataset: Dataset) -> tuple[int, int, int]:
    return int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns


@_silence_pydicom()
def list_referenced_paths(path: Path) -> list[Path]:
    """Return the files that the DICOMDIR at `path` indexes, all of them below its directory."""
    records = _read_dataset(path).DirectoryRecordSequence
    file_ids = (
        np.atleast_1d(r.ReferencedFileID).tolist() for r in records if r.get("ReferencedFileID")
    )
    relative_paths = (Path(*components) for components in file_ids)
    return [path.parent / one for one in relative_paths if not one.anchor and ".." not in one.parts]


@_silence_pydicom()
def count_pixels(path: Path) -> int:
    return check_dimensions(*_get_dimensions(_read_image_dataset(path)))


def _decompress_frames(dataset: Dataset) -> NDArray[Any]:
    """Return (frames, rows, columns), or with RGB last."""
    dimensions, syntax = _get_dimensions(dataset), dataset.file_meta.TransferSyntaxUID
    check_dimensions(*dimensions)
    plugin = "pillow" if syntax in PILLOW_SYNTAXES else ""
    if jpeg_plugin.is_available(syntax):
        plugin = jpeg_plugin.LABEL
    if syntax.is_private or (syntax.is_compressed and not plugin and syntax != uid.RLELossless):
        raise InputError(InputProblem.UNSUPPORTED_COMPRESSION)
    try:
        values = pixel_array(dataset, decoding_plugin=plugin)
    except Exception:
        is_zeiss = "zeiss" in str(dataset.get("Manufacturer")).lower()
        if is_zeiss and syntax in uid.JPEG2000TransferSyntaxes:
            raise InputError(InputProblem.SCRAMBLED) from None
        raise
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(values, dataset)[..., :3]
    frames = values.reshape(*dimensions, -1)
    return frames[..., 0] if frames.shape[-1] == 1 else frames


def _choose_display_range(
    frame: NDArray[Any], window: DisplayRange | None, default: DisplayRange
) -> DisplayRange:
    """Use `window` for deep grey pixels, unless it is a placeholder that would hide them."""
    if not window or frame.ndim > 2 or frame.dtype == np.uint8:
        return default
    low, high = window
    is_dark = min(default[1], high) - low < MIN_WINDOW_USE * (high - low)
    return default if is_dark or (frame[::4, ::4] > high).mean() > 0.5 else window


@_silence_pydicom()
def decode_file(path: Path) -> list[DecodedPart]:
    dataset = _read_image_dataset(path)
    frames, modality = _decompress_frames(dataset), _get_modality(dataset)
    full_range = find_display_range(frames)
    inverted = dataset.PhotometricInterpretation == "MONOCHROME1"
    series_uid = dataset.get("SeriesInstanceUID")
    series = series_uid if modality in TOMOGRAPHY_MODALITIES else None
    file_fields: dict[str, Any] = {
        "scanner": format_scanner_name(
            dataset.get("Manufacturer") or "", dataset.get("ManufacturerModelName") or ""
        ),
        "patient": normalize_identity(
            id=dataset.get("PatientID"),
            name=dataset.get("PatientName"),
            born=dataset.get("PatientBirthDate"),
        ),
        "study_date": str(dataset.get("StudyDate") or "").replace(".", "") or None,
        "has_burned_in_identity": str(dataset.get("BurnedInAnnotation")).upper() == "YES",
        "series": object() if len(frames) > 1 else series,
        "collection": series_uid,
    }
    images: list[DecodedImage] = []
    for index, (frame, pattern) in enumerate(
        zip(frames, dicom_tags.read_scan_patterns(dataset, len(frames)), strict=True)
    ):
        display_range = _choose_display_range(
            frame, dicom_tags.read_window(dataset, index), full_range
        )
        pixels = convert_to_uint8(frame, display_range, inverted)
        fields = file_fields | dicom_tags.read_frame_fields(dataset, index, len(frames))
        if modality == "OP" or dicom_tags.is_en_face(dataset, index):
            fields |= {"is_localiser": True, "localiser_id": dataset.get("SOPInstanceUID")}
        panels = (
            separate_colour_panels(Image.fromarray(pixels))
            if pixels.ndim > 2
            else [DecodedImage(pixels)]
        )
        images += [replace(panel, pattern=pattern or panel.pattern, **fields) for panel in panels]
    return list(images)
