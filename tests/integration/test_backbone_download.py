"""Downloading Anatomy-Slot's backbone from a local server that implements the hub's protocol.

`huggingface_hub` reads its environment variables on import, so each client is a subprocess.
"""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from engine.models import get_card

CONFIG = get_card("slots").config
REPOSITORY = f"timm/{CONFIG.backbone}"
CHECKPOINT_URL_PATH = f"/{REPOSITORY}/resolve/{CONFIG.revision}/model.safetensors"
ANALYZE_SCRIPT = "import app; app.cli()"
STATUS_SCRIPT = "from engine.models import needs_backbone_download as check; print(check())"


class HubRequestHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_checkpoint_headers()

    def do_GET(self):
        if self.send_checkpoint_headers():
            self.server.download_count += 1
            self.wfile.write(self.server.checkpoint[: self.server.max_body_size])

    def send_checkpoint_headers(self):
        """Send the status and headers, and return whether the checkpoint should follow."""
        status = self.server.status if self.path == CHECKPOINT_URL_PATH else HTTPStatus.NOT_FOUND
        if status != HTTPStatus.OK:
            self.send_error(status)
            return False
        self.send_response(status)
        self.send_header("X-Repo-Commit", CONFIG.revision)
        self.send_header("ETag", f'"{self.server.digest}"')
        self.send_header("Content-Length", str(len(self.server.checkpoint)))
        self.end_headers()
        return True


class HubServer(ThreadingHTTPServer):
    """Serves `checkpoint`. Set `status` or `max_body_size` to simulate a failure."""

    def __init__(self, checkpoint):
        super().__init__(("127.0.0.1", 0), HubRequestHandler)
        self.checkpoint, self.digest = checkpoint, hashlib.sha256(checkpoint).hexdigest()
        self.status, self.max_body_size, self.download_count = HTTPStatus.OK, None, 0


@pytest.fixture
def hub():
    with HubServer(CONFIG.fetch_backbone().read_bytes()) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_client(hub, tmp_path, pytestconfig):
    """A function that runs a Python script with `hub` as its endpoint and an empty cache."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("HF_", "HUGGING", "TRANSFORMERS_"))
    }
    environment |= {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(tmp_path / "cache"),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "no_proxy": "127.0.0.1",
    }

    def run_script(script, *arguments):
        return subprocess.run(
            [sys.executable, "-c", script, *arguments],
            env=environment,
            cwd=pytestconfig.rootpath,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    return run_script


@pytest.fixture
def analyze_photograph(run_client, write_image, tmp_path, left_eye):
    arguments = [write_image("a.png", left_eye), "--out", tmp_path / "out", "--no-figures"]
    return lambda: run_client(ANALYZE_SCRIPT, "analyze", *arguments)


def test_the_backbone_is_downloaded_once_and_then_loaded_from_the_cache(
    hub, run_client, analyze_photograph, tmp_path
):
    assert (run_client(STATUS_SCRIPT).stdout, hub.download_count) == ("True\n", 0)
    process = analyze_photograph()
    assert (process.returncode, hub.download_count) == (0, 1), process.stderr
    (photo,) = json.loads((tmp_path / "out/result.json").read_text())["photos"]
    assert (photo["eye"], photo["eye_source"]) == ("OS", "anatomy")
    (cached_path,) = (tmp_path / "cache").rglob("model.safetensors")
    assert hashlib.sha256(cached_path.read_bytes()).hexdigest() == hub.digest
    assert run_client(STATUS_SCRIPT).stdout == "False\n"

    hub.status = HTTPStatus.FORBIDDEN
    process = analyze_photograph()
    assert (process.returncode, hub.download_count) == (0, 1), process.stderr


@pytest.mark.parametrize(
    ("status", "max_body_size"),
    [(HTTPStatus.NOT_FOUND, None), (HTTPStatus.OK, 1000)],
    ids=["not_found", "truncated"],
)
def test_a_failed_download_is_reported_and_leaves_no_result_or_cached_checkpoint(
    hub, run_client, analyze_photograph, tmp_path, status, max_body_size
):
    hub.status, hub.max_body_size = status, max_body_size
    process = analyze_photograph()
    assert process.returncode == 2
    assert f"{REPOSITORY} from Hugging Face" in process.stderr
    assert "could not be downloaded" in process.stderr
    assert "Traceback" not in process.stderr
    assert bool(hub.download_count) == (status == HTTPStatus.OK)
    assert not (tmp_path / "out/result.json").exists()
    assert run_client(STATUS_SCRIPT).stdout == "True\n"
