"""Anatomy-Slot's results for one photograph and for a pair. A pair's first axis is OD, OS."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.predictions import Prediction, select_diseases
from engine.quality_flags import Flag

OUTSIDE = 255  # the label of pixels outside the field of view

Floats = NDArray[np.float32]


class SlotFeatures(NamedTuple):
    """What a comparison needs of one photograph: `EyeEncoding` without its batch axis."""

    states: Floats
    contents: Floats
    weights: Floats
    activations: Floats


@dataclass(frozen=True)
class PhotoResult:
    labels: NDArray[np.uint8]  # (size, size) over the field's square: the slot at each pixel
    right_eye_probability: float  # from the anatomy alone
    flags: tuple[Flag, ...]
    slot_features: SlotFeatures | None = field(repr=False)  # a loaded result has none
    shows_retina: bool = True  # if False, the slots outline no real structure


@dataclass(frozen=True)
class PairPrediction(Prediction):
    slots: Floats  # (2, slots): signed logits, with the same sum as `evidence`
    evidence: Floats  # (2, rows, columns) over each field's square: signed logits
    scale: float  # the evidence in one cell that is drawn at full strength


@dataclass(frozen=True)
class PairResult:
    findings: dict[str, PairPrediction]
    attention: Floats  # (2, slots, the other eye's slots): the mean over heads; rows sum to 1
    asymmetry: Floats  # (slots,): the fraction of healthy pairs that differ less in that slot
    attention_gain: float  # the validation AUROC that is lost without cross-attention

    @property
    def diseases(self) -> dict[str, PairPrediction]:
        return select_diseases(self.findings)
