"""A model's prediction of one finding, or of a disease's stage."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

NORMAL = "normal"

FloatMap = NDArray[np.float32]  # (rows, columns) on any grid that spans the image


@dataclass(frozen=True)
class Prediction:
    probability: float  # sigmoid(evidence.sum() + bias)
    threshold: float
    bias: float
    overruled: bool = field(default=False, kw_only=True)  # "normal" beside a positive disease

    @property
    def positive(self) -> bool:
        return self.probability >= self.threshold and not self.overruled


def select_diseases[P: Prediction](findings: Mapping[str, P]) -> dict[str, P]:
    return {name: prediction for name, prediction in findings.items() if name != NORMAL}


def get_positive_findings(findings: Mapping[str, Prediction]) -> list[str]:
    """Return the names of the positive diseases."""
    return [name for name, prediction in select_diseases(findings).items() if prediction.positive]


def overrule_normal[P: Prediction](findings: dict[str, P]) -> dict[str, P]:
    if NORMAL in findings and get_positive_findings(findings):
        return findings | {NORMAL: replace(findings[NORMAL], overruled=True)}
    return findings


@dataclass(frozen=True)
class StagePrediction:
    probabilities: dict[str, float]  # mildest stage first; they sum to 1

    @property
    def likeliest_stage(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def stage(self) -> str | None:
        return self.likeliest_stage

    @property
    def severity(self) -> float:
        """The expected index of the stage."""
        return sum(index * value for index, value in enumerate(self.probabilities.values()))

    def sum_probabilities(self, stages: Iterable[str]) -> float:
        return sum(self.probabilities.get(stage, 0) for stage in stages)
