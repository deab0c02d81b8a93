"""Directory locks, and temporary directories that are removed even after a kill."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from engine.errors import Refusal

SCRATCH_PREFIX = "retinalens-scratch-"  # in the system's temporary directory
DRAFT_PREFIX = ".writing-"  # in an output directory
LOCK_NAME = ".retinalens.lock"


@contextmanager
def lock_directory(directory: Path, timeout_seconds: float = 0) -> Iterator[None]:
    """Hold an exclusive lock, which the operating system releases if the process dies."""
    lock = FileLock(directory / LOCK_NAME, thread_local=False)  # a generator may change threads
    try:
        lock.acquire(timeout_seconds)
    except Timeout:
        raise Refusal(f"{directory}: another run is writing into this folder.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot unlink an open file
            (directory / LOCK_NAME).unlink()
        lock.release()


@contextmanager
def create_scratch_directory(output_directory: Path | None = None) -> Iterator[Path]:
    """Yield a directory in `output_directory`, or in the system's temporary directory."""
    prefix = DRAFT_PREFIX if output_directory else SCRATCH_PREFIX
    with (
        tempfile.TemporaryDirectory(prefix=prefix, dir=output_directory) as name,
        lock_directory(Path(name)),
    ):
        yield Path(name)


def remove_abandoned_scratch(output_directory: Path | None = None) -> None:
    """Remove each directory from `create_scratch_directory` whose process has died."""
    prefix = DRAFT_PREFIX if output_directory else SCRATCH_PREFIX
    for path in (output_directory or Path(tempfile.gettempdir())).glob(f"{prefix}*"):
        with suppress(Refusal, OSError):
            # Another process may be about to lock a new, empty directory.
            is_new = not output_directory and all(one.name == LOCK_NAME for one in path.iterdir())
            if path.is_dir(follow_symlinks=False) and not is_new:
                with lock_directory(path):
                    shutil.rmtree(path)
