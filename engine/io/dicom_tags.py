"""Read each DICOM frame's laterality, scan pattern, spacing, position and window."""

import re
from collections import Counter
from typing import Any

import numpy as np
from pydicom import Dataset

from engine.case import Eye, Pattern, Spacing
from engine.io.decoded_image import convert_spacing
from engine.io.laterality import parse_eye_word
from engine.io.pixels import DisplayRange

# PS3.16 CID 4272. A cross is two separate lines, and a grid two rasters at right angles.
PATTERN_CODES: dict[str, set[Pattern]] = {
    "128279": {"raster"},
    "128280": {"raster"},
    "128281": {"line"},
    "128282": {"radial"},
    "128283": {"line"},
    "128284": {"circle"},
    "128285": {"circle"},
    "128286": {"circle", "raster"},
    "128287": {"circle", "radial"},
}
PATTERN_WORDS: dict[Pattern, set[str]] = {
    "circle": {"circle", "circles", "circular", "circumpapillary"},
    "radial": {"radial", "radials", "star"},
    "raster": {"raster", "cube", "volume"},
}
OPTIC_NERVE_HEAD_CODES = {"81016008", "T-AA630"}  # SNOMED CT, and its retired SRT form
# OCT-Converter writes these for Zeiss .img and Bioptigen files, with invented positions.
PLACEHOLDER_SPACINGS_UM = {(2, 2), (20, 20)}


def _get_frame_value(dataset: Dataset, index: int, group: str, keyword: str) -> Any:
    """Search the frame's functional `group`, then the shared one, then the top level."""
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[index : index + 1]
    holders = [*own, *(dataset.get("SharedFunctionalGroupsSequence") or [])]
    items = [item for holder in holders for item in holder.get(f"{group}Sequence") or []]
    values = (item.get(keyword) for item in (*items, dataset))
    return next((value for value in values if value not in (None, "")), None)


def _read_numbers(dataset: Dataset, index: int, group: str, keyword: str) -> list[float]:
    """Return no numbers for a malformed value, which must not make the whole file unreadable."""
    try:
        value = _get_frame_value(dataset, index, group, keyword)
        return [] if value is None else np.array(value, float, ndmin=1).tolist()
    except ValueError, TypeError:
        return []


def read_laterality(dataset: Dataset, index: int) -> Eye | None:
    values = dataset.get("ImageLaterality") or dataset.get("Laterality")
    frame_value = _get_frame_value(dataset, index, "FrameAnatomy", "FrameLaterality")
    return parse_eye_word(str(values)) or parse_eye_word(str(frame_value))


def _get_orientation(dataset: Dataset, index: int) -> str | None:
    return _get_frame_value(dataset, index, "OphthalmicFrameLocation", "OphthalmicImageOrientation")


def is_en_face(dataset: Dataset, index: int) -> bool:
    return _get_orientation(dataset, index) == "TRANSVERSE"


def _read_coordinates(dataset: Dataset, index: int) -> list[float]:
    return _read_numbers(dataset, index, "OphthalmicFrameLocation", "ReferenceCoordinates")


def _read_declared_patterns(dataset: Dataset) -> set[Pattern]:
    """Return the patterns of the whole file: by its code, or else by whole words."""
    codes = dataset.get("ScanPatternTypeCodeSequence") or []
    if declared := {p for code in codes for p in PATTERN_CODES.get(str(code.get("CodeValue")), ())}:
        return declared
    texts = [code.get("CodeMeaning") for code in codes]
    for text in (*texts, dataset.get("ProtocolName"), dataset.get("SeriesDescription")):
        words = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(text))}
        if declared := {pattern for pattern, names in PATTERN_WORDS.items() if names & words}:
            return declared
    return set()


