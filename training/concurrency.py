"""Helpers for threads, and for the processes that torchrun starts."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from rich.progress import track


def map_parallel[T](
    function: Callable[[Any], T], items: Sequence[Any], description: str = ""
) -> list[T]:
    """Apply `function` to `items` on threads. A `description` enables the progress bar."""
    with ThreadPoolExecutor(torch.get_num_threads()) as executor:
        results = executor.map(function, items)
        return list(track(results, description, len(items), disable=not description))


def is_rank_zero() -> bool:
    """Return whether this is the first of torchrun's processes, or the only process."""
    return os.environ.get("RANK", "0") == "0"


def create_once(path: Path, create: Callable[[Path], object]) -> Path:
    """Create the file or directory `path` atomically, in one process, unless it exists.

    `create` receives a temporary path with the same suffix.
    """
    with FileLock(path.with_name(f".{path.name}.lock")):
        if not path.exists():
            temporary_path = path.with_name(f".partial-{path.name}")
            create(temporary_path)
            temporary_path.replace(path)
    return path
