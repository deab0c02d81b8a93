"""The worklist screen."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from engine import Spacing
from tests.support import constructed_scans
from tests.support.browser import (
    PATIENT_NAME,
    capture_request_body,
    download_figure,
    drag_mouse,
    get_button,
    hash_canvas,
)
from viewer import save
from viewer.audit import store

# Both events are dispatched in one task, so the previous case cannot load between them.
PRESS_PREVIOUS_THEN_STAR = """for (const key of "ks") {
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
}"""


def open_worklist(page, source):
    get_button(page, "Worklist").click()
    page.fill("#worklist-path", str(source))
    page.keyboard.press("Enter")


def get_starred_views(page):
    """Return the recipe's views that the grid of starred cases requests."""
    get_button(page, "Worklist").click()
    return capture_request_body(page, "figures/preview", "#grid-starred")["recipe"]["cases"]


@pytest.fixture
def marked_page(page, write_image, tmp_path, oedema):
    """A page that shows the second of two cases, `anna` and `ben`, with one arrow drawn on it."""
    for shift, name in enumerate(("anna", "ben")):
        write_image(f"in/{name}/OD.png", np.roll(oedema, shift, 0))
    open_worklist(page, tmp_path / "in")
    expect(page.locator("#worklist-note")).to_contain_text("results are kept")
    page.locator("#cases .case").last.click()
    get_button(page, "Mark", exact=True).click()
    drag_mouse(page, "#stage", (0.3, 0.2), (0.5, 0.5))
    return page


def test_twenty_cases_are_filtered_starred_compared_and_exported(
    audit_log_path, page, write_image, tmp_path, oedema, healthy
):
    names = [f"{PATIENT_NAME} {index}" for index in range(20)]
    for index, name in enumerate(names):
        write_image(f"in/{name}/OD.png", np.roll(healthy if index % 4 else oedema, index, 0))
    open_worklist(page, tmp_path / "in")
    expect(page.locator("#worklist-note")).to_contain_text("results are kept", timeout=90_000)
    expect(page.locator("#cases .case")).to_have_count(20)
    page.select_option("#only-finding", "DME")
    expect(page.locator("#cases .case strong")).to_have_text(names[::4])
    thumbnail = page.locator("#cases .thumbnail").last
    expect(thumbnail).to_have_css("background-image", re.compile("data:image"))
    get_button(page, "Cohort").click()
    expect(page.locator("#cohort")).to_contain_text("Fluid")

    page.locator("#cases .case").first.click()
    for name in (names[0], names[4]):
        expect(page.locator("#caption")).to_have_text(name)
        page.keyboard.press("s")
        page.keyboard.press("j")
    expect(page.locator("#caption")).to_have_text(names[8])
    get_button(page.locator("#scan-verdict"), "ERM").click()
    expect(page.locator("#scan-verdict [aria-pressed=true]")).to_have_text("ERM")
    readings = store.read_current_readings()
    assert [reading.clinician for reading in readings].index(["erm"]) == 8
    assert len(readings) == 20  # opening a saved case runs no model
    for key, name, expected in (("k", names[4], []), ("j", names[8], ["ERM"])):
        page.keyboard.press(key)
        expect(page.locator("#caption")).to_have_text(name)
        expect(page.locator("#scan-verdict [aria-pressed=true]")).to_have_text(expected)

    get_button(page, "Worklist").click()
    page.locator("#compare-starred").click()
    expect(page.locator("#changes")).to_contain_text("points")
    initial_digest = hash_canvas(page, "#side-1 .picture")
    page.locator("#side-0").hover()
    page.mouse.wheel(0, -400)
    page.locator("#changes").hover()
    assert hash_canvas(page, "#side-1 .picture") != initial_digest

    get_button(page, "Worklist").click()
    get_button(page, f"Star {names[16]}").click()
    page.locator("#grid-starred").click()
    recipe = download_figure(page, tmp_path / "out")
    assert (recipe["kind"], len(recipe["cases"])) == ("methods", 3)


