"""Routes that open a worklist, and read its thumbnails, cohort statistics and cases."""

from collections.abc import Generator
from pathlib import Path
from typing import Annotated
from uuid import uuid4

from fastapi import Depends
from pydantic import Field, NonNegativeInt

from engine import Refusal
from viewer.results import cohort_statistics
from viewer.results.worklist import WorklistEntry
from viewer.server.case_analysis import check_case_size, publish_case
from viewer.server.events import (
    CaseEvent,
    CohortEvent,
    Grouping,
    GroupingEvent,
    ThumbnailsEvent,
    WorklistEvent,
)
from viewer.server.routes.dependencies import CurrentSession, UploadBody, create_upload_parser
from viewer.server.routes.router import create_streaming_router
from viewer.server.routes.validation import ApiRequest, UploadRequest, get_item
from viewer.server.serializers.worklist import encode_thumbnail
from viewer.server.sessions import BrowserSession, Worklist
from viewer.server.uploads import extract_upload, group_uploaded_files
from viewer.server.worklist_loading import load_entry, stream_batch, stream_worklist

MAX_THUMBNAILS = 64  # in one request

router = create_streaming_router("/worklist")
upload_router = create_streaming_router("/worklist")


class OpenWorklistRequest(ApiRequest):
    source: Annotated[str, Field(pattern=r"^[^\x00]*$")]  # a path on the server
    grouping: Grouping | None = None


class WorklistUploadRequest(UploadRequest):
    grouping: Grouping


class SelectionRequest(ApiRequest):
    worklist_token: str
    indices: list[NonNegativeInt]


class ThumbnailsRequest(SelectionRequest):
    indices: Annotated[list[NonNegativeInt], Field(max_length=MAX_THUMBNAILS)]


class WorklistCaseRequest(ApiRequest):
    worklist_token: str
    index: NonNegativeInt


def _select_entries(session: BrowserSession, request: SelectionRequest) -> list[WorklistEntry]:
    entries = session.get_worklist(request.worklist_token).entries
    return [get_item(entries, index, "index") for index in request.indices]


@router.post("/open")
def open_worklist(
    request: OpenWorklistRequest, session: CurrentSession
) -> Generator[WorklistEvent | GroupingEvent]:
    """With a login, `source` is relative to the user's directory."""
    source = request.source.strip().strip("\"'")  # file managers copy a path with quotes
    user_directory = session.policy.get_user_directory(session.user)
    if not source and not user_directory:
        raise Refusal("Give a folder, a table of cases, or the folder that a batch wrote.")
    path = user_directory / source if user_directory else Path(source).expanduser()
    yield from stream_worklist(session, path, request.grouping)


@upload_router.post("/upload")
def upload_worklist(
    session: CurrentSession,
    request: Annotated[WorklistUploadRequest, Depends(create_upload_parser(WorklistUploadRequest))],
    body: UploadBody,
) -> Generator[WorklistEvent]:
    """Analyse the files of several patients, with the grouping that the user confirmed."""
    session.worklist = worklist = Worklist()
    source_id = repr((session.user, [list(file) for file in request.files])).encode()
    with extract_upload(request.files, body) as files:
        cases = group_uploaded_files(files, dict(request.grouping))
        yield from stream_batch(session, worklist, cases, source_id)


@router.post("/thumbnails")
def get_thumbnails(
    request: ThumbnailsRequest, session: CurrentSession
) -> Generator[ThumbnailsEvent]:
    yield ThumbnailsEvent([encode_thumbnail(entry) for entry in _select_entries(session, request)])


@router.post("/cohort")
def get_cohort_tables(request: SelectionRequest, session: CurrentSession) -> Generator[CohortEvent]:
    entries = _select_entries(session, request)
    directories = [entry.directory for entry in entries if not entry.refusal]
    yield CohortEvent(cohort_statistics.build_cohort_tables(directories))


@router.post("/case")
def open_saved_case(request: WorklistCaseRequest, session: CurrentSession) -> Generator[CaseEvent]:
    entries = session.get_worklist(request.worklist_token).entries
    cached = load_entry(get_item(entries, request.index, "index"))
    analysis = cached.analysis
    scans = [scan_analysis.scan for scan_analysis in analysis.scans]
    check_case_size(session.policy.limits, scans, len(analysis.photos) + len(analysis.localisers))
    yield publish_case(session, uuid4().hex, cached)
