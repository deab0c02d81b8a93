"""Examples that are downloaded, and examples from the user's own directory."""

import hashlib
import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import get_button
from tests.support.server import run_server, serve_directory
from viewer.server.examples import collect_examples, read_download_catalogue

MARKUP_FILE_NAME = "<img src=x onerror=alert(1)>.png"


@pytest.fixture(scope="module")
def download_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("examples") / "downloads"


@pytest.fixture(scope="module")
def server_url(tmp_path_factory, download_directory, oedema, healthy):
    remote_directory, user_directory = map(tmp_path_factory.mktemp, ("remote", "user"))
    Image.fromarray(oedema).save(remote_directory / "oedema_OD.png")
    Image.fromarray(healthy).save(remote_directory / "healthy_OS.png")
    Image.fromarray(healthy).save(user_directory / MARKUP_FILE_NAME)
    checksum = hashlib.sha256((remote_directory / "oedema_OD.png").read_bytes()).hexdigest()
    file_names = {"Remote": "oedema_OD.png", "Tampered": "healthy_OS.png", "Missing": "absent.png"}
    with serve_directory(remote_directory) as base_url:
        catalogue = [
            {
                "title": title,
                "credit": "A. Author",
                "files": [{"url": f"{base_url}/{name}", "sha256": checksum}],
            }
            for title, name in file_names.items()
        ]
        catalogue_path = remote_directory / "catalogue.json"
        catalogue_path.write_text(json.dumps(catalogue))
        remote_examples = read_download_catalogue(catalogue_path, download_directory)
        with run_server(collect_examples(user_directory)[:2] + remote_examples) as url:
            yield url


def test_an_example_is_downloaded_on_a_click_and_kept(
    page, visitor, server_url, download_directory
):
    assert not (download_directory / "oedema_OD.png").exists()
    for title, cause in (("Tampered", "checksum"), ("Missing", "could not be downloaded")):
        page.get_by_text(title).click()
        expect(page.locator("#refusal")).to_contain_text(cause)
    page.get_by_text("Remote").click()
    expect(page.locator("#caption")).to_have_text("Remote · A. Author")
    assert [path.name for path in download_directory.iterdir()] == ["oedema_OD.png"]
    expect(get_button(visitor(server_url), "Remote")).not_to_contain_text("Download")


def test_markup_in_an_example_name_is_shown_as_text(page):
    page.get_by_text(MARKUP_FILE_NAME).click()
    expect(page.locator("#caption")).to_contain_text(MARKUP_FILE_NAME)
