"""The fundus screen."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from engine import analyze, read_case
from tests.support.browser import get_button, hash_canvas
from tests.support.server import choose_files
from viewer.presentation.hms_text import format_grade_title
from viewer.presentation.text import get_wording


@pytest.fixture(scope="module")
def photo_paths(tmp_path_factory, left_eye, right_eye):
    """Two photographs whose names do not give their eyes."""
    directory = tmp_path_factory.mktemp("photos")
    Image.fromarray(left_eye).save(directory / "first.jpg")
    Image.fromarray(right_eye).save(directory / "second.jpg")
    return sorted(directory.iterdir())


@pytest.fixture
def pair_page(page, photo_paths):
    """A page that shows a bilateral pair and its attention matrix."""
    choose_files(page, *photo_paths)
    expect(page.locator("#pair-findings button")).to_have_count(8)
    get_button(page, "Attention").click()
    expect(page.locator("#slot-chart .hm")).to_be_visible()
    return page


def hover_left_optic_disc(page):
    box = page.locator("#eyes .stage").last.bounding_box()
    image_size = min(box["width"], box["height"])
    centre_x, centre_y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(centre_x - 0.34 * image_size, centre_y - 0.045 * image_size)


def test_hovering_a_structure_highlights_the_fellow_eye_without_a_request(pair_page):
    page, request_urls = pair_page, list(pair_page.request_urls)
    assert [menu.input_value() for menu in page.locator("#eyes select").all()] == ["OD", "OS"]
    digests = {hash_canvas(page, "#eyes .overlay")}
    hover_left_optic_disc(page)
    expect(page.locator("#slot-title")).to_contain_text("What OS (rows) looks at in OD")
    page.wait_for_function("document.getElementById('slot-chart').layout.shapes[0]?.y0 === -0.5")
    digests.add(hash_canvas(page, "#eyes .overlay"))
    page.locator("#slot-chart").hover()
    digests.add(hash_canvas(page, "#eyes .overlay"))
    assert len(digests) == 3
    assert page.request_urls == request_urls


def test_a_case_opens_on_the_photograph_if_only_it_has_a_diagnosis(page, data):
    choose_files(page, data / "regressions/severe_photo_beside_normal_scan.jpg")
    expect(get_button(page, "Photographs ●")).to_have_attribute("aria-pressed", "true")
    expect(get_button(page, "OCT", exact=True)).to_have_attribute("aria-pressed", "false")


def test_zoom_and_red_free_apply_to_both_eyes(pair_page):
    page = pair_page
    digests = {hash_canvas(page, "#eyes .picture")}
    hover_left_optic_disc(page)
    page.mouse.wheel(0, -600)
    page.locator("#slot-title").hover()
    digests.add(hash_canvas(page, "#eyes .picture"))
    get_button(page, "Red-free").click()
    digests.add(hash_canvas(page, "#eyes .picture"))
    assert len(digests) == 3


def test_selecting_a_finding_shows_its_evidence_in_both_eyes(pair_page):
    get_button(pair_page, "Glaucoma suspect").click()
    expect(pair_page.locator("#eyes .legend:visible")).to_have_count(2)
    pair_page.locator("#show-slots").click()
    expect(pair_page.locator("#slot-chart .point")).to_have_count(16)


def test_a_correction_against_the_anatomy_removes_the_pair_and_is_flagged(pair_page):
    pair_page.locator("#eyes select").first.select_option("OS")
    expect(pair_page.locator("#pair-sentence")).to_contain_text("all of the left eye")
    expect(pair_page.locator("#photo-flags")).to_contain_text("anatomy is that of a right eye")
    expect(pair_page.locator("#pair-findings")).to_be_hidden()


def test_each_photograph_shows_its_own_stage_and_map(pair_page, photo_paths):
    page = pair_page
    photos = sorted(analyze(read_case(photo_paths)).photos, key=lambda result: result.photo.eye)
    gradings = [result.grading for result in photos]  # OD, then OS
    expected_titles = [format_grade_title(grading) for grading in gradings]
    assert expected_titles[0] != expected_titles[1]  # so that swapped panes would fail
    assert all(re.search(r"DR( found)? \(\d+%\)$", title) for title in expected_titles)
    expect(page.locator("#eyes .grade")).to_have_text(expected_titles)
    expect(page.locator("#eyes .grade")).to_have_class(
        ["grade positive" if grading.is_diseased else "grade" for grading in gradings]
    )
    page.locator("#eyes .grade").first.click()
    mapped_stages = [get_wording("diagnoses", grading.mapped)["title"] for grading in gradings]
    expect(page.locator("#eyes .map-title")).to_have_text(
        [f"Grad-CAM: {stage}" for stage in mapped_stages]
    )
    expect(page.locator("#grades p")).to_have_text(expected_titles)
    expect(page.locator("#grades .meter:visible")).to_have_count(10)


def test_the_built_in_photograph_is_reported_as_unpaired(page):
    page.get_by_text("One left eye").click()
    expect(page.locator("#pair-sentence")).to_contain_text("only one photograph")
    expect(page.locator("#eyes select:visible")).to_have_value("OS")


def test_swapped_file_names_are_reported_and_one_click_corrects_them(
    page, write_image, left_eye, right_eye
):
    choose_files(page, write_image("7_right.png", left_eye), write_image("7_left.png", right_eye))
    expect(page.locator("#notices")).to_contain_text("wrong way round")
    expect(page.locator("#advice-first")).not_to_contain_text(re.compile("(Right|Left) eye"))
    get_button(page, "Swap").click()
    expect(page.locator("#pair-findings button")).to_have_count(8)
    expect(page.locator("#notices")).to_be_hidden()
    expect(page.locator("#photo-flags")).not_to_contain_text("anatomy")
