"""The OCT screen with one B-scan."""

import csv

import pytest
from playwright.sync_api import expect

from tests.support import exports
from tests.support.browser import (
    capture_request_body,
    download_figure,
    drag_mouse,
    get_button,
    hash_canvas,
)
from tests.support.server import ApiClient, choose_files

SCAN_WIDTH, SCAN_HEIGHT = 900, 496


def hover_scan_pixel(page, column, row):
    """Move the mouse to where this pixel of the synthetic scan is when the view is fitted."""
    box = page.locator("#stage").bounding_box()
    scale = min(box["width"] / SCAN_WIDTH, box["height"] / SCAN_HEIGHT)
    page.mouse.move(
        box["x"] + box["width"] / 2 + (column - SCAN_WIDTH / 2) * scale,
        box["y"] + box["height"] / 2 + (row - SCAN_HEIGHT / 2) * scale,
    )


def draw_layer_cam(page, target):
    page.locator("#more summary").click()
    page.locator("#cam").select_option("Layer-CAM")
    page.locator("#target").select_option(target)
    page.locator("#run-cam").click()
    expect(page.locator("#stage .map-title")).to_contain_text(f"Layer-CAM on the {target}")


def test_the_example_is_explained_and_labelled_synthetic(example_page):
    page = example_page
    expect(page.locator("#sentence")).to_contain_text("diabetic macular oedema lies in fluid")
    expect(page.locator("#findings .positive")).to_contain_text(["Found · threshold"])
    expect(page.locator("#caption")).to_contain_text("Synthetic")
    expect(page.locator("footer")).to_contain_text("Not a medical device")


def test_each_control_repaints_without_a_request(example_page):
    page, request_urls = example_page, list(example_page.request_urls)
    digests = {"initial": hash_canvas(page)}
    for name in ("Grad-CAM++", "HiResCAM", "No lines", "Evidence", "Epiretinal membrane"):
        get_button(page, name).click()
        digests[name] = hash_canvas(page)
    get_button(page, "Diabetic macular").click()
    assert hash_canvas(page) == digests["Evidence"]
    page.locator("#zoom-in").click()
    digests["zoom"] = hash_canvas(page)
    page.fill("#opacity", "0.3")
    digests["opacity"] = hash_canvas(page)
    assert len(set(digests.values())) == len(digests), digests
    assert page.request_urls == request_urls


def test_hovering_the_scan_or_the_bars_highlights_the_layer_in_the_other(example_page):
    page = example_page
    hover_scan_pixel(page, 452, 230)
    expect(page.locator("#stage .tip")).to_have_text("Fluid")
    page.wait_for_function("bars.layout.shapes[0]?.y0 === 8.5")
    initial_digest = hash_canvas(page)
    page.locator("#bars").hover()
    assert hash_canvas(page) != initial_digest
    page.locator("#sentence").hover()
    assert hash_canvas(page) == initial_digest


def test_zooming_keeps_the_point_under_the_pointer(example_page):
    page = example_page
    hover_scan_pixel(page, 403, 238)
    initial_digest = hash_canvas(page)
    page.mouse.wheel(0, -900)
    hover_scan_pixel(page, 404, 238)
    expect(page.locator("#stage .tip")).to_have_text("Fluid")
    assert hash_canvas(page) != initial_digest


def test_holding_space_hides_the_overlay(example_page):
    example_page.keyboard.down("Space")
    expect(example_page.locator("#stage .overlay")).to_be_hidden()
    example_page.keyboard.up("Space")
    expect(example_page.locator("#stage .overlay")).to_be_visible()


def test_a_negative_finding_shows_its_bars_only_on_request(example_page):
    get_button(example_page, "Epiretinal membrane").click()
    expect(example_page.locator("#bars")).to_be_hidden()
    example_page.locator("#show-bars").click()
    expect(example_page.locator("#bars")).to_be_visible()


def test_other_methods_and_curves_are_computed_on_request(example_page):
    page = example_page
    draw_layer_cam(page, "encoder")
    page.locator("#run-curves").click()
    expect(page.locator("#curves .scatterlayer .trace")).to_have_count(4)
    get_button(page, "Evidence").click()
    expect(page.locator("#curves")).to_be_hidden()


def test_the_second_opinion_shares_the_zoom_and_needs_no_request(example_page):
    page, request_urls = example_page, list(example_page.request_urls)
    expect(page.locator("#advice-title")).to_have_text("Refer soon")
    get_button(page, "Second opinion").click()
    expect(page.locator("#stage .map-title")).to_contain_text("SAIL")
    expect(page.locator("#hms-stage .map-title")).to_contain_text("Grad-CAM: Diabetic macular")
    expect(page.locator("#route h2")).to_contain_text(["Screening", "Bridge"])
    initial_digest = hash_canvas(page, "#hms-stage .picture")
    page.locator("#zoom-in").click()
    assert hash_canvas(page, "#hms-stage .picture") != initial_digest
    assert page.request_urls == request_urls


@pytest.mark.parametrize("size", [(1366, 768), (820, 1180)], ids=["laptop", "tablet"])
def test_the_screen_fits_without_scrolling(visitor, server_url, size):
    page = visitor(server_url, *size)
    page.get_by_text("Synthetic scan").click()
    for selector in ("#advice", "#stage", "#findings", "#bars", "footer"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)


