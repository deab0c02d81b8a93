"""`retinalens analyze` writes the documented result format."""

import json
import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy.special import expit

from engine.anatomy import LAYERS
from tests.support.commands import run_cli
from tests.support.stored_results import read_result_json


def test_analyze_writes_the_result_format(write_image, tmp_path, oedema, healthy):
    output_directory = tmp_path / "out"
    unknown_path, left_path = (
        write_image("CANARY.png", healthy),
        write_image("CANARY_left.png", healthy),
    )
    outcome = run_cli(
        "analyze",
        unknown_path,
        left_path,
        "--od",
        write_image("a.tif", oedema),
        "--out",
        output_directory,
    )
    assert outcome.exit_code == 0
    assert "Diabetic macular oedema" in outcome.stdout
    assert sorted(path.name for path in output_directory.iterdir()) == [
        "figure.png",
        "maps.npz",
        "result.json",
    ]
    assert not any(b"CANARY" in path.read_bytes() for path in output_directory.iterdir())
    assert Image.open(output_directory / "figure.png").width > 1000

    document, arrays = read_result_json(output_directory), np.load(output_directory / "maps.npz")
    assert document["format"] == 1
    assert [document[part] for part in ("photos", "slots", "pair")] == [None] * 3
    advice = document["advice"]
    assert (advice["action"], advice["urgency"]) == ("refer", "soon")
    assert advice["reasons"][0] == "Right eye: diabetic macular oedema."
    assert advice["eyes"]["OD"]["action"] == "refer" != advice["eyes"]["OS"]["action"]
    eyes = [(scan["input"], scan["eye"], scan["eye_source"]) for scan in document["scans"]]
    assert eyes == [(2, "OD", "user"), (1, "OS", "name"), (0, None, None)]
    scan = document["scans"][0]
    assert (scan["slices"], scan["height"], scan["width"]) == (1, 496, 900)
    assert scan["region"] == [0, 0, 900, 496]
    assert (arrays["scan0_layers"].shape, arrays["scan0_layers"].dtype) == ((1, 496, 900), np.uint8)
    assert np.array_equal(arrays["scan0_pixels"][0], oedema)
    for name, finding in scan["sail"]["findings"].items():
        logit = arrays[f"scan0_evidence_{name}"].sum() + finding["bias"]
        assert expit(logit) == pytest.approx(finding["probability"], abs=1e-4)
        assert finding["positive"] == (name == "dme")
        assert tuple(finding["layers"]) == LAYERS
    assert sum(scan["sail"]["findings"]["dme"]["layers"].values()) == pytest.approx(1)
    for name, finding in scan["hms"]["findings"].items():
        logit = arrays[f"scan0_hms_evidence_{name}"].sum() + finding["bias"]
        assert expit(logit) == pytest.approx(finding["probability"], abs=1e-4)
    assert scan["hms"]["amd_stage"] is None
    assert list(scan["hms"]["dr_stage"]["probabilities"]) == ["npdr", "proliferative"]


def test_a_new_result_replaces_the_old_and_nothing_else(write_image, tmp_path, oedema, healthy):
    output_directory = tmp_path / "out"
    run_cli("analyze", write_image("a.png", oedema), "--out", output_directory)
    (output_directory / "notes.txt").write_text("mine")
    run_cli("analyze", write_image("b.png", healthy), "--out", output_directory, "--no-figures")
    assert sorted(path.name for path in output_directory.iterdir()) == [
        "maps.npz",
        "notes.txt",
        "result.json",
    ]
    assert not read_result_json(output_directory)["scans"][0]["sail"]["findings"]["dme"]["positive"]


def test_a_refusal_is_one_line_and_keeps_the_earlier_result(write_image, tmp_path, oedema):
    output_directory, valid_path = tmp_path / "out", write_image("a.png", oedema)
    run_cli("analyze", valid_path, "--out", output_directory, "--no-figures")
    expected_content = read_result_json(output_directory)
    outcome = run_cli(
        "analyze",
        valid_path,
        write_image("camera.png", skimage.data.camera()),
        "--out",
        output_directory,
    )
    assert outcome.exit_code == 2
    (line,) = outcome.stderr.splitlines()
    assert "camera.png: this does not look like a retinal B-scan" in line
    assert read_result_json(output_directory) == expected_content


def test_a_scan_is_never_overwritten_by_its_own_result(write_image, tmp_path, oedema):
    scan_path = write_image("figure.png", oedema)
    assert run_cli("analyze", scan_path, "--out", tmp_path).exit_code == 2
    assert np.array_equal(Image.open(scan_path), oedema)


def test_an_unusable_image_in_a_directory_is_skipped_without_its_name(
    write_image, tmp_path, oedema
):
    write_image("in/a.png", oedema)
    write_image("in/CANARY.png", skimage.data.camera())
    for _ in range(2):  # the second run finds the first one's result among its inputs
        assert run_cli("analyze", tmp_path / "in", "--out", tmp_path / "in").exit_code == 0
        document = read_result_json(tmp_path / "in")
        assert len(document["scans"]) == 1
        assert document["skipped"]
        assert "CANARY" not in json.dumps(document)


def test_analyze_without_figures_does_not_import_matplotlib(write_image, tmp_path, oedema):
    script = """
import sys
from app import cli
cli(sys.argv[1:], standalone_mode=False)
sys.exit("matplotlib" in sys.modules)
"""
    arguments = ["analyze", write_image("a.png", oedema), "--out", tmp_path / "out", "--no-figures"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    assert (tmp_path / "out/result.json").exists()
