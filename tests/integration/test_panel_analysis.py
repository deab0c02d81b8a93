"""Analysing screen exports, and images that contain several B-scans or photographs."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from pydicom import uid

from engine import Region, analyze, read_case
from engine.codes import ReasonCode
from engine.predictions import get_positive_findings
from tests.support.exports import compose_export, crop_localiser, write_dicom
from tests.support.inspection import list_codes, list_reason_codes
from training.benchmarks.inputs import join_panels


def list_positive_findings(path):
    """Return SAIL's and HMS's positive findings for the single scan at `path`."""
    (scan,) = analyze(read_case(path)).scans
    return get_positive_findings(scan.sail.findings), get_positive_findings(scan.hms.findings)


def test_every_export_of_a_scan_gives_the_same_findings(write_image, tmp_path, oedema, left_eye):
    export, _ = compose_export(oedema, crop_localiser(left_eye), band=100)
    colour_export = np.dstack([export] * 3)
    colour_export[:496, :496] = Image.fromarray(left_eye).resize((496, 496))
    paths = [
        write_image("lossy.jpg", oedema),
        write_image("inverted.png", ~oedema),
        write_image("inverted_export.jpg", ~export),
        write_dicom(
            tmp_path / "c", colour_export[None], uid.JPEGBaseline8Bit, "YBR_FULL", Modality="OT"
        ),
    ]
    expected = list_positive_findings(write_image("original.png", oedema))
    assert [list_positive_findings(path) for path in paths] == [expected] * 4


@pytest.mark.parametrize("is_stacked", [False, True])
@pytest.mark.parametrize(("background", "gap"), [(255, 20), (128, 4), (0, 30)])
def test_each_bscan_is_analysed_with_its_own_region(
    write_image, healthy, oedema, is_stacked, background, gap
):
    image, regions = join_panels(healthy, oedema, is_stacked, background, gap)
    analysis = analyze(read_case(write_image("panels.png", image)))
    assert [result.scan.eye for result in analysis.scans] == [None, None]
    for result, expected in zip(analysis.scans, regions, strict=True):
        assert result.scan.crop.region == pytest.approx(expected, abs=max(gap, 3))
    assert (analysis.advice.urgency, analysis.not_analysed) == ("soon", [])
    assert ReasonCode.SEVERAL_PANELS in list_reason_codes(analysis)


@pytest.mark.parametrize("axis", [0, 1])
def test_two_photographs_in_one_image_are_a_pair(write_image, left_eye, right_eye, axis):
    path = write_image("both.jpg", np.concatenate([left_eye, right_eye], axis))
    analysis = analyze(read_case(path))
    offsets = [result.photo.field.region[1 - axis] for result in analysis.photos]
    assert offsets == pytest.approx([len(left_eye), 0], abs=20)
    assert analysis.pair


def test_an_unrecognised_panel_is_listed_and_is_a_reason_for_review(write_image, healthy):
    noise = np.random.default_rng(0).integers(0, 40, healthy.shape, np.uint8)
    image, _ = join_panels(healthy, noise, False, 255, 20)
    analysis = analyze(read_case(write_image("panels.png", image)))
    assert list_codes(analysis.not_analysed) == ["unrecognised_panel"]
    assert ReasonCode.NOT_ANALYSED in list_reason_codes(analysis)


def test_a_bscan_outside_the_users_region_is_listed(write_image, healthy, oedema):
    image, regions = join_panels(healthy, oedema, False, 255, 20)
    analysis = analyze(read_case(write_image("panels.png", image), region=Region(*regions[0])))
    assert list_codes(analysis.not_analysed) == ["outside_region"]
    assert ReasonCode.NOT_ANALYSED in list_reason_codes(analysis)


def test_a_green_ring_on_the_localiser_marks_a_circle_scan(write_image, oedema, left_eye):
    export, _ = compose_export(oedema, crop_localiser(left_eye))
    image = Image.fromarray(export).convert("RGB")
    ImageDraw.Draw(image).ellipse((150, 150, 350, 350), outline=(0, 255, 0), width=2)
    (result,) = analyze(read_case(write_image("circle.png", image))).scans
    assert (result.scan.pattern, result.sail.findings) == ("circle", {})
