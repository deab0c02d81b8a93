"""Weights that do not fit their card are refused in one line."""

import json

import pytest

from engine.weights import SHIPPED_DIRECTORY
from tests.support.commands import run_cli


@pytest.mark.parametrize(
    ("model", "section", "change"),
    [
        ("sail", "config", {"channels": 8}),
        ("sail", "config", {"unknown": 1}),
        ("sail", "thresholds", {"amd": "high"}),
        ("sail", "config", {"findings": ["amd"]}),
        ("hms", "config", {"dr_stages": ["none", "any"]}),
        ("slots", "config", {"state": 64}),
    ],
)
def test_weights_that_do_not_fit_their_card_give_one_line(
    write_image, oedema, left_eye, tmp_path, model, section, change
):
    (weights_directory := tmp_path / "weights").mkdir()
    (weights_directory / f"{model}.safetensors").symlink_to(
        SHIPPED_DIRECTORY / f"{model}.safetensors"
    )
    card = json.loads((SHIPPED_DIRECTORY / f"{model}.json").read_text())
    (weights_directory / f"{model}.json").write_text(
        json.dumps(card | {section: card[section] | change})
    )
    outcome = run_cli(
        "analyze",
        write_image("scan.png", oedema),
        write_image("photo.png", left_eye),
        "--out",
        tmp_path / "out",
        "--weights",
        weights_directory,
    )
    (line,) = outcome.stderr.splitlines()
    assert (outcome.exit_code, f"{model}.json" in line) == (2, True)
