"""The lines, outlines and labels of a B-scan's segmentation, shared by the page and the figures.

Points are x and y as fractions of the image's width and height.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy  # submodules load lazily
import skimage
from numpy.typing import NDArray

from engine.anatomy import BANDS, EZ, FLUID, IRF, OS_RPE
from engine.layers import Layers, resize_map
from engine.lesions import Lesions, measure_size
from engine.sail.result import SailResult
from engine.structures import find_detachment_columns
from viewer.presentation.lesion_text import format_size

BRUCH = "bruch"
RETINA_BOUNDARIES = (BANDS[1], BANDS[-1])  # the inner limiting membrane and the outer RPE
INNER_BOUNDARIES = BANDS[2:-1]  # hidden by the "retina" line mode
CYST_CLUSTER_GAP = 0.04  # of the width; closer cysts share a label
LABEL_HALF_WIDTH = 0.1  # of the width, over which a label must clear the retina


@dataclass(frozen=True)
class BoundaryPolyline:
    name: str  # the layer below the line, `BRUCH`, or the structure that it outlines
    is_confident: bool
    points: NDArray[np.float64]  # (n, 2)


@dataclass(frozen=True)
class LesionLabel:
    structure: str
    size_text: str
    column_range: tuple[float, float]
    anchor: tuple[float, float]  # on the retina's edge, in the column of the greatest height
    clear_y: float  # from which the label, drawn away from the retina, covers none of it
    is_above: bool  # fluid is labelled in the vitreous, and a detachment in the choroid


def find_true_runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Return the (start, stop) indices of each run of True in a one-dimensional `mask`."""
    labels, _ = scipy.ndimage.label(mask)
    return [(run.start, run.stop) for (run,) in scipy.ndimage.find_objects(labels)]


def _convert_to_points(line: NDArray[np.float32]) -> NDArray[np.float64]:
    x = (np.arange(len(line)) + 0.5) / len(line)
    x[[0, -1]] = 0, 1
    return np.column_stack([x, line])


def _trace_mask(
    name: str, logits: NDArray[np.float32], mask: NDArray[np.bool_]
) -> Iterator[BoundaryPolyline]:
    if mask.any():
        for contour in skimage.measure.find_contours(np.where(mask, logits, -abs(logits)), 0):
            yield BoundaryPolyline(name, True, ((contour + 0.5) / logits.shape)[:, ::-1])


def _trace_gaps(
    name: str, top: NDArray[np.float32], bottom: NDArray[np.float32], columns: NDArray[np.bool_]
) -> Iterator[BoundaryPolyline]:
    """Outline the gaps between two lines, within `columns`."""
    upper, lower = _convert_to_points(top), _convert_to_points(bottom)
    for start, stop in find_true_runs(columns & (bottom > top)):
        span = slice(max(start - 1, 0), stop + 1)
        ring = np.vstack([upper[span], lower[span][::-1], upper[span][:1]])
        yield BoundaryPolyline(name, True, ring)


def _trace_lines(
    result: SailResult, lines: dict[str, NDArray[np.float32]], cavities: NDArray[np.bool_]
) -> Iterator[BoundaryPolyline]:
    """No inner line crosses `cavities`, (rows, the lines' columns), where there is no layer."""
    row_count, column_count = cavities.shape
    for name, line in lines.items():
        points, is_drawn = _convert_to_points(line), ~result.uncertain_columns
        if name in BANDS[1 : EZ + 1]:
            rows = (line * row_count + 0.5).astype(int).clip(0, row_count - 1)
            is_drawn &= ~cavities[rows, np.arange(column_count)]
        for start, stop in find_true_runs(is_drawn):
            yield BoundaryPolyline(name, True, points[start:stop])
        if name in RETINA_BOUNDARIES:
            for start, stop in find_true_runs(result.uncertain_columns):
                yield BoundaryPolyline(name, False, points[max(start - 1, 0) : stop + 1])


