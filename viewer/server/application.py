"""Assembles the web application: middleware, API routes, static files and the Gradio page."""

import sys
import webbrowser
from importlib.resources import files

import gradio as gr
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.staticfiles import StaticFiles

from engine.io.limits import MEGABYTE
from viewer.server.access import LOOPBACK_HOSTS, AccessPolicy
from viewer.server.authentication import LoginMiddleware
from viewer.server.background_server import BackgroundServer
from viewer.server.examples import Example
from viewer.server.page import STATIC_DIRECTORY, build_page, read_style_sheets
from viewer.server.reverse_proxy import RelativeRootMiddleware
from viewer.server.routes import (
    audit,
    cases,
    corrections,
    examples,
    explanations,
    figures,
    session,
    worklist,
)
from viewer.server.routes.dependencies import MAX_JSON_BYTES, ServerState
from viewer.server.routes.validation import handle_validation_error
from viewer.server.sessions import SessionStore

API_PREFIX = "/retinalens/api"


def _list_middleware(policy: AccessPolicy) -> list[Middleware]:
    middleware = [Middleware(RequestBodyLimitMiddleware, MAX_JSON_BYTES)]
    if policy.is_local_only:  # prevents DNS rebinding
        middleware.append(Middleware(TrustedHostMiddleware, LOOPBACK_HOSTS))
    if policy.users_file:
        middleware.append(Middleware(LoginMiddleware, policy.users_file))
    return [*middleware, Middleware(RelativeRootMiddleware)]


async def _reject_unknown_route(request: Request) -> JSONResponse:
    return JSONResponse({"detail": "This server does not offer that."}, 404)


def _include_api_routes(application: FastAPI, policy: AccessPolicy) -> None:
    """Include the routes that `policy` enables. Any other API path returns 404."""
    routers = [
        session.router,
        examples.router,
        corrections.router,
        explanations.router,
        figures.router,
    ]
    upload_routers = [cases.upload_router]
    if policy.is_audit_enabled:
        routers.append(audit.router)
    if policy.is_worklist_enabled:
        routers.append(worklist.router)
        upload_routers.append(worklist.upload_router)
    max_upload_bytes = policy.limits.input_limits.upload_megabytes * MEGABYTE + MAX_JSON_BYTES
    for router in routers:
        application.include_router(router, prefix=API_PREFIX)
    for router in upload_routers:
        application.include_router(router, prefix=API_PREFIX, max_body_size=max_upload_bytes)
    # Only POST: a GET under API_PREFIX is for a script in static/api.
    application.add_route(f"{API_PREFIX}/{{path:path}}", _reject_unknown_route, methods=["POST"])


def create_application(policy: AccessPolicy, example_cases: list[Example]) -> FastAPI:
    application = FastAPI(
        middleware=_list_middleware(policy),
        exception_handlers={RequestValidationError: handle_validation_error},
        openapi_url=None,
    )
    application.state.server = ServerState(policy, example_cases, SessionStore(policy))
    _include_api_routes(application, policy)
    # Gradio's own API would store uploads and serve them to any client. The page does not use it.
    application.mount("/gradio_api", PlainTextResponse("Not offered.", 403))
    plotly_directory = str(files("plotly") / "package_data")
    application.mount("/retinalens/plotly", StaticFiles(directory=plotly_directory))
    application.mount("/retinalens", StaticFiles(directory=STATIC_DIRECTORY))
    return gr.mount_gradio_app(
        application,
        build_page(policy),
        "/",
        ssr_mode=False,
        show_error=False,
        enable_monitoring=False,
        run_history=False,
        footer_links=[],
        theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]).set(
            body_background_fill="#0b0f14"
        ),
        head=f"<style>{read_style_sheets()}</style>",
        favicon_path=str(STATIC_DIRECTORY / "icon.svg"),
    )


def start_server(
    policy: AccessPolicy, port: int | None, example_cases: list[Example], open_browser: bool = False
) -> BackgroundServer:
    """Return once the server accepts connections."""
    sys.setswitchinterval(0.0005)  # a request acquires the GIL many times while inference runs
    server = BackgroundServer(create_application(policy, example_cases), policy.host, port)
    print(f"RetinaLens is at {server.local_url}", flush=True)
    if open_browser:
        webbrowser.open(server.local_url)
    return server
