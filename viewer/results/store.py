"""The files of one result directory: replace or supersede only those that RetinaLens wrote."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from engine.errors import Refusal
from engine.storage.atomic import check_replaceable
from engine.storage.ownership import ARRAY_NAME, FIGURE_NAME, MAPS_NAME, RESULT_NAME, RESULT_PROOFS
from engine.storage.scratch import (
    create_scratch_directory,
    lock_directory,
    remove_abandoned_scratch,
)

SUPERSEDED_NAME = "superseded"
LOCK_TIMEOUT_SECONDS = 30


def _list_own_files(directory: Path) -> list[Path]:
    paths = {directory / name: is_own for name, is_own in RESULT_PROOFS.items()}
    return [path for path, is_own in paths.items() if path.is_file() and is_own(path)]


def _begins_with_own_array(path: Path) -> bool:
    """This also recognises a truncated maps.npz, which cannot be listed."""
    with path.open("rb") as file:
        return bool(ARRAY_NAME.search(file.read(256).decode("latin-1")))


def check_result_replaceable(directory: Path, figures: bool) -> None:
    check_replaceable(directory / RESULT_NAME, RESULT_PROOFS[RESULT_NAME])
    check_replaceable(directory / MAPS_NAME, _begins_with_own_array)
    if figures:
        check_replaceable(directory / FIGURE_NAME, RESULT_PROOFS[FIGURE_NAME])


def _remove_result(directory: Path) -> None:
    for path in _list_own_files(directory):
        path.unlink()


@contextmanager
def replace_result(directory: Path, figures: bool) -> Iterator[Path]:
    """Yield a draft directory, whose files then replace the result in `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    with lock_directory(directory, LOCK_TIMEOUT_SECONDS):
        check_result_replaceable(directory, figures)
        remove_abandoned_scratch(directory)
        with create_scratch_directory(directory) as draft_directory:
            yield draft_directory
            _remove_result(directory)
            for name in reversed(RESULT_PROOFS):  # result.json is moved last
                if (draft_directory / name).exists():
                    (draft_directory / name).replace(directory / name)
        _remove_result(directory / SUPERSEDED_NAME)
        with suppress(OSError):  # absent, or it holds the user's files
            (directory / SUPERSEDED_NAME).rmdir()


def supersede_result(directory: Path) -> None:
    """Move any result into a subdirectory, where it no longer opens as the current one."""
    if paths := _list_own_files(directory):
        check_result_replaceable(target := directory / SUPERSEDED_NAME, figures=True)
        target.mkdir(exist_ok=True)
        _remove_result(target)
        for path in paths:
            path.replace(target / path.name)


def read_stamp(directory: Path) -> bytes | None:
    """Return the `stamp` that the result in `directory` was saved with."""
    with suppress(OSError, BadZipFile), ZipFile(directory / MAPS_NAME) as archive:
        return archive.comment
    return None


def compute_path_stamp(paths: Iterable[Path]) -> bytes:
    """Return 16 bits of a hash of `paths`: enough to detect a rerun, and too few to reveal a name."""
    names = sorted(os.fsencode(path.resolve()) for path in paths)
    return hashlib.sha256(b"\0".join(names)).hexdigest()[:4].encode()


@contextmanager
def supersede_on_refusal(directory: Path, stamp: bytes) -> Iterator[None]:
    """If a rerun of the inputs behind `stamp` is refused, their earlier result is out of date."""
    try:
        yield
    except Refusal:
        if read_stamp(directory) == stamp:
            supersede_result(directory)
        raise
