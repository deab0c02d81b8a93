"""Parsing and validation of figure recipes."""

import json

import pytest

from engine import Refusal
from viewer.figures.recipe import MAX_RECIPE_KILOBYTES, parse_recipe, read_recipe

# Every field that an exported recipe stores.
STORED_RECIPE = {
    "format": 1,
    "kind": "eyes",
    "cases": [
        {
            "result": "results/case-1",
            "label": "Baseline",
            "diagnosis": "Vein occlusion",
            "scan": 1,
            "slice": 2,
            "finding": "dme",
            "method": "gradcam",
            "map": "results/case-1/map.npy",
            "window": [0.1, 0.2, 0.8, 0.9],
            "opacity": 0.5,
            "contrast": 1.5,
            "lines": "retina",
            "bars": True,
            "part": "rnfl",
            "photos": [1, 0],
            "side": 1,
            "slot": 3,
            "red_free": True,
            "marks": [{"start": [0.1, 0.2], "end": [0.5, 0.6], "text": "Cyst", "side": 1}],
        }
    ],
    "type": "svg",
    "dpi": 600,
    "width": "single",
    "theme": "dark",
    "methods": ["evidence", "hms"],
    "slots": [0, 7],
}


def test_a_stored_recipe_round_trips_unchanged():
    assert parse_recipe(json.dumps(STORED_RECIPE)).model_dump(mode="json") == STORED_RECIPE


@pytest.mark.parametrize(
    ("cases", "expected_message"),
    [
        ([{}, {}], "`kind` 'scan' takes one case; got 2"),
        ([{"window": [0.5, 0, 0.5, 1]}], r"cases\.0: .*`window` .* at least 0\.01"),
        ([{"window": [0, 0, 1, 2]}], r"cases\.0\.window\.3"),
        ([{"scan": -1}], r"cases\.0\.scan"),
    ],
)
def test_a_refusal_names_the_invalid_field(cases, expected_message):
    with pytest.raises(Refusal, match=expected_message):
        parse_recipe(json.dumps({"kind": "scan", "cases": cases}))


def test_a_recipe_file_may_start_with_a_byte_order_mark(tmp_path):
    path = tmp_path / "recipe.json"
    path.write_text(json.dumps(STORED_RECIPE), encoding="utf-8-sig")
    assert read_recipe(path).kind == "eyes"


def test_an_oversized_recipe_file_is_refused(tmp_path):
    path = tmp_path / "recipe.json"
    path.write_text(json.dumps(STORED_RECIPE) + " " * MAX_RECIPE_KILOBYTES * 1024)
    with pytest.raises(Refusal, match="at most 256 kB"):
        read_recipe(path)
