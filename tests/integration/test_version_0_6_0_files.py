"""The files that version 0.6.0 wrote still work. unit/test_result_migration.py opens its result."""

import csv
import hashlib
import shutil

import pytest

from engine.weights import MODEL_NAMES, SHIPPED_DIRECTORY, load_weights
from tests.support.commands import run_cli
from tests.support.stored_results import (
    VERSION_0_6_0_DIRECTORY,
    read_result_json,
    unpack_version_0_6_0_result,
)
from viewer import load
from viewer.audit import store
from viewer.server.credentials import verify_password


def test_a_0_6_0_recipe_draws_with_the_stored_numbers(tmp_path):
    directory = unpack_version_0_6_0_result(tmp_path)
    recipe_path = shutil.copy(VERSION_0_6_0_DIRECTORY / "recipe.json", tmp_path)
    assert run_cli("figure", recipe_path).exit_code == 0
    assert "Cyst" in (tmp_path / "recipe.svg").read_text()
    assert "inverted" in (tmp_path / "recipe.caption.txt").read_text()
    rows = csv.DictReader((tmp_path / "recipe.numbers.csv").read_text("utf-8-sig").splitlines())
    values = {(row["quantity"], row["of"]): row["value"] for row in rows}
    sail = read_result_json(directory)["scans"][0]["sail"]
    for layer, expected_share in sail["findings"]["dme"]["layers"].items():
        share = float(values["share of evidence for dme", layer])
        assert share == pytest.approx(expected_share, abs=1e-6)


def test_analyze_replaces_a_0_6_0_result_and_its_unsigned_figure(write_image, tmp_path, healthy):
    directory = unpack_version_0_6_0_result(tmp_path)
    old_figure = (directory / "figure.png").read_bytes()
    assert run_cli("analyze", write_image("a.png", healthy), "--out", directory).exit_code == 0
    assert (directory / "figure.png").read_bytes() != old_figure
    analysis = load(directory)
    assert (analysis.photos, analysis.scans[0].sail.findings["dme"].positive) == ((), False)


def test_a_0_6_0_audit_log_keeps_its_readings_and_verdict(audit_log_path, tmp_path):
    audit_log_path.parent.mkdir()
    shutil.copy(VERSION_0_6_0_DIRECTORY / "audit.sqlite", audit_log_path)
    readings = store.read_current_readings()
    assert [(reading.kind, reading.eye, reading.clinician) for reading in readings] == [
        ("scan", "OD", ["erm"]),
        ("photo", "OD", []),
        ("photo", "OS", []),
        ("pair", None, []),
    ]
    analysis = load(unpack_version_0_6_0_result(tmp_path))
    expected_probability = analysis.scans[0].sail.findings["dme"].probability
    assert readings[0].probabilities["sail_dme"] == expected_probability
    assert store.read_clinician_diagnoses(analysis) == {
        reading.subject: reading.clinician for reading in readings
    }
    assert "B-scans" in run_cli("audit").stdout


def test_a_0_6_0_users_file_accepts_only_its_password():
    users_file = VERSION_0_6_0_DIRECTORY / "users.txt"
    assert verify_password(users_file, "anna", "fixture-password")
    assert not verify_password(users_file, "anna", "another-password")


@pytest.mark.parametrize("model", MODEL_NAMES)
def test_the_shipped_weights_load_with_their_card(model):
    weights = load_weights(SHIPPED_DIRECTORY, model)
    content = (SHIPPED_DIRECTORY / f"{model}.safetensors").read_bytes()
    assert weights.card.hash == hashlib.sha256(content).hexdigest()[:16]
    assert weights.tensors
    assert set(weights.card.thresholds) == set(weights.card.config.findings)
