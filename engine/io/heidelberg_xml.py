"""Decode a HEYEX XML export: an XML file that describes the image files beside it.

Fields are read through eyepy's tables. Its `HeXmlReader` is not used, because it caches a path's
content, merges the series of one file, and takes an unknown laterality for the left eye.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
from eyepy.io.he.xml_reader import xml_bscan_format, xml_format

from engine.codes import InputProblem
from engine.errors import InputError
from engine.io.decoded_image import (
    DecodedImage,
    DecodedPart,
    SkippedPart,
    convert_spacing,
    normalize_identity,
)
from engine.io.format_detection import decode_file
from engine.io.heidelberg import SCANNER
from engine.io.laterality import parse_eye_word
from engine.io.limits import MEGABYTE

MAX_XML_BYTES = 256 * MEGABYTE
CONTEXT = "OphthalmicAcquisitionContext"


def _parse_export(path: Path) -> Element:
    if path.stat().st_size > MAX_XML_BYTES:
        raise ParseError(f"larger than {MAX_XML_BYTES} bytes")
    return fromstring(path.read_text("utf-8-sig", "replace"))


def _read_field(element: Element, table: Mapping[str, Any], name: str) -> Any:
    xpath, parse = table[name]
    with suppress(ValueError, TypeError, IndexError, AttributeError):
        return parse(element.findall(xpath))
    return None


def _get_image_name(image: Element) -> str:
    return PureWindowsPath(image.findtext("ImageData/ExamURL") or "").name


def list_image_names(path: Path) -> list[str]:
    return list(filter(None, map(_get_image_name, _parse_export(path).iterfind(".//Series/Image"))))


def _read_series_fields(patient: Element, study: Element, series: Element) -> dict[str, Any]:
    body = Element("BODY")  # eyepy's paths start above the patient
    body.append(patient)
    first, last, identifier = (
        _read_field(body, xml_format, n) for n in ("firstnames", "lastname", "patient_id")
    )
    date = [study.findtext(f"StudyDate/Date/{unit}") or "" for unit in ("Year", "Month", "Day")]
    return {
        "scanner": SCANNER,
        "eye": parse_eye_word(series.findtext("Laterality") or ""),
        "patient": normalize_identity(id=identifier, name=f"{first or ''} {last or ''}"),
        "study_date": "".join(part.zfill(2) for part in date) if all(date) else None,
        "localiser_id": (series,),
    }


def _read_slice_fields(series: Element, image: Element) -> dict[str, Any]:
    def read_scale(element: Element | None, axis: str) -> float:
        with suppress(ValueError):
            return float(
                (element is not None and element.findtext(f"{CONTEXT}/Scale{axis}")) or "nan"
            )
        return np.nan

    fields = {
        "spacing": convert_spacing(read_scale(image, "Y"), read_scale(image, "X")),
        "series": (series,),
        "is_raw": True,
    }
    if image.find(f"{CONTEXT}/Center") is not None and image.find(f"{CONTEXT}/End") is None:
        return fields | {"pattern": "circle"}
    ends = [
        _read_field(image, xml_bscan_format, n) for n in ("start_x", "start_y", "end_x", "end_y")
    ]
    if None in ends:
        return fields
    localiser = series.find("Image/ImageType[Type='LOCALIZER']/..")
    scale = np.array([read_scale(localiser, axis) for axis in "XYXY"])
    has_scale = bool((scale > 0).all())
    return fields | {
        "position": (1000 * ends[0], 1000 * ends[1], 0),
        "line": tuple(np.divide(ends, scale if has_scale else 1)),
        "is_line_on_localiser": has_scale,
    }


def _decode_series(
    series: Element, fields: dict[str, Any], siblings: Mapping[str, Path]
) -> Iterator[tuple[str, DecodedPart]]:
    for number, image in enumerate(series.iterfind("Image")):
        name, image_type = _get_image_name(image).casefold(), image.findtext("ImageType/Type")
        if image_type not in ("OCT", "LOCALIZER"):
            continue  # its file is decoded like any other
        own_fields = (
            _read_slice_fields(series, image) if image_type == "OCT" else {"is_localiser": True}
        )
        try:
            if name not in siblings:
                raise InputError(InputProblem.MISSING)
            for part in decode_file(siblings[name]):
                if isinstance(part, DecodedImage):
                    part = replace(part, number=number, **fields, **own_fields)
                yield name, part
        except InputError as error:
            yield name, SkippedPart("A picture of an XML export", error)


def decode_export(path: Path, siblings: Mapping[str, Path]) -> Iterator[tuple[str, DecodedPart]]:
    """Yield each image with its file's name. `siblings` has each path by its case-folded name."""
    try:
        root = _parse_export(path)
    except ParseError:
        yield "", SkippedPart("A file", InputError(InputProblem.DAMAGED))
        return
    for patient in root.iter("Patient"):
        for study in patient.iterfind("Study"):
            for series in study.iterfind("Series"):
                yield from _decode_series(
                    series, _read_series_fields(patient, study, series), siblings
                )
    yield "", SkippedPart("A file", InputError(InputProblem.METADATA))
