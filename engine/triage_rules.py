"""Derive triage reasons from the models' results. `triage` maps each to an urgency."""

from collections.abc import Iterator, Mapping, Sequence

from engine.case import Region
from engine.codes import FlagCode, ReasonCode
from engine.hms.result import DIABETIC_FINDINGS, NO_RETINOPATHY, HmsResult
from engine.omissions import Omission
from engine.pairing import PhotoAnalysis, PhotoPair
from engine.predictions import NORMAL, Prediction, get_positive_findings, select_diseases
from engine.quality_flags import has_flag
from engine.sail.result import SailResult
from engine.scan_analysis import ScanAnalysis
from engine.triage import EyeScope, TriageLevel, TriageReason, get_level
from engine.volume import SailVolumeResult

BORDERLINE_ODDS_RATIO = 2  # a probability is borderline if its odds are this near the threshold's
WORSE_STAGE_PROBABILITY = 1 / 3  # from which a stage worse than the likeliest may not be ignored


def _has_borderline_finding(findings: Mapping[str, Prediction]) -> bool:
    return any(
        BORDERLINE_ODDS_RATIO * p.probability * (1 - p.threshold)
        >= p.threshold * (1 - p.probability)
        for p in select_diseases(findings).values()
        if not p.positive
    )


def find_disagreements(sail: SailResult | SailVolumeResult, hms: HmsResult) -> list[str]:
    """Return the findings on which the models differ; or "normal", if only HMS finds that."""
    shared = [name for name in sail.findings if name in hms.findings]
    if differing := [n for n in shared if sail.findings[n].positive != hms.findings[n].positive]:
        return differing
    is_normal = NORMAL in hms.findings and hms.findings[NORMAL].positive
    return [NORMAL] if is_normal and get_positive_findings(sail.findings) else []


def _get_amd_code(scan: ScanAnalysis) -> str:
    """Return the stage of a scan with AMD. Without one, segmented fluid decides the urgency."""
    staging = scan.hms.amd_stage
    if staging and staging.stage:
        return staging.stage
    if scan.has_fluid:
        return ReasonCode.AMD_WITH_FLUID
    if staging is None:  # only SAIL found it
        return ReasonCode.AMD
    # Weights without lesion classes cannot exclude fluid.
    return ReasonCode.POSSIBLE_MNV if scan.has_fluid is None else ReasonCode.INDETERMINATE_AMD


def _find_codes_by_finding(scan: ScanAnalysis) -> dict[str, str]:
    """Return the reason code of what either model found, the most urgent first."""
    names = [*get_positive_findings(scan.hms.findings), *get_positive_findings(scan.sail.findings)]
    codes = {name: _get_amd_code(scan) if name == "amd" else name for name in names}
    return dict(sorted(codes.items(), key=lambda item: -get_level(item[1])))


def list_diagnoses(scan: ScanAnalysis) -> list[str]:
    """Return what either model found, the most urgent first. AMD is named by its stage, if any."""
    stage = scan.hms.amd_stage.stage if scan.hms.amd_stage else None
    return [stage if stage and name == "amd" else name for name in _find_codes_by_finding(scan)]


def _is_gradable(photo: PhotoAnalysis) -> bool:
    has_only_wide_field = all(flag.code == FlagCode.WIDE_FIELD for flag in photo.reading.flags)
    return has_only_wide_field and not photo.grading.deferred


def _list_retinopathy_codes(
    scan: ScanAnalysis, photos: Sequence[PhotoAnalysis]
) -> Iterator[ReasonCode]:
    """For a scan with diabetic findings. One of an unknown eye needs a photograph of each eye."""
    eyes = {scan.scan.eye} if scan.scan.eye else {"OD", "OS"}
    matching = [photo for photo in photos if photo.photo.eye in eyes and _is_gradable(photo)]
    if {photo.photo.eye for photo in matching} != eyes:
        yield ReasonCode.DR
        if (bridge := scan.hms.dr_stage) and bridge.stage != "npdr":
            yield ReasonCode.DEFERRED if bridge.deferred else ReasonCode.BRIDGED_PROLIFERATIVE
    elif all(photo.grading.stage == NO_RETINOPATHY for photo in matching):
        yield ReasonCode.DISAGREEMENT


