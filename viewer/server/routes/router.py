"""The router for streaming routes, which enforces the concurrency limit and the timeouts."""

from contextlib import suppress

from fastapi import APIRouter, HTTPException, Request
from fastapi.routing import APIRoute
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from viewer.server.routes.dependencies import get_server_state, get_session_key
from viewer.server.streaming import EventStreamResponse
from viewer.server.timeouts import add_receive_timeout, add_send_timeout


class ConcurrencyLimitedRoute(APIRoute):
    """Holds a request slot from the body's first byte to the last event.

    A dependency cannot do this, because FastAPI reads a JSON body before it runs dependencies.
    """

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        await get_session_key(request)  # rejects a cross-site request before it takes a slot
        state = await get_server_state(request)
        if state.active_request_count >= state.policy.limits.max_concurrent_requests:
            raise HTTPException(503, "The server is busy. Please try again in a moment.")
        state.active_request_count += 1
        try:
            with suppress(ClientDisconnect, TimeoutError):
                handler = GZipMiddleware(super().handle, compresslevel=1)
                await handler(scope, add_receive_timeout(receive), add_send_timeout(send))
        finally:
            state.active_request_count -= 1


def create_streaming_router(prefix: str) -> APIRouter:
    """Return a router whose endpoints are generators of `ApiEvent`s."""
    return APIRouter(
        prefix=prefix,
        route_class=ConcurrencyLimitedRoute,
        default_response_class=EventStreamResponse,
    )
