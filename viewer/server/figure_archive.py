"""A figure's zip archive, with the recipe and results that reproduce the figure."""

import io
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from engine.storage.ownership import MAPS_NAME, RESULT_NAME
from engine.storage.scratch import create_scratch_directory
from viewer.figures.recipe import CaseView, FigureRecipe
from viewer.figures.resolved_view import ResolvedView
from viewer.results.figure_export import export_figure
from viewer.results.writer import save
from viewer.server.sessions import CachedAnalysis


def _save_case(source: CachedAnalysis, resolved: ResolvedView, root: Path, number: int) -> CaseView:
    """Save a case under `root`, and return a view whose paths are relative to `root`."""
    relative_path = f"results/case-{number}"  # the case's own name could identify the patient
    directory = root / relative_path
    directory.mkdir(parents=True)
    if source.result_directory:
        for filename in (RESULT_NAME, MAPS_NAME):
            shutil.copyfile(source.result_directory / filename, directory / filename)
    else:
        save(source.analysis, directory, figures=False)
    map_path = None
    if resolved.external_map is not None:
        map_path = f"{relative_path}/map.npy"
        np.save(root / map_path, resolved.external_map)
    return resolved.view.model_copy(update={"result": relative_path, "map": map_path})


def build_figure_archive(
    recipe: FigureRecipe, sources: Sequence[CachedAnalysis], views: Sequence[ResolvedView]
) -> bytes:
    buffer = io.BytesIO()
    with create_scratch_directory() as root, zipfile.ZipFile(buffer, "w") as archive:
        saved_views = tuple(
            _save_case(source, view, root, number)
            for number, (source, view) in enumerate(zip(sources, views, strict=True), 1)
        )
        recipe = recipe.model_copy(update={"cases": saved_views})
        # Render from the saved results, so that `retinalens figure` gives the same image.
        contents = export_figure(recipe, root) | {
            ".json": recipe.model_dump_json(indent=1).encode()
        }
        for suffix, content in contents.items():
            archive.writestr(f"{recipe.kind}{suffix}", content)
        for path in sorted(root.glob("results/*/*")):
            archive.write(path, path.relative_to(root))
    return buffer.getvalue()
