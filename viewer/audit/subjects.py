"""What the audit log stores about each image and pair. No field can identify a patient."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from engine.predictions import Prediction, get_positive_findings, select_diseases
from engine.scan_analysis import ScanAnalysis
from engine.triage_rules import list_diagnoses
from numpy.typing import NDArray

from engine.analysis import Analysis
from engine.pairing import PhotoAnalysis, PhotoPair

SubjectKind = Literal["scan", "volume", "circle", "photo", "pair"]

NO_DIAGNOSIS, UNASSESSED = "none", "unassessed"
KINDS_BY_PATTERN: dict[str, SubjectKind] = {"line": "scan", "circle": "circle"}


@dataclass(frozen=True, kw_only=True)
class AuditSubject:
    """An image or a pair, to which a clinician can assign diagnoses."""

    kind: SubjectKind
    pixels: str  # their SHA-256
    key: str  # stable across analyses; a pair's does not depend on which eye is which
    diagnoses: list[str]  # the models', the most urgent first
    choices: list[str]  # the diagnoses that a clinician may select
    probabilities: dict[str, float]
    abnormality: float  # the probability of the likeliest disease, which is monitored for drift
    eye: str | None = None
    scanner: str | None = None
    size: str | None = None  # distinguishes scanners where the file names none
    flags: tuple[str, ...] = ()
    similarity: float | None = None  # the bridge's, if it staged the scan
    deferred: bool | None = None
    stages: tuple[str, ...] = ()  # the mutually exclusive `choices`

    def toggle_diagnosis(self, selected: list[str], name: str) -> list[str]:
        """Return `selected` without `name`, or with `name` in place of those that it excludes."""
        if name in selected:
            return [other for other in selected if other != name]
        if name == NO_DIAGNOSIS:
            return [NO_DIAGNOSIS]
        excluded = {NO_DIAGNOSIS, *self.stages} if name in self.stages else {NO_DIAGNOSIS}
        return [*(other for other in selected if other not in excluded), name]


def _hash_pixels(*images: NDArray[np.uint8]) -> str:
    return hashlib.sha256(b"".join(pixels.tobytes() for pixels in images)).hexdigest()


def _name_probabilities(prefix: str, findings: Mapping[str, Prediction]) -> dict[str, float]:
    return {f"{prefix}_{name}": prediction.probability for name, prediction in findings.items()}


def _name_stage_probabilities(prefix: str, stages: Mapping[str, float]) -> dict[str, float]:
    return {f"{prefix}_{stage}": probability for stage, probability in stages.items()}


def build_scan_subject(scan_analysis: ScanAnalysis) -> AuditSubject:
    scan, sail, hms = scan_analysis.scan, scan_analysis.sail, scan_analysis.hms
    probabilities = _name_probabilities("sail", sail.findings)
    probabilities |= _name_probabilities("hms", hms.findings)
    for prefix, staging in (("amd", hms.amd_stage), ("bridge", hms.dr_stage)):
        if staging:
            probabilities |= _name_stage_probabilities(prefix, staging.probabilities)
    diseases = [*select_diseases(hms.findings).items(), *sail.findings.items()]
    diagnoses, choices = [UNASSESSED], []
    if scan_analysis.is_assessed:
        diagnoses = list_diagnoses(scan_analysis) or [NO_DIAGNOSIS]
        unstaged_names = [name for name, _ in diseases if name != "amd"]
        choices = list(dict.fromkeys([NO_DIAGNOSIS, *hms.amd_stages, *unstaged_names, *diagnoses]))
    pixel_hash = _hash_pixels(scan.pixels)
    _, height, width = scan.pixels.shape
    return AuditSubject(
        kind=KINDS_BY_PATTERN.get(scan.pattern, "volume"),
        pixels=pixel_hash,
        key=pixel_hash,
        diagnoses=diagnoses,
        choices=choices,
        probabilities=probabilities,
        abnormality=max((prediction.probability for _, prediction in diseases), default=0),
        eye=scan.eye,
        scanner=scan.scanner,
        size=f"{width} x {height}",
        flags=sail.flags,
        similarity=hms.dr_stage.similarity if hms.dr_stage else None,
        deferred=hms.dr_stage.deferred if hms.dr_stage else None,
        stages=("amd", *hms.amd_stages),
    )


def build_photo_subject(photo_analysis: PhotoAnalysis) -> AuditSubject:
    photo, grading = photo_analysis.photo, photo_analysis.grading
    pixel_hash = _hash_pixels(photo.field.pixels)
    height, width = photo.field.shape
    return AuditSubject(
        kind="photo",
        pixels=pixel_hash,
        key=pixel_hash,
        diagnoses=[grading.stage or UNASSESSED],
        choices=list(grading.probabilities),
        probabilities=_name_stage_probabilities("dr", grading.probabilities),
        abnormality=1 - grading.probabilities.get(NO_DIAGNOSIS, 1),
        eye=photo.eye,
        scanner=photo.scanner,
        size=f"{width} x {height}",
        flags=photo_analysis.flags,
        stages=tuple(grading.probabilities),
    )


def build_pair_subject(analysis: Analysis, pair: PhotoPair) -> AuditSubject:
    diseases = pair.reading.diseases
    positives = sorted(
        get_positive_findings(diseases), key=lambda name: -diseases[name].probability
    )
    images = [analysis.photos[index].photo.field.pixels for index in pair.photos]
    return AuditSubject(
        kind="pair",
        pixels=_hash_pixels(*images),
        key="+".join(sorted(map(_hash_pixels, images))),
        diagnoses=positives or [NO_DIAGNOSIS],
        choices=[NO_DIAGNOSIS, *diseases],
        probabilities=_name_probabilities("pair", pair.reading.findings),
        abnormality=max(prediction.probability for prediction in diseases.values()),
    )


def list_subjects(analysis: Analysis) -> list[AuditSubject]:
    subjects = [
        *map(build_scan_subject, analysis.scans),
        *map(build_photo_subject, analysis.photos),
    ]
    if analysis.pair:
        subjects.append(build_pair_subject(analysis, analysis.pair))
    return subjects
