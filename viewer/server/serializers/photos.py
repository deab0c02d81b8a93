"""Photographs and their pair, for the canvas script."""

from typing import Any

from engine.analysis import Analysis
from engine.laterality import EyeDoubt
from engine.pairing import Pair, PhotoAnalysis
from viewer.audit import subjects
from viewer.presentation import hms_text, overlays, text
from viewer.server.serializers.parts import call, grid, picture_url, step, subject


def _photo(analysed: PhotoAnalysis, slots: int) -> dict[str, Any]:
    grading, title = analysed.grading, text.eye_title(analysed.photo.eye)
    levels = overlays.gradcam_levels(grading.evidence * (not grading.deferred), grading.scale)
    return {
        "eye": analysed.photo.eye,
        "eyeSource": analysed.photo.eye_source,
        "picture": picture_url(analysed.photo.field.pixels),
        "mask": grid(analysed.reading.labels),
        "regions": [
            {"rings": [ring.round(4).tolist() for ring in region.rings], "label": region.label}
            for region in overlays.regions(analysed.reading, slots)
        ],
        "flags": analysed.flags,
        "grade": {
            **step(title, hms_text.grade_title(grading), None if grading.deferred else grading),
            "positive": grading.diseased,
            "mapped": text.words("diagnoses", grading.mapped)["title"],
            "levels": grid(levels),
        },
        "subject": subject(subjects.of_photo(analysed)),
    }


def _pair(analysis: Analysis, pair: Pair) -> dict[str, Any]:
    reading = pair.reading
    findings = {
        name: {
            **call(
                finding,
                text.words("pair_findings", name),
                text.pair_sentence(analysis, name),
            ),
            "slots": finding.slots.tolist(),
            "levels": [grid(levels) for levels in overlays.pair_levels(finding)],
        }
        for name, finding in reading.findings.items()
    }
    return {
        "photos": pair.photos,
        "subject": subject(subjects.of_pair(analysis, pair)),
        "findings": findings,
        "leading": text.leading_finding(reading.diseases),
        "attention": reading.attention.tolist(),
        "attentionNote": text.attention_note(reading),
        "asymmetry": reading.asymmetry.tolist(),
    }


def _describe_eye_question(analysis: Analysis) -> dict[str, Any] | None:
    """Return what to ask about two photographs whose anatomy puts their eyes in question."""
    doubts = {one.eye_doubt for one in analysis.photos}
    if len(analysis.photos) != 2 or not doubts <= {EyeDoubt.SWAPPED, EyeDoubt.SAME_SIDE}:
        return None
    labels = [one.label[0] for one in analysis.photos]
    is_swapped = EyeDoubt.SWAPPED in doubts
    return {
        "message": "The photographs seem to be labelled the wrong way round."
        if is_swapped
        else "Both photographs seem to be of the same side. One may be flipped.",
        "labelledRight": labels.index("OD") if set(labels) == {"OD", "OS"} else None,
    }


def fundus_payload(analysis: Analysis) -> dict[str, Any]:
    return {
        "photos": [_photo(photo, len(analysis.slots)) for photo in analysis.photos],
        "slots": text.slot_words(analysis.slots),
        "anchored": analysis.anchored,
        "pair": analysis.pair and _pair(analysis, analysis.pair),
        "pairing": analysis.pairing,
        "eyeQuestion": _describe_eye_question(analysis),
    }
