"""Convert HMS's part of a saved scan back to `HmsResult`s."""

from dataclasses import dataclass, field, replace
from typing import override

from engine.hms.result import AmdStaging, BridgePrediction, HmsResult, ScreeningPrediction
from viewer.results.array_archive import ImageArrays
from viewer.results.schema import AmdStageRecord, HmsRecord

NO_HMS_FINDINGS = HmsRecord(
    findings={}, amd_stage=None, dr_stage=None, amd_stages=[], evidence_scale=1
)


@dataclass(frozen=True)
class StoredAmdStaging(AmdStaging):
    """Keeps the stage on which the stored advice rests, even if it would now be indeterminate."""

    stored_stage: str | None = field(kw_only=True)

    @property
    @override
    def stage(self) -> str | None:
        return self.stored_stage


def _restore_slice_staging(
    record: AmdStageRecord | None, arrays: ImageArrays, index: int
) -> AmdStaging | None:
    if not record or not record.mapped or not arrays["amd_stage_mapped"][index]:
        return None
    probabilities = arrays["amd_stage_probabilities"][index].tolist()
    return AmdStaging(
        dict(zip(record.probabilities, probabilities, strict=True)),
        arrays["amd_stage_evidence"][index],
        str(arrays["amd_stage_mapped"][index]),
        float(arrays["amd_stage_bias"][index]),
        record.evidence_scale,
    )


def restore_hms(
    record: HmsRecord | None, arrays: ImageArrays, slice_count: int
) -> tuple[HmsResult, list[HmsResult]]:
    """Return the result of the scan as a whole, and that of each slice."""
    record = record or NO_HMS_FINDINGS
    findings = {
        name: ScreeningPrediction(
            **finding.get_prediction_fields(), evidence=arrays[f"hms_evidence_{name}"][0]
        )
        for name, finding in record.findings.items()
    }
    stagings = [_restore_slice_staging(record.amd_stage, arrays, i) for i in range(slice_count)]
    amd_stage = dr_stage = None
    if stage := record.amd_stage:
        amd_stage = StoredAmdStaging(stage.probabilities, stored_stage=stage.stage)
        if stage.slice is not None:
            fields = vars(stagings[stage.slice])
            amd_stage = stagings[stage.slice] = replace(amd_stage, **fields)
    if bridge := record.dr_stage:
        dr_stage = BridgePrediction(bridge.probabilities, bridge.similarity, bridge.gate)
    hms = HmsResult(findings, amd_stage, dr_stage, tuple(record.amd_stages), record.evidence_scale)
    if slice_count == 1:
        return hms, [hms]

    def restore_slice(index: int) -> HmsResult:
        slice_findings = {
            name: replace(
                prediction,
                probability=float(arrays[f"hms_probability_{name}"][index]),
                evidence=arrays[f"hms_evidence_{name}"][index],
                overruled=False,
            )
            for name, prediction in findings.items()
        }
        return replace(hms, findings=slice_findings, amd_stage=stagings[index])

    return hms, [restore_slice(index) for index in range(slice_count)]
