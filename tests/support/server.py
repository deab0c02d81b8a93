"""Local servers for a test, and clients for them."""

import json
import secrets
import threading
from contextlib import closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx

from viewer.server.access import AccessPolicy
from viewer.server.application import start_server
from viewer.server.examples import collect_examples


@contextmanager
def run_server(examples=None, **policy_fields):
    """Yield the URL of a viewer. By default its only example is the synthetic scan."""
    if examples is None:
        examples = collect_examples()[:1]
    with closing(start_server(AccessPolicy(**policy_fields), None, examples)) as server:
        yield server.local_url


@contextmanager
def serve_directory(directory):
    """Yield the base URL of a static file server."""
    handler = partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def choose_files(page, *paths):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Open files").click()
    chooser.value.set_files(paths)


def encode_upload(*paths, **fields):
    manifest = {"files": [(path.name, path.stat().st_size) for path in paths], **fields}
    return b"".join([json.dumps(manifest).encode(), b"\n", *(path.read_bytes() for path in paths)])


def read_events(response):
    return [json.loads(line) for line in response.raise_for_status().content.splitlines()]


class ApiClient:
    """Calls the API as the page does, without a browser."""

    def __init__(self, url, login=None, session_id=None):
        self.session_id = session_id or secrets.token_hex(16)
        self.http = httpx.Client(
            base_url=url, headers={"X-Session-Id": self.session_id}, timeout=60
        )
        if login:
            self.http.post("login", data={"username": login[0], "password": login[1]})

    def post(self, route, **body):
        return self.http.post(f"retinalens/api/{route}", json=body or None)

    def post_files(self, *paths, route="cases/upload", **fields):
        return self.http.post(f"retinalens/api/{route}", content=encode_upload(*paths, **fields))

    def call(self, route, **body):
        """Return the last event."""
        return read_events(self.post(route, **body))[-1]

    def upload(self, *paths, **fields):
        """Return the last event."""
        return read_events(self.post_files(*paths, **fields))[-1]
