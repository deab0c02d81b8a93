"""Routes that record a clinician's diagnosis and report on the audit log."""

from collections.abc import Generator

from engine import Refusal
from engine.spreadsheet import encode_csv
from viewer.audit import report, store
from viewer.audit.csv_export import format_csv
from viewer.audit.subjects import list_subjects
from viewer.server.events import AuditCsvEvent, AuditTablesEvent, DiagnosesEvent
from viewer.server.routes.dependencies import CurrentSession
from viewer.server.routes.router import create_streaming_router
from viewer.server.routes.validation import CaseRequest

router = create_streaming_router("/audit")


class DiagnosisRequest(CaseRequest):
    subject_key: str
    diagnosis: str


@router.post("/diagnosis")
def toggle_diagnosis(
    request: DiagnosisRequest, session: CurrentSession
) -> Generator[DiagnosesEvent]:
    """Add `diagnosis` to the clinician's set for one subject, or remove it."""
    analysis = session.get_cached_analysis(request.token).analysis
    subject = next(
        (item for item in list_subjects(analysis) if item.key == request.subject_key), None
    )
    if not subject:
        raise Refusal(f"Invalid subjectKey {request.subject_key!r}; the case has no such subject.")
    if request.diagnosis not in subject.choices:  # the log must contain no free text
        raise Refusal(
            f"Invalid diagnosis {request.diagnosis!r}; expected one of {subject.choices}."
        )
    yield DiagnosesEvent(store.toggle_clinician_diagnosis(subject, request.diagnosis))


@router.post("/tables")
def get_audit_tables() -> Generator[AuditTablesEvent]:
    yield AuditTablesEvent(report.build_report_tables(store.read_current_readings()))


@router.post("/csv")
def export_audit_csv() -> Generator[AuditCsvEvent]:
    yield AuditCsvEvent(encode_csv(format_csv(store.read_current_readings())).decode())
