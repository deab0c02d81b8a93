"""Routes that apply a user's correction to an open case."""

from collections.abc import Generator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from engine import Analysis, Case, Refusal, Region, Spacing
from engine.analysis import replace_scan
from engine.case import Eye
from engine.corrections import assign_pair, correct_eye, correct_spacing
from engine.io.bscan_region import crop_to_bscan
from engine.omissions import Origin
from engine.privacy import confirm_regions
from engine.scan_analysis import ScanAnalysis
from viewer.audit.subjects import list_subjects
from viewer.server.case_analysis import analyze_with_progress, publish_case, record_in_audit_log
from viewer.server.events import ApiEvent, CaseEvent
from viewer.server.routes.dependencies import CurrentSession
from viewer.server.routes.router import create_streaming_router
from viewer.server.routes.validation import CaseRequest, ScanRequest, get_item
from viewer.server.sessions import BrowserSession, CachedAnalysis

router = create_streaming_router("/corrections")

UnitInterval = Annotated[float, Field(ge=0, le=1)]


class ScanEyeRequest(ScanRequest):
    eye: Eye | None


class PhotoEyeRequest(CaseRequest):
    photo_index: NonNegativeInt
    eye: Eye | None


class PairRequest(CaseRequest):
    right_photo_index: Literal[0, 1]


class RegionRequest(ScanRequest):
    region: tuple[int, int, int, int]  # left, top, right, bottom, in source pixels


class SpacingRequest(ScanRequest):
    spacing: tuple[float | None, float | None, float | None]  # axial, lateral, slice, in µm


class FoveaRequest(ScanRequest):
    fovea: tuple[UnitInterval, UnitInterval]  # x and y, as fractions of the en face view


def _get_editable_analysis(session: BrowserSession, request: CaseRequest) -> Analysis:
    cached = session.get_cached_analysis(request.token)
    if cached.result_directory:
        raise Refusal("A saved result cannot be corrected. Open its files instead.")
    return cached.analysis


def _get_editable_scan(
    session: BrowserSession, request: ScanRequest
) -> tuple[Analysis, ScanAnalysis]:
    analysis = _get_editable_analysis(session, request)
    return analysis, get_item(analysis.scans, request.scan_index, "scanIndex")


def _commit_correction(
    session: BrowserSession, token: str, original: Analysis, corrected: Analysis, *, audit: bool
) -> CaseEvent:
    """Replace `original` in the session. Set `audit` if the correction can change a prediction."""
    if audit:
        record_in_audit_log(session, token, corrected, "page")
    sent_keys = {subject.key for subject in list_subjects(original)}
    return publish_case(session, token, CachedAnalysis(corrected), sent_subject_keys=sent_keys)


@router.post("/scan-eye")
def correct_scan_eye(request: ScanEyeRequest, session: CurrentSession) -> Generator[CaseEvent]:
    analysis, target = _get_editable_scan(session, request)
    corrected = correct_eye(analysis, target.scan, request.eye)
    yield _commit_correction(session, request.token, analysis, corrected, audit=True)


@router.post("/photo-eye")
def correct_photo_eye(request: PhotoEyeRequest, session: CurrentSession) -> Generator[CaseEvent]:
    analysis = _get_editable_analysis(session, request)
    target = get_item(analysis.photos, request.photo_index, "photoIndex")
    corrected = correct_eye(analysis, target.photo, request.eye)
    yield _commit_correction(session, request.token, analysis, corrected, audit=True)


@router.post("/pair")
def correct_pair(request: PairRequest, session: CurrentSession) -> Generator[CaseEvent]:
    analysis = _get_editable_analysis(session, request)
    if len(analysis.photos) != 2:
        raise Refusal(f"A pair needs 2 photographs, but the case has {len(analysis.photos)}.")
    corrected = assign_pair(analysis, request.right_photo_index)
    yield _commit_correction(session, request.token, analysis, corrected, audit=True)


@router.post("/region")
def correct_region(request: RegionRequest, session: CurrentSession) -> Generator[ApiEvent]:
    analysis, target = _get_editable_scan(session, request)
    scan = replace(target.scan, origin=Origin(target.scan.origin.input), may_show_identity=False)
    cropped = yield from analyze_with_progress(
        Case((crop_to_bscan(scan, Region(*request.region)),))
    )
    corrected = replace_scan(analysis, target, cropped.scans[0])
    yield _commit_correction(session, request.token, analysis, corrected, audit=True)


@router.post("/spacing")
def correct_scan_spacing(request: SpacingRequest, session: CurrentSession) -> Generator[CaseEvent]:
    analysis, target = _get_editable_scan(session, request)
    corrected = correct_spacing(analysis, target, Spacing(*request.spacing))
    yield _commit_correction(session, request.token, analysis, corrected, audit=False)


@router.post("/fovea")
def correct_fovea(request: FoveaRequest, session: CurrentSession) -> Generator[CaseEvent]:
    analysis, target = _get_editable_scan(session, request)
    scan = replace(target.scan, fovea=request.fovea)
    corrected = replace_scan(analysis, target, replace(target, scan=scan))
    yield _commit_correction(session, request.token, analysis, corrected, audit=False)


@router.post("/privacy")
def confirm_privacy(request: CaseRequest, session: CurrentSession) -> Generator[CaseEvent]:
    """Record the user's confirmation that no image shows a patient's identity."""
    analysis = _get_editable_analysis(session, request)
    corrected = confirm_regions(analysis)
    yield _commit_correction(session, request.token, analysis, corrected, audit=False)
