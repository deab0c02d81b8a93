"""The one definition of result.json. Field names and their order are those of the file.

docs/results.md describes each field. `migration` upgrades older files to this shape.
"""

from collections.abc import Iterator
from typing import Literal, TypedDict

from pydantic import BaseModel

from engine.case import Direction, Eye, EyeSource, Pattern
from engine.codes import InputProblem
from engine.triage import EyeScope, TriageLevel

FORMAT_VERSION = 1

FindingSource = Literal["sail", "hms", "pair"]


class StoredRecord(BaseModel, frozen=True, extra="ignore"):
    """Unknown fields are ignored, because a later release may add fields to the same format."""


class PredictionFields(TypedDict):
    probability: float
    threshold: float
    bias: float
    overruled: bool


class FindingRecord(StoredRecord, frozen=True):
    probability: float
    positive: bool
    threshold: float
    bias: float

    def get_prediction_fields(self) -> PredictionFields:
        return {
            "probability": self.probability,
            "threshold": self.threshold,
            "bias": self.bias,
            "overruled": not self.positive and self.probability >= self.threshold,
        }


class SailFindingRecord(FindingRecord, frozen=True):
    layers: dict[str, float]
    top_layers: list[str]
    # These three need weights with lesion classes.
    lesions: dict[str, float] | None
    structures: dict[str, float] | None
    overlying: dict[str, float] | None
    unsure_share: float
    slice: int
    peak_slice: int


class PairFindingRecord(FindingRecord, frozen=True):
    od_slots: list[float]
    os_slots: list[float]
    evidence_scale: float


class StageRecord(StoredRecord, frozen=True):
    stage: str | None
    probabilities: dict[str, float]  # mildest first


class AmdStageRecord(StageRecord, frozen=True):
    indeterminate: bool
    # These two are None if the result has no map of the stage.
    mapped: str | None
    slice: int | None
    bias: float
    evidence_scale: float


class BridgeStageRecord(StageRecord, frozen=True):
    similarity: float
    gate: float | None
    deferred: bool


class PhotoStageRecord(StageRecord, frozen=True):
    mapped: str
    deferred: bool
    evidence_scale: float


class SailRecord(StoredRecord, frozen=True):
    findings: dict[str, SailFindingRecord]
    layer_areas: dict[str, float]
    structure_areas: dict[str, float] | None
    flags: list[str]
    evidence_scale: float


class HmsRecord(StoredRecord, frozen=True):
    findings: dict[str, FindingRecord]
    amd_stage: AmdStageRecord | None
    dr_stage: BridgeStageRecord | None
    amd_stages: list[str]
    evidence_scale: float


class FoveaRecord(StoredRecord, frozen=True):
    slice: float
    column: float
    source: str


class ThicknessRecord(StoredRecord, frozen=True):
    spans: str
    unit: str
    means: dict[str, float | None]
    # These four need a macular raster with a known spacing.
    central_subfield: float | None = None
    etdrs: dict[str, float | None] | None = None
    fovea: FoveaRecord | None = None
    fluid_nl: float | None = None


class LesionRecord(StoredRecord, frozen=True):
    present: bool
    area: float
    area_unit: str
    max_height: float
    height_unit: str
    slice: int | None
    volume_nl: dict[str, float | None] | None  # needs a macular raster with a known spacing


class RnflRecord(StoredRecord, frozen=True):
    unit: str
    global_mean: float | None
    sectors: dict[str, float | None] | None
    profile: list[float | None]


class SpacingRecord(StoredRecord, frozen=True):
    axial: float | None
    lateral: float | None
    slice: float | None


class DirectionsRecord(StoredRecord, frozen=True):
    columns: Direction | None
    slices: Direction | None


class ImageRecord(StoredRecord, frozen=True):
    input: int
    eye: Eye | None
    eye_source: EyeSource | None


class ScanRecord(ImageRecord, frozen=True):
    slices: int
    height: int
    width: int
    region: tuple[int, int, int, int]
    inverted: bool
    pattern: Pattern
    on_disc: bool
    pixels_withheld: bool
    directions: DirectionsRecord
    scanner: str | None
    spacing_um: SpacingRecord
    agreeing_slices: int
    isolated: dict[str, int]
    thickness: ThicknessRecord
    lesions: dict[str, LesionRecord] | None
    rnfl: RnflRecord | None
    quality_flags: list[str]  # `sail.flags`, also for a scan whose `sail` is null
    sail: SailRecord | None
    hms: HmsRecord | None


class PhotoRecord(ImageRecord, frozen=True):
    right_eye_probability: float
    height: int
    width: int
    region: tuple[float, float, float, float]
    pixels_withheld: bool
    flags: list[str]
    dr_stage: PhotoStageRecord


class LocaliserRecord(ImageRecord, frozen=True):
    pixels_withheld: bool


class PairRecord(StoredRecord, frozen=True):
    photos: tuple[int, int]
    findings: dict[str, PairFindingRecord]
    od_to_os: list[list[float]]
    os_to_od: list[list[float]]
    attention_gain: float
    asymmetry: list[float]


class OmissionRecord(StoredRecord, frozen=True):
    input: int
    code: InputProblem
    message: str
    may_show_retina: bool


class TriageRecord(StoredRecord, frozen=True):
    action: Literal["routine", "review", "fundus_needed", "refer"]
    urgency: Literal["non_urgent", "soon", "urgent"] | None

    @property
    def level(self) -> TriageLevel:
        return TriageLevel[(self.urgency or self.action).upper()]


class AdviceRecord(TriageRecord, frozen=True):
    reasons: list[str]
    # Both lists parallel `reasons`, and are empty for a result that was saved without advice.
    reason_codes: list[str]  # a `ReasonCode`, or the name of a finding that has no code
    reason_scopes: list[EyeScope]
    eyes: dict[EyeScope, TriageRecord]


class ResultDocument(StoredRecord, frozen=True):
    format: int
    notice: str
    models: dict[str, str]
    warnings: list[str]
    case_warnings: list[str]  # the `warnings` that repeat neither a flag nor `pairing`
    skipped: list[str]
    not_analysed: list[OmissionRecord]
    scans: list[ScanRecord] | None
    photos: list[PhotoRecord] | None
    localisers: list[LocaliserRecord] | None
    slots: list[str] | None
    anchored: bool
    pairing: list[str]
    pair: PairRecord | None
    advice: AdviceRecord

    def iterate_findings(self) -> Iterator[tuple[FindingSource, str, FindingRecord]]:
        """Yield the source, name and record of each finding of each scan, then of the pair."""
        sections: list[tuple[FindingSource, SailRecord | HmsRecord | PairRecord | None]] = []
        for scan in self.scans or ():
            sections += [("sail", scan.sail), ("hms", scan.hms)]
        sections.append(("pair", self.pair))
        for source, section in sections:
            if section:
                for name, finding in section.findings.items():
                    yield source, name, finding
