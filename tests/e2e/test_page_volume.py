"""The OCT screen with a volume: slice navigation, measurements and cancellation."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import exports
from tests.support.browser import drag_mouse, get_button, hash_canvas, wait_for_layer_bars
from tests.support.server import choose_files
from viewer.audit import store

EN_FACE_CANVAS = "#en-face > canvas"


@pytest.fixture
def volume_page(page, write_image, tmp_path, oedema, healthy):
    """A page that shows five slices without a spacing. The last two have oedema."""
    for number, pixels in enumerate([healthy, healthy, healthy, oedema, oedema], 8):
        write_image(f"macula_OD/{number}.png", np.roll(pixels, number, 0))
    (tmp_path / "macula_OD/Thumbs.db").write_text("x")
    page.set_input_files("#folder", tmp_path / "macula_OD")
    expect(page.locator("#strip-place")).to_have_text("Slice 3 of 5")
    wait_for_layer_bars(page)
    return page


@pytest.fixture
def grid_page(page, tmp_path, oedema):
    """A page that shows a left eye's volume with a spacing, and so with an ETDRS grid."""
    pixels, lines = np.stack([oedema] * 3), exports.make_raster_lines(3)
    choose_files(page, exports.write_vol(tmp_path / "a.vol", pixels, lines))
    expect(page.locator("#en-face-numbers")).to_contain_text("Central subfield")
    return page


def measure_vertical_length(page, unit):
    drag_mouse(page, "#stage", (0.4, 0.4), (0.4, 0.6))
    hash_canvas(page)  # waits for the draw that publishes the length
    expect(page.locator("#stage")).to_have_attribute("data-length", re.compile(rf"\d+ {unit}"))
    return int(page.locator("#stage").get_attribute("data-length").split()[0])


def test_slices_are_navigated_without_a_request(volume_page):
    page, slice_label = volume_page, volume_page.locator("#strip-place")
    expect(page.locator("#eye")).to_have_value("OD")
    expect(page.locator("#flags")).to_contain_text("was skipped")
    request_urls, middle_digest = list(page.request_urls), hash_canvas(page)
    page.keyboard.press("ArrowLeft")
    expect(slice_label).to_have_text("Slice 2 of 5")
    assert hash_canvas(page) != middle_digest
    page.locator("#stage").hover()
    page.mouse.wheel(0, 100)
    expect(slice_label).to_have_text("Slice 3 of 5")
    page.locator(EN_FACE_CANVAS).click(position={"x": 100, "y": 10})
    expect(slice_label).to_have_text("Slice 1 of 5")
    page.locator("#strip-names").get_by_text("DME").click()
    expect(slice_label).to_have_text(re.compile("Slice [45] of 5"))
    assert page.request_urls == request_urls
    get_button(page, "HiResCAM").click()
    expect(page.locator("#bars-title")).to_have_text("HiResCAM by layer and lesion, this slice")


def test_an_arrow_key_changes_the_slice_and_never_the_eye(volume_page):
    volume_page.locator("#eye").focus()
    volume_page.keyboard.press("ArrowDown")
    expect(volume_page.locator("#strip-place")).to_have_text("Slice 4 of 5")
    expect(volume_page.locator("#eye")).to_have_value("OD")
    expect(volume_page.locator("#eye-source")).to_have_text("from the file name")


def test_entering_a_spacing_gives_micrometres_and_a_grid(volume_page):
    page = volume_page
    get_button(page, "Measure").click()
    length_pixels = measure_vertical_length(page, "px")
    for name, value in {"axial": "0.004", "lateral": "7", "slice": "1200"}.items():
        page.fill(f"[name={name}]", value)
    page.keyboard.press("Enter")
    expect(page.locator("#trouble")).to_contain_text("axial spacing must be")
    page.fill("[name=axial]", "4")
    page.keyboard.press("Enter")
    expect(page.locator("#en-face-numbers")).to_contain_text("µm, inner limiting membrane")
    assert measure_vertical_length(page, "µm") == pytest.approx(4 * length_pixels, abs=3)
    get_button(page, "Measure").click()
    expect(page.locator("#strip-place")).to_have_text("Slice 3 of 5")


def test_dragging_the_grid_recentres_the_measurements(grid_page):
    drag_mouse(grid_page, EN_FACE_CANVAS, (0.5, 0.5), (0.7, 0.5))
    expect(grid_page.locator("#en-face-note")).to_contain_text("Centred by you")


def test_a_failed_correction_restores_the_confirmed_eye_and_grid(grid_page):
    page = grid_page
    initial_digest = hash_canvas(page, EN_FACE_CANVAS)
    page.route("**/api/corrections/*", lambda route: route.fulfill(status=503))
    drag_mouse(page, EN_FACE_CANVAS, (0.5, 0.5), (0.7, 0.5))
    expect(page.locator("#trouble")).to_contain_text("503")
    assert hash_canvas(page, EN_FACE_CANVAS) == initial_digest
    page.locator("#eye").select_option("OD")
    expect(page.locator("#eye")).to_have_value("OS")


def test_a_volume_previews_its_middle_slice_and_can_be_cancelled(
    audit_log_path, page, tmp_path, stack, oedema_path
):
    choose_files(page, exports.write_dicom(tmp_path / "long", np.tile(stack, (150, 1, 1))))
    expect(page.locator("#first-slice")).to_be_visible()
    get_button(page, "Cancel").click()
    choose_files(page, oedema_path)
    expect(page.locator("#sentence")).to_contain_text("diabetic macular oedema", timeout=15_000)
    assert [reading.kind for reading in store.read_current_readings()] == ["scan"]
