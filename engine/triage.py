"""Decide a case's urgency from its triage reasons (HMS, section 5.2).

`triage_rules` derives the reasons from the models' results.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple, Self

from engine.case import Eye
from engine.codes import ReasonCode
from engine.messages import REASON_TEXTS, SCOPE_PREFIXES

EyeScope = Eye | Literal["unknown", "both"]


class TriageLevel(IntEnum):
    ROUTINE, REVIEW, FUNDUS_NEEDED, NON_URGENT, SOON, URGENT = range(6)

    @property
    def urgency(self) -> str | None:
        return self.name.lower() if self >= TriageLevel.NON_URGENT else None

    @property
    def action(self) -> str:
        return "refer" if self.urgency else self.name.lower()


CODES_BY_LEVEL = {
    TriageLevel.URGENT: (
        ReasonCode.MNV,
        ReasonCode.SUSPECTED_MNV,
        ReasonCode.POSSIBLE_MNV,
        ReasonCode.AMD_WITH_FLUID,
        ReasonCode.PROLIFERATIVE,
        ReasonCode.BRIDGED_PROLIFERATIVE,
    ),
    TriageLevel.SOON: (
        ReasonCode.DME,
        ReasonCode.SEVERE,
        ReasonCode.MACULAR_HOLE,
        ReasonCode.CSR,  # often resolves, but one B-scan cannot exclude neovascularisation
        ReasonCode.OTHER,
        ReasonCode.DRUSEN_WITH_FLUID,
    ),
    TriageLevel.NON_URGENT: (
        ReasonCode.DRUSEN,
        ReasonCode.INDETERMINATE_AMD,
        ReasonCode.AMD,
        ReasonCode.ERM,
        ReasonCode.MODERATE,
        ReasonCode.MILD,
        ReasonCode.PAIR_DIABETES,
        ReasonCode.PAIR_GLAUCOMA,
        ReasonCode.PAIR_CATARACT,
        ReasonCode.PAIR_AMD,
        ReasonCode.PAIR_HYPERTENSION,
        ReasonCode.PAIR_MYOPIA,
        ReasonCode.PAIR_OTHER,
    ),
    TriageLevel.FUNDUS_NEEDED: (ReasonCode.DR,),
    TriageLevel.REVIEW: (
        ReasonCode.NOT_ANALYSED,
        ReasonCode.EYE_IN_QUESTION,
        ReasonCode.SEVERAL_PANELS,
        ReasonCode.DEFERRED,
        ReasonCode.DISAGREEMENT,
        ReasonCode.UNEXPLAINED_FLUID,
        ReasonCode.ISOLATED,
        ReasonCode.CIRCLE,
        ReasonCode.LOCALISER,
        ReasonCode.BORDERLINE,
        ReasonCode.UNLIKE_NORMAL,
        ReasonCode.POOR_SCAN,
        ReasonCode.NO_RETINA,
        ReasonCode.POOR_PHOTO,
    ),
    TriageLevel.ROUTINE: (
        ReasonCode.NOTHING,
        ReasonCode.UNPAIRED,
    ),
}
LEVELS_BY_CODE: dict[str, TriageLevel] = {
    code: level for level, codes in CODES_BY_LEVEL.items() for code in codes
}
UNLISTED_FINDING_LEVEL = TriageLevel.SOON


def get_level(name: str) -> TriageLevel:
    """Return the level of a reason code, or of a finding or stage `name` from a card."""
    return LEVELS_BY_CODE.get(name, UNLISTED_FINDING_LEVEL)


class TriageReason(NamedTuple):
    scope: EyeScope
    code: ReasonCode
    finding: str = ""  # the parameter of `UNLISTED_FINDING`

    @classmethod
    def from_finding(cls, scope: EyeScope, name: str) -> Self:
        if name in LEVELS_BY_CODE:
            return cls(scope, ReasonCode(name))
        return cls(scope, ReasonCode.UNLISTED_FINDING, name)

    @property
    def level(self) -> TriageLevel:
        return get_level(self.code)

    @property
    def text(self) -> str:
        phrase = REASON_TEXTS[self.code].format(finding=self.finding.replace("_", " "))
        text = SCOPE_PREFIXES[self.scope] + phrase
        return f"{text[0].upper()}{text[1:]}."


@dataclass(frozen=True)
class Advice:
    level: TriageLevel
    reasons: tuple[str, ...]  # the most urgent first
    eyes: dict[EyeScope, TriageLevel]
    coded_reasons: tuple[TriageReason, ...] = ()  # parallel to `reasons`

    @property
    def action(self) -> str:
        return self.level.action

    @property
    def urgency(self) -> str | None:
        return self.level.urgency


def compute_advice(reasons: Iterable[TriageReason]) -> Advice:
    """Each eye gets the level of its most urgent reason, and the case that of the worse eye."""
    ranked = sorted(dict.fromkeys(reasons), key=lambda reason: -reason.level)
    # A finding of the pair, or an image that was not analysed, may belong to either eye.
    if any(reason.scope == "both" and reason.level.urgency for reason in ranked):
        ranked = [reason for reason in ranked if reason.code != ReasonCode.NOTHING]
    if any(reason.code == ReasonCode.NOT_ANALYSED for reason in ranked):
        ranked = [reason for reason in ranked if reason.level > TriageLevel.ROUTINE]
    eyes = {reason.scope: reason.level for reason in reversed(ranked)}
    reported = tuple(
        reason
        for reason in ranked
        if reason.code != ReasonCode.NOTHING or eyes[reason.scope] == TriageLevel.ROUTINE
    )
    texts = tuple(reason.text for reason in reported)
    return Advice(ranked[0].level, texts, dict(sorted(eyes.items())), reported)
