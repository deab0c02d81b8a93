"""HMS's results for a B-scan and for a photograph."""

from dataclasses import dataclass

from engine.predictions import FloatMap, Prediction, StagePrediction

NO_RETINOPATHY = "none"
UNGRADED = "ungraded"  # the only stage of a photograph whose result was saved without one
DIABETIC_FINDINGS = {"dr", "dme"}  # either routes a scan to the bridge
NEOVASCULAR_STAGES = ("suspected_mnv", "mnv")
# The summed probability of `NEOVASCULAR_STAGES` that neither excludes nor establishes them. It is
# 2/3 for a stager that knows nothing, because they are two stages of three.
INDETERMINATE_RANGE = (1 / 3, 0.8)
LEVEL_RATIO = 2  # probabilities are level if the highest is under this multiple of the lowest


@dataclass(frozen=True)
class ScreeningPrediction(Prediction):
    evidence: FloatMap  # signed logits; before one linear layer, Grad-CAM is their positive part


@dataclass(frozen=True)
class AmdStaging(StagePrediction):
    """A B-scan's stage of AMD. A stored result may lack the map, which the defaults stand for.

    `evidence.sum() + bias` is the log odds of `mapped` against the mildest stage.
    """

    evidence: FloatMap | None = None  # signed logits of `mapped` against the mildest stage
    mapped: str | None = None  # the likeliest stage other than the mildest
    bias: float = 0
    scale: float = 1  # the evidence in one cell that is drawn at full strength

    @property
    def stage(self) -> str | None:
        """None if indeterminate. Doubt between the neovascular stages alone does not count."""
        low, high = INDETERMINATE_RANGE
        values = self.probabilities.values()
        is_level = max(values) < LEVEL_RATIO * min(values)
        if is_level or low <= self.sum_probabilities(NEOVASCULAR_STAGES) < high:
            return None
        return self.likeliest_stage


@dataclass(frozen=True)
class BridgePrediction(StagePrediction):
    """Retinopathy staged from a B-scan, through the photographs' stager."""

    similarity: float  # the cosine to the nearest fundus prototype
    gate: float | None  # the minimum accepted similarity; None if the bridge is at chance level

    @property
    def deferred(self) -> bool:
        return self.gate is None or self.similarity < self.gate

    @property
    def stage(self) -> str | None:
        return None if self.deferred else self.likeliest_stage


@dataclass(frozen=True)
class HmsResult:
    findings: dict[str, ScreeningPrediction]
    amd_stage: AmdStaging | None  # this and the next: only if the parent routed the scan there
    dr_stage: BridgePrediction | None
    amd_stages: tuple[str, ...]  # all that the stager distinguishes
    scale: float  # the evidence in one cell that is drawn at full strength


@dataclass(frozen=True)
class DrGrading(StagePrediction):
    """A photograph's stage of diabetic retinopathy."""

    evidence: FloatMap  # over the field's square: signed logits of `mapped` against no retinopathy
    mapped: str  # the likeliest stage other than no retinopathy
    scale: float
    deferred: bool = False  # the photograph shows too little retina for any stage

    @property
    def stage(self) -> str | None:
        return None if self.deferred else self.likeliest_stage

    @property
    def is_diseased(self) -> bool:
        return self.stage not in (None, NO_RETINOPATHY, UNGRADED)
