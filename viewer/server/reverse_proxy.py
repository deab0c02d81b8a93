"""Makes Gradio's page work behind a reverse proxy.

Gradio derives its root URL from request headers, which a proxy may rewrite or omit.
"""

import re

from starlette.types import ASGIApp, Message, Receive, Scope, Send

ROOT_MARKER = b"<script data-gradio-mode>"
ROOT_SCRIPT = b"""<script>
window.gradio_config.root = new URL(".", location).href.slice(0, -1);
</script>"""


def _remove_header(headers: list[tuple[bytes, bytes]], name: bytes) -> list[tuple[bytes, bytes]]:
    return [header for header in headers if header[0] != name]


def _rewrite_page(html: bytes) -> bytes:
    html = html.replace(ROOT_MARKER, ROOT_SCRIPT + ROOT_MARKER)
    html = re.sub(rb"const root = .*;", b"const root = window.gradio_config.root;", html)
    return html.replace(b'<link rel="manifest" href="/manifest.json" />', b"")


class RelativeRootMiddleware:
    """Rewrites the page to take its root URL from the browser's address."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_rewritten(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = _remove_header(message["headers"], b"content-length")
            elif body := message.get("body"):
                message["body"] = _rewrite_page(body)
            await send(message)

        if scope.get("path") != "/":
            return await self.app(scope, receive, send)
        scope["headers"] = _remove_header(scope["headers"], b"accept-encoding")
        await self.app(scope, receive, send_rewritten)
