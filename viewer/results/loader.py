"""Read a saved result, upgrade it to the current schema and validate it."""

import json
from os import PathLike
from pathlib import Path

from engine.analysis import Analysis
from engine.errors import Refusal
from engine.storage.ownership import MAPS_NAME, RESULT_NAME
from viewer.results.array_archive import read_arrays
from viewer.results.migration import migrate_arrays, migrate_document
from viewer.results.restoration import restore_analysis
from viewer.results.schema import FORMAT_VERSION, ResultDocument

DAMAGED_MESSAGE = "{directory}: the saved result is incomplete or damaged."


def read_document(directory: Path) -> ResultDocument:
    """Return the content of result.json in `directory`, or raise `Refusal`."""
    try:
        content = json.loads((directory / RESULT_NAME).read_bytes())
        is_newer = content["format"] > FORMAT_VERSION
    except OSError, ValueError, KeyError, TypeError:
        raise Refusal(f"{directory}: there is no readable {RESULT_NAME} here.") from None
    if is_newer:
        raise Refusal(f"{directory}: this result needs a newer RetinaLens.")
    try:
        return ResultDocument.model_validate(migrate_document(content))
    except ValueError, LookupError, TypeError, AttributeError:
        raise Refusal(DAMAGED_MESSAGE.format(directory=directory)) from None


def load(directory: str | PathLike[str]) -> Analysis:
    """Return the `Analysis` that `save` wrote, without running a model.

    It can be shown, drawn and saved again. Its photographs cannot be paired again.
    """
    document = read_document(Path(directory))
    try:
        arrays = read_arrays(Path(directory) / MAPS_NAME)
        return restore_analysis(document, migrate_arrays(arrays, document))
    except Exception:  # a truncated or edited archive can fail in zipfile, NumPy or OpenCV
        raise Refusal(DAMAGED_MESSAGE.format(directory=directory)) from None
