"""Streams a route's events as JSON lines, and cancels the route when its client disconnects."""

import json
import logging
from collections.abc import Generator
from contextlib import closing

from starlette.background import BackgroundTask
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from engine import Refusal
from viewer.server.events import ApiEvent, ErrorEvent
from viewer.server.redaction import redact_paths

INTERNAL_ERROR_MESSAGE = "That could not be done. The server's log says why."
STREAM_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}

logger = logging.getLogger("retinalens")


def _encode_event(event: ApiEvent) -> str:
    return json.dumps(event.to_payload(), separators=(",", ":")) + "\n"


def _encode_events(events: Generator[ApiEvent]) -> Generator[str]:
    """Yield a line for each event. An exception becomes a final `ErrorEvent`."""
    try:
        with closing(events):
            yield from map(_encode_event, events)
    except (Refusal, OSError) as error:
        yield _encode_event(ErrorEvent(redact_paths(str(error))))
    except Exception:
        logger.exception("Unhandled exception in an API route.")
        yield _encode_event(ErrorEvent(INTERNAL_ERROR_MESSAGE))


class EventStreamResponse(StreamingResponse):
    """Iterates `content` on worker threads, and closes it however the response ends."""

    media_type = "application/jsonl"

    def __init__(
        self,
        content: Generator[ApiEvent],
        status_code: int = 200,
        background: BackgroundTask | None = None,
    ) -> None:
        self._lines = _encode_events(content)
        super().__init__(self._lines, status_code, STREAM_HEADERS, background=background)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(self._lines):
            await super().__call__(scope, receive, send)
