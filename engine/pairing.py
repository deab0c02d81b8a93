"""Assign each photograph its eye, and choose the two that form a pair."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from engine.case import Eye, EyeSource, Photo
from engine.codes import FlagCode
from engine.hms.result import DrGrading
from engine.laterality import EyeDecision, EyeDoubt, EyeEvidence, decide_eyes
from engine.messages import EYE_SOURCE_PHRASES, SIDE_NAMES
from engine.quality_flags import Flag
from engine.slots.result import PairResult, PhotoResult

MIN_DUPLICATE_CORRELATION = 0.8  # of the vessel patterns; two real eyes stay far below it
EYE_DOUBT_FLAGS = {
    EyeDoubt.UNCLEAR: FlagCode.EYE_UNCLEAR,
    EyeDoubt.CONTRADICTED: FlagCode.EYE_CONTRADICTED,
    EyeDoubt.SWAPPED: FlagCode.EYES_SWAPPED,
    EyeDoubt.SAME_SIDE: FlagCode.EYES_SAME_SIDE,
    EyeDoubt.OVERRIDDEN: FlagCode.EYE_OVERRIDDEN,
}


@dataclass(frozen=True)
class PhotoAnalysis:
    photo: Photo  # its eye is the decided one: None if that is in doubt
    reading: PhotoResult
    grading: DrGrading
    flags: tuple[Flag, ...]  # any doubt about the eye, then the flags of `reading`
    label: tuple[Eye | None, EyeSource | None] = (None, None)  # the user's, header's or name's
    eye_doubt: EyeDoubt | None = None


@dataclass(frozen=True)
class PhotoPair:
    photos: tuple[int, int]  # the indices of OD and OS in `Analysis.photos`
    reading: PairResult


def _apply_decision(
    analysis: PhotoAnalysis, evidence: EyeEvidence, decision: EyeDecision
) -> PhotoAnalysis:
    flags = analysis.reading.flags
    if decision.doubt:
        label, source = analysis.label
        labelled = (
            f"{EYE_SOURCE_PHRASES[source]} the {SIDE_NAMES[label]}" if label and source else ""
        )
        code, anatomy = EYE_DOUBT_FLAGS[decision.doubt], SIDE_NAMES[evidence.anatomy]
        flags = (Flag(code, labelled=labelled, anatomy=anatomy), *flags)
    photo = replace(analysis.photo, eye=decision.eye, eye_source=decision.source)
    return replace(analysis, photo=photo, flags=flags, eye_doubt=decision.doubt)


def assign_eyes(photos: Sequence[PhotoAnalysis]) -> list[PhotoAnalysis]:
    """Return `photos` with each eye decided from its `label` and the anatomy of them all."""
    evidence = [EyeEvidence(*one.label, one.reading.right_eye_probability) for one in photos]
    return list(map(_apply_decision, photos, evidence, decide_eyes(evidence), strict=True))


def _compute_vessel_pattern(analysis: PhotoAnalysis) -> NDArray[np.float32]:
    """Return the vessel detail away from the field's rim, with unit norm."""
    detail = np.multiply(*analysis.photo.field.compute_vessel_detail())
    detail = np.tanh(detail / (2 * abs(detail).mean() + 1e-6))  # or the disc would dominate
    return (detail / (np.linalg.norm(detail) + 1e-6)).astype(np.float32)


def _are_duplicates(first: NDArray[np.float32], second: NDArray[np.float32]) -> bool:
    """Return whether two vessel patterns are one photograph's, even if resized or flipped."""
    correlations = ((first * np.flip(second, axes)).sum() for axes in ((), 0, 1, (0, 1)))
    return bool(max(correlations) > MIN_DUPLICATE_CORRELATION)


def _explain_missing_pair(photos: Sequence[PhotoAnalysis], has_duplicates: bool) -> str:
    eyes = {one.photo.eye for one in photos}
    flags = []
    if len(photos) == 1:
        flags.append(Flag(FlagCode.SINGLE_PHOTO))
    elif has_duplicates:
        flags.append(Flag(FlagCode.DUPLICATE_PHOTO))
    elif len(eyes) == 1 and (eye := photos[0].photo.eye):
        flags.append(Flag(FlagCode.ONE_SIDED_PHOTOS, side=SIDE_NAMES[eye]))
    if len(photos) > 1 and None in eyes:
        flags.append(Flag(FlagCode.EYE_IN_QUESTION))
    return " ".join([*flags, Flag(FlagCode.NO_PAIR)])


def choose_pair(photos: Sequence[PhotoAnalysis]) -> tuple[tuple[int, int] | None, list[str]]:
    """Return the indices of the best OD and OS photographs, if any; and notes on that choice."""
    if len(photos) < 2:
        return None, [_explain_missing_pair(photos, has_duplicates=False)] if photos else []
    patterns, indices = list(map(_compute_vessel_pattern, photos)), range(len(photos))
    duplicates = [
        (i, j) for i, j in combinations(indices, 2) if _are_duplicates(patterns[i], patterns[j])
    ]
    # Fewest flags first; then by content, so that the order of the files never matters.
    ranked = sorted(
        indices, key=lambda i: (len(photos[i].flags), zlib.crc32(patterns[i].tobytes()))
    )
    right, left = ([i for i in ranked if photos[i].photo.eye == eye] for eye in ("OD", "OS"))
    pair = next(((i, j) for i in right for j in left if (i, j) not in duplicates), None)
    if not pair:
        return None, [_explain_missing_pair(photos, bool(duplicates))]
    notes: list[str] = [Flag(FlagCode.DUPLICATE_PHOTO)] if duplicates else []
    if len(photos) > 2:
        notes.append(Flag(FlagCode.SURPLUS_PHOTOS))
    return pair, notes


def find_unassigned_pair(photos: Sequence[PhotoAnalysis]) -> list[PhotoAnalysis]:
    """Return two different photographs whose eyes are in question, the likelier right eye first."""
    if len(photos) != 2 or all(one.photo.eye for one in photos):
        return []
    if _are_duplicates(*map(_compute_vessel_pattern, photos)):
        return []
    return sorted(photos, key=lambda one: -one.reading.right_eye_probability)