def read_scan_patterns(dataset: Dataset, frame_count: int) -> list[Pattern | None]:
    """Return each frame's pattern. Its own geometry outranks what the file declares."""
    declared = _read_declared_patterns(dataset)
    linear_pattern = min(declared - {"circle"}, default=None)
    spacings = [_read_pixel_spacing(dataset, index).lateral for index in range(frame_count)]
    ((usual_spacing, _),) = Counter(spacings).most_common(1)

    def is_circle(index: int) -> bool:
        if orientation := _get_orientation(dataset, index):
            return orientation == "NONLINEAR"
        if coordinates := _read_coordinates(dataset, index):
            return len(coordinates) > 4  # a line has only its two ends
        return "circle" in declared and (not linear_pattern or spacings[index] != usual_spacing)

    return ["circle" if is_circle(index) else linear_pattern for index in range(frame_count)]


def _is_on_disc(dataset: Dataset, index: int) -> bool:
    regions = _get_frame_value(dataset, index, "FrameAnatomy", "AnatomicRegionSequence") or []
    return any(str(region.get("CodeValue")) in OPTIC_NERVE_HEAD_CODES for region in regions)


def _read_pixel_spacing(dataset: Dataset, index: int) -> Spacing:
    return convert_spacing(*_read_numbers(dataset, index, "PixelMeasures", "PixelSpacing")[:2])


def _read_geometry(dataset: Dataset, index: int) -> dict[str, Any]:
    pixel, between, thickness = (
        _read_numbers(dataset, index, "PixelMeasures", keyword)
        for keyword in ("PixelSpacing", "SpacingBetweenSlices", "SliceThickness")
    )
    step = next((abs(value) for value in (*between, *thickness) if value), None)
    spacing = _read_pixel_spacing(dataset, index) | convert_spacing(None, None, step)
    is_placeholder = (spacing.axial, spacing.lateral) in PLACEHOLDER_SPACINGS_UM or (
        pixel and not spacing.axial
    )
    fields: dict[str, Any] = {} if is_placeholder else {"spacing": spacing}
    position = _read_numbers(dataset, index, "PlanePosition", "ImagePositionPatient")
    heading = _read_numbers(dataset, index, "PlaneOrientation", "ImageOrientationPatient")
    if len(position) == 3 and not is_placeholder:
        fields["position"] = tuple(1000 * millimetres for millimetres in position)
        if len(heading) == 6:  # the patient's left is the viewer's right, and the head is up
            x, y = position[0], -position[2]
            fields["line"] = x, y, x + heading[0], y - heading[2]
    if len(coordinates := _read_coordinates(dataset, index)) >= 4:
        row_column_pairs = np.reshape(coordinates[: len(coordinates) // 2 * 2], (-1, 2))
        points = row_column_pairs[:, ::-1]
        end = points[1] if len(points) == 2 else points.mean(0)  # a circle's end is its centre
        localiser_id = _get_frame_value(
            dataset, index, "OphthalmicFrameLocation", "ReferencedSOPInstanceUID"
        )
        fields |= {
            "line": (*points[0], *end),
            "is_line_on_localiser": True,
            "localiser_id": localiser_id,
        }
    return fields


def read_frame_fields(dataset: Dataset, index: int, frame_count: int) -> dict[str, Any]:
    """Return the `DecodedImage` fields that can differ between the frames of one file."""
    numbers = _read_numbers(dataset, index, "FrameContent", "InStackPositionNumber")
    if frame_count == 1:
        numbers = _read_numbers(dataset, index, "FrameContent", "InstanceNumber") or numbers
    return _read_geometry(dataset, index) | {
        "eye": read_laterality(dataset, index),
        "number": int(numbers[0]) if numbers else index + 1,
        "is_on_disc": _is_on_disc(dataset, index),
    }


def read_window(dataset: Dataset, index: int) -> DisplayRange | None:
    """Return the first VOI window (PS3.3 C.11.2.1.2) as a range of stored values."""
    centre, width = (
        _read_numbers(dataset, index, "FrameVOILUT", f"Window{k}") for k in ("Center", "Width")
    )
    slope, intercept = (
        (_read_numbers(dataset, index, "PixelValueTransformation", keyword) or [default])[0]
        for keyword, default in (("RescaleSlope", 1), ("RescaleIntercept", 0))
    )
    if not centre or not width or width[0] <= 1 or slope <= 0:
        return None
    low = centre[0] - width[0] / 2
    return (low - intercept) / slope, (low + width[0] - 1 - intercept) / slope