def trace_boundaries(result: SailResult) -> list[BoundaryPolyline]:
    """Return the layers' boundaries, the lesions' outlines and Bruch's membrane, in drawing order.

    Uncertain columns have only the `RETINA_BOUNDARIES`, extended to meet the confident segments.
    """
    layers, lines = result.layers, dict(zip(BANDS[1:], result.layers.lines, strict=True))
    shape, column_count = layers.fluid.shape, layers.lines.shape[1]
    cavities = layers.render_hole(shape[0], column_count)
    if (lesions := layers.lesions) is None:
        fluid = _trace_mask("fluid", layers.fluid, layers.render_mask(*shape) == FLUID)
        return [*_trace_lines(result, lines, cavities), *fluid]
    cysts = np.asarray(layers.render_lesions(*shape) == IRF)
    cavities |= resize_map(cysts.astype(np.float32), cavities.shape) > 0.5
    rpe_top, rpe_bottom = layers.lines[[EZ, OS_RPE]]
    is_detachment = find_detachment_columns(layers, column_count)
    return [
        *_trace_lines(result, lines, cavities),
        *_trace_mask("hole", lesions.hole, lesions.hole > 0),
        *_trace_mask("irf", layers.fluid, cysts),
        *_trace_gaps("srf", lesions.srf_top, rpe_top, np.ones(column_count, bool)),
        *_trace_gaps("drusen", rpe_bottom, lesions.bruch, ~is_detachment),
        *_trace_gaps("ped", rpe_bottom, lesions.bruch, is_detachment),
        *_trace_lines(result, {BRUCH: lesions.bruch}, cavities),
    ]


def _find_lesion_runs(
    layers: Layers, lesion: str, heights: NDArray[np.float32]
) -> list[tuple[int, int]]:
    """Return the columns of each outline. A thin tail has no pixels in some of its columns."""
    assert layers.lesions
    if lesion == "irf":
        window = round(CYST_CLUSTER_GAP * len(heights))
        is_inside = scipy.ndimage.maximum_filter1d(heights, window) > 0
    else:
        depths = layers.lesions.srf_top if lesion == "srf" else layers.lesions.bruch
        gaps = abs(depths - layers.lines[EZ if lesion == "srf" else OS_RPE])
        is_inside = resize_map(gaps[None], (1, len(heights)))[0] > 0
    return [run for run in find_true_runs(is_inside) if heights[slice(*run)].any()]


def _build_label(
    layers: Layers, lesion: str, heights: NDArray[np.float32], run: tuple[int, int], size_text: str
) -> LesionLabel:
    assert layers.lesions
    width, is_above = len(heights), lesion != "ped"
    run_heights = heights[slice(*run)]
    peaks = np.flatnonzero(run_heights == run_heights.max())
    column, reach = run[0] + int(peaks[len(peaks) // 2]), round(LABEL_HALF_WIDTH * width)
    edge = resize_map((layers.lines[0] if is_above else layers.lesions.bruch)[None], (1, width))[0]
    nearby_edge = edge[max(column - reach, 0) : column + reach]
    return LesionLabel(
        lesion if is_above or find_detachment_columns(layers, width)[column] else "drusen",
        size_text,
        (run[0] / width, run[1] / width),
        ((column + 0.5) / width, float(edge[column])),
        float(nearby_edge.min() if is_above else nearby_edge.max()),
        is_above,
    )


def list_lesion_labels(lesions: Lesions | None, slice_index: int) -> list[LesionLabel]:
    """Return a label for each lesion of a slice, the largest first."""
    if lesions is None:
        return []
    layers, spacing = lesions.thickness.results[slice_index].layers, lesions.thickness.scan.spacing
    labels = []
    for lesion, height_map in lesions.height_maps.items():
        heights = height_map[slice_index]
        for run in _find_lesion_runs(layers, lesion, heights):
            size = measure_size(heights[slice(*run)], spacing)
            labels.append(
                (size.area, _build_label(layers, lesion, heights, run, format_size(size)))
            )
    return [label for _, label in sorted(labels, key=lambda entry: -entry[0])]
