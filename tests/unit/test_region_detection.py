"""Locating B-scans in screen exports that have localisers, borders, text and markers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Refusal, Region, read_case
from engine.io.bscan_region import find_region
from tests.support.exports import compose_export, crop_localiser
from tests.support.inspection import list_codes, read_single_scan

LAYOUTS = st.fixed_dictionaries(
    {
        "band": st.sampled_from([0, 48, 100]),
        "border": st.sampled_from([0, 30]),
        "background": st.sampled_from([0, 200, 255]),
        "gap": st.sampled_from([0, 10]),
    }
)


@settings(max_examples=40)
@given(st.booleans(), LAYOUTS, st.booleans())
def test_the_scan_is_found_in_any_layout(oedema, left_eye, has_localiser, layout, is_inverted):
    localiser = crop_localiser(left_eye) if has_localiser else None
    export, expected = compose_export(oedema, localiser, **layout)
    assert find_region(~export if is_inverted else export) == pytest.approx(expected, abs=3)


def test_the_users_region_is_used_and_must_lie_inside_the_image(write_image, oedema):
    path = write_image("a.png", oedema)
    scan = read_single_scan(path, region=Region(100, 50, 800, 400))
    assert np.array_equal(scan.pixels[0], oedema[50:400, 100:800])
    with pytest.raises(Refusal, match="inside the picture's 900 x 496"):
        read_case(path, region=Region(0, 0, 901, 400))


def test_a_grid_of_exports_with_localisers_gives_every_bscan(
    write_image, healthy, oedema, left_eye
):
    localiser = crop_localiser(left_eye)
    rows = [compose_export(scan, localiser, band=60)[0] for scan in (healthy, oedema, healthy)]
    case = read_case(write_image("grid.png", np.vstack(rows)))
    assert [scan.pixels.shape[2] for scan in case.scans] == pytest.approx([900] * 3, abs=3)
    assert set(list_codes(case.omissions)) == {"localiser"}


@pytest.mark.parametrize("line_width", [1, 3])
@pytest.mark.parametrize("rows", [slice(None), slice(400, 490)], ids=["marker", "icon"])
def test_a_line_drawn_over_a_scan_does_not_split_it(write_image, oedema, line_width, rows):
    pixels = oedema.copy()
    pixels[rows, 250 : 250 + line_width] = 255
    assert len(read_case(write_image("marked.png", pixels)).scans) == 1
