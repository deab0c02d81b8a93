"""Panels of an OCT volume: en face evidence, thickness and lesions, and probabilities by slice."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from matplotlib.transforms import Affine2D, Transform
from numpy.typing import NDArray

from engine.errors import Refusal
from engine.lesions import Lesions
from engine.thickness import RADII_UM, Thickness
from viewer.figures import primitives
from viewer.figures.layout import FigurePanel, LegendEntry
from viewer.figures.primitives import LABEL_STYLE, SCAN_LINE_COLOUR, VALUE_STYLE
from viewer.figures.render_context import RenderContext
from viewer.figures.resolved_view import ResolvedView
from viewer.presentation import overlays
from viewer.presentation.lesion_text import tabulate_volumes
from viewer.presentation.text import WORDING, get_wording

SECTOR_DIRECTIONS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])  # ordered as `Thickness.sides`
FINDING_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00", "#0072b2")
TABLE_COLUMN_EDGES = (0, 0.46, 0.64, 0.82, 0.99)
MIN_LABELLED_INCHES = 0.4  # below this, the labels of opposite sides would overlap


def _draw_orientation_labels(axes: Axes, thickness: Thickness, orientation: Transform) -> None:
    width, height = primitives.get_size_inches(axes)
    for side, direction in zip(thickness.sides, SECTOR_DIRECTIONS, strict=True):
        x, y = orientation.transform(0.5 + direction * 0.49)
        if abs(x - 0.5) < 0.1 and side in ("first", "last"):
            x = 0.01
        horizontal, vertical = primitives.choose_alignment(x, y, margin=0.1)
        if (width if vertical == "center" else height) > MIN_LABELLED_INCHES:
            label = get_wording("sides", side)["short"]
            primitives.draw_label(axes, x, y, label, horizontal, vertical)


def _build_en_face_panel(
    resolved: ResolvedView, title: str, draw_map: Callable[[RenderContext, Axes, Transform], None]
) -> FigurePanel:
    """`draw_map` receives the transform from fractions of (columns, slices) to the display."""
    thickness = resolved.scan.thickness
    column_axis, slice_axis = overlays.get_en_face_axes(resolved.scan.scan.geometry)
    rotation = Affine2D.from_values(*column_axis, *slice_axis, 0.5, 0.5)
    orientation = Affine2D().translate(-0.5, -0.5) + rotation
    column_extent, slice_extent = thickness.extent or (1, 1)

    def draw_content(context: RenderContext, axes: Axes) -> None:
        transform = orientation + axes.transData
        draw_map(context, axes, transform)
        primitives.set_viewport(axes)
        y = (resolved.slice_index + 0.5) / resolved.slice_count
        axes.plot([0, 1], [y, y], color=SCAN_LINE_COLOUR, lw=0.4, transform=transform)
        _draw_orientation_labels(axes, thickness, orientation)

    aspect_ratio = column_extent / slice_extent if column_axis[0] else slice_extent / column_extent
    return FigurePanel(title, draw_content, aspect_ratio)


def build_evidence_panel(resolved: ResolvedView) -> FigurePanel:
    thickness = resolved.scan.thickness

    def draw_map(context: RenderContext, axes: Axes, transform: Transform) -> None:
        context.draw_image(axes, overlays.normalize_projection(thickness), transform=transform)
        finding, opacity = resolved.finding, resolved.view.opacity
        if finding and finding in resolved.scan.sail.findings:
            levels = overlays.quantize_en_face_evidence(thickness.results, finding)
            primitives.draw_heatmap(context, axes, levels, opacity, transform=transform)

    return _build_en_face_panel(resolved, "Evidence en face", draw_map)


def _draw_etdrs_grid(
    axes: Axes, transform: Transform, thickness: Thickness, part: str | None
) -> None:
    """Draw the grid if the scan has one, with the thickness of any `part` in each sector."""
    if not thickness.extent:
        return
    extent, centre = np.array(thickness.extent), np.array(thickness.fovea[0])
    line_style: dict[str, Any] = {"color": "white", "lw": 0.4, "transform": transform}
    for radius in RADII_UM:
        axes.add_patch(Ellipse(tuple(centre), *(2 * radius / extent), fill=False, **line_style))
    for diagonal in (SECTOR_DIRECTIONS + np.roll(SECTOR_DIRECTIONS, 1, 0)) / 2**0.5:
        axes.plot(*(centre + np.outer(RADII_UM[::2], diagonal) / extent).T, **line_style)
    if part is None:
        return
    label_offsets_um = [
        np.zeros(2),
        *SECTOR_DIRECTIONS * np.mean(RADII_UM[:2]),
        *SECTOR_DIRECTIONS * 0.9 * np.mean(RADII_UM[1:]),
    ]
    for offset, value in zip(label_offsets_um, thickness.etdrs(part).values(), strict=True):
        x, y = centre + offset / extent
        if value is not None and max(abs(x - 0.5), abs(y - 0.5)) < 0.41:
            axes.text(x, y, f"{value:.0f}", transform=transform, **LABEL_STYLE, **VALUE_STYLE)


def build_thickness_panel(resolved: ResolvedView) -> tuple[FigurePanel, LegendEntry]:
    thickness, part = resolved.scan.thickness, resolved.view.part
    if part not in thickness.maps:
        raise Refusal(f"Invalid `part` {part!r}; expected one of {', '.join(thickness.maps)}.")
    levels, minimum, maximum = overlays.quantize_thickness(thickness, part)
    palette = overlays.get_thickness_palette()

    def draw_map(context: RenderContext, axes: Axes, transform: Transform) -> None:
        context.draw_image(axes, palette[levels], transform=transform)
        _draw_etdrs_grid(axes, transform, thickness, part)

    part_title = WORDING["structures"].get(part, {"short": "Retinal"})["short"]
    unit = WORDING["units"][thickness.unit]
    legend_entry = LegendEntry(palette[1:], f"Thickness: {minimum}", f"{maximum} {unit}")
    return _build_en_face_panel(resolved, f"{part_title} thickness", draw_map), legend_entry


def _build_volume_table_panel(rows: list[dict[str, str]]) -> FigurePanel:
    def draw_content(context: RenderContext, axes: Axes) -> None:
        primitives.set_viewport(axes)
        for row_index, cells in enumerate([list(rows[0]), *(row.values() for row in rows)]):
            y, weight = 0.1 + 0.12 * row_index, "normal" if row_index else "bold"
            for x, cell in zip(TABLE_COLUMN_EDGES, cells, strict=True):
                alignment = "right" if x else "left"
                axes.text(x, y, cell, ha=alignment, va="center", size=5, weight=weight)

    return FigurePanel("Volume within each circle", draw_content)


def build_lesion_panels(
    resolved: ResolvedView, lesions: Lesions
) -> tuple[list[FigurePanel], LegendEntry]:
    """Return each lesion's height map, then any table of volumes; and the maps' colour bar."""
    thickness, palette = lesions.thickness, overlays.get_lesion_palette()
    projection = overlays.normalize_projection(thickness)

    def draw_map(
        levels: NDArray[np.uint8], context: RenderContext, axes: Axes, transform: Transform
    ) -> None:
        context.draw_image(axes, projection, transform=transform)
        context.draw_image(axes, palette[levels], transform=transform)
        _draw_etdrs_grid(axes, transform, thickness, None)

    panels = []
    for lesion in lesions.height_maps:
        levels, minimum, maximum = overlays.quantize_lesion_heights(lesions, lesion)
        title = get_wording("lesions", lesion)["title"]
        panels.append(_build_en_face_panel(resolved, title, partial(draw_map, levels)))
    if rows := tabulate_volumes(lesions):
        panels.append(_build_volume_table_panel(rows))
    unit = WORDING["units"][thickness.unit]
    return panels, LegendEntry(palette[1:], f"Segmented height: {minimum}", f"{maximum} {unit}")


def build_probability_panel(resolved: ResolvedView) -> tuple[FigurePanel, list[LegendEntry]]:
    results = [slice_result.sail for slice_result in resolved.scan.slices]
    colours = dict(zip(resolved.scan.sail.findings, cycle(FINDING_COLOURS), strict=False))

    def draw_content(context: RenderContext, axes: Axes) -> None:
        for finding, colour in colours.items():
            probabilities = [
                result.findings[finding].probability if result.is_scan else np.nan
                for result in results
            ]
            axes.plot(range(1, len(results) + 1), probabilities, color=colour, lw=0.8)
        axes.axvline(resolved.slice_index + 1, color=context.theme.muted, lw=0.5, ls="dashed")
        axes.set(xlim=(1, len(results)), ylim=(-0.02, 1.05), yticks=[0, 0.5, 1])
        axes.set_xlabel("Slice", labelpad=1)
        axes.locator_params("x", nbins=4, integer=True)
        primitives.style_chart_axes(axes)

    legend_entries = [
        LegendEntry(colour, right_label=get_wording("diagnoses", finding)["short"])
        for finding, colour in colours.items()
    ]
    title = "Probability by slice"
    panel = FigurePanel(
        title, draw_content, left_padding=0.22, right_padding=0.1, bottom_padding=0.25
    )
    return panel, legend_entries
