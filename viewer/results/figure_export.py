"""Export a recipe over saved results as an image, its caption and its numbers."""

from pathlib import Path

import numpy as np

from engine.errors import Refusal
from engine.spreadsheet import encode_csv
from engine.storage.atomic import check_replaceable, write_atomically
from engine.storage.ownership import (
    build_signature,
    is_companion,
    is_result_figure,
    is_signed_image,
)
from viewer.figures.caption import build_caption
from viewer.figures.numbers_csv import build_numbers_csv
from viewer.figures.recipe import CaseView, FigureRecipe
from viewer.figures.rendering import render_figure
from viewer.figures.resolved_view import ResolvedView
from viewer.results.loader import load

IMAGE_SUFFIXES = (".png", ".tiff", ".svg", ".pdf")


def _load_view(view: CaseView, base_directory: Path) -> ResolvedView:
    try:
        external_map = np.load(base_directory / view.map).astype(np.float32) if view.map else None
    except OSError, ValueError, EOFError, AttributeError:
        raise Refusal(f"{view.map}: the recipe's map cannot be read.") from None
    return ResolvedView(load(base_directory / view.result), view, external_map)


def export_figure(recipe: FigureRecipe, base_directory: Path) -> dict[str, bytes]:
    """Return each file's content by suffix. Paths in `recipe` are relative to `base_directory`."""
    views = [_load_view(view, base_directory) for view in recipe.cases]
    companions = {
        ".caption.txt": build_caption(recipe, views).encode(),
        ".numbers.csv": encode_csv(build_numbers_csv(recipe, views)),
    }
    signature = build_signature(companions.values())
    image = render_figure(recipe, views, recipe.type, recipe.dpi, signature)
    return {f".{recipe.type}": image, **companions}


def write_export(contents: dict[str, bytes], directory: Path, stem: str) -> list[Path]:
    """Write what `export_figure` returned. Replace only an earlier export that is unedited."""
    contents_by_name = {f"{stem}{suffix}": content for suffix, content in contents.items()}
    image_paths = [directory / f"{stem}{suffix}" for suffix in IMAGE_SUFFIXES]

    def is_earlier_export(path: Path) -> bool:
        if path in image_paths:
            return is_signed_image(path) and not is_result_figure(path)
        return path.read_bytes() == contents_by_name[path.name] or is_companion(path, image_paths)

    for name in contents_by_name:
        check_replaceable(directory / name, is_earlier_export)
    write_atomically(directory, contents_by_name)
    return [directory / name for name in contents_by_name]
