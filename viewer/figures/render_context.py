"""Themes, matplotlib settings, and the context that layout blocks draw into."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from viewer.figures.typography import FONT_FAMILY, FONT_SIZE, LINE_HEIGHT_PER_POINT, SMALL_FONT_SIZE

MAX_IMAGE_PIXELS = 6e6  # matplotlib allocates about 50 bytes per pixel
MIN_ANTIALIASED_SIZE = 1000  # pixels on the shorter side


class FigureTheme(NamedTuple):
    background: str
    foreground: str
    muted: str


THEMES = {
    "light": FigureTheme("white", "#14191f", "#556170"),
    "dark": FigureTheme("#171c23", "#eef2f6", "#a3afbd"),
}
_rc_params_lock = threading.Lock()  # rcParams is global to the process


@contextmanager
def apply_style(theme: FigureTheme) -> Iterator[None]:
    """Set matplotlib's rcParams for `theme`, for one thread at a time, and restore them on exit."""
    settings: Any = {
        "font.family": FONT_FAMILY,
        "font.size": SMALL_FONT_SIZE,
        "text.parse_math": False,
        "text.color": theme.foreground,
        "axes.labelcolor": theme.foreground,
        "axes.edgecolor": theme.muted,
        "axes.facecolor": "none",
        "axes.linewidth": 0.5,
        "xtick.labelcolor": theme.foreground,
        "ytick.labelcolor": theme.foreground,
        "xtick.color": theme.muted,
        "ytick.color": theme.muted,
        "image.composite_image": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "RetinaLens",
        "pdf.fonttype": 42,
    }
    with _rc_params_lock, matplotlib.rc_context():
        matplotlib.rcdefaults()  # a user's matplotlibrc would change the layout
        matplotlib.rcParams.update(settings)
        yield


@dataclass
class RenderContext:
    """Draws into `figure`. Positions and sizes are in inches, from the top left corner."""

    figure: Figure
    theme: FigureTheme
    panel_letters: Iterator[str] | None
    is_vector: bool  # vector formats embed images without resampling

    def draw_text(
        self, x: float, y: float, lines: list[str], font_size: float = FONT_SIZE, **style: Any
    ) -> None:
        figure_width, figure_height = self.figure.get_size_inches()
        style = {"color": self.theme.foreground, "size": font_size, **style}
        for line_index, line in enumerate(lines):
            baseline = y + (line_index + 0.75) * font_size * LINE_HEIGHT_PER_POINT
            self.figure.text(x / figure_width, 1 - baseline / figure_height, line, **style)

    def add_axes(self, x: float, y: float, width: float, height: float) -> Axes:
        figure_width, figure_height = self.figure.get_size_inches()
        left, bottom = x / figure_width, 1 - (y + height) / figure_height
        return self.figure.add_axes((left, bottom, width / figure_width, height / figure_height))

    def draw_image(self, axes: Axes, pixels: NDArray[np.uint8], **options: Any) -> None:
        """Draw `pixels` (rows, columns[, channels]) over the unit square, with y downwards."""
        area_scale = MAX_IMAGE_PIXELS / (pixels.shape[0] * pixels.shape[1])
        if area_scale < 1:
            size = [round(length * area_scale**0.5) for length in pixels.shape[1::-1]]
            pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
        if self.is_vector:
            interpolation = "none"
        elif min(pixels.shape[:2]) >= MIN_ANTIALIASED_SIZE:
            interpolation = "auto"
        else:
            interpolation = "bilinear"
        defaults = {"extent": (0, 1, 1, 0), "aspect": "auto", "interpolation": interpolation}
        options = defaults | options
        axes.imshow(pixels, cmap="gray", vmin=0, vmax=255, **options)
