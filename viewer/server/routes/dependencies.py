"""The FastAPI dependencies that routes share: server state, the session and the upload body."""

import re
import tempfile
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import IO, Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from viewer.server.access import AccessPolicy
from viewer.server.examples import Example
from viewer.server.routes.validation import UploadRequest
from viewer.server.sessions import BrowserSession, SessionKey, SessionStore

MAX_JSON_BYTES = 2**23


@dataclass
class ServerState:
    """One application's state. It is mutated only on the event loop."""

    policy: AccessPolicy
    examples: list[Example]
    sessions: SessionStore
    active_request_count: int = 0


# These are coroutines so that FastAPI runs them on the event loop, not on a worker thread.
async def get_server_state(request: Request) -> ServerState:
    return request.app.state.server


async def get_session_key(request: Request) -> SessionKey:
    """Raise a 403 error for a cross-site request, or one without a valid X-Session-Id."""
    session_id = request.headers.get("X-Session-Id", "")
    is_same_origin = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    if not is_same_origin or not re.fullmatch(r"[\w-]{32,64}", session_id):
        raise HTTPException(403, "Expected a same-origin request with a valid X-Session-Id header.")
    return SessionKey(request.scope.get("user"), session_id)


CurrentState = Annotated[ServerState, Depends(get_server_state)]
CurrentSessionKey = Annotated[SessionKey, Depends(get_session_key)]


async def get_session(state: CurrentState, key: CurrentSessionKey) -> BrowserSession:
    return state.sessions.open_session(key)


async def receive_upload_body(request: Request) -> AsyncIterator[IO[bytes]]:
    """Spool the body to an anonymous file, which even a crash does not leave on disk."""
    with tempfile.TemporaryFile() as body:
        async for chunk in request.stream():
            body.write(chunk)
        body.seek(0)
        yield body


CurrentSession = Annotated[BrowserSession, Depends(get_session)]
UploadBody = Annotated[IO[bytes], Depends(receive_upload_body)]


def create_upload_parser[T: UploadRequest](model: type[T]) -> Callable[[IO[bytes]], T]:
    """Return a dependency that consumes the first line of `UploadBody` as a `model`."""

    def parse_upload_request(body: UploadBody) -> T:
        try:
            return model.model_validate_json(body.readline(MAX_JSON_BYTES))
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None

    return parse_upload_request
