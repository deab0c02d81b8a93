"""The route that analyses one patient's uploaded files."""

from collections.abc import Generator
from typing import Annotated

from fastapi import Depends

from engine.io import read_files
from engine.io.limits import active_limits
from viewer.server.case_analysis import open_case
from viewer.server.events import ApiEvent, MultiplePatientsEvent
from viewer.server.routes.dependencies import CurrentSession, UploadBody, create_upload_parser
from viewer.server.routes.router import create_streaming_router
from viewer.server.routes.validation import UploadRequest
from viewer.server.uploads import extract_upload, propose_upload_cases, read_single_patient

upload_router = create_streaming_router("/cases")


class CaseUploadRequest(UploadRequest):
    single_patient: bool = False  # the user has confirmed that the files are one patient's


@upload_router.post("/upload")
def upload_case(
    session: CurrentSession,
    request: Annotated[CaseUploadRequest, Depends(create_upload_parser(CaseUploadRequest))],
    body: UploadBody,
) -> Generator[ApiEvent]:
    """The files are deleted once decoded, before any model runs."""
    with (
        active_limits.set(session.policy.limits.input_limits),
        extract_upload(request.files, body) as files,
    ):
        case = read_files(files) if request.single_patient else read_single_patient(files)
    if case:
        yield from open_case(session, case, "page")
    else:
        case_names = dict(propose_upload_cases(files).values())
        yield MultiplePatientsEvent(list(case_names.items()))
