"""Replace files whole or not at all, and only if they are provably ours."""

from collections.abc import Callable, Mapping
from pathlib import Path

from engine.errors import Refusal
from engine.storage.scratch import create_scratch_directory, remove_abandoned_scratch


def check_replaceable(path: Path, is_own: Callable[[Path], bool]) -> None:
    """Raise `Refusal` unless `path` is absent, empty, or passes `is_own`."""
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_own(path))):
        raise Refusal(
            f"{path}: RetinaLens did not write this file, or it was edited, so it will not be "
            "overwritten. Move it, or write to another place."
        )


def write_atomically(directory: Path, contents: Mapping[str, bytes]) -> None:
    """Write every file of `contents`, by name, before any of them replaces an existing one."""
    directory.mkdir(parents=True, exist_ok=True)
    remove_abandoned_scratch(directory)
    with create_scratch_directory(directory) as draft:
        for name, content in contents.items():
            (draft / name).write_bytes(content)
        for name in contents:
            (draft / name).replace(directory / name)
