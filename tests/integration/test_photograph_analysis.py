"""Fundus photographs: laterality, pairing, slots and quality flags."""

from dataclasses import replace

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from engine import Refusal, analyze, read_case
from engine.codes import FlagCode, ReasonCode
from engine.corrections import correct_eye
from engine.preprocessing.field_of_view import FieldOfView
from engine.preprocessing.fundus import preprocess_fundus
from engine.slots.network import SlotsNetwork
from engine.slots.result import OUTSIDE
from engine.weights import SHIPPED_DIRECTORY, load_weights
from tests.support.inspection import list_codes, list_reason_codes
from viewer.presentation.text import describe_pair_evidence

# The (x, y) positions in `left_eye`, as fractions of its width and height.
DISC, FOVEA = (0.16, 0.455), (0.5, 0.5)


@pytest.fixture
def pair_paths(write_image, left_eye, right_eye):
    """The left and the right eye, in files whose names give no laterality."""
    return [write_image("a.png", left_eye), write_image("b.png", right_eye)]


def get_slot_name(analysis, photo_index, x, y):
    """Return the slot at (`x`, `y`), given as fractions of the file's width and height."""
    result = analysis.photos[photo_index]
    labels = result.photo.field.labels_to_file(result.reading.labels, OUTSIDE)
    return analysis.slots[labels[int(y * labels.shape[0]), int(x * labels.shape[1])]]


def list_eyes(analysis):
    return [result.photo.eye for result in analysis.photos]


def darken_centre(pixels):
    y, x = np.ogrid[-1 : 1 : pixels.shape[0] * 1j, -1 : 1 : pixels.shape[1] * 1j]
    return pixels * np.clip(5 * (np.hypot(x, y) - 0.3), 0.03, 1)[..., None]


def test_laterality_is_inferred_from_anatomy_and_no_image_is_mirrored(pair_paths):
    analysis = analyze(read_case(pair_paths))
    photos = [result.photo for result in analysis.photos]
    assert [(photo.origin.input, photo.eye, photo.eye_source) for photo in photos] == [
        (1, "OD", "anatomy"),
        (0, "OS", "anatomy"),
    ]
    assert [get_slot_name(analysis, 1, *point) for point in (DISC, FOVEA)] == ["disc", "macula"]
    assert get_slot_name(analysis, 0, *DISC) != "disc"
    assert analysis.all_warnings == []


def test_the_order_of_the_files_does_not_change_the_result(pair_paths):
    expected = analyze(read_case(pair_paths)).pair.reading
    actual = analyze(read_case(pair_paths[::-1])).pair.reading
    assert np.array_equal(actual.attention, expected.attention)
    for name, finding in expected.findings.items():
        assert actual.findings[name].probability == finding.probability
        assert np.array_equal(actual.findings[name].evidence, finding.evidence)


def test_a_pair_matches_eager_float32_and_its_slots_sum_to_its_maps(slots, pair_paths):
    analysis = analyze(read_case(pair_paths))
    network = SlotsNetwork(slots.config).eval()
    network.load_own_weights(load_weights(SHIPPED_DIRECTORY, "slots").tensors)
    fields = [result.photo.field for result in analysis.photos]
    images = [preprocess_fundus(field.pixels, field.inside, slots.config.size) for field in fields]
    pixels = np.array([image.pixels for image in images])
    field_masks = np.array([slots.grid.pool_pixels(image.field) for image in images])
    with torch.no_grad():
        logits = network(torch.from_numpy(pixels), torch.from_numpy(field_masks))[0].tolist()
    for logit, (name, finding) in zip(logits, analysis.pair.reading.findings.items(), strict=True):
        calibration = slots.card.calibration[name]
        expected = expit(calibration.slope * logit + calibration.intercept)
        assert finding.probability == pytest.approx(expected, abs=0.03)
        assert finding.slots.sum(1) == pytest.approx(finding.evidence.sum((1, 2)), abs=1e-3)
    assert analysis.pair.reading.attention.sum(-1) == pytest.approx(1, abs=1e-5)


def test_the_users_eye_overrides_the_anatomy_with_a_warning(pair_paths):
    analysis = analyze(read_case(od=pair_paths[0], os=pair_paths[1]))
    photo = analysis.photos[0].photo
    assert (photo.origin.input, photo.eye) == (0, "OD")
    assert "given as the right eye, but the anatomy is that of a left" in analysis.all_warnings[0]


