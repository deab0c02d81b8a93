"""Opening a case from files, and what the page does when that fails."""

import base64

import pytest
import skimage.data
from playwright.sync_api import expect

from tests.support import exports
from tests.support.browser import get_button
from tests.support.server import choose_files

UPLOAD_ROUTE = "**/api/cases/upload"
CREATE_DATA_TRANSFER = """(base64) => {
    const transfer = new DataTransfer();
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    transfer.items.add(new File([bytes], "scan_left.png"));
    return transfer;
}"""


def test_a_drop_starts_the_analysis(page, healthy_path):
    encoded_file = base64.b64encode(healthy_path.read_bytes()).decode()
    transfer = page.evaluate_handle(CREATE_DATA_TRANSFER, encoded_file)
    page.dispatch_event("#dropzone", "drop", {"dataTransfer": transfer})
    expect(page.locator("#sentence")).to_have_text("None of the findings assessed was found.")
    expect(page.locator("#eye")).to_have_value("OS")


def test_a_bad_file_clears_the_previous_case_and_the_page_recovers(
    example_page, write_image, tmp_path, oedema_path
):
    page = example_page
    write_image("camera.png", skimage.data.camera())
    (tmp_path / "empty.png").touch()
    (tmp_path / "partial.png").write_bytes(oedema_path.read_bytes()[:9000])
    with (tmp_path / "large.png").open("wb") as file:
        file.truncate(2049 * 2**20)
    causes = {"camera": "B-scan", "empty": "is empty", "partial": "truncated", "large": "2048 MB"}
    for name, cause in causes.items():
        choose_files(page, tmp_path / f"{name}.png")
        expect(page.locator("#refusal")).to_contain_text(cause)
        assert page.locator("#refusal").inner_text().startswith(f"{name}.png: ")
        expect(page.locator("#findings")).to_be_hidden()
    for _ in range(2):
        choose_files(page, oedema_path)
        expect(page.locator("#findings .positive").first).to_be_visible()


def test_a_damaged_file_in_a_directory_is_named_in_the_advice(page, write_image, healthy):
    scan_path = write_image("patient/OD.png", healthy)
    scan_path.with_name("OS.png").write_bytes(scan_path.read_bytes()[:9000])
    page.set_input_files("#folder", scan_path.parent)
    expect(page.locator("#notices")).to_contain_text("Not analysed: OS.png")
    expect(page.locator("#advice-first")).to_contain_text("was not analysed")


def test_a_localiser_is_identified_and_needs_review(page, tmp_path, left_eye):
    choose_files(page, exports.write_dicom(tmp_path / "IM1", left_eye[None, ..., 1], Modality="OP"))
    expect(page.locator("#localisers")).to_contain_text("This is a localiser")
    expect(page.locator("#advice-title")).to_have_text("Review")


def test_a_late_response_never_replaces_a_newer_case(page, oedema_path, healthy_path):
    delayed = []
    page.route(UPLOAD_ROUTE, lambda route: delayed.append((route, route.fetch())), times=1)
    choose_files(page, oedema_path)
    while not delayed:
        page.wait_for_timeout(50)
    choose_files(page, healthy_path)
    expect(page.locator("#sentence")).to_contain_text("None of the findings")
    route, response = delayed[0]
    route.fulfill(response=response)
    get_button(page, "Audit").click()
    get_button(page, "Back to the case").click()
    expect(page.locator("#sentence")).to_contain_text("None of the findings")
    expect(page.locator("#eye")).to_have_value("OS")


@pytest.mark.parametrize("body", ["", '{"kind":"case","tok'], ids=["empty", "partial-line"])
def test_a_truncated_response_is_reported(page, oedema_path, body):
    page.route(UPLOAD_ROUTE, lambda route: route.fulfill(body=body))
    choose_files(page, oedema_path)
    expect(page.locator("#refusal")).to_contain_text("cut short")