def test_ungrouped_files_wait_for_a_confirmed_grouping(
    audit_log_path, page, write_image, tmp_path, healthy
):
    for name in ("7_left", "7_right", "8_left"):
        write_image(f"in/{name}.png", healthy)
    open_worklist(page, f'"{tmp_path / "in"}"')
    name_inputs = page.locator("#grouping input")
    expect(name_inputs).to_have_count(3)
    assert [name_input.input_value() for name_input in name_inputs.all()] == ["7", "7", "8"]
    assert not audit_log_path.exists()
    name_inputs.last.fill("ben")
    get_button(page, "Confirm and analyse").click()
    expect(page.locator("#cases .case strong")).to_have_text(["7", "ben"])


def test_an_upload_of_several_patients_becomes_a_worklist_or_one_case(
    page, write_image, tmp_path, oedema, healthy
):
    write_image("clinic/anna/OD.png", oedema)
    scan_path = write_image("clinic/ben/OS.png", healthy)
    scan_path.with_name("OD.png").write_bytes(scan_path.read_bytes()[:9000])
    page.set_input_files("#folder", tmp_path / "clinic")
    get_button(page, "Open as a worklist").click()
    get_button(page, "Confirm and analyse").click()
    expect(page.locator("#cases .case strong")).to_have_text(["anna", "ben"])
    expect(page.locator("#cases .case").last).to_contain_text("1 not analysed")
    page.set_input_files("#folder", tmp_path / "clinic")
    get_button(page, "It is one patient").click()
    expect(page.locator("#scans button")).to_have_count(2)


def test_starring_the_open_case_keeps_its_marks_for_the_grid(marked_page):
    marked_page.keyboard.press("s")
    (view,) = get_starred_views(marked_page)
    assert (view["result"], view["finding"], len(view["marks"])) == ("1", "dme", 1)


def test_starring_a_case_that_is_loading_takes_no_other_patients_marks(marked_page):
    marked_page.evaluate(PRESS_PREVIOUS_THEN_STAR)
    expect(marked_page.locator("#caption")).to_have_text("anna")
    (view,) = get_starred_views(marked_page)
    assert (view["result"], view.get("marks", [])) == ("0", [])


def test_a_saved_volume_shows_its_lesions_and_the_map_of_its_stage(page, tmp_path):
    layers = constructed_scans.build_layers(ped=(49, 30, 50))
    result = constructed_scans.build_slice(layers, [np.s_[95:135, 55:75]], stages=(0.3, 0.4, 0.3))
    scan = constructed_scans.build_scan_analysis([result] * 3, Spacing(4, 50, 1000))
    save(constructed_scans.build_analysis(scan), tmp_path, figures=False)
    open_worklist(page, tmp_path)
    page.locator("#cases .case", has_text="AMD stage indeterminate").click()
    expect(page.locator("#lesions")).to_contain_text("PED/drusen 900 nL")
    expect(page.locator("#lesion-volumes tr").last.locator("td")).to_have_text(
        ["PED/drusen", re.compile("15[78]"), re.compile(r"86\d"), "\N{EN DASH}", "900"]
    )
    page.locator("#stage").hover()
    expect(page.locator("#stage .tip")).to_have_text(
        "Pigment epithelial detachment, 200 µm high, 0.30 mm²"
    )
    page.locator("#en-face-view").select_option("irf")
    empty_map_digest = hash_canvas(page, "#en-face > canvas")
    page.locator("#en-face-view").select_option("ped")
    assert hash_canvas(page, "#en-face > canvas") != empty_map_digest
    get_button(page, "Second opinion").click()
    get_button(page, "Map the AMD stage").click()
    expect(page.locator("#hms-stage .map-title")).to_contain_text("Neovascularisation against")
    get_button(page, "Figure").click()
    page.locator("#figure [name=kind]").select_option("scan")
    expect(page.locator("#figure-preview img")).to_be_visible()
