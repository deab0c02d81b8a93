"""Heatmaps and contours drawn over an image, shared by the page and the figures.

A heatmap is quantized to uint8 levels, which index a palette of RGBA colours.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import scipy  # submodules load lazily
from matplotlib import colormaps
from numpy.typing import NDArray

from engine.case import ScanGeometry
from engine.hms.result import AmdStaging
from engine.io.scan_geometry import DIRECTIONS
from engine.layers import resize_map
from engine.lesions import Lesions
from engine.predictions import FloatMap
from engine.sail.result import SailResult
from engine.slots.result import PairPrediction, PhotoResult
from engine.thickness import RETINA, Thickness

ZERO_LEVEL = 127  # no evidence; level 0 is the most negative and 254 the most positive
UPSAMPLED_SHAPE = (128, 128)  # of a coarse map, before quantization
EN_FACE_SATURATION_ROWS = 24  # a column with this many full-scale cells saturates en face
RETINA_THICKNESS_RANGE_UM = (150, 500)
LAYER_THICKNESS_RANGE_UM = (0, 150)
MAX_LESION_HEIGHT_UM = 250


@dataclass(frozen=True)
class SlotOutline:
    """One slot in one photograph. Points are x and y as fractions of the field of view's side."""

    rings: list[NDArray[np.float64]]  # outer contours and holes, each (n, 2)
    label_position: tuple[float, float] | None  # None if no label fits


@cache
def get_evidence_palette() -> NDArray[np.uint8]:
    """Return (255, 4) RGBA by level: blue if negative, transparent at zero, inferno if positive."""
    magnitude = np.arange(1, ZERO_LEVEL + 1) / ZERO_LEVEL
    negative = colormaps["berlin"](0.25 - 0.25 * magnitude)
    positive = colormaps["inferno"](0.52 + 0.44 * magnitude)
    negative[:, 3] = positive[:, 3] = ((magnitude - 0.03) / 0.42).clip(0, 1) ** 0.8
    return np.rint(255 * np.vstack([negative[::-1], np.zeros(4), positive])).astype(np.uint8)


def _build_sequential_palette(colormap: str, start: float) -> NDArray[np.uint8]:
    colours = colormaps[colormap](np.linspace(start, 1, 255), bytes=True)
    return np.vstack([np.zeros(4, np.uint8), colours])


@cache
def get_thickness_palette() -> NDArray[np.uint8]:
    """Return (256, 4) RGBA by level: transparent at 0 (uncertain), then thin to thick."""
    return _build_sequential_palette("cividis", 0)


@cache
def get_lesion_palette() -> NDArray[np.uint8]:
    """Return (256, 4) RGBA by level: transparent at 0, then low to high. No colour is near grey."""
    return _build_sequential_palette("plasma", 0.2)


def _quantize_evidence(evidence: FloatMap, scale: float) -> NDArray[np.uint8]:
    return np.rint(ZERO_LEVEL * (1 + (evidence / scale).clip(-1, 1))).astype(np.uint8)


def quantize_sail_map(
    result: SailResult, finding: str, relevance: FloatMap | None = None
) -> NDArray[np.uint8]:
    """Quantize `relevance`, by default the evidence for `finding`, on the model's fixed scale.

    A CAM has no unit, so its maximum is rescaled to that of the evidence. Normalising it to the
    full scale would show a hot spot on every healthy scan.
    """
    values = evidence = result.findings[finding].evidence
    if relevance is not None and relevance is not evidence:
        values = relevance * np.float32(evidence.max(initial=0) / (relevance.max() or 1))
    return _quantize_evidence(values, result.scale)


def quantize_gradcam(evidence: FloatMap, scale: float) -> NDArray[np.uint8]:
    """Quantize the positive part of an HMS network's Grad-CAM on the fixed `scale`."""
    return _quantize_evidence(resize_map(evidence, UPSAMPLED_SHAPE).clip(0), scale)


def quantize_stage_evidence(staging: AmdStaging | None) -> NDArray[np.uint8] | None:
    """Quantize the signed map of a slice's AMD stage, or return None if it has none."""
    if staging is None or staging.evidence is None:
        return None
    return _quantize_evidence(resize_map(staging.evidence, UPSAMPLED_SHAPE), staging.scale)


