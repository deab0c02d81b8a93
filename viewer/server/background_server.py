"""Runs an ASGI application with Uvicorn on a background thread."""

import os
import socket
import threading
import time
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from engine.errors import Refusal

DEFAULT_PORT, PORT_COUNT = 7860, 100


def _bind_socket(host: str, port: int | None) -> socket.socket:
    """Without a `port`, take the first free one from GRADIO_SERVER_PORT or 7860."""
    first_port = port or int(os.environ.get("GRADIO_SERVER_PORT", DEFAULT_PORT))
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(first_port, first_port + (1 if port else PORT_COUNT)):
        with suppress(OSError, OverflowError):
            return socket.create_server((host.strip("[]"), candidate), family=family)
    raise Refusal(f"Port {first_port} on {host} is in use, or cannot be opened.")


class BackgroundServer:
    """Serves `application` on a thread, from construction until `close`."""

    def __init__(self, application: FastAPI, host: str, port: int | None) -> None:
        listener = _bind_socket(host, port)
        address, port = listener.getsockname()[:2]
        address = {"0.0.0.0": "localhost", "::": "localhost"}.get(address, address)
        self.local_url = f"http://{f'[{address}]' if ':' in address else address}:{port}/"
        self._server = uvicorn.Server(
            uvicorn.Config(application, log_level="warning", timeout_graceful_shutdown=2)
        )
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._server.started:
            if not self._thread.is_alive():
                raise Refusal("The server could not start.")
            time.sleep(0.005)

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()

    def wait_until_interrupted(self) -> None:
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                time.sleep(0.2)
        self.close()
