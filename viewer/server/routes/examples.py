"""Routes that list and open the example cases."""

from collections.abc import Generator

from pydantic import NonNegativeInt

from engine import read_case
from viewer.server.case_analysis import open_case
from viewer.server.events import ApiEvent, ExamplesEvent
from viewer.server.routes.dependencies import CurrentSession, CurrentState
from viewer.server.routes.router import create_streaming_router
from viewer.server.routes.validation import ApiRequest, get_item

router = create_streaming_router("/examples")


class ExampleRequest(ApiRequest):
    index: NonNegativeInt


@router.post("/list")
def list_examples(state: CurrentState) -> Generator[ExamplesEvent]:
    yield ExamplesEvent([example.to_payload() for example in state.examples])


@router.post("/open")
def open_example(
    request: ExampleRequest, session: CurrentSession, state: CurrentState
) -> Generator[ApiEvent]:
    example = get_item(state.examples, request.index, "index")
    example.download_files()
    payload = {"index": request.index, **example.to_payload()}
    yield from open_case(session, read_case(example.paths), "example", payload)
