"""Each page has its own session on the server."""

import gc

from playwright.sync_api import expect

from engine import Analysis
from tests.support.browser import get_button
from tests.support.server import choose_files, run_server


def count_live_analyses():
    gc.collect()
    return sum(type(instance) is Analysis for instance in gc.get_objects())


def test_a_session_holds_one_case_and_none_after_the_page_unloads(visitor, oedema_path):
    with run_server() as url:  # a shared server could release other tests' cases meanwhile
        page = visitor(url)
        initial_count = count_live_analyses()
        for _ in range(3):
            choose_files(page, oedema_path)
            expect(page.locator("#advice-title")).to_be_visible()
        assert count_live_analyses() == initial_count + 1
        page.reload()
        expect(page.get_by_text("Synthetic scan")).to_be_visible()
        expect(page.locator("#advice")).to_be_hidden()
        assert count_live_analyses() == initial_count


def test_two_pages_keep_their_own_cases(visitor, server_url, oedema_path, healthy_path):
    first_page, second_page = (visitor(server_url, is_isolated=True) for _ in range(2))
    choose_files(first_page, oedema_path)
    choose_files(second_page, healthy_path)
    expect(second_page.locator("#sentence")).to_contain_text("None of the findings")
    expect(first_page.locator("#sentence")).to_contain_text("diabetic macular oedema")
    first_page.locator("#more summary").click()
    first_page.locator("#run-curves").click()
    first_page.wait_for_function("curves.data?.[0].y[0] > 0.5")
    expect(second_page.locator("#curves")).to_be_hidden()
    expect(visitor(server_url).locator("#findings")).to_be_hidden()


def test_eight_concurrent_pages_each_get_their_own_result(
    visitor, server_url, write_image, oedema, healthy
):
    # Each case has a distinct image width.
    cases = [(index % 2, ("OD", "OS")[index // 2 % 2], 900 - 8 * index) for index in range(8)]
    pages = [visitor(server_url, 900, 600) for _ in cases]
    for page, (has_oedema, eye, width) in zip(pages, cases, strict=True):
        pixels = (oedema if has_oedema else healthy)[:, :width]
        page.set_input_files("#files", write_image(f"{width}/scan_{eye}.png", pixels))
    for page, (has_oedema, eye, width) in zip(pages, cases, strict=True):
        expect(page.locator("#sentence")).to_contain_text("oedema" if has_oedema else "None of the")
        expect(page.locator("#eye")).to_have_value(eye)
        get_button(page, "Region").click()
        expect(page.locator("#region img")).to_have_js_property("naturalWidth", width)
