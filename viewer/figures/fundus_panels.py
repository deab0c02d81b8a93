"""Panels of fundus photographs: the image, its slots or evidence, and the attention matrix.

`side` indexes `ResolvedView.photos`.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from viewer.figures import primitives
from viewer.figures.layout import FigurePanel, LegendEntry
from viewer.figures.recipe import Window
from viewer.figures.render_context import RenderContext
from viewer.figures.resolved_view import ResolvedView
from viewer.presentation import overlays
from viewer.presentation.text import get_slot_wording

MIN_LABELLED_ATTENTION = 0.02
NUMBER_LABEL_INCHES = (0.1, 0.11)  # width, height
PERCENTAGE_LABEL_INCHES = (0.24, 0.11)


def _get_window(resolved: ResolvedView, side: int) -> Window:
    """Mirror the window for the fellow eye, as the page does, to show the same anatomy."""
    left, top, right, bottom = resolved.view.window
    if side == 1 and {photo.photo.eye for photo in resolved.photos} == {"OD", "OS"}:
        return 1 - right, top, 1 - left, bottom
    return resolved.view.window


def _draw_slot(
    axes: Axes, outline: overlays.SlotOutline, colour: str, weight: float | None
) -> None:
    """Tint the slot. With a `weight` in [0, 1], tint it in proportion and dim it otherwise."""
    rings = (Path([*ring, ring[0]], closed=True) for ring in outline.rings)
    path = Path.make_compound_path(*rings)
    if weight is None:
        fills, edge_alpha = [(colour, 0.22)], 1.0
    else:
        fills = [("black", 0.55 * (1 - weight) ** 2), (colour, 0.35 * weight)]
        edge_alpha = max(weight, 0.25)
    for fill_colour, alpha in fills:
        axes.add_artist(PathPatch(path, facecolor=fill_colour, alpha=alpha, lw=0))
    axes.add_artist(PathPatch(path, fill=False, color=colour, lw=0.5, alpha=edge_alpha))


def _draw_slots(
    axes: Axes, resolved: ResolvedView, side: int, weights: Sequence[float] | None, labelled: bool
) -> None:
    slots = get_slot_wording(resolved.analysis.slots)
    outlines = overlays.trace_slot_outlines(resolved.photos[side].reading, len(slots))
    left, top, right, bottom = _get_window(resolved, side)
    label_inches = NUMBER_LABEL_INCHES if weights is None else PERCENTAGE_LABEL_INCHES
    label_size = np.divide(label_inches, primitives.get_size_inches(axes))
    label_centres: list[NDArray[np.float64]] = []
    for slot_index, outline in enumerate(outlines):
        if not outline.rings:
            continue
        weight = None if weights is None else weights[slot_index]
        _draw_slot(axes, outline, slots[slot_index]["colour"], weight)
        is_negligible = weight is not None and weight < MIN_LABELLED_ATTENTION
        if not labelled or not outline.label_position or is_negligible:
            continue
        centre = np.subtract(outline.label_position, (left, top)) / (right - left, bottom - top)
        is_inside = (abs(centre - 0.5) < 0.5 - label_size / 2).all()
        overlaps = any((abs(other - centre) < label_size).all() for other in label_centres)
        if is_inside and not overlaps:
            label_centres.append(centre)
            label = f"{slot_index + 1}" if weight is None else f"{weight:.0%}"
            primitives.draw_label(axes, centre[0], centre[1], label)


def _draw_photo(
    context: RenderContext,
    axes: Axes,
    resolved: ResolvedView,
    side: int,
    levels: NDArray[np.uint8] | None = None,
) -> None:
    pixels = resolved.photos[side].photo.field.pixels
    # A heatmap's warm colours are not visible on an orange fundus, so it uses the green channel.
    is_red_free = resolved.view.red_free or levels is not None
    context.draw_image(axes, pixels[..., 1] if is_red_free else pixels)
    if levels is not None:
        primitives.draw_heatmap(context, axes, levels, resolved.view.opacity)
    primitives.set_viewport(axes, _get_window(resolved, side))


def _compute_aspect_ratio(resolved: ResolvedView, side: int) -> float:
    left, top, right, bottom = _get_window(resolved, side)
    return (right - left) / (bottom - top)


def build_photo_panel(
    resolved: ResolvedView, side: int, title: str, levels: NDArray[np.uint8] | None = None
) -> FigurePanel:
    """`levels` adds a heatmap. For a pair, only the heatmap panel has the user's annotations."""

    def draw_content(context: RenderContext, axes: Axes) -> None:
        _draw_photo(context, axes, resolved, side, levels)
        if levels is not None or not resolved.pair:
            annotations = [mark for mark in resolved.view.marks if mark.side == side]
            primitives.draw_annotations(axes, annotations, _get_window(resolved, side))

    return FigurePanel(title, draw_content, _compute_aspect_ratio(resolved, side))


def build_slots_panel(
    resolved: ResolvedView,
    side: int,
    title: str,
    *,
    weights: Sequence[float] | None = None,
    labelled: bool = True,
) -> FigurePanel:
    """Outline the slots. Labels are the slot numbers, or `weights` (one per slot) if given."""

    def draw_content(context: RenderContext, axes: Axes) -> None:
        _draw_photo(context, axes, resolved, side)
        _draw_slots(axes, resolved, side, weights, labelled)

    return FigurePanel(title, draw_content, _compute_aspect_ratio(resolved, side))


def build_attention_panel(attention: NDArray[np.float32], title: str) -> FigurePanel:
    """Chart `attention` (query slots, key slots) as a matrix of percentages."""

    def draw_content(context: RenderContext, axes: Axes) -> None:
        axes.pcolormesh(attention, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(attention >= MIN_LABELLED_ATTENTION):
            weight = attention[row, column]
            label, colour = f"{100 * weight:.0f}", "white" if weight > 0.5 else "black"
            axes.text(column + 0.5, row + 0.5, label, color=colour, **primitives.VALUE_STYLE)
        indices = np.arange(len(attention))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(indices + 0.5, [str(index + 1) for index in indices])
        axes.invert_yaxis()
        axes.tick_params(length=0, pad=2)

    return FigurePanel(title, draw_content, 1, left_padding=0.13, bottom_padding=0.13)


def build_slot_legend(resolved: ResolvedView, numbered: bool = True) -> list[LegendEntry]:
    entries = []
    for number, slot in enumerate(get_slot_wording(resolved.analysis.slots), 1):
        label = f"{number} {slot['title']}" if numbered else slot["title"]
        entries.append(LegendEntry(slot["colour"], right_label=label))
    return entries
