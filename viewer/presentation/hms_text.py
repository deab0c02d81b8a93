"""Display text for HMS results: stages, the route through the networks, and review notes."""

from engine.hms.result import (
    NO_RETINOPATHY,
    UNGRADED,
    AmdStaging,
    BridgePrediction,
    DrGrading,
    HmsResult,
)
from engine.predictions import NORMAL, StagePrediction, get_positive_findings
from engine.scan_analysis import ScanAnalysis
from engine.triage_rules import find_disagreements
from viewer.presentation.text import format_probability, get_wording, join_phrases

ATROPHY_CAVEAT = "Atrophy is not assessed."


def format_stage_title(prediction: StagePrediction) -> str:
    if prediction.stage is None:
        return (
            "Stage indeterminate" if isinstance(prediction, AmdStaging) else "Not staged from OCT"
        )
    title = get_wording("diagnoses", prediction.stage)["title"]
    caveat = ", experimental" if isinstance(prediction, BridgePrediction) else ""
    return f"{title} ({format_probability(prediction.probabilities[prediction.stage])}{caveat})"


def format_grade_title(grading: DrGrading) -> str:
    if grading.deferred:
        return "Too little retina visible"
    if grading.stage == UNGRADED:
        return "Not graded"
    if grading.stage == NO_RETINOPATHY:
        return f"No DR found ({format_probability(grading.probabilities[NO_RETINOPATHY])})"
    return format_stage_title(grading)


def describe_stages(result: HmsResult) -> dict[str, str]:
    """Return the stage description of each staged finding, keyed by finding."""
    predictions = {"amd": result.amd_stage, "dr": result.dr_stage}
    descriptions = {
        finding: f"{format_stage_title(prediction)}."
        for finding, prediction in predictions.items()
        if prediction
    }
    if result.amd_stage and "atrophy" not in result.amd_stages:
        descriptions["amd"] += f" {ATROPHY_CAVEAT}"
    return descriptions


def format_stage_contrast(staging: AmdStaging) -> str:
    """Name the two stages between which the map of `staging` decides."""
    mapped, mildest = (
        get_wording("diagnoses", stage)["title"]
        for stage in (staging.mapped or "", next(iter(staging.probabilities)))
    )
    return f"{mapped} against {mildest.lower()}"


def _describe_bridge_gate(prediction: BridgePrediction) -> str:
    if prediction.gate is None:
        return "Deferred: on validation the bridge did not surely beat chance, so it always defers."
    outcome, relation = ("Deferred", "under") if prediction.deferred else ("Accepted", "reaches")
    return (
        f"{outcome}: similarity {prediction.similarity:.2f} {relation} the gate of "
        f"{prediction.gate:.2f}. A macular scan cannot see the periphery."
    )


def describe_route(result: HmsResult) -> list[tuple[str, str, StagePrediction | None]]:
    """Return (title, outcome, stage prediction) for each network that ran."""
    phrases = [
        get_wording("findings", finding)["phrase"]
        for finding in get_positive_findings(result.findings)
    ]
    if phrases:
        outcome = f"Found {join_phrases(phrases)}."
    else:
        outcome = "Found none of its diseases. No stager ran."
    steps: list[tuple[str, str, StagePrediction | None]] = [("Screening", outcome, None)]
    if amd_stage := result.amd_stage:
        steps.append(("AMD stager", describe_stages(result)["amd"], amd_stage))
    if dr_stage := result.dr_stage:
        title = "Bridge to the DR stager (experimental)"
        steps.append((title, _describe_bridge_gate(dr_stage), dr_stage))
    return steps


def _describe_disagreement(scan: ScanAnalysis, finding: str) -> str:
    if finding == NORMAL:
        return "SAIL has a finding, but HMS reads the scan as normal."
    is_sail_positive = scan.sail.findings[finding].positive
    positive_model, negative_model = ("SAIL", "HMS") if is_sail_positive else ("HMS", "SAIL")
    phrase = get_wording("findings", finding)["phrase"]
    return f"{positive_model} finds {phrase}, and {negative_model} does not."


def describe_disagreements(scan: ScanAnalysis) -> list[str]:
    return [
        f"{_describe_disagreement(scan, finding)} Please review."
        for finding in find_disagreements(scan.sail, scan.hms)
    ]


def describe_isolated_findings(scan: ScanAnalysis) -> list[str]:
    return [
        f"Slice {slice_index + 1} shows strong evidence for "
        f"{get_wording('findings', finding)['phrase']}, "
        "which too few of its neighbours share. Please review."
        for finding, slice_index in scan.isolated_findings.items()
    ]
