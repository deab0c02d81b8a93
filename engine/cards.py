"""The one definition of a model's card, and the migration of older cards."""

import re
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from engine.hms.config import HmsConfig
from engine.sail.config import SailConfig
from engine.slots.config import SlotsConfig

CARD_FORMAT = 1
# Configuration fields that older cards lack, with the value that their weights were trained with.
ADDED_CONFIG_FIELDS: dict[str, dict[str, object]] = {
    "sail": {"fusion": "gate"},
    "slots": {"centred": 0},
}

Scale = Annotated[float, Field(gt=0)]


def _check_keys(field_name: str, values: dict[str, Any], expected: set[str]) -> None:
    if set(values) != expected:
        raise ValueError(f"{field_name} has {sorted(values)}; expected {sorted(expected)}")


class Calibration(BaseModel, frozen=True):
    slope: float
    intercept: float


class Card(BaseModel, frozen=True, extra="allow"):
    format: int = CARD_FORMAT
    hash: str = ""  # of the safetensors file; set when the weights are saved
    name: str = ""
    use: str = ""
    config: SailConfig | HmsConfig | SlotsConfig
    calibration: dict[str, Calibration]
    thresholds: dict[str, Annotated[float, Field(ge=0, le=1)]]
    data: list[dict[str, Any]] = Field(default_factory=list)
    commands: list[str] = Field(default_factory=list)
    figures: list[dict[str, Any]] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_findings(self) -> Self:
        _check_keys("calibration", self.calibration, set(self.config.findings))
        _check_keys("thresholds", self.thresholds, set(self.config.findings))
        return self


class SailCard(Card, frozen=True):
    config: SailConfig
    evidence_scale: Scale


class HmsCard(Card, frozen=True):
    config: HmsConfig
    temperatures: dict[str, Scale]
    gate: float | None
    evidence_scales: dict[str, Scale]
    stage_evidence_scale: Scale  # of the AMD stager's map
    bridge: dict[str, Any] = Field(default_factory=dict)  # its cross-validation figures
    coactivation: float = 0  # the weight of that penalty in the parent's training

    @model_validator(mode="after")
    def _check_networks(self) -> Self:
        _check_keys("temperatures", self.temperatures, {"amd", "dr"})
        _check_keys("evidence_scales", self.evidence_scales, {"scan", "photo"})
        return self


class SlotsCard(Card, frozen=True):
    config: SlotsConfig
    slots: list[str]
    evidence_scales: dict[str, float]
    usual_differences: list[list[float]]  # quantiles of `compute_slot_differences` in healthy pairs
    attention_gain: float
    anchored: bool

    @model_validator(mode="after")
    def _check_slots(self) -> Self:
        _check_keys("evidence_scales", self.evidence_scales, set(self.config.findings))
        if len(self.slots) != self.config.slots:
            raise ValueError(f"slots has {len(self.slots)} names; expected {self.config.slots}")
        return self


CARD_TYPES: dict[str, type[Card]] = {"sail": SailCard, "hms": HmsCard, "slots": SlotsCard}


def migrate_card(model: str, document: dict[str, Any]) -> dict[str, Any]:
    """Return `document`, a card of any earlier release, in the current form."""
    if model == "hms" and "coactivation" not in document:
        weights = re.findall(r"--coactivation[ =](\S+)", " ".join(document["commands"]))
        document = document | {"coactivation": float(weights[-1]) if weights else 0}
    if model == "hms" and "stage_evidence_scale" not in document:
        document = document | {"stage_evidence_scale": document["evidence_scales"]["scan"]}
    return document | {"config": ADDED_CONFIG_FIELDS.get(model, {}) | document["config"]}
