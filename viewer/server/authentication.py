"""The login form, and the middleware that admits only logged-in users.

Every URL here is relative, so that it holds behind a proxy with any sub-path or Host header.
"""

import secrets
from pathlib import Path
from string import Template
from urllib.parse import parse_qs

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from viewer.server import credentials
from viewer.server.login_sessions import ATTEMPT_WINDOW_SECONDS, LoginSessions

LOGIN_FORM = Template((Path(__file__).parents[1] / "static/login.html").read_text("utf-8"))
MAX_NAME_LENGTH = 64
NO_STORE = {"Cache-Control": "no-store"}


def _render_form(message: str = "", status_code: int = 200) -> Response:
    return HTMLResponse(LOGIN_FORM.substitute(message=message), status_code, NO_STORE)


class LoginMiddleware:
    """Sets `scope["user"]`, or answers in place of the application."""

    def __init__(self, app: ASGIApp, users_file: Path) -> None:
        self.app, self.sessions = app, LoginSessions(users_file)
        # Cookies ignore the port, so two servers on one host need different names.
        self.cookie_name = f"retinalens-{secrets.token_hex(4)}"

    async def _log_in(self, request: Request) -> Response:
        form = parse_qs((await request.body()).decode(errors="replace"))
        name, password = (form.get(field, [""])[0] for field in ("username", "password"))
        name, address = (
            name.strip()[: MAX_NAME_LENGTH + 1],
            request.client.host if request.client else "",
        )
        if not self.sessions.register_attempt(name, address):
            minutes = ATTEMPT_WINDOW_SECONDS // 60
            return _render_form(f"Too many attempts. Try again in {minutes} minutes.", 429)
        credential = await run_in_threadpool(
            credentials.verify, self.sessions.users_file, name, password
        )
        if not credential:
            return _render_form("The name or the password is wrong.", 401)
        response = RedirectResponse("./", 303)
        response.set_cookie(
            self.cookie_name,
            self.sessions.start_session(name, address, credential),
            path=None,  # the browser then uses the page's own directory
            secure=request.headers.get("Origin", "").startswith("https:"),
            httponly=True,
        )
        return response

    async def _intercept(self, request: Request, token: str) -> Response | None:
        path = request.scope["path"]
        if path == "/login":
            return (
                await self._log_in(request)
                if request.method == "POST"
                else RedirectResponse("./", 303)
            )
        if path == "/logout":
            self.sessions.end_session(token)
            return RedirectResponse("./", 303)
        if request.scope["user"]:
            return None
        if path == "/":
            return _render_form()
        return JSONResponse({"detail": "You are no longer logged in. Reload the page."}, 401)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] == "websocket":  # the page uses none
            return await send({"type": "websocket.close"})
        token = HTTPConnection(scope).cookies.get(self.cookie_name, "")
        scope["user"] = self.sessions.get_user(token)
        response = await self._intercept(Request(scope, receive), token)
        await (response or self.app)(scope, receive, send)
