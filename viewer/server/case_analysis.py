"""Analyses a case for a session: size limits, progress events, the audit log and the cache."""

from collections.abc import Container, Generator, Sequence
from contextlib import closing
from uuid import uuid4

from engine import Analysis, Case, Refusal, Scan
from engine.analysis import iterate_analysis
from engine.models import loaded_slots, needs_backbone_download
from viewer.audit import store
from viewer.server.access import ResourceLimits
from viewer.server.events import ApiEvent, CaseEvent, ProgressEvent, StatusEvent
from viewer.server.inference_executor import run_inference
from viewer.server.serializers import Payload
from viewer.server.serializers.case import serialize_case
from viewer.server.serializers.scans import serialize_slice
from viewer.server.sessions import BrowserSession, CachedAnalysis

DOWNLOAD_MESSAGE = "Downloading the photograph model's backbone. This happens once…"


def check_case_size(limits: ResourceLimits, scans: Sequence[Scan], other_image_count: int) -> None:
    image_count = len(scans) + other_image_count
    slice_count = sum(len(scan.pixels) for scan in scans)
    if image_count > limits.max_case_images or slice_count > limits.max_case_slices:
        raise Refusal(
            f"The page shows up to {limits.max_case_images} scans and photographs, and "
            f"{limits.max_case_slices} slices. Use `retinalens analyze`."
        )


def analyze_with_progress(case: Case) -> Generator[ProgressEvent, None, Analysis]:
    """Yield an event after each slice batch of a volume. Close the generator to cancel."""
    completed, total = 0, sum(len(scan.pixels) for scan in case.scans)
    previewed_scan = None
    with closing(iterate_analysis(case)) as steps:
        while True:
            try:
                progress = run_inference(steps.__next__)
            except StopIteration as stop:
                return stop.value
            scan = progress.picture
            completed += len(progress.slices)
            if isinstance(scan, Scan) and len(scan.pixels) > 1 and progress.slices:
                preview = None
                if scan is not previewed_scan:
                    preview = serialize_slice(scan, *next(iter(progress.slices.items())))
                    previewed_scan = scan
                yield ProgressEvent(completed, total, preview, scan.pixels.shape[:0:-1])


def record_in_audit_log(session: BrowserSession, token: str, analysis: Analysis, via: str) -> None:
    if session.policy.is_audit_enabled:
        store.record(analysis, via, token)


def publish_case(
    session: BrowserSession,
    token: str,
    cached: CachedAnalysis,
    *,
    sent_subject_keys: Container[str] = (),
    example: Payload | None = None,
) -> CaseEvent:
    """Cache an analysis in `session` under `token`, and return the event that displays it."""
    session.cache_analysis(token, cached)
    analysis = cached.analysis
    diagnoses = store.read_clinician_diagnoses(analysis) if session.policy.is_audit_enabled else {}
    return CaseEvent(token, serialize_case(analysis, sent_subject_keys), diagnoses, example)


def open_case(
    session: BrowserSession, case: Case, via: str, example: Payload | None = None
) -> Generator[ApiEvent]:
    """Analyse `case`, which replaces the session's unsaved one. `via` goes into the audit log."""
    session.evict_unsaved_analyses()
    check_case_size(session.policy.limits, case.scans, len(case.photos) + len(case.localisers))
    if case.photos and needs_backbone_download():
        yield StatusEvent(DOWNLOAD_MESSAGE)
        loaded_slots()  # on this thread, so that the download does not block other sessions
    analysis = yield from analyze_with_progress(case)
    token = uuid4().hex
    record_in_audit_log(session, token, analysis, via)
    yield publish_case(session, token, CachedAnalysis(analysis), example=example)
