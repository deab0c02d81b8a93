"""A figure as a vertical stack of blocks. Lengths are in inches.

Text is measured before it is positioned, so that none overlaps or is clipped.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, count
from string import ascii_lowercase
from typing import NamedTuple, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from viewer.figures.render_context import FigureTheme, RenderContext
from viewer.figures.typography import (
    FONT_SIZE,
    LINE_HEIGHT_PER_POINT,
    measure_text_width,
    wrap_text,
)

MM_PER_INCH = 25.4
MARGIN = 0.04
GAP = 0.06  # between blocks, and between panels
PANEL_LETTER_WIDTH = 0.11
TITLE_PADDING = 0.02
CHART_HEIGHT = 1.3
SWATCH_WIDTH = 0.08
COLOUR_BAR_WIDTH = 0.7
LEGEND_LABEL_PADDING = 0.04
LEGEND_ENTRY_GAP = 0.12


class LayoutBlock(Protocol):
    def measure_height(self, width: float, has_panel_letters: bool) -> float: ...
    def draw_at(self, context: RenderContext, y: float, width: float) -> None: ...


@dataclass
class TextBlock:
    text: str
    font_size: float = FONT_SIZE
    bold: bool = False
    muted: bool = False

    def _wrap_lines(self, width: float) -> list[str]:
        return wrap_text(self.text, width, self.font_size, self.bold)

    def measure_height(self, width: float, has_panel_letters: bool) -> float:
        return len(self._wrap_lines(width)) * self.font_size * LINE_HEIGHT_PER_POINT

    def draw_at(self, context: RenderContext, y: float, width: float) -> None:
        colour = context.theme.muted if self.muted else context.theme.foreground
        weight = "bold" if self.bold else "normal"
        lines = self._wrap_lines(width)
        context.draw_text(MARGIN, y, lines, self.font_size, color=colour, weight=weight)


@dataclass
class FigurePanel:
    """One titled image or chart. The paddings leave space for tick labels."""

    title: str
    draw_content: Callable[[RenderContext, Axes], None]
    aspect_ratio: float | None = None  # width / height; None for a chart, which fills its row
    left_padding: float = 0
    right_padding: float = 0
    bottom_padding: float = 0
    chart_height: float = CHART_HEIGHT

    def measure_height(self, width: float) -> float:
        if not self.aspect_ratio:
            return self.chart_height
        return (width - self.left_padding) / max(self.aspect_ratio, 1) + self.bottom_padding

    def fit_axes(self, max_width: float, max_height: float) -> tuple[float, float]:
        """Return the width and height of the largest axes that fit, with their padding."""
        width = max_width - self.left_padding - self.right_padding
        height = max_height - self.bottom_padding
        if self.aspect_ratio:
            height = min(width / self.aspect_ratio, height)
            width = height * self.aspect_ratio
        return width, height


class RowMetrics(NamedTuple):
    column_width: float
    title_indent: float
    title_lines: list[list[str]]  # per panel
    title_height: float
    content_height: float


@dataclass
class PanelRow:
    panels: Sequence[FigurePanel]
    column_count: int

    def _compute_metrics(self, width: float, has_panel_letters: bool) -> RowMetrics:
        column_width = (width - GAP * (self.column_count - 1)) / self.column_count
        indent, min_line_count = (PANEL_LETTER_WIDTH, 1) if has_panel_letters else (0, 0)
        title_lines = [wrap_text(panel.title, column_width - indent) for panel in self.panels]
        line_count = max(*map(len, title_lines), min_line_count)
        title_height = line_count * FONT_SIZE * LINE_HEIGHT_PER_POINT
        if line_count:
            title_height += TITLE_PADDING
        content_height = max(panel.measure_height(column_width) for panel in self.panels)
        return RowMetrics(column_width, indent, title_lines, title_height, content_height)

    def measure_height(self, width: float, has_panel_letters: bool) -> float:
        metrics = self._compute_metrics(width, has_panel_letters)
        return metrics.title_height + metrics.content_height

    def draw_at(self, context: RenderContext, y: float, width: float) -> None:
        metrics = self._compute_metrics(width, context.panel_letters is not None)
        for index, panel in enumerate(self.panels):
            x = MARGIN + index * (metrics.column_width + GAP)
            if context.panel_letters:
                context.draw_text(x, y, [next(context.panel_letters)], weight="bold")
            context.draw_text(x + metrics.title_indent, y, metrics.title_lines[index])
            size = panel.fit_axes(metrics.column_width, metrics.content_height)
            axes = context.add_axes(x + panel.left_padding, y + metrics.title_height, *size)
            panel.draw_content(context, axes)


def arrange_rows(panels: Sequence[FigurePanel], column_count: int) -> list[LayoutBlock]:
    return [PanelRow(row, column_count) for row in batched(panels, column_count, strict=False)]


class LegendEntry(NamedTuple):
    """A swatch of one colour, or a colour bar of (n, 4) RGBA values, between two labels."""

    colours: NDArray[np.uint8] | str
    left_label: str = ""
    right_label: str = ""

    @property
    def symbol_width(self) -> float:
        return SWATCH_WIDTH if isinstance(self.colours, str) else COLOUR_BAR_WIDTH


def _measure_label_width(label: str) -> float:
    return measure_text_width(label) + LEGEND_LABEL_PADDING if label else 0


@dataclass
class LegendBlock:
    entries: Sequence[LegendEntry]

    def _position_entries(self, width: float) -> Iterator[tuple[LegendEntry, int, float, float]]:
        """Yield each entry with its line index, its x position and its symbol's x position."""
        line_index, x = 0, 0.0
        for entry in self.entries:
            left_width = _measure_label_width(entry.left_label)
            entry_width = left_width + entry.symbol_width + _measure_label_width(entry.right_label)
            if x and x + entry_width > width:
                line_index, x = line_index + 1, 0
            yield entry, line_index, MARGIN + x, MARGIN + x + left_width
            x += entry_width + LEGEND_ENTRY_GAP

    def measure_height(self, width: float, has_panel_letters: bool) -> float:
        line_count = max((index + 1 for _, index, *_ in self._position_entries(width)), default=0)
        return line_count * FONT_SIZE * LINE_HEIGHT_PER_POINT

    def draw_at(self, context: RenderContext, y: float, width: float) -> None:
        for entry, line_index, x, symbol_x in self._position_entries(width):
            top = y + line_index * FONT_SIZE * LINE_HEIGHT_PER_POINT
            right_label_x = symbol_x + entry.symbol_width + LEGEND_LABEL_PADDING
            context.draw_text(x, top, [entry.left_label])
            context.draw_text(right_label_x, top, [entry.right_label])
            if isinstance(entry.colours, str):
                context.draw_text(symbol_x, top, ["\N{BLACK SQUARE}"], color=entry.colours)
            else:
                axes = context.add_axes(symbol_x, top + 0.025, entry.symbol_width, 0.07)
                axes.set_axis_off()
                # Translucent colours are shown over dark grey, as they are over a scan.
                context.draw_image(axes, np.full((1, 1), 40, np.uint8))
                context.draw_image(axes, entry.colours[None])


@dataclass
class FigureLayout:
    width: float
    blocks: list[LayoutBlock]
    has_panel_letters: bool = False
    fixed_height: float | None = None  # None fits the height to `blocks`
    border: float = 0  # added on every side of the saved figure

    @property
    def content_width(self) -> float:
        return self.width - 2 * MARGIN

    def measure_blocks(self) -> list[float]:
        """Return each block's height, including the gap below it."""
        return [
            block.measure_height(self.content_width, self.has_panel_letters) + GAP
            for block in self.blocks
        ]

    def create_figure(self, theme: FigureTheme, is_vector: bool) -> Figure:
        """Draw the blocks into a new figure. Call this inside `apply_style(theme)`."""
        heights = self.measure_blocks()
        height = self.fixed_height or sum(heights) - GAP + 2 * MARGIN
        figure = Figure((self.width, height), facecolor=theme.background)
        letters = (f"{letter}{cycle or ''}" for cycle in count() for letter in ascii_lowercase)
        panel_letters = letters if self.has_panel_letters else None
        context = RenderContext(figure, theme, panel_letters, is_vector)
        for block, y in zip(self.blocks, np.cumsum([MARGIN, *heights]), strict=False):
            block.draw_at(context, float(y), self.content_width)
        return figure