def _list_scan_codes(scan: ScanAnalysis, photos: Sequence[PhotoAnalysis]) -> Iterator[str]:
    """Yield reason codes, and the names of findings and stages."""
    sail, hms, diagnoses = scan.sail, scan.hms, list(_find_codes_by_finding(scan).values())
    yield from (name for name in diagnoses if name != "dr")
    if scan.has_fluid and all(get_level(name) < TriageLevel.SOON for name in diagnoses):
        has_drusen = ReasonCode.DRUSEN in diagnoses
        yield ReasonCode.DRUSEN_WITH_FLUID if has_drusen else ReasonCode.UNEXPLAINED_FLUID
    if DIABETIC_FINDINGS.intersection(diagnoses):
        yield from _list_retinopathy_codes(scan, photos)
    if find_disagreements(sail, hms):
        yield ReasonCode.DISAGREEMENT
    if (crop := scan.scan.crop).panel not in (None, Region.from_shape(crop.source_shape)):
        yield ReasonCode.SEVERAL_PANELS
    if scan.isolated_findings:
        yield ReasonCode.ISOLATED
    if _has_borderline_finding(sail.findings) or _has_borderline_finding(hms.findings):
        yield ReasonCode.BORDERLINE
    if not diagnoses and NORMAL in hms.findings and not hms.findings[NORMAL].positive:
        yield ReasonCode.UNLIKE_NORMAL
    if has_flag(sail.flags, FlagCode.LOW_SIGNAL, FlagCode.CLIPPED):
        yield ReasonCode.POOR_SCAN
    if not diagnoses:
        yield ReasonCode.NOTHING


def _list_photo_codes(photo: PhotoAnalysis, has_pair: bool) -> Iterator[str]:
    stage, stages = photo.grading.stage, list(photo.grading.probabilities)
    yield ReasonCode.NOTHING if stage == NO_RETINOPATHY else stage or ReasonCode.NO_RETINA
    worse_stages = stages[stages.index(stage) + 1 :] if stage else []
    if photo.grading.sum_probabilities(worse_stages) >= WORSE_STAGE_PROBABILITY:
        yield ReasonCode.BORDERLINE
    if photo.eye_doubt:
        yield ReasonCode.EYE_IN_QUESTION
    if photo.reading.flags:
        yield ReasonCode.POOR_PHOTO
    if not has_pair:
        yield ReasonCode.UNPAIRED


def _list_pair_codes(pair: PhotoPair, photos: Sequence[PhotoAnalysis]) -> Iterator[str]:
    findings = pair.reading.findings
    is_staged = any(photos[index].grading.is_diseased for index in pair.photos)
    positive = get_positive_findings(findings)
    yield from (f"pair_{name}" for name in positive if name != "diabetes" or not is_staged)
    if "diabetes" in findings and findings["diabetes"].positive != is_staged:
        yield ReasonCode.DISAGREEMENT
    if _has_borderline_finding(findings):
        yield ReasonCode.BORDERLINE


def collect_reasons(
    scans: Sequence[ScanAnalysis],
    photos: Sequence[PhotoAnalysis],
    pair: PhotoPair | None,
    omissions: Sequence[Omission],
    unassigned_findings: Sequence[str],
) -> list[TriageReason]:
    """`unassigned_findings` are those of two photographs whose eyes are in question."""
    assessed = [scan for scan in scans if scan.is_assessed]
    assessed_eyes = {scan.scan.eye for scan in assessed} | {photo.photo.eye for photo in photos}
    codes: list[tuple[EyeScope | None, str]] = [
        (scan.scan.eye, ReasonCode.CIRCLE) for scan in scans if scan.scan.eye not in assessed_eyes
    ]
    if not scans and not photos:
        codes.append((None, ReasonCode.LOCALISER))
    elif any(omission.code.may_show_retina for omission in omissions):
        codes.append((None, ReasonCode.NOT_ANALYSED))
    codes += [("both", f"pair_{name}") for name in unassigned_findings]
    for scan in assessed:
        codes += [(scan.scan.eye, code) for code in _list_scan_codes(scan, photos)]
    for photo in photos:
        codes += [(photo.photo.eye, code) for code in _list_photo_codes(photo, bool(pair))]
    if pair:
        codes += [("both", code) for code in _list_pair_codes(pair, photos)]
    return [TriageReason.from_finding(scope or "unknown", code) for scope, code in codes]