def test_swapped_file_names_give_no_eye_specific_result(write_image, left_eye, right_eye):
    paths = [write_image("7_right.png", left_eye), write_image("7_left.png", right_eye)]
    analysis = analyze(read_case(paths))
    assert (list_eyes(analysis), analysis.pair) == ([None, None], None)
    assert analysis.advice.action != "routine"
    assert ReasonCode.EYE_IN_QUESTION in list_reason_codes(analysis)
    assert not {"OD", "OS"} & set(analysis.advice.eyes)


def test_correcting_an_eye_pairs_the_photographs_again(write_image, left_eye, right_eye):
    paths = [write_image("a_OS.png", left_eye), write_image("b_OS.png", right_eye)]
    analysis = analyze(read_case(paths))
    assert analysis.pair is None
    assert list_eyes(analysis) == ["OS", None]
    corrected = correct_eye(analysis, analysis.photos[1].photo, "OD")
    assert [result.photo.origin.input for result in corrected.photos] == [1, 0]
    assert corrected.pair
    assert corrected.all_warnings == []


def test_a_single_photograph_gets_slots_and_no_pair_findings(pair_paths):
    analysis = analyze(read_case(pair_paths[0]))
    assert analysis.pair is None
    assert "only one photograph" in analysis.pairing[0]
    assert get_slot_name(analysis, 0, *DISC) == "disc"


@pytest.mark.parametrize("column_step", [1, -1], ids=["resized", "mirrored"])
def test_two_copies_of_one_photograph_are_not_a_pair(
    write_image, pair_paths, left_eye, column_step
):
    image = Image.fromarray(left_eye[:, ::column_step]).resize((500, 500))
    analysis = analyze(read_case(od=write_image("copy.jpg", image, quality=70), os=pair_paths[0]))
    assert analysis.pair is None
    assert "same photograph" in analysis.pairing[0]


def test_a_large_export_is_cropped_to_its_field_of_view_without_its_text(write_image, left_eye):
    export = Image.new("RGB", (8600, 5800))
    export.paste(Image.fromarray(left_eye).resize((5000, 5000)), (3000, 400))
    ImageDraw.Draw(export).text((3000, 400), "NAME", font_size=150)
    analysis = analyze(read_case(write_image("large.jpg", export)))
    field = analysis.photos[0].photo.field
    assert field.shape == (5800, 8600)
    assert field.region == pytest.approx((3000, 400, 8000, 5400), abs=110)
    assert not field.pixels[:100, :150].any()
    x, y = (3000 + 5000 * DISC[0]) / 8600, (400 + 5000 * DISC[1]) / 5800
    assert get_slot_name(analysis, 0, x, y) == "disc"


@pytest.mark.parametrize(
    ("degrade_image", "expected"),
    [
        (lambda pixels: pixels // 10, FlagCode.DARK),
        (lambda pixels: gaussian_filter(pixels, (10, 10, 0)), FlagCode.BLURRED),
        (darken_centre, FlagCode.MACULA_HIDDEN),
    ],
)
def test_an_ungradable_photograph_is_flagged(slots, left_eye, degrade_image, expected):
    field = FieldOfView.from_pixels(degrade_image(left_eye).astype(np.uint8))
    assert expected in list_codes(slots.predict(field).flags)


@pytest.mark.parametrize(
    ("evidence_by_eye", "visibility_by_eye", "expected_suffix"),
    [
        ((9, 1), (True, False), "in the right eye, led by the optic disc."),
        ((1, 1), (True, True), "in both eyes, led by the optic disc."),
        ((1, 9), (True, False), "the left eye, with too little retina visible: do not rely on it."),
    ],
)
def test_the_evidence_description_names_only_visible_structures(
    pair_paths, evidence_by_eye, visibility_by_eye, expected_suffix
):
    analysis = analyze(read_case(pair_paths))
    findings = analysis.pair.reading.findings
    slot_evidence = np.outer(evidence_by_eye, np.array(analysis.slots) == "disc")
    findings["glaucoma"] = replace(findings["glaucoma"], probability=0.9, slots=slot_evidence)
    photos = [
        replace(result, reading=replace(result.reading, shows_retina=is_visible))
        for result, is_visible in zip(analysis.photos, visibility_by_eye, strict=True)
    ]
    description = describe_pair_evidence(replace(analysis, photos=photos), "glaucoma")
    assert description.endswith(expected_suffix)


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea", "immunohistochemistry"])
def test_a_colour_image_that_is_not_a_fundus_is_refused(write_image, name):
    path = write_image(f"{name}.png", getattr(skimage.data, name)())
    with pytest.raises(Refusal, match=f"{name}.png: this does not look like a fundus"):
        analyze(read_case(path))
