"""Results of earlier releases open through `viewer.results.migration`."""

import json

import numpy as np
import pytest

from engine import Refusal
from engine.codes import ReasonCode
from tests.support.stored_results import (
    assert_result_is_preserved,
    read_result_arrays,
    read_result_json,
    unpack_version_0_6_0_result,
)
from viewer import load, save
from viewer.results.legacy_text import REASON_CODES_BY_TEXT, parse_reason
from viewer.results.loader import read_document
from viewer.results.migration import migrate_document

FIRST_SCAN_FIELDS = [
    "input",
    "eye",
    "eye_source",
    "slices",
    "height",
    "width",
    "region",
    "spacing_um",
    "sail",
]


@pytest.fixture
def directory(tmp_path):
    return unpack_version_0_6_0_result(tmp_path)


def write_result_json(directory, content):
    (directory / "result.json").write_text(json.dumps(content))


def test_a_0_6_0_result_loses_nothing_when_it_is_saved_again(directory, tmp_path):
    save(load(directory), tmp_path / "copy", figures=False)
    assert_result_is_preserved(directory, tmp_path / "copy")


def test_a_0_6_0_result_opens_with_its_crop_and_stored_layer_shares(directory):
    analysis, content = load(directory), read_result_json(directory)
    (scan,) = analysis.scans
    crop = scan.scan.crop
    assert (crop.source_shape, crop.region) == ((1, 248, 360), (40, 0, 340, 248))
    assert crop.inverted
    expected_shares = content["scans"][0]["sail"]["findings"]["dme"]["layers"]
    slice_result = scan.slices[0].sail
    assert scan.sail.attribute_evidence("dme").layers == expected_shares
    assert (
        slice_result.attribute_map(slice_result.findings["dme"].evidence).layers == expected_shares
    )
    assert [photo.photo.eye for photo in analysis.photos] == ["OD", "OS"]
    assert list(analysis.pair.reading.findings) == list(content["pair"]["findings"])
    assert analysis.skipped == content["skipped"] != []


def test_a_0_6_0_result_gains_the_codes_of_its_reasons(directory):
    assert [(reason.scope, reason.code) for reason in load(directory).advice.coded_reasons] == [
        ("OD", "dme"),
        ("OD", "dr"),
        ("OD", "deferred"),
        ("OD", "poor_photo"),
        ("OS", "nothing"),
    ]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("The models disagree.", ("unknown", "disagreement")),
        ("Left eye: a B-scan is faint or clipped.", ("OS", "poor_scan")),
        ("Both photographs: cataract.", ("both", "pair_cataract")),
        ("Right eye: macular hole.", ("OD", "macular_hole")),
    ],
)
def test_a_stored_sentence_gives_its_scope_and_code(sentence, expected):
    assert parse_reason(sentence) == expected


def test_every_frozen_sentence_has_a_current_code():
    assert set(REASON_CODES_BY_TEXT.values()) <= set(ReasonCode)


def test_old_warnings_are_split_between_the_case_and_its_images(directory):
    content = read_result_json(directory)
    case_warning = "Input 0 is named as OD; its header says OS."
    low_signal = "Low signal: the retina barely stands out from the background."
    content["pairing"] = ["The same photograph was given twice."]
    content["skipped"] = ["A file in input 3 was skipped: the file is empty."]
    content["warnings"] += [
        case_warning,
        *content["pairing"],
        f"Scan 0: {low_signal}",
        "Photo 1: The photograph is too dark to grade.",
        "Input 2: This is a localiser: a grey picture of the fundus, which no model reads.",
    ]
    write_result_json(directory, content)
    document = read_document(directory)
    assert document.case_warnings == [case_warning]
    assert document.scans[0].quality_flags == [low_signal]
    assert [omission.input for omission in document.not_analysed] == [3]


def test_a_result_without_hms_or_advice_opens_for_review(directory):
    content = read_result_json(directory)
    scan = {name: content["scans"][0][name] for name in FIRST_SCAN_FIELDS} | {"hms": None}
    for finding in scan["sail"]["findings"].values():
        del finding["slice"], finding["peak_slice"]
    for name in ("localisers", "anchored", "pairing"):
        del content[name]
    photos = [photo | {"dr_stage": None} for photo in content["photos"]]
    write_result_json(directory, content | {"scans": [scan], "photos": photos, "advice": None})
    arrays = {
        name: array
        for name, array in read_result_arrays(directory).items()
        if not any(part in name for part in ("hms_", "usable", "thickness", "dr_evidence"))
    }
    np.savez(directory / "maps.npz", **arrays)
    analysis = load(directory)
    assert (analysis.advice.action, analysis.advice.coded_reasons) == ("review", ())
    assert analysis.scans[0].sail.findings["dme"].positive
    assert analysis.scans[0].hms.findings == {}
    assert [photo.grading.stage for photo in analysis.photos] == ["ungraded", "ungraded"]


def test_migration_leaves_a_current_result_unchanged(directory, tmp_path):
    save(load(directory), tmp_path / "copy", figures=False)
    content = read_result_json(tmp_path / "copy")
    content["advice"]["reasons"][1] = "Right eye: a reworded sentence."
    content["warnings"].append("Scan 0: a reworded flag.")
    assert migrate_document(content) == content


def test_a_field_of_a_later_release_is_ignored(directory):
    expected = read_document(directory)
    write_result_json(directory, read_result_json(directory) | {"later_field": 1})
    assert read_document(directory) == expected


@pytest.mark.parametrize(
    "change",
    [{"scans": [{}]}, {"scans": 3}, {"warnings": [1]}, {"models": None}, {"advice": "refer"}],
)
def test_a_document_that_breaks_the_schema_is_refused(directory, change):
    write_result_json(directory, read_result_json(directory) | change)
    with pytest.raises(Refusal, match="incomplete or damaged"):
        read_document(directory)
