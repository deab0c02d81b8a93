"""Drawing operations shared by the scan, volume and fundus panels."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from viewer.figures.layout import FigurePanel, LegendEntry
from viewer.figures.recipe import FULL_WINDOW, ArrowAnnotation, Window
from viewer.figures.render_context import RenderContext
from viewer.figures.typography import SMALL_FONT_SIZE, wrap_text
from viewer.presentation import overlays

HEATMAP_SIZE = 512  # heatmaps are upsampled to this, because vector formats would show their cells
LABEL_BACKGROUND = {"facecolor": "black", "alpha": 0.55, "pad": 0.8, "linewidth": 0}
VALUE_STYLE: dict[str, Any] = {"size": 5, "ha": "center", "va": "center"}
SCAN_LINE_COLOUR = "#00d5ff"


def build_evidence_legend() -> LegendEntry:
    return LegendEntry(overlays.get_evidence_palette(), "Evidence: against", "for")


def set_viewport(axes: Axes, window: Window = FULL_WINDOW) -> None:
    """Limit image `axes` to `window`, and hide their ticks and spines."""
    left, top, right, bottom = window
    axes.set(xlim=(left, right), ylim=(bottom, top), autoscale_on=False)
    axes.set_axis_off()


def style_chart_axes(axes: Axes) -> None:
    axes.tick_params(length=2, width=0.5, pad=1.5)
    axes.spines[["top", "right"]].set_visible(False)


def get_size_inches(axes: Axes) -> tuple[float, float]:
    to_inches = axes.figure.transSubfigure + axes.figure.dpi_scale_trans.inverted()
    bounds = axes.get_position().transformed(to_inches)
    return bounds.width, bounds.height


def choose_alignment(x: float, y: float, margin: float) -> tuple[str, str]:
    """Return horizontal and vertical alignments that point text inwards within `margin` of an edge.

    All arguments are fractions of the axes, with y downwards.
    """
    horizontal = "left" if x < margin else "right" if x > 1 - margin else "center"
    vertical = "top" if y < margin else "bottom" if y > 1 - margin else "center"
    return horizontal, vertical


def draw_heatmap(
    context: RenderContext, axes: Axes, levels: NDArray[np.uint8], opacity: float, **options: Any
) -> None:
    palette = overlays.get_evidence_palette().copy()
    palette[:, 3] = palette[:, 3] * opacity
    upsampled = np.asarray(cv2.resize(levels, (HEATMAP_SIZE, HEATMAP_SIZE)), np.uint8)
    context.draw_image(axes, palette[upsampled], **options)


def draw_label(
    axes: Axes,
    x: float,
    y: float,
    text: str,
    horizontal: str = "center",
    vertical: str = "center",
) -> None:
    """Draw aligned `text` over an image, at fractions of the axes with y downwards.

    The label has a background box, because outlined text would be exported as a path.
    """
    style = {"color": "white", "bbox": LABEL_BACKGROUND, "ha": horizontal, "va": vertical}
    axes.text(x, 1 - y, text, transform=axes.transAxes, **style)


def draw_annotations(axes: Axes, annotations: Iterable[ArrowAnnotation], window: Window) -> None:
    """Draw the user's arrows and labels, except those whose `end` is outside `window`."""
    origin, size = np.array(window[:2]), np.subtract(window[2:], window[:2])
    for annotation in annotations:
        tail = (np.array(annotation.start) - origin) / size
        head = (np.array(annotation.end) - origin) / size
        if not ((head >= 0) & (head <= 1)).all():
            continue
        x, y = tail.clip(0.03, 0.97)
        horizontal, vertical = choose_alignment(x, y, margin=0.25)
        arrow_style = {
            "arrowstyle": "-|>",
            "color": "white",
            "linewidth": 0.8,
            "mutation_scale": 7,
            "shrinkB": 0,
            "path_effects": [withStroke(linewidth=1.6, foreground="black")],
        }
        lines = wrap_text(annotation.text, get_size_inches(axes)[0] * 0.48, SMALL_FONT_SIZE)
        axes.annotate(
            "\n".join(lines),
            annotation.end,
            (x, 1 - y),
            textcoords="axes fraction",
            arrowprops=None if annotation.start == annotation.end else arrow_style,
            color="white",
            bbox=LABEL_BACKGROUND,
            ha=horizontal,
            va=vertical,
        )


def build_placeholder_panel(title: str, message: str, aspect_ratio: float) -> FigurePanel:
    def draw_content(context: RenderContext, axes: Axes) -> None:
        set_viewport(axes)
        lines = wrap_text(message, get_size_inches(axes)[0], SMALL_FONT_SIZE)
        axes.text(0.5, 0.5, "\n".join(lines), ha="center", va="center", color=context.theme.muted)

    return FigurePanel(title, draw_content, aspect_ratio)


def build_plain_image_panel(title: str, pixels: NDArray[np.uint8]) -> FigurePanel:
    def draw_content(context: RenderContext, axes: Axes) -> None:
        context.draw_image(axes, pixels)
        set_viewport(axes)

    return FigurePanel(title, draw_content, pixels.shape[1] / pixels.shape[0])
