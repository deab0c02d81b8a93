"""Encode figures as PNG, TIFF, SVG or PDF. The same input always gives the same bytes."""

import io
from collections.abc import Sequence
from typing import Any, BinaryIO

from engine.analysis import Analysis
from engine.storage.ownership import OVERVIEW_SIGNATURE
from viewer.figures.compose import compose_figure
from viewer.figures.layout import FigureLayout
from viewer.figures.recipe import CaseView, FigureRecipe, FileFormat
from viewer.figures.render_context import THEMES, FigureTheme, apply_style
from viewer.figures.report import compose_report
from viewer.figures.resolved_view import ResolvedView

OVERVIEW_DPI = 200
VECTOR_FORMATS = ("svg", "pdf")


def _save_layout(
    layout: FigureLayout,
    file: BinaryIO,
    file_format: FileFormat,
    dpi: int,
    theme: FigureTheme,
    signature: str,
) -> None:
    options: Any = {
        "png": {"pil_kwargs": {"compress_level": 2}, "metadata": {"Software": signature}},
        "tiff": {"pil_kwargs": {"compression": "tiff_lzw", "software": signature}},
        "svg": {"metadata": {"Date": None, "Creator": signature}},
        "pdf": {"metadata": {"CreationDate": None, "Creator": signature}},
    }[file_format]
    with apply_style(theme):
        figure = layout.create_figure(theme, is_vector=file_format in VECTOR_FORMATS)
        bounding_box = figure.bbox_inches.padded(layout.border) if layout.border else None
        figure.savefig(file, format=file_format, dpi=dpi, bbox_inches=bounding_box, **options)


def build_layout(recipe: FigureRecipe, views: Sequence[ResolvedView]) -> FigureLayout:
    if recipe.kind == "report":
        return compose_report(views[0], fit_page=True)
    return compose_figure(recipe, views)


def render_figure(
    recipe: FigureRecipe,
    views: Sequence[ResolvedView],
    file_format: FileFormat,
    dpi: int,
    signature: str = "",
) -> bytes:
    """Return the encoded figure, with `signature` in its metadata."""
    buffer, layout = io.BytesIO(), build_layout(recipe, views)
    _save_layout(layout, buffer, file_format, dpi, THEMES[recipe.theme], signature)
    return buffer.getvalue()


def write_overview_figure(analysis: Analysis, file: BinaryIO) -> None:
    """Write a result's figure.png: the report, without the page's height limit."""
    layout = compose_report(ResolvedView(analysis, CaseView()), fit_page=False)
    _save_layout(layout, file, "png", OVERVIEW_DPI, THEMES["light"], OVERVIEW_SIGNATURE)
