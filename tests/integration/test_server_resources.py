"""The server's limits, timeouts, cancellation, and use of disk and bandwidth."""

import json
import socket
import tempfile
import threading
import time
import zipfile
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest

from engine.analysis import iterate_analysis
from tests.support.exports import write_dicom
from tests.support.server import ApiClient, encode_upload, run_server
from viewer.audit.store import read_current_readings
from viewer.server.access import DEMO_LIMITS
from viewer.server.routes.dependencies import MAX_JSON_BYTES


@pytest.fixture(scope="module")
def local_url():
    with run_server() as url:
        yield url


@pytest.fixture(scope="module")
def demo_url():
    with run_server(is_demo=True) as url:
        yield url


@pytest.fixture
def scan_path(write_image, oedema):
    return write_image("oedema_OD.png", oedema)


@contextmanager
def stall_requests(url, route):
    """Occupy each of the demo's request slots with a request whose body never finishes."""
    request = (
        f"POST /retinalens/api/{route} HTTP/1.1\r\nHost: a\r\nX-Session-Id: {'a' * 32}\r\n"
        "Content-Length: 999\r\n\r\n{"
    )
    with ExitStack() as exit_stack:
        connections = [
            exit_stack.enter_context(
                socket.create_connection(("127.0.0.1", urlsplit(url).port), 20)
            )
            for _ in range(DEMO_LIMITS.max_concurrent_requests)
        ]
        for connection in connections:
            connection.sendall(request.encode())
        yield connections


def wait_for_status(client, route, status_code):
    deadline = time.monotonic() + 10
    while client.post(route).status_code != status_code:
        assert time.monotonic() < deadline, f"{route} never returned {status_code}"
        time.sleep(0.05)


def test_the_demos_limits_apply_only_to_the_demo(demo_url, local_url, tmp_path, stack):
    volume_path = write_dicom(tmp_path / "volume", np.tile(stack, (11, 1, 1)))
    with zipfile.ZipFile(zip_path := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("slice.png", bytes(65 * 2**20))
    (large_path := tmp_path / "large").write_bytes(bytes(73 * 2**20))
    (medium_path := tmp_path / "medium").write_bytes(bytes(35 * 2**20))
    assert "limit of 64 slices" in ApiClient(demo_url).upload(volume_path)["message"]
    assert "limit of 64 MB" in ApiClient(demo_url).upload(zip_path)["message"]
    assert ApiClient(demo_url).post_files(large_path).status_code == 413
    assert "together are larger" in ApiClient(demo_url).upload(medium_path, medium_path)["message"]
    assert "limit" not in ApiClient(local_url).upload(large_path)["message"]


def test_a_json_body_has_a_lower_limit_than_an_upload(local_url):
    response = ApiClient(local_url).post("corrections/privacy", token="a" * MAX_JSON_BYTES)
    assert response.status_code == 413


@pytest.mark.parametrize("route", ["cases/upload", "examples/open"])
def test_stalled_requests_time_out_and_release_their_slots(demo_url, monkeypatch, route):
    monkeypatch.setattr("viewer.server.timeouts.UPLOAD_IDLE_TIMEOUT_SECONDS", 1)
    with stall_requests(demo_url, route) as connections:
        assert {connection.recv(12) for connection in connections} == {b"HTTP/1.1 408"}
        assert ApiClient(demo_url).call("examples/list")["kind"] == "examples"


def test_a_slow_upload_that_makes_progress_does_not_time_out(demo_url, monkeypatch, scan_path):
    monkeypatch.setattr("viewer.server.timeouts.UPLOAD_IDLE_TIMEOUT_SECONDS", 2)
    body = encode_upload(scan_path)

    def iterate_chunks():
        chunk_size = len(body) // 6 + 1
        for offset in range(0, len(body), chunk_size):
            time.sleep(0.5)
            yield body[offset : offset + chunk_size]

    response = ApiClient(demo_url).http.post(
        "retinalens/api/cases/upload", content=iterate_chunks()
    )
    assert response.json()["kind"] == "case"


def test_a_busy_server_returns_503_until_requests_disconnect(demo_url):
    client = ApiClient(demo_url)
    with stall_requests(demo_url, "cases/upload"):
        wait_for_status(client, "examples/list", 503)
        assert client.post("session/close").status_code == 204
    wait_for_status(client, "examples/list", 200)


def test_no_upload_or_figure_stays_on_disk(local_url, scan_path, tmp_path, monkeypatch):
    (temporary_directory := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    (truncated_path := tmp_path / "truncated.png").write_bytes(scan_path.read_bytes()[:9000])
    client = ApiClient(local_url)
    assert client.upload(truncated_path)["kind"] == "error"
    recipe = {"kind": "scan", "cases": [{"result": client.upload(scan_path)["token"]}]}
    assert client.call("figures/zip", recipe=recipe)["kind"] == "zipComplete"
    assert not list(temporary_directory.iterdir())


def test_a_volume_does_not_block_another_scan_and_stops_on_disconnect(
    audit_log_path, local_url, scan_path, tmp_path, stack, monkeypatch
):
    body = encode_upload(write_dicom(tmp_path / "volume", np.tile(stack, (100, 1, 1))))
    analysed_slices, is_cancelled = [], threading.Event()

    def iterate_recorded_analysis(case):
        try:
            for progress in iterate_analysis(case):
                analysed_slices.extend(progress.slices)
                yield progress
        except GeneratorExit:
            is_cancelled.set()
            raise

    target = "viewer.server.case_analysis.iterate_analysis"
    monkeypatch.setattr(target, iterate_recorded_analysis)
    http = ApiClient(local_url).http
    with http.stream("POST", "retinalens/api/cases/upload", content=body) as response:
        lines = response.iter_lines()
        assert json.loads(next(lines))["total"] == 600
        monkeypatch.setattr(target, iterate_analysis)  # record the volume only
        assert ApiClient(local_url).upload(scan_path)["advice"]["level"] == "soon"
        assert not is_cancelled.is_set()
        count_at_disconnect = len(analysed_slices)
    assert is_cancelled.wait(30)
    assert 0 < count_at_disconnect <= len(analysed_slices) < count_at_disconnect + 100 < 600
    assert [reading.kind for reading in read_current_readings()] == ["scan"]


def test_a_large_noisy_b_scan_is_sent_in_under_400_kb(local_url, write_image, oedema):
    noise = np.random.default_rng(0).normal(0, 14, (992, 1800))
    pixels = (oedema.repeat(2, 0).repeat(2, 1) + noise).clip(0, 255).astype(np.uint8)
    response = ApiClient(local_url).post_files(write_image("large.png", pixels))
    assert response.json()["scans"][0]["size"] == [1800, 992]
    assert response.num_bytes_downloaded < 400_000
