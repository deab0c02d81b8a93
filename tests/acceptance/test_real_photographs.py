"""Findings and quality flags on published fundus photographs."""

import csv
import json

import pytest

from engine import analyze, read_case
from engine.codes import FlagCode
from tests.support.commands import run_cli
from tests.support.inspection import list_codes
from training.data.images import read_fundus_field
from viewer import load
from viewer.figures.numbers_csv import build_numbers_csv
from viewer.figures.recipe import CaseView, FigureRecipe
from viewer.figures.resolved_view import ResolvedView
from viewer.server.serializers.photos import serialize_fundus

FALSE_NEGATIVE = pytest.mark.xfail(reason="the shipped weights miss this finding", strict=True)


@pytest.mark.parametrize(
    "expected",
    [
        "normal",
        "myopia",
        pytest.param("glaucoma", marks=FALSE_NEGATIVE),
        pytest.param("diabetes", marks=FALSE_NEGATIVE),
    ],
)
def test_a_published_pair_gets_its_published_finding(data, expected):
    analysis = analyze(read_case(data / "samples" / f"pair_{expected}"))
    assert analysis.pair.reading.findings[expected].positive
    right, left = (result.reading.right_eye_probability for result in analysis.photos)
    assert right > 0.5 >= left


def test_a_pair_finding_is_referred_even_if_laterality_is_uncertain(data, tmp_path):
    for side, opposite_side in (("left", "right"), ("right", "left")):
        (data / f"samples/pair_myopia/1219_{side}.jpg").copy(tmp_path / f"1219_{opposite_side}.jpg")
    analysis = analyze(read_case(tmp_path))
    assert analysis.pair is None
    assert "Both photographs: pathological myopia." in analysis.advice.reasons


def test_a_photograph_without_visible_retina_gets_no_stage_and_no_outlines(data, tmp_path):
    case_directory, table_path = data / "samples/pair_myopia", tmp_path / "cases.csv"
    table_path.write_text(f"case,file\ncase,{case_directory.resolve()}\n")
    assert run_cli("batch", table_path, "--out", tmp_path).exit_code == 0
    (row,) = csv.DictReader((tmp_path / "summary.csv").read_text("utf-8-sig").splitlines())
    assert row["dr_stage"] == "none"  # the stage of the gradable eye
    document = json.loads((tmp_path / "case/result.json").read_text())
    stages = [photo["dr_stage"] for photo in document["photos"]]
    assert [(stage["stage"], stage["deferred"]) for stage in stages] == [
        (None, True),
        ("none", False),
    ]
    assert "Right eye: a photograph shows too little of the retina" in str(document["advice"])
    loaded = load(tmp_path / "case")
    for analysis in (analyze(read_case(case_directory)), loaded):
        hazy, clear = serialize_fundus(analysis)["photos"]
        assert not any(region["rings"] for region in hazy["regions"])
        assert not hazy["grade"]["stages"]
        assert all(region["rings"] for region in clear["regions"])
    recipe = FigureRecipe(kind="report", cases=(CaseView(),))
    rows = csv.DictReader(
        build_numbers_csv(recipe, [ResolvedView(loaded, CaseView())]).splitlines()
    )
    empty_quantities = {row["quantity"] for row in rows if not row["value"]}
    assert empty_quantities == {"OD share of the field", "OD DR stage probability"}


@pytest.mark.parametrize(("threshold", "expected"), [(0, []), (1.1, [FlagCode.HAZY])])
def test_haze_is_flagged_unless_cataract_is_positive(slots, data, monkeypatch, threshold, expected):
    monkeypatch.setitem(slots.card.thresholds, "cataract", threshold)
    result = slots.predict(read_fundus_field(data / "samples/pair_myopia/1219_right.jpg"))
    assert list_codes(result.flags) == expected
