"""Playwright actions and probes for the viewer's page."""

import hashlib
import json
import zipfile

from playwright.sync_api import expect

from tests.support.commands import run_cli

WAIT_FOR_PAINT = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
PATIENT_NAME = "CANARY"  # Must appear in no exported file.


def get_button(page, name, exact=False):
    return page.get_by_role("button", name=name, exact=exact)


def hash_canvas(page, selector="#stage .overlay"):
    """Return a digest of the first matching canvas, after any scheduled draw."""
    page.evaluate(WAIT_FOR_PAINT)
    data_url = page.locator(selector).first.evaluate("canvas => canvas.toDataURL()")
    return hashlib.sha256(data_url.encode()).hexdigest()


def drag_mouse(page, selector, start, end):
    """Drag between two points, each normalised to the element's box."""
    box = page.locator(selector).bounding_box()
    for (x, y), change_button in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        change_button()


def wait_for_layer_bars(page):
    """Wait for the last part of the OCT screen to render: the two traces of the bar chart."""
    expect(page.locator("#bars .trace")).to_have_count(2)


def capture_request_body(page, api_route, button_selector):
    """Click a button, and return the JSON body that the page then posts to `api_route`."""
    url_pattern = f"**/api/{api_route}"
    # Chromium reports a Blob body only for an intercepted request.
    page.route(url_pattern, lambda route: route.continue_())
    with page.expect_request(url_pattern) as request:
        page.locator(button_selector).click()
    return request.value.post_data_json


def download_figure(page, output_directory):
    """Extract the figure's zip, check that it is anonymous and reproducible, return its recipe."""
    expect(page.locator("#figure-preview img")).to_be_visible()
    with page.expect_download() as download:
        get_button(page, "Download", exact=True).click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(output_directory)
        for name in archive.namelist():
            assert PATIENT_NAME.encode() not in name.encode() + archive.read(name)
    (recipe_path,) = output_directory.glob("*.json")
    assert run_cli("figure", recipe_path, "--out", output_directory / "redrawn").exit_code == 0
    image_path = recipe_path.with_suffix(".png")
    assert (output_directory / "redrawn" / image_path.name).read_bytes() == image_path.read_bytes()
    return json.loads(recipe_path.read_text())
