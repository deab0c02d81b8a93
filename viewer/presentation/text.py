"""Display text for findings and layers, and sentences generated from model outputs.

Every command imports this module, so it must not import matplotlib or plotly.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, cycle
from typing import Any

import assets
from engine.analysis import Analysis
from engine.attribution import RETINAL_LAYERS, Attribution, rank_shares
from engine.predictions import NORMAL, Prediction, get_positive_findings
from engine.sail.result import SailResult
from engine.slots.result import PairResult
from engine.triage import TriageLevel
from engine.volume import SailVolumeResult, count_agreeing_slices

WORDING: dict[str, Any] = json.loads((assets.DIRECTORY / "wording.json").read_text("utf-8"))
NO_FINDINGS_MESSAGE = "None of the findings assessed was found."
MODEL_TITLES = {"sail": "SAIL", "hms": "HMS", "slots": "Anatomy-Slot"}
MIN_REPORTED_UNCERTAIN_SHARE = 0.2
MIN_ATTENTION_GAIN = 0.005  # AUROC; a smaller gain is within the noise of a validation split


def get_wording(group: str, name: str) -> dict[str, str]:
    """Return the `title`, `short` and `phrase` of `name` in a `group` of wording.json.

    Missing entries, such as the findings of fine-tuned weights, are derived from `name`.
    """
    phrase = name.replace("_", " ")
    defaults = {"title": phrase.capitalize(), "short": phrase.capitalize(), "phrase": phrase}
    return defaults | WORDING[group].get(name, {})


def get_slot_wording(slot_names: Sequence[str]) -> list[dict[str, str]]:
    """Return each slot's wording, with its `colour` added."""
    colours = cycle(WORDING["slot_colours"])
    return [get_wording("slots", name) | {"colour": next(colours)} for name in slot_names]


def get_triage_title(level: TriageLevel) -> str:
    return WORDING["advice"][level.name.lower()]


def get_eye_title(eye: str | None) -> str:
    return WORDING["eyes"][eye or "unknown"]


def join_phrases(phrases: Sequence[str]) -> str:
    """Join one or more phrases as "a, b and c"."""
    *leading, last = phrases
    return f"{', '.join(leading)} and {last}" if leading else last


def collapse_duplicates(messages: Iterable[str]) -> list[str]:
    """Return each distinct message once, with its count if it is repeated."""
    return [
        f"{message} ({count} times)" if count > 1 else message
        for message, count in Counter(messages).items()
    ]


def format_probability(probability: float) -> str:
    """Format a percentage, never as 0% or 100%: calibration does not support certainty."""
    if probability < 0.01:
        return "<1%"
    if probability > 0.99:
        return ">99%"
    return f"{probability:.0%}"


def format_verdict(prediction: Prediction) -> str:
    if prediction.overruled and prediction.probability >= prediction.threshold:
        return "Overruled by a finding"
    outcome = "Found" if prediction.positive else "Not found"
    return f"{outcome} · threshold {prediction.threshold:.0%}"


def format_model_versions(model_hashes: Mapping[str, str]) -> str:
    versions = [f"{MODEL_TITLES[model]} {digest}" for model, digest in model_hashes.items()]
    return ", ".join(["RetinaLens", *versions]) + "."


def select_leading_finding(findings: Mapping[str, Prediction]) -> str:
    """Return the most probable positive finding, or the most probable if none is positive."""
    return max(findings, key=lambda name: (findings[name].positive, findings[name].probability))


def describe_slice_agreement(slice_count: int) -> str:
    """State how a volume's probabilities are aggregated. Return "" for a single B-scan."""
    if slice_count <= 1:
        return ""
    agreeing_count = count_agreeing_slices(slice_count)
    return f"Each probability is the highest that {agreeing_count} neighbouring slices all reach."


def _describe_negative(findings: Mapping[str, Prediction], phrase: str) -> str:
    if get_positive_findings(findings):
        return f"The evidence for {phrase} stays below its threshold."
    return NO_FINDINGS_MESSAGE


def _select_majority(shares: dict[str, float]) -> list[str]:
    """Return the fewest structures, up to three, whose shares exceed 0.5; or else none."""
    top_shares = rank_shares(shares)
    for count, cumulative_share in enumerate(accumulate(top_shares.values()), 1):
        if cumulative_share > 0.5:
            return list(top_shares)[:count]
    return []


def _join_structures(structures: Iterable[str]) -> str:
    return join_phrases([WORDING["structures"][name]["phrase"] for name in structures])


def _locate_evidence(phrase: str, attribution: Attribution) -> str:
    if not (structures := _select_majority(attribution.shares)):
        location = _join_structures(list(rank_shares(attribution.shares))[:2])
        return f"Evidence for {phrase} is spread across the layers, led by {location}."
    location, lesions = _join_structures(structures), _select_majority(attribution.overlying or {})
    if lesions and set(structures) <= set(RETINAL_LAYERS):
        location += f", over {_join_structures(lesions)}"
    return f"Most evidence for {phrase} lies in {location}."


def describe_scan_evidence(result: SailResult | SailVolumeResult, finding: str) -> str:
    """Name the layers and lesions that hold the evidence."""
    phrase = get_wording("findings", finding)["phrase"]
    attribution = result.attribute_evidence(finding)
    if not result.findings[finding].positive or not any(attribution.shares.values()):
        return _describe_negative(result.findings, phrase)
    if attribution.uncertain_share > 0.5:
        return f"Most evidence for {phrase} lies where the segmentation is unsure."
    sentence = _locate_evidence(phrase, attribution)
    if attribution.uncertain_share < MIN_REPORTED_UNCERTAIN_SHARE:
        return sentence
    share = f"{attribution.uncertain_share:.0%}"
    return f"{sentence} This leaves out {share} of it, where the segmentation is unsure."


def describe_pair_evidence(analysis: Analysis, finding: str) -> str:
    """Name the eye and the slot that hold the evidence. `analysis.pair` must not be None.

    A single eye is named only if it has at least three times the other's positive evidence.
    """
    assert analysis.pair
    photo_indices, result = analysis.pair.photos, analysis.pair.reading
    prediction, phrase = result.findings[finding], get_wording("pair_findings", finding)["phrase"]
    slot_evidence = prediction.slots.clip(0)  # (2, slots)
    if finding == NORMAL and get_positive_findings(result.findings):
        return "At least one of the findings assessed was found."
    if finding == NORMAL or not prediction.positive or not slot_evidence.any():
        return _describe_negative(result.diseases, phrase)
    sides = [side for side in (0, 1) if slot_evidence[side].sum() > slot_evidence.sum() / 4]
    if len(sides) == 1:
        clause = f"Most evidence for {phrase} lies in the {('right', 'left')[sides[0]]} eye"
    else:
        clause = f"Evidence for {phrase} lies in both eyes"
    if not all(analysis.photos[photo_indices[side]].reading.shows_retina for side in sides):
        # An obscured retina is itself a sign of cataract.
        caveat = "" if finding == "cataract" else ": do not rely on it"
        return f"{clause}, with too little retina visible{caveat}."
    leading_slot = analysis.slots[slot_evidence[sides].sum(0).argmax()]
    return f"{clause}, led by {get_wording('slots', leading_slot)['phrase']}."


def describe_attention_gain(result: PairResult) -> str:
    gain = result.attention_gain
    if gain < MIN_ATTENTION_GAIN:
        return (
            "The classifier reads through this attention, but on validation it was about as "
            "accurate with the attention switched off."
        )
    return f"Switching this attention off cost {gain:.3f} of AUROC on validation."
