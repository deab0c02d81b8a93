"""The schema of the TOML files in this directory."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt

type NetworkValues = dict[str, Any]  # fields of a model's configuration class in `engine`


class ConfigTable(BaseModel):
    """An immutable TOML table that rejects unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def apply_overrides(self, **values: object) -> Self:
        """Return a validated copy with each of `values` that is not `None`."""
        overrides = {name: value for name, value in values.items() if value is not None}
        return self.model_validate(self.model_dump() | overrides)


class SourceConfig(ConfigTable):
    """How training treats the images of one data set."""

    credit: str = "the trainer's own"
    bscan_zoom_range: tuple[float, float] = (0.65, 1.5)  # of the axial zoom augmentation
    bscan_min_crop_width: float = 0.75  # as a fraction of the requested crop width
    is_single_frame: bool = False  # its B-scans are not averaged, so they are far noisier
    dr_weight: float = 1.0  # relative sampling weight for the DR stager
    slots_weight: float = 1.0  # relative sampling weight for Anatomy-Slot's unpaired views
    # Diseased and healthy eyes come from different cameras, so DR grades are not trained on.
    is_camera_confounded: bool = False
    is_slots_external_test: bool = False  # Anatomy-Slot never trains on it, in any split
    # A photograph is wide-field if its field of view fills more of its bounding square.
    wide_field_min_fill: float = 1.0


class OptimizerConfig(ConfigTable):
    learning_rate: PositiveFloat
    batch_size: PositiveInt


class StageConfig(OptimizerConfig):
    epochs: PositiveInt


class HmsStageConfig(StageConfig):
    frozen_stage_count: NonNegativeInt = 0  # of an EfficientNet; other backbones ignore it


class ParentStageConfig(HmsStageConfig):
    coactivation: float = 0  # the weight of the penalty on predicting AMD and DR together
    excluded_sources: tuple[str, ...] = ()
    augment_appearance: bool = True  # scanner style and synthetic lesions


class SlotsStageConfig(StageConfig):
    use_anchors: bool = True  # supervise the slots with anatomical zones


class SlotsFindingsConfig(SlotsStageConfig):
    freeze_backbone: bool = False
    freeze_slots: bool = False  # train only the modules that predict findings from the slots
    train_baseline: bool = True


class TeacherConfig(ConfigTable):
    step_count: PositiveInt
    network: NetworkValues


class BankConfig(ConfigTable):
    views_per_pair: PositiveInt
    unpaired_count: NonNegativeInt  # items of two unrelated views each


class SailEvaluationConfig(ConfigTable):
    curve_scan_count: PositiveInt  # for deletion and insertion, of each finding and source
    road_scan_count: PositiveInt  # the same, for ROAD
    explanation_source: str


class HmsEvaluationConfig(ConfigTable):
    joined_scan_source: str
    stability_scan_count: PositiveInt  # validation scans whose advice is compared after a change
    sample_diagnoses: dict[str, str]  # a path in the data directory -> "normal", a finding or stage


class SlotsEvaluationConfig(ConfigTable):
    unpaired_sources: tuple[str, ...]  # evaluated in full, not only where they form a pair
    laterality_source: str  # whose pairs `benchmarks.inputs` measures


class TrainingConfig(ConfigTable):
    model_name: ClassVar[str]
    network: NetworkValues
    finetune: OptimizerConfig


class SailTrainingConfig(TrainingConfig):
    model_name = "sail"
    layers: StageConfig
    findings: StageConfig
    refined: list[StageConfig]  # each continues the last, with its masks of the labelled scans
    evaluation: SailEvaluationConfig


class HmsTrainingConfig(TrainingConfig):
    model_name = "hms"
    parent: ParentStageConfig
    penalised: ParentStageConfig
    amd: HmsStageConfig
    dr: HmsStageConfig
    evaluation: HmsEvaluationConfig


class SlotsTrainingConfig(TrainingConfig):
    model_name = "slots"
    teacher: TeacherConfig
    bank: BankConfig
    pretrain: SlotsStageConfig
    frozen: SlotsFindingsConfig
    findings: SlotsFindingsConfig
    evaluation: SlotsEvaluationConfig
