"""Panels of one B-scan: the image with its overlays, the layer share chart and the localiser."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from viewer.figures import primitives
from viewer.figures.layout import CHART_HEIGHT, FigurePanel
from viewer.figures.primitives import SCAN_LINE_COLOUR
from viewer.figures.recipe import LineMode
from viewer.figures.render_context import RenderContext
from viewer.figures.resolved_view import STAGE_METHOD, ResolvedView, get_method_title
from viewer.figures.segmentation_overlay import draw_segmentation
from viewer.presentation.text import WORDING, get_wording

SCALE_BAR_LENGTHS_UM = (200, 100, 50, 20, 10, 5, 2, 1)
BAR_ROW_HEIGHT = 0.11  # inches
MIN_LABELLED_SHARE = 0.005


def _compute_aspect_ratio(resolved: ResolvedView) -> float:
    """Return the window's displayed width / height. As on the page, a full scan's is at least 1."""
    _, row_count, column_count = resolved.scan.scan.pixels.shape
    left, top, right, bottom = resolved.view.window
    return max(column_count / row_count, 1) * (right - left) / (bottom - top)


def _compute_window_size_um(resolved: ResolvedView) -> tuple[float | None, float | None]:
    """Return the window's width and depth, each None if its spacing is unknown."""
    scan, (left, top, right, bottom) = resolved.scan.scan, resolved.view.window
    _, row_count, column_count = scan.pixels.shape
    lateral, axial = scan.spacing.lateral, scan.spacing.axial
    width_um = lateral * column_count * (right - left) if lateral else None
    depth_um = axial * row_count * (bottom - top) if axial else None
    return width_um, depth_um


def compute_axial_stretch(resolved: ResolvedView) -> float | None:
    """Return the axial magnification relative to the lateral, or None if a spacing is unknown."""
    width_um, depth_um = _compute_window_size_um(resolved)
    return width_um / depth_um / _compute_aspect_ratio(resolved) if width_um and depth_um else None


def _adjust_contrast(pixels: NDArray[np.uint8], contrast: float) -> NDArray[np.uint8]:
    """Scale intensities about 25% grey, as the page's filter does."""
    lookup_table = 255 * (np.arange(256) / 255 * contrast + (1 - contrast) / 4).clip(0, 1)
    return lookup_table.round().astype(np.uint8)[pixels]


def _draw_scale_bars(axes: Axes, resolved: ResolvedView) -> None:
    width_um, depth_um = _compute_window_size_um(resolved)
    if not depth_um:
        return
    max_length_um = 0.3 * min(depth_um, width_um or depth_um)
    length_um = next((length for length in SCALE_BAR_LENGTHS_UM if length < max_length_um), 1)
    x, y = (0.05 / length for length in primitives.get_size_inches(axes))
    right = x + length_um / width_um if width_um else x
    top = y + length_um / depth_um
    axes.plot([x, x, right], [top, y, y], color="white", lw=0.9, transform=axes.transAxes)
    primitives.draw_label(axes, 2 * x, 1 - 2 * y, f"{length_um} µm", "left", "bottom")


def _draw_orientation_labels(axes: Axes, resolved: ResolvedView) -> None:
    if not resolved.scan.is_assessed:
        return
    right_side, _, left_side, _ = resolved.scan.thickness.sides
    x_inset, y_inset = (0.03 / length for length in primitives.get_size_inches(axes))
    for x, side, alignment in ((x_inset, left_side, "left"), (1 - x_inset, right_side, "right")):
        if letter := get_wording("sides", side)["short"]:
            primitives.draw_label(axes, x, y_inset, letter, alignment, "top")


