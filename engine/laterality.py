"""Decide which eye each photograph shows, from its label and its anatomy."""

from collections.abc import Sequence
from enum import StrEnum, auto
from math import log
from typing import NamedTuple

from engine.case import Eye, EyeSource

# Anatomy names an eye from the first probability, and contradicts a label from the second.
LIKELY_PROBABILITY, CONFIDENT_PROBABILITY = 0.7, 0.95
LIKELY_LOG_ODDS, CONFIDENT_LOG_ODDS = (
    log(p / (1 - p)) for p in (LIKELY_PROBABILITY, CONFIDENT_PROBABILITY)
)
FELLOW_EYES: dict[Eye, Eye] = {"OD": "OS", "OS": "OD"}


class EyeDoubt(StrEnum):
    UNCLEAR = auto()  # no label, and the anatomy does not tell
    CONTRADICTED = auto()  # the anatomy contradicts the name or header
    SWAPPED = auto()  # two labels are likelier the other way round
    SAME_SIDE = auto()  # two photographs that may be a pair have the anatomy of one side
    OVERRIDDEN = auto()  # the user's label overrides the anatomy


class EyeEvidence(NamedTuple):
    label: Eye | None
    label_source: EyeSource | None
    right_eye_probability: float

    @property
    def anatomy(self) -> Eye:
        return "OD" if self.right_eye_probability > 0.5 else "OS"

    def compute_log_odds(self, eye: Eye) -> float:
        probability = min(max(self.right_eye_probability, 1e-6), 1 - 1e-6)
        return log(probability / (1 - probability)) * (1 if eye == "OD" else -1)


class EyeDecision(NamedTuple):
    eye: Eye | None = None
    source: EyeSource | None = None
    doubt: EyeDoubt | None = None


def _decide_one(evidence: EyeEvidence) -> EyeDecision:
    label, source, _ = evidence
    certainty = evidence.compute_log_odds(evidence.anatomy)
    if label is None:
        is_clear = certainty >= LIKELY_LOG_ODDS
        return (
            EyeDecision(evidence.anatomy, "anatomy")
            if is_clear
            else EyeDecision(doubt=EyeDoubt.UNCLEAR)
        )
    if label == evidence.anatomy or certainty < CONFIDENT_LOG_ODDS:
        return EyeDecision(label, source)
    if source == "user":
        return EyeDecision(label, source, EyeDoubt.OVERRIDDEN)
    return EyeDecision(doubt=EyeDoubt.CONTRADICTED)


def _decide_two(first: EyeEvidence, second: EyeEvidence) -> list[EyeDecision]:
    """Weigh two photographs together: they are usually one of each eye."""
    both, separate = (first, second), [_decide_one(first), _decide_one(second)]
    if any(one.label_source == "user" for one in both) or (
        first.label and first.label == second.label
    ):
        return separate
    if first.anatomy == second.anatomy and all(
        one.compute_log_odds(one.anatomy) >= CONFIDENT_LOG_ODDS for one in both
    ):
        return [EyeDecision(doubt=EyeDoubt.SAME_SIDE)] * 2
    right_first_log_odds = first.compute_log_odds("OD") + second.compute_log_odds("OS")
    eyes: tuple[Eye, Eye] = ("OD", "OS") if right_first_log_odds > 0 else ("OS", "OD")
    contradicted_count = sum(
        one.label == FELLOW_EYES[eye] for one, eye in zip(both, eyes, strict=True)
    )
    if contradicted_count:
        doubt = EyeDoubt.SWAPPED if first.label and second.label else EyeDoubt.CONTRADICTED
        return [EyeDecision(doubt=doubt if one.label else EyeDoubt.UNCLEAR) for one in both]
    if abs(right_first_log_odds) < CONFIDENT_LOG_ODDS and not (first.label and second.label):
        is_same_side = separate[0].eye and separate[0].eye == separate[1].eye
        return [EyeDecision(doubt=EyeDoubt.SAME_SIDE)] * 2 if is_same_side else separate
    return [
        EyeDecision(eye, one.label_source or "anatomy") for one, eye in zip(both, eyes, strict=True)
    ]


def decide_eyes(evidence: Sequence[EyeEvidence]) -> list[EyeDecision]:
    """Return one decision for each photograph. Only the user's label overrides the anatomy."""
    return _decide_two(*evidence) if len(evidence) == 2 else list(map(_decide_one, evidence))
