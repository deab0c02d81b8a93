"""Draws a B-scan's layer lines, lesion outlines and lesion labels, and builds their legend."""

from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from engine.anatomy import BANDS
from engine.scan_analysis import ScanAnalysis
from engine.structures import STRUCTURES
from viewer.figures import primitives
from viewer.figures.layout import LegendEntry
from viewer.figures.recipe import LineMode
from viewer.figures.resolved_view import ResolvedView
from viewer.figures.typography import LINE_HEIGHT_PER_POINT, measure_text_width
from viewer.presentation import segmentation
from viewer.presentation.segmentation import BRUCH, INNER_BOUNDARIES, LesionLabel
from viewer.presentation.text import WORDING

LINE_WORDING: dict[str, dict[str, str]] = WORDING["structures"] | {BRUCH: WORDING[BRUCH]}
LABEL_FONT_SIZE = 5


def _draw_lesion_labels(axes: Axes, resolved: ResolvedView) -> None:
    """Label the largest lesion of each kind, if that is in view and has space beside the retina."""
    left, top, right, bottom = resolved.view.window
    width, height = primitives.get_size_inches(axes)
    line_height = 1.1 * LABEL_FONT_SIZE * LINE_HEIGHT_PER_POINT * (bottom - top) / height
    largest: dict[str, LesionLabel] = {}
    for label in segmentation.list_lesion_labels(resolved.scan.lesions, resolved.slice_index):
        if left < label.anchor[0] < right:
            largest.setdefault(label.structure, label)
    previous_y = {True: 1.0, False: 0.0}  # of the last label above, and below, the retina
    for label in largest.values():
        wording = LINE_WORDING[label.structure]
        text = f"{wording['short']} {label.size_text}"
        margin = (measure_text_width(text, LABEL_FONT_SIZE) / 2 + 0.02) * (right - left) / width
        if label.is_above:
            y = min(label.clear_y, previous_y[True]) - line_height
        else:
            y = max(label.clear_y, previous_y[False]) + line_height
        if not top + line_height / 2 < y < bottom - line_height / 2 or 2 * margin > right - left:
            continue
        previous_y[label.is_above] = y
        anchor_x, anchor_y = label.anchor
        axes.plot([anchor_x] * 2, [anchor_y, y], color=wording["colour"], lw=0.3)
        x = min(max(anchor_x, left + margin), right - margin)
        style: dict[str, Any] = primitives.LABEL_STYLE | {
            "color": wording["colour"],
            "size": LABEL_FONT_SIZE,
        }
        axes.text(x, y, text, ha="center", va="center", **style)


def draw_segmentation(axes: Axes, resolved: ResolvedView, line_mode: LineMode) -> None:
    if line_mode == "none":
        return
    polylines = segmentation.trace_boundaries(resolved.slice_result.sail)
    if line_mode == "retina":
        polylines = [line for line in polylines if line.name not in INNER_BOUNDARIES]
    if not polylines:
        return
    colours = [
        LINE_WORDING[line.name]["colour"] if line.is_confident else "white" for line in polylines
    ]
    styles = ["solid" if line.is_confident else "dotted" for line in polylines]
    points = [line.points for line in polylines]
    axes.add_collection(LineCollection(points, colors=colours, linestyles=styles, linewidths=0.45))
    _draw_lesion_labels(axes, resolved)


def build_segmentation_legend(scans: Iterable[ScanAnalysis]) -> list[LegendEntry]:
    """Each line is the upper boundary of its layer, so the vitreous has no entry."""
    names = set(BANDS[1:])
    for scan in scans:
        names |= {name for name, area in scan.sail.areas.shares.items() if area}
        if scan.lesions:
            names.add(BRUCH)
    return [
        LegendEntry(LINE_WORDING[name]["colour"], right_label=LINE_WORDING[name]["short"])
        for name in (*STRUCTURES, BRUCH)
        if name in names - {BANDS[0], "surface"}
    ]
