"""Tell from names alone whether a dropped directory holds several patients, and group them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from engine.io.laterality import EYE_WORDS

# What one patient's subdirectories and files are called, when they differ only in content.
NEUTRAL_WORDS = {
    *EYE_WORDS,
    *("b", "bscan", "bscans", "cfp", "color", "colour", "cube", "dicom", "disc", "export", "eye"),
    *("fundus", "horizontal", "im", "image", "images", "img", "line", "macula", "macular", "oct"),
    *("photo", "photos", "radial", "raster", "scan", "scans", "se", "series", "slice", "slices"),
    *("vertical", "volume"),
}
MIN_IDENTIFIER_DIGITS = 3  # a shorter number in a file's name counts its images


def _find_patient_key(name: str, is_directory: bool) -> tuple[str, ...]:
    """Return the tokens of `name` that could identify a patient."""
    tokens = re.findall(r"\d+|[^\W\d_]+", name.casefold())
    eye_index = next((index for index, token in enumerate(tokens) if token in EYE_WORDS), 0)
    if eye_index:  # as in 2049_OD_f_2: what precedes the eye names the patient
        return tuple(token for token in tokens[:eye_index] if token not in NEUTRAL_WORDS)
    if is_directory:
        is_neutral = any(token in NEUTRAL_WORDS for token in tokens) and all(
            token in NEUTRAL_WORDS or token.isdigit() for token in tokens
        )
        return () if is_neutral else tuple(token for token in tokens if token not in NEUTRAL_WORDS)
    return tuple(
        token
        for token in tokens
        if token not in NEUTRAL_WORDS
        and len(token) >= (MIN_IDENTIFIER_DIGITS if token.isdigit() else 2)
    )


def _split_name(name: PurePath, root_depth: int) -> tuple[str, tuple[str, ...]]:
    """Return the shallowest part of `name` below the root that may name a patient, and its key."""
    parts = name.parts[root_depth:]
    for depth, part in enumerate(parts, 1):
        is_directory = depth < len(parts)
        if key := _find_patient_key(part if is_directory else name.stem, is_directory):
            return "/".join(parts[:depth]), key
    return parts[0], ()


def _count_shared_directories(names: Sequence[PurePath]) -> int:
    levels = zip(*(name.parent.parts for name in names), strict=False)
    return next((depth for depth, level in enumerate([*levels, ()]) if len(set(level)) != 1))


def count_apparent_patients(names: Sequence[PurePath]) -> int:
    root_depth = _count_shared_directories(names)
    return len({_split_name(name, root_depth)[1] for name in names} - {()})


def propose_cases(names: Iterable[PurePath]) -> dict[PurePath, tuple[str, str]]:
    """Map each of `names` to the entry that the user groups it by, and to a case name for that."""
    names = list(names)
    root_depth = _count_shared_directories(names)
    entries = {name: _split_name(name, root_depth) for name in names}
    return {name: (entry, "_".join(key) or entry) for name, (entry, key) in entries.items()}
