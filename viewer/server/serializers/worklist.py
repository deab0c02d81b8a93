"""Serializes a worklist's rows and thumbnails."""

from math import exp, log

import numpy as np

from engine.codes import ReasonCode
from engine.errors import Refusal
from engine.predictions import NORMAL
from engine.storage.ownership import MAPS_NAME
from viewer.presentation.text import get_triage_title, get_wording
from viewer.results.loader import read_document
from viewer.results.schema import FindingRecord, ResultDocument
from viewer.results.truth import FINDING_FAMILIES, contradicts_truth
from viewer.results.worklist import WorklistEntry
from viewer.server.redaction import redact_paths
from viewer.server.serializers import Payload
from viewer.server.serializers.encoding import encode_image_url

THUMBNAIL_PIXELS = 240
THUMBNAIL_KEYS = ("scan0_pixels", "photo0_pixels", "localiser0_pixels")  # in order of preference


def _get_positive_families(document: ResultDocument) -> set[str]:
    names = {name for _, name, finding in document.iterate_findings() if finding.positive}
    names |= {photo.dr_stage.stage for photo in document.photos or () if photo.dr_stage.stage}
    return {FINDING_FAMILIES.get(name, name) for name in names} - {NORMAL}


def _compute_logit(probability: float) -> float:
    clipped = min(max(probability, 1e-6), 1 - 1e-6)
    return log(clipped / (1 - clipped))


def _compute_uncertainty(finding: FindingRecord) -> float:
    """Return 1 at the threshold, and 0.5 at twice or half the threshold's odds."""
    return exp(-abs(_compute_logit(finding.probability) - _compute_logit(finding.threshold)))


def _serialize_refusal(entry: WorklistEntry, message: str) -> Payload:
    return {
        "name": entry.name,
        "truth": entry.truth,
        "urgency": -1,
        "advice": "Refused",
        "positiveFindings": [],
        "uncertainty": 0,
        "refusal": redact_paths(message),
    }


def serialize_worklist_row(entry: WorklistEntry) -> Payload:
    if entry.refusal:
        return _serialize_refusal(entry, entry.refusal)
    try:
        document = read_document(entry.directory)
    except Refusal as error:
        return _serialize_refusal(entry, str(error))
    level, positives = document.advice.level, _get_positive_families(document)
    uncertainties = [
        _compute_uncertainty(finding)
        for _, name, finding in document.iterate_findings()
        if name != NORMAL
    ]
    return {
        "name": entry.name,
        "truth": entry.truth,
        "urgency": level,
        "level": level.name.lower(),
        "advice": get_triage_title(level),
        "positiveFindings": [get_wording("diagnoses", name)["short"] for name in sorted(positives)],
        "stageIndeterminate": any(
            scan.hms and scan.hms.amd_stage and scan.hms.amd_stage.indeterminate
            for scan in document.scans or ()
        ),
        "uncertainty": round(max(uncertainties, default=0), 3),
        "disagreement": ReasonCode.DISAGREEMENT in document.advice.reason_codes,
        "contradictsTruth": contradicts_truth(entry.truth, positives),
        "notAnalysedCount": sum(omission.may_show_retina for omission in document.not_analysed),
        "scanCount": len(document.scans or ()),
    }


def encode_thumbnail(entry: WorklistEntry) -> str | None:
    """Return a data URL of the case's first image, or None if there is none to read."""
    if entry.refusal:
        return None
    try:
        with np.load(entry.directory / MAPS_NAME) as arrays:
            key = next(key for key in THUMBNAIL_KEYS if key in arrays)
            pixels = arrays[key]
    except Exception:  # a damaged archive raises many types; opening the case reports the cause
        return None
    image = pixels[len(pixels) // 2] if key.startswith("scan") else pixels
    return encode_image_url(image, THUMBNAIL_PIXELS, compact=True)