def build_bscan_panel(
    resolved: ResolvedView,
    title: str,
    *,
    levels: NDArray[np.uint8] | None = None,
    line_mode: LineMode = "none",
    show_scale: bool = False,
) -> FigurePanel:
    """`levels` adds a heatmap and the annotations; `show_scale` adds scale and orientation."""
    view = resolved.view

    def draw_content(context: RenderContext, axes: Axes) -> None:
        pixels = resolved.scan.scan.pixels[resolved.slice_index]
        context.draw_image(axes, _adjust_contrast(pixels, view.contrast))
        if levels is not None:
            primitives.draw_heatmap(context, axes, levels, view.opacity)
        primitives.set_viewport(axes, view.window)
        draw_segmentation(axes, resolved, line_mode)
        if show_scale:
            _draw_scale_bars(axes, resolved)
            _draw_orientation_labels(axes, resolved)
        if levels is not None:
            primitives.draw_annotations(axes, view.marks, view.window)

    return FigurePanel(title, draw_content, _compute_aspect_ratio(resolved))


def build_heatmap_panel(
    resolved: ResolvedView, method: str, title: str, line_mode: LineMode = "none"
) -> FigurePanel:
    """Return the B-scan with its map by `method`, or a placeholder if that map is unavailable."""
    levels = resolved.quantize_map(method)
    if levels is not None:
        return build_bscan_panel(resolved, title, levels=levels, line_mode=line_mode)
    reason = "not saved for a volume" if resolved.get_prediction(method) else "does not assess this"
    if method == STAGE_METHOD:
        reason = "no map of this slice"
    message = f"{get_method_title(method)}: {reason}"
    return primitives.build_placeholder_panel(title, message, _compute_aspect_ratio(resolved))


def build_share_panel(resolved: ResolvedView, shares: dict[str, float]) -> FigurePanel:
    def draw_content(context: RenderContext, axes: Axes) -> None:
        layers = [WORDING["structures"][name] for name in shares]
        positions, areas = np.arange(len(shares)), list(resolved.area_shares.values())
        colours = [layer["colour"] for layer in layers]
        axes.barh(positions - 0.12, list(shares.values()), 0.56, color=colours)
        axes.barh(positions + 0.3, areas, 0.14, color=context.theme.muted)
        for position, share in enumerate(shares.values()):
            if share >= MIN_LABELLED_SHARE:
                anchor = (share, position - 0.18)
                axes.annotate(
                    f"{share:.0%}", anchor, (2, 0), textcoords="offset points", va="center"
                )
        axes.set_yticks(positions, [layer["short"] for layer in layers])
        axes.set(ylim=(len(shares) - 0.5, -0.6), xlim=(0, 1.2 * max(*shares.values(), *areas)))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.locator_params("x", nbins=4)
        primitives.style_chart_axes(axes)

    title = "Share by layer and lesion (thin bars: of area)"
    return FigurePanel(
        title,
        draw_content,
        left_padding=0.54,
        right_padding=0.14,
        bottom_padding=0.14,
        chart_height=max(CHART_HEIGHT, BAR_ROW_HEIGHT * len(shares)),
    )


def build_localiser_panels(resolved: ResolvedView) -> list[FigurePanel]:
    """Return the localiser with the slice's scan line, or no panel if the scan has no localiser."""
    scan = resolved.scan.scan
    pixels, scan_lines = scan.geometry.localiser, scan.geometry.lines
    if pixels is None:
        return []
    image_panel = primitives.build_plain_image_panel("Localiser", pixels)
    if scan_lines is None:
        return [image_panel]
    row_count, column_count = pixels.shape

    def draw_content(context: RenderContext, axes: Axes) -> None:
        image_panel.draw_content(context, axes)
        x0, y0, x1, y1 = scan_lines[resolved.slice_index]
        if scan.pattern == "circle":  # (x0, y0) is on the circle, and (x1, y1) is its centre
            diameter = 2 * np.hypot((x1 - x0) * column_count, (y1 - y0) * row_count)
            size = diameter / column_count, diameter / row_count
            axes.add_patch(Ellipse((x1, y1), *size, fill=False, color=SCAN_LINE_COLOUR, lw=0.7))
        else:
            axes.plot([x0, x1], [y0, y1], color=SCAN_LINE_COLOUR, lw=0.7)

    return [replace(image_panel, draw_content=draw_content)]