def quantize_pair_evidence(prediction: PairPrediction) -> list[NDArray[np.uint8]]:
    """Quantize the OD and OS evidence maps on the finding's fixed scale.

    Upsampling is bilinear: bicubic ringing would show negative evidence around each strong cell.
    """
    return [
        _quantize_evidence(resize_map(evidence, UPSAMPLED_SHAPE), prediction.scale)
        for evidence in prediction.evidence
    ]


def quantize_en_face_evidence(results: Sequence[SailResult], finding: str) -> NDArray[np.uint8]:
    """Quantize the evidence summed along each A-scan: (slices, columns)."""
    column_sums = np.array([result.findings[finding].evidence.sum(0) for result in results])
    column_sums[[not result.is_scan for result in results]] = 0
    return _quantize_evidence(column_sums, EN_FACE_SATURATION_ROWS * results[0].scale)


def _quantize_range(values: NDArray[np.floating], minimum: int, maximum: int) -> NDArray[np.uint8]:
    fractions = ((values - minimum) / (maximum - minimum)).clip(0, 1)
    return np.nan_to_num(1 + np.rint(254 * fractions)).astype(np.uint8)


def quantize_thickness(thickness: Thickness, part: str) -> tuple[NDArray[np.uint8], int, int]:
    """Return the levels (slices, columns), and the minimum and maximum of their scale.

    The scale is fixed for a thickness in micrometres, and fitted to the data for one in pixels.
    """
    values = thickness.maps[part]
    if thickness.unit == "px":
        percentiles = np.nanpercentile(values, (0.1, 99.9))
        minimum, maximum = int(percentiles[0]), int(percentiles[1]) + 1
    else:
        minimum, maximum = RETINA_THICKNESS_RANGE_UM if part == RETINA else LAYER_THICKNESS_RANGE_UM
    return _quantize_range(values, minimum, maximum), minimum, maximum


def quantize_lesion_heights(lesions: Lesions, lesion: str) -> tuple[NDArray[np.uint8], int, int]:
    """As `quantize_thickness`. Level 0 is no lesion, and the three lesions share a scale."""
    axial_spacing, heights = lesions.thickness.scan.spacing.axial, lesions.height_maps[lesion]
    maximum = MAX_LESION_HEIGHT_UM
    if not axial_spacing:
        maximum = max(1, *(int(values.max()) for values in lesions.height_maps.values()))
    values = np.where(heights > 0, heights * (axial_spacing or 1), np.nan)
    return _quantize_range(values, 0, maximum), 0, maximum


def normalize_projection(thickness: Thickness) -> NDArray[np.uint8]:
    """Return the en face projection (slices, columns), contrast-stretched to 0-255."""
    intensities = thickness.compute_projection()
    minimum, maximum = np.percentile(intensities, (0.5, 99.5))
    fractions = ((intensities - minimum) / max(maximum - minimum, 1)).clip(0, 1)
    return (255 * fractions).astype(np.uint8)


def get_en_face_axes(geometry: ScanGeometry) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the screen unit vectors of the columns and the slices, for an unmirrored fundus."""
    column_axis = DIRECTIONS[geometry.column_direction or "right"]
    slice_axis = DIRECTIONS[geometry.slice_direction or ("down" if column_axis[0] else "right")]
    return column_axis, slice_axis


def _trace_slot(mask: NDArray[np.uint8]) -> SlotOutline:
    size = len(mask)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    rings = [
        (scipy.ndimage.gaussian_filter1d(contour[:, 0] + 0.5, 3, axis=0, mode="wrap") / size)[::4]
        for contour in contours
        if len(contour) > 16
    ]
    # A label is wider than it is tall, so distances are measured on every third column.
    distances = cv2.distanceTransform(np.pad(mask[:, 1::3], 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    _, max_distance, _, (x, y) = cv2.minMaxLoc(cv2.blur(distances, (5, 5)))
    return SlotOutline(rings, ((3 * x + 1.5) / size, y / size) if max_distance > 2 else None)


def trace_slot_outlines(result: PhotoResult, slot_count: int) -> list[SlotOutline]:
    """Return one outline per slot. All are empty if the photograph shows too little retina."""
    if not result.shows_retina:
        return [SlotOutline([], None)] * slot_count
    return [_trace_slot((result.labels == slot).view(np.uint8)) for slot in range(slot_count)]
