"""Timeouts that stop a slow client from occupying one of the concurrent request slots."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Send

# A request body must grow by MIN_PROGRESS_BYTES within every UPLOAD_IDLE_TIMEOUT_SECONDS.
UPLOAD_IDLE_TIMEOUT_SECONDS = 15
MIN_PROGRESS_BYTES = 2**14
SEND_TIMEOUT_SECONDS = 120


def add_receive_timeout(receive: Receive) -> Receive:
    """Wrap `receive` to raise a 408 error if the request body stalls."""
    loop = asyncio.get_running_loop()
    deadline: float | None = loop.time() + UPLOAD_IDLE_TIMEOUT_SECONDS
    progress_bytes = 0

    async def receive_with_timeout() -> Message:
        nonlocal deadline, progress_bytes
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(
                408, "The upload stalled. Please try again.", {"Connection": "close"}
            ) from None
        progress_bytes += len(message.get("body", b""))
        if not message.get("more_body"):
            deadline = None  # later calls only wait for a disconnect
        elif progress_bytes >= MIN_PROGRESS_BYTES:
            deadline, progress_bytes = loop.time() + UPLOAD_IDLE_TIMEOUT_SECONDS, 0
        return message

    return receive_with_timeout


def add_send_timeout(send: Send) -> Send:
    """Wrap `send` to raise `TimeoutError` if the client stops reading the response."""

    async def send_with_timeout(message: Message) -> None:
        async with asyncio.timeout(SEND_TIMEOUT_SECONDS):
            await send(message)

    return send_with_timeout
