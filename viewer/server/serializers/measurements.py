"""Serializes a scan's thickness profiles, lesions, localiser and en face views."""

import numpy as np
from numpy.typing import NDArray

from engine.case import ScanGeometry
from engine.lesions import Lesions
from engine.rnfl import RnflProfile, compute_angles
from engine.scan_analysis import ScanAnalysis
from engine.thickness import RETINA, Thickness, compute_mean, list_rounded_values
from viewer.presentation import lesion_text, measurement_text, overlays
from viewer.presentation.segmentation import list_lesion_labels
from viewer.presentation.text import WORDING, get_wording
from viewer.server.serializers import Payload
from viewer.server.serializers.encoding import (
    MAX_AUXILIARY_KILOBYTES,
    encode_grid,
    encode_image_url,
)


def _serialize_height_map(levels: NDArray[np.uint8], low: int, high: int) -> Payload:
    return {"levels": encode_grid(levels), "low": low, "high": high}


def _serialize_lesions(lesions: Lesions) -> Payload:
    return {
        "summary": " ".join(lesion_text.describe_lesions(lesions)),
        "volumes": lesion_text.tabulate_volumes(lesions),
        "labels": [
            [
                {
                    "structure": label.structure,
                    "size": label.size_text,
                    "columnRange": label.column_range,
                    "anchor": label.anchor,
                    "clearY": label.clear_y,
                    "isAbove": label.is_above,
                }
                for label in list_lesion_labels(lesions, slice_index)
            ]
            for slice_index in range(len(lesions.thickness.results))
        ],
    }


def _serialize_rnfl(profile: RnflProfile) -> Payload:
    ticks = measurement_text.list_rnfl_ticks(profile)
    return {
        "angles": compute_angles(len(profile.values)).round(1).tolist(),
        "values": list_rounded_values(profile.values),
        "tickAngles": list(ticks),
        "tickLabels": list(ticks.values()),
        "summary": measurement_text.describe_rnfl(profile),
    }


def _serialize_etdrs(thickness: Thickness) -> Payload:
    fovea, fovea_source = thickness.fovea
    return {
        "fovea": fovea,
        "note": WORDING["fovea_sources"][fovea_source],
        "extent": thickness.extent,
        "sectors": {part: list(thickness.etdrs(part).values()) for part in thickness.maps},
        "fluid": thickness.fluid_nl,
    }


def _serialize_en_face(scan_analysis: ScanAnalysis) -> Payload:
    thickness, lesion_maps = scan_analysis.thickness, {}
    if lesions := scan_analysis.lesions:
        lesion_maps = {
            lesion: _serialize_height_map(*overlays.quantize_lesion_heights(lesions, lesion))
            for lesion in lesions.height_maps
        }
    return {
        "axes": overlays.get_en_face_axes(scan_analysis.scan.geometry),
        "sides": [get_wording("sides", side)["short"] for side in thickness.sides],
        "projection": encode_image_url(overlays.normalize_projection(thickness), compact=True),
        "evidence": {
            name: encode_grid(overlays.quantize_en_face_evidence(thickness.results, name))
            for name in scan_analysis.sail.findings
        },
        "thickness": {
            part: _serialize_height_map(*overlays.quantize_thickness(thickness, part))
            for part in thickness.maps
        },
        "lesions": lesion_maps,
        "etdrs": _serialize_etdrs(thickness) if thickness.extent else None,
    }


def _serialize_localiser(geometry: ScanGeometry) -> Payload | None:
    if geometry.localiser is None:
        return None
    return {
        "imageUrl": encode_image_url(
            geometry.localiser, compact=True, max_kilobytes=MAX_AUXILIARY_KILOBYTES
        ),
        "lines": None if geometry.lines is None else geometry.lines.round(4).tolist(),
    }


def serialize_measurements(scan_analysis: ScanAnalysis) -> Payload:
    scan, thickness = scan_analysis.scan, scan_analysis.thickness
    retina_map = thickness.maps[RETINA]  # (slices, columns)
    has_en_face = scan.pattern in ("raster", "uneven")
    return {
        "unit": WORDING["units"][thickness.unit],
        "profiles": [list_rounded_values(profile) for profile in retina_map],
        "means": [compute_mean(profile) for profile in retina_map],
        "mean": compute_mean(retina_map),
        "lesions": _serialize_lesions(scan_analysis.lesions) if scan_analysis.lesions else None,
        "rnfl": _serialize_rnfl(scan_analysis.rnfl) if scan_analysis.rnfl else None,
        "localiser": _serialize_localiser(scan.geometry),
        "enFace": _serialize_en_face(scan_analysis) if has_en_face else None,
    }
