"""Aggregate the results of slices into a volume's. A finding needs neighbours to agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.attribution import Attribution
from engine.codes import FlagCode
from engine.hms.result import DIABETIC_FINDINGS, HmsResult
from engine.predictions import (
    NORMAL,
    Prediction,
    get_positive_findings,
    overrule_normal,
    select_diseases,
)
from engine.quality_flags import Flag, has_flag
from engine.sail.quality import flag_uncertain_layers, measure_uncertain_fraction
from engine.sail.result import AttributedEvidence, SailResult

AGREEING_FRACTION = 0.03  # of the slices; and at least two
STRONG_PROBABILITY = 0.8  # from which a single slice asks for review
FLAGGED_FRACTION = 0.2  # of the slices, from which their flag is the volume's


class SliceResult(NamedTuple):
    sail: SailResult
    hms: HmsResult


@dataclass(frozen=True)
class VolumePrediction(Prediction):
    slice_index: int  # of the slice that has `probability`
    peak_index: int  # of the slice with the highest probability


@dataclass(frozen=True)
class SailVolumeResult(AttributedEvidence):
    findings: dict[str, VolumePrediction]
    flags: tuple[Flag, ...]
    scale: float
    areas: Attribution
    attributions: dict[str, Attribution]  # by finding, over all slices

    def attribute_evidence(self, finding: str) -> Attribution:
        return self.attributions[finding]


def count_agreeing_slices(slice_count: int) -> int:
    return min(max(2, ceil(AGREEING_FRACTION * slice_count)), slice_count)


def find_deciding_index(scores: Sequence[float]) -> int:
    """Return the index of the highest score that a whole window of neighbours reaches."""
    windows = sliding_window_view(np.array(scores), count_agreeing_slices(len(scores)))
    best_start = int(windows.min(1).argmax())
    return best_start + int(windows[best_start].argmin())


def _select_usable_slices(slices: Sequence[SliceResult]) -> dict[int, SliceResult]:
    """A blink, or a slice beyond the retina, neither extends nor interrupts a window."""
    return {index: result for index, result in enumerate(slices) if result.sail.is_scan}


def _aggregate_flags(results: Sequence[SailResult], slice_count: int) -> tuple[Flag, ...]:
    flags = [
        Flag(code)
        for code in (FlagCode.LOW_SIGNAL, FlagCode.CLIPPED)
        if np.mean([has_flag(result.flags, code) for result in results]) >= FLAGGED_FRACTION
    ]
    fractions = [measure_uncertain_fraction(r.layers, r.uncertain_columns) for r in results]
    flags += flag_uncertain_layers(float(np.mean(fractions)), "volume")
    if unused_count := slice_count - len(results):
        flags.append(Flag(FlagCode.UNUSED_SLICES, count=unused_count, total=slice_count))
    return tuple(flags)


def aggregate_sail_results(slices: Sequence[SliceResult]) -> SailVolumeResult:
    usable = _select_usable_slices(slices)
    indices, results = list(usable), [result.sail for result in usable.values()]
    has_lesion_classes = results[0].layers.lesions is not None
    findings, attributions = {}, {}
    for name in results[0].findings:
        predictions = [result.findings[name] for result in results]
        totals = [float(prediction.evidence.sum(dtype=float)) for prediction in predictions]
        deciding = predictions[position := find_deciding_index(totals)]
        peak_index = indices[int(np.argmax(totals))]
        findings[name] = VolumePrediction(
            deciding.probability, deciding.threshold, deciding.bias, indices[position], peak_index
        )
        sums = [result.sum_relevance(result.findings[name].evidence) for result in results]
        attributions[name] = Attribution.from_sums(np.sum(sums, 0), has_lesion_classes)
    area_sums = [result.sum_relevance() for result in results]
    areas = Attribution.from_sums(np.sum(area_sums, 0), has_lesion_classes)
    flags = _aggregate_flags(results, len(slices))
    return SailVolumeResult(findings, flags, results[0].scale, areas, attributions)


def aggregate_hms_results(slices: Sequence[SliceResult]) -> HmsResult:
    """Take each finding and stage from its deciding slice."""
    results = [result.hms for result in _select_usable_slices(slices).values()]
    deciding = {}
    for name in results[0].findings:
        sign = -1 if name == NORMAL else 1  # the least normal window decides "normal"
        scores = [sign * result.findings[name].probability for result in results]
        deciding[name] = results[find_deciding_index(scores)]
    findings = {name: replace(r.findings[name], overruled=False) for name, r in deciding.items()}
    diabetic = [name for name in get_positive_findings(findings) if name in DIABETIC_FINDINGS]
    severities = [result.amd_stage.severity if result.amd_stage else -1 for result in results]
    return replace(
        results[0],
        findings=overrule_normal(findings),
        amd_stage=results[find_deciding_index(severities)].amd_stage,
        dr_stage=deciding[diabetic[0]].dr_stage if diabetic else None,
    )


def find_isolated_findings(
    slices: Sequence[SliceResult], positive_findings: Sequence[str]
) -> dict[str, int]:
    """Map each disease that is strong on a slice, yet not positive, to its strongest slice."""
    strong = sorted(
        (prediction.probability, name, index)
        for index, results in _select_usable_slices(slices).items()
        for result in results
        for name, prediction in select_diseases(result.findings).items()
        if prediction.probability >= STRONG_PROBABILITY and name not in positive_findings
    )
    return {name: index for _, name, index in strong}
