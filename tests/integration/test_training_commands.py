"""The `python -m training...` entry points and flags that the docs and the cards show."""

import re

import pytest

from tests.support.short_training import run_training_command

STAGE_FLAGS = "--epochs --rate --batch"
PIPELINE_FLAGS = "--out --training-config --no-evaluate"
DOCUMENTED_FLAGS = {
    "sail": PIPELINE_FLAGS,
    "sail.layers": f"{STAGE_FLAGS} --config",
    "sail.findings": STAGE_FLAGS,
    "sail.export": "--out",
    "sail.evaluate": "--split --weights --table --skip",
    "sail.contact_sheet": "--weights",
    "sail.benchmark": "--rounds",
    "hms": PIPELINE_FLAGS,
    "hms.marks": "--weights",
    "hms.parent": f"{STAGE_FLAGS} --frozen --config --start --coactivation --without "
    "--no-disguises",
    "hms.amd": f"{STAGE_FLAGS} --frozen --stager",
    "hms.dr": f"{STAGE_FLAGS} --frozen --config",
    "hms.export": "--out --without-loss",
    "hms.evaluate": "--split --other --table --skip",
    "hms.benchmark": "--rounds",
    "slots": PIPELINE_FLAGS,
    "slots.teacher": "--size",
    "slots.bank": "--config",
    "slots.pretrain": f"{STAGE_FLAGS} --bank --config --no-anchors",
    "slots.findings": f"{STAGE_FLAGS} --bank --config --no-anchors --frozen",
    "slots.export": "--out",
    "slots.evaluate": "--split --baseline --unanchored",
    "slots.benchmark": "--rounds",
    "evaluate_oct": "--split --weights --other --table --skip",
    "explanations": "--split",
    "volume_benchmark": "--every",
}


@pytest.mark.parametrize("name", DOCUMENTED_FLAGS)
def test_a_documented_command_has_its_documented_flags(name, capsys, monkeypatch):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 200)
    assert run_training_command(name, "--help") == 0
    help_text = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)
    assert set(DOCUMENTED_FLAGS[name].split()) <= set(re.findall(r"--[\w-]+", help_text))


def test_a_missing_run_is_reported_in_one_line(tmp_path, capsys):
    assert run_training_command("sail.export", tmp_path, tmp_path, "--out", tmp_path) == 2
    assert capsys.readouterr().err == f"{tmp_path}: not a run directory; it has no latest.ckpt.\n"
