"""Write an `Analysis` as result.json, maps.npz and figure.png."""

import json
from os import PathLike
from pathlib import Path

from engine.analysis import Analysis
from engine.privacy import withhold_pixels
from engine.storage.ownership import FIGURE_NAME, MAPS_NAME, RESULT_NAME
from viewer.results.array_archive import write_arrays
from viewer.results.array_builder import build_arrays
from viewer.results.document_builder import build_document
from viewer.results.store import replace_result


def save(
    analysis: Analysis, directory: str | PathLike[str], figures: bool = True, stamp: bytes = b""
) -> None:
    """Replace any earlier result in `directory`. Raise `Refusal` rather than replace another file.

    `stamp` is stored as the comment of maps.npz, so that a rerun can recognise its own result.
    """
    analysis = withhold_pixels(analysis)
    with replace_result(Path(directory), figures) as draft_directory:
        write_arrays(draft_directory / MAPS_NAME, build_arrays(analysis), stamp)
        text = json.dumps(build_document(analysis).model_dump(), indent=1)
        (draft_directory / RESULT_NAME).write_text(f"{text}\n", "utf-8")
        if figures:
            from viewer.figures.rendering import write_overview_figure  # imports matplotlib

            with (draft_directory / FIGURE_NAME).open("wb") as file:
                write_overview_figure(analysis, file)
