"""Findings, layers and quality flags on published B-scans."""

import numpy as np
import pytest
from PIL import Image

from engine import Refusal, analyze, read_case
from engine.codes import FlagCode
from engine.io.format_detection import decode_file
from engine.predictions import get_positive_findings
from tests.support.exports import compose_export, crop_localiser
from tests.support.inspection import get_probabilities, list_codes
from training.data.images import read_grayscale
from training.data.tables import read_table
from training.sail import segmentation_evaluation

FALSE_NEGATIVE = pytest.mark.xfail(reason="the shipped weights miss this membrane", strict=True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bscans/no_2215432_2.jpg", None),
        ("bscans/amd_1592162_2.jpg", "amd"),
        ("bscans/amd_1346060_2.jpg", "amd"),
        ("bscans/dme_2919465_1.jpg", "dme"),
        pytest.param("bscans/erm_4684093_1.jpg", "erm", marks=FALSE_NEGATIVE),
        ("bscans/vid_2551689_2.jpg", "other"),
        ("bscans/DME-9583225-2.jpeg", "dme"),
        ("bscans/DRUSEN-9837663-1.jpeg", "amd"),
        ("lzw_tiffs/73-Input.tif", "amd"),
        ("both_eyes_no_dr/1223_OD_o_1.jpg", None),
    ],
)
def test_a_published_scan_gets_its_published_diagnosis(data, name, expected):
    findings = analyze(read_case(data / "samples" / name)).scans[0].sail.findings
    positive = get_positive_findings(findings)
    assert expected in positive if expected else not positive


@pytest.mark.parametrize("scale", [0.5, 3])
def test_resizing_a_scan_does_not_change_its_findings(sail, data, scale):
    pixels = decode_file(data / "samples/bscans/amd_1592162_2.jpg")[0].content
    size = tuple(round(length * scale) for length in pixels.shape[::-1])
    actual = sail.predict(np.asarray(Image.fromarray(pixels).resize(size))).findings
    expected = get_probabilities(sail.predict(pixels).findings)
    assert get_probabilities(actual) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("name", ["amd_1346060_2.jpg", "no_2215432_2.jpg", "DME-9583225-2.jpeg"])
def test_an_exported_or_inverted_scan_gives_the_originals_findings(
    write_image, data, left_eye, name
):
    original_path = data / "samples/bscans" / name
    pixels = np.asarray(Image.open(original_path).convert("L"))
    export, _ = compose_export(
        pixels, crop_localiser(left_eye), band=100, border=20, background=255
    )
    original = analyze(read_case(original_path)).scans[0]
    for path, tolerance in (
        (write_image("export.jpg", export, quality=90), 0.15),
        (write_image("inverted.png", ~pixels), 0.02),
    ):
        scan = analyze(read_case(path)).scans[0]
        expected_findings = get_positive_findings(original.sail.findings)
        assert get_positive_findings(scan.sail.findings) == expected_findings
        # HMS is compared by probability, because one of its findings is near its threshold.
        expected = pytest.approx(get_probabilities(original.hms.findings), abs=tolerance)
        assert get_probabilities(scan.hms.findings) == expected


def test_a_macular_hole_is_flagged_as_uncertain(sail, data):
    result = sail.predict(decode_file(data / "samples/bscans/vid_2551689_2.jpg")[0].content)
    assert FlagCode.UNCERTAIN_LAYERS in list_codes(result.flags)


def test_columns_at_the_optic_disc_are_uncertain(sail, data):
    rows = read_table(data, "oct_layers", "val").query("source == 'mgu'")[:5]
    assert len(rows) == 5
    for row in rows.itertuples():
        assert sail.predict(read_grayscale(data / row.image)).uncertain_columns.mean() > 0.05


def test_a_grey_fundus_photograph_is_refused(sail, data):
    with pytest.raises(Refusal, match="does not look like"):
        sail.predict(read_grayscale(data / "samples/pair_normal/2366_left.jpg"))


def test_layers_and_evidence_meet_their_targets_on_the_validation_split(sail, data):
    rows = segmentation_evaluation.measure_layers(sail, data, "val").query("source == 'duke'")
    assert segmentation_evaluation.tabulate_layer_dice(rows)[0]["seven layers"][0] >= 0.83
    assert segmentation_evaluation.tabulate_relevance_accuracy(rows)[0]["RMA"][0] >= 0.85


def test_spectralis_oedema_and_drusen_are_told_apart(sail, data):
    expected_findings = {"DME": {"dme"}, "DRUSEN": {"amd"}}
    rows = read_table(data, "oct_scans", "val").query("source == 'kermany'")
    rows = rows[rows["diagnosis"].isin(expected_findings)].groupby("diagnosis").head(8)
    correct_count = 0
    for row in rows.itertuples():
        positive = get_positive_findings(sail.predict(read_grayscale(data / row.image)).findings)
        correct_count += {"amd", "dme"}.intersection(positive) == expected_findings[row.diagnosis]
    assert correct_count >= 14
