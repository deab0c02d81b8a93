"""Downloads of example cases from a local file server, and their failures."""

import hashlib
import json
import socket

import pytest

from engine import Refusal
from tests.support.server import ApiClient, run_server, serve_directory
from viewer.server.examples import read_download_catalogue


@pytest.fixture
def scan_path(write_image, oedema):
    return write_image("remote/oedema_OD.png", oedema)


@pytest.fixture
def download_directory(tmp_path):
    return tmp_path / "downloads"


@pytest.fixture
def create_examples(tmp_path, scan_path, download_directory):
    """Return a function that lists `scan_path`, with its current checksum, under a base URL."""

    def create_examples(base_url):
        checksum = hashlib.sha256(scan_path.read_bytes()).hexdigest()
        files = [{"url": f"{base_url}/{scan_path.name}", "sha256": checksum}]
        catalogue_path = tmp_path / "catalogue.json"
        catalogue_path.write_text(json.dumps([{"title": "Remote", "credit": "A", "files": files}]))
        return read_download_catalogue(catalogue_path, download_directory)

    return create_examples


@pytest.fixture
def client(create_examples, scan_path):
    with (
        serve_directory(scan_path.parent) as base_url,
        run_server(create_examples(base_url)) as url,
    ):
        yield ApiClient(url)


def test_an_example_is_downloaded_once_when_opened(client, scan_path, download_directory):
    (listed,) = client.call("examples/list")["examples"]
    assert (listed["isDownloaded"], listed["thumbnailUrl"]) == (False, None)
    assert not download_directory.exists()
    example = client.call("examples/open", index=0)["example"]
    assert example["isDownloaded"]
    assert example["thumbnailUrl"].startswith("data:image/")
    assert (download_directory / scan_path.name).read_bytes() == scan_path.read_bytes()
    scan_path.unlink()
    assert client.call("examples/open", index=0)["advice"]["level"] == "soon"


def test_a_corrupt_local_copy_is_downloaded_again(client, scan_path, download_directory):
    download_directory.mkdir()
    (download_directory / scan_path.name).write_bytes(b"corrupt")
    assert client.call("examples/open", index=0)["kind"] == "case"
    assert (download_directory / scan_path.name).read_bytes() == scan_path.read_bytes()


def test_a_download_with_the_wrong_checksum_is_discarded(client, scan_path, download_directory):
    scan_path.write_bytes(scan_path.read_bytes() + b"\0")
    assert "checksum" in client.call("examples/open", index=0)["message"]
    assert not list(download_directory.iterdir())


def test_a_missing_remote_file_is_reported(client, scan_path, download_directory):
    scan_path.unlink()
    assert "could not be downloaded" in client.call("examples/open", index=0)["message"]
    assert not list(download_directory.iterdir())


def test_an_unreachable_file_server_is_reported(create_examples):
    with socket.socket() as reserved:  # bound but not listening, so it refuses connections
        reserved.bind(("127.0.0.1", 0))
        (example,) = create_examples(f"http://127.0.0.1:{reserved.getsockname()[1]}")
        with pytest.raises(Refusal, match="could not be downloaded"):
            example.download_files()
    assert not example.is_downloaded
