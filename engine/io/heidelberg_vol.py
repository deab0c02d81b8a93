"""Decode Heidelberg's .vol through eyepy's parser."""

import struct
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import construct
import numpy as np
from eyepy.io.he.vol_reader import vol_format

from engine.codes import InputProblem
from engine.errors import InputError
from engine.io.decoded_image import DecodedImage, DecodedPart, convert_spacing, normalize_identity
from engine.io.heidelberg import SCAN_PATTERNS, SCANNER, apply_display_transform
from engine.io.laterality import parse_eye_word
from engine.io.limits import check_dimensions

# eyepy decodes these as ASCII text or as dates, and fails on Latin-1 and on invalid dates.
RAW_FIELDS = {
    "scan_position",
    "exam_time",
    "id",
    "reference_id",
    "patient_id",
    "dob",
    "visit_id",
    "visit_date",
    "prog_id",
}
VOL_FORMAT = construct.Struct(
    *(
        field.name / construct.Bytes(field.sizeof()) if field.name in RAW_FIELDS else field
        for field in vol_format.subcons
    )
)
EXAM_TIME_EPOCH, TICKS_PER_DAY = date(1601, 1, 1), 86_400 * 10**7


def count_pixels(path: Path) -> int:
    with path.open("rb") as file:
        columns, slice_count, rows = struct.unpack("<12x3I", file.read(24))
    pixel_count = check_dimensions(slice_count, rows, columns)
    if not 0 < 4 * pixel_count < path.stat().st_size:
        raise InputError(InputProblem.DAMAGED)
    return pixel_count


def _decode_text(raw: bytes) -> str:
    return raw.partition(b"\0")[0].decode("latin-1")


def _decode_exam_date(raw: bytes) -> str | None:
    days = int.from_bytes(raw, "little") // TICKS_PER_DAY
    is_valid = 0 < days <= (date.max - EXAM_TIME_EPOCH).days
    return f"{EXAM_TIME_EPOCH + timedelta(days):%Y%m%d}" if is_valid else None


def _iterate_images(volume: Any) -> Iterator[DecodedImage]:
    file_fields: dict[str, Any] = {
        "scanner": SCANNER,
        "eye": parse_eye_word(_decode_text(volume.scan_position)),
        "patient": normalize_identity(id=_decode_text(volume.patient_id)),
        "study_date": _decode_exam_date(volume.exam_time),
        "localiser_id": (series := object()),
    }
    if volume.localizer.size:
        yield DecodedImage(volume.localizer, is_localiser=True, **file_fields)
    scale_x, scale_y = volume.scale_x_slo or np.nan, volume.scale_y_slo or np.nan
    for number, scan in enumerate(volume.bscans):
        yield DecodedImage(
            apply_display_transform(scan.data),
            spacing=convert_spacing(volume.scale_y, volume.scale_x, volume.distance),
            is_raw=True,
            series=series,
            number=number,
            pattern=SCAN_PATTERNS.get(volume.scan_pattern),
            line=(
                scan.start_x / scale_x,
                scan.start_y / scale_y,
                scan.end_x / scale_x,
                scan.end_y / scale_y,
            ),
            is_line_on_localiser=True,
            **file_fields,
        )


def decode_file(path: Path) -> list[DecodedPart]:
    count_pixels(path)
    return list(_iterate_images(VOL_FORMAT.parse_file(path)))