def test_a_case_opens_on_the_scan_with_a_diagnosis(page, write_image, healthy, oedema):
    choose_files(page, write_image("OD.png", healthy), write_image("OS.png", oedema))
    expect(page.locator("#scans button")).to_have_text(["OD", "OS ●"])
    expect(page.locator("#scans [aria-pressed=true]")).to_have_text("OS ●")


def test_the_right_eye_comes_first_and_an_eye_can_be_corrected(page, healthy_path, oedema_path):
    choose_files(page, healthy_path, oedema_path)
    expect(page.locator("#scans button")).to_have_text(["OD ●", "OS"])
    expect(page.locator("#eye-source")).to_have_text("from the file name")
    page.locator("#eye").select_option("OS")
    expect(page.locator("#advice-first")).to_contain_text("Left eye: diabetic macular oedema")
    page.locator("#scans button").last.click()
    page.locator("#eye").select_option("OD")
    expect(page.locator("#scans button")).to_have_text(["OD", "OS ●"])
    expect(page.locator("#eye-source")).to_have_text("set by you")


def test_a_click_toggles_a_diagnosis_and_the_audit_counts_the_last(audit_log_path, example_page):
    page = example_page
    for name, expected in (("DME", ["DME"]), ("ERM", ["DME", "ERM"]), ("DME", ["ERM"])):
        get_button(page.locator("#scan-verdict"), name).click()
        expect(page.locator("#scan-verdict [aria-pressed=true]")).to_have_text(expected)
    page.locator("#eye").select_option("OD")
    expect(page.locator("#advice-first")).to_contain_text("Right eye")
    get_button(page, "Audit").click()
    expect(page.locator("#audit-tables table").last).to_contain_text("Epiretinal membrane")
    with page.expect_download() as download:
        get_button(page, "Export CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text().splitlines())
    assert (row["eye"], row["diagnosis"], row["clinician"]) == ("OD", "dme", "erm")
    get_button(page, "Back to the case").click()
    expect(page.locator("#advice")).to_be_visible()


def get_region_bounds(page):
    """Return the outline's left, top, right and bottom, normalised to the source image."""
    outline = page.locator("#region .outline").bounding_box()
    image = page.locator("#region .sheet").bounding_box()
    left = (outline["x"] - image["x"]) / image["width"]
    top = (outline["y"] - image["y"]) / image["height"]
    return (
        left,
        top,
        left + outline["width"] / image["width"],
        top + outline["height"] / image["height"],
    )


def test_the_analysed_region_is_shown_and_can_be_redrawn(page, server_url, write_image, oedema):
    screenshot = exports.compose_export(oedema, band=100, background=255)[0]
    screenshot_path = write_image("screenshot.png", screenshot)
    choose_files(page, screenshot_path)
    expect(page.locator("#advice-title")).to_have_text("Refer soon")
    get_button(page, "Region").click()
    _, top, _, bottom = get_region_bounds(page)
    assert bottom - top == pytest.approx(SCAN_HEIGHT / (SCAN_HEIGHT + 100), abs=0.01)

    drag_mouse(page, "#region .sheet", (0.01, 0.05), (0.3, 0.8))
    region = capture_request_body(page, "corrections/region", "#region-read")["region"]
    height, width = screenshot.shape[:2]
    assert region == pytest.approx([0.01 * width, 0.05 * height, 0.3 * width, 0.8 * height], abs=2)

    client = ApiClient(server_url)
    token = client.upload(screenshot_path)["token"]
    advice = client.call("corrections/region", token=token, scanIndex=0, region=region)["advice"]
    assert advice["title"] != "Refer soon"
    expect(page.locator("#advice-title")).to_have_text(advice["title"])
    expect(page.locator("#advice-reasons li")).to_have_text(advice["reasons"])
    get_button(page, "Region").click()
    assert get_region_bounds(page) == pytest.approx((0.01, 0.05, 0.3, 0.8), abs=0.01)


def test_a_figure_has_the_map_zoom_and_marks_that_are_on_screen(example_page, tmp_path):
    page = example_page
    draw_layer_cam(page, "fusion")
    page.locator("#zoom-in").click()
    get_button(page, "Mark", exact=True).click()
    page.locator("#mark-text").press_sequentially("A cyst")
    drag_mouse(page, "#stage", (0.3, 0.2), (0.5, 0.5))
    get_button(page, "Figure").click()
    (view,) = download_figure(page, tmp_path)["cases"]
    assert (view["finding"], view["method"]) == ("dme", "Layer-CAM|fusion")
    assert view["window"][2] - view["window"][0] < 0.8
    (mark,) = view["marks"]
    assert (mark["text"], mark["end"]) == ("A cyst", pytest.approx([0.5, 0.5], abs=0.01))


def test_burned_in_pixels_are_exported_only_after_confirmation(page, tmp_path, oedema):
    choose_files(
        page, exports.write_dicom(tmp_path / "IM1", oedema[None], BurnedInAnnotation="YES")
    )
    get_button(page, "Figure").click()
    expect(page.locator("#figure-trouble")).to_contain_text("burned into")
    page.locator("#figure-close").click()
    get_button(page, "No identity is visible").click()
    expect(page.locator("#notices")).to_be_hidden()
    get_button(page, "Figure").click()
    expect(page.locator("#figure-preview img")).to_be_visible()
