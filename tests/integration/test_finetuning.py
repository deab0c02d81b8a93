"""`retinalens train` and `retinalens evaluate` on a site's manifest of synthetic images."""

import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from engine import analyze, read_case, use_weights
from engine.weights import SHIPPED_DIRECTORY, load_card, load_weights
from tests.support.commands import run_cli
from tests.support.short_training import shorten_training
from tests.support.site_data import write_scan_manifest
from training.finetune.manifest import read_manifest

PROJECT_DIRECTORY = Path(__file__).parents[2]
SHORT_TRAINING_CLI = ["-m", "tests.support.short_training"]


@pytest.fixture(autouse=True)
def use_short_epochs(monkeypatch):
    shorten_training(monkeypatch)
    yield
    use_weights(None)


@pytest.fixture
def write_manifest(tmp_path, healthy, oedema):
    """A function that writes a manifest, of which every second scan is diseased."""
    return partial(write_scan_manifest, tmp_path, (healthy, oedema))


@pytest.fixture
def photo_pairs(write_image, left_eye, right_eye):
    """The file names of five distinct pairs."""

    def write_photo(prefix, pixels, angle):
        return write_image(
            f"{prefix}{angle}.png", Image.fromarray(pixels[::2, ::2]).rotate(angle)
        ).name

    return [
        (write_photo("od", right_eye, angle), write_photo("os", left_eye, angle))
        for angle in range(5)
    ]


@pytest.mark.parametrize(
    ("rows", "expected_error"),
    [
        (
            "scans/0.png,007,train,1\nscans/1.png,7,Test,0",
            "patient '7' is in train (line 2) and in",
        ),
        ("scans/0.png,a,train,1\nscans/../scans/0.png,b,val,0", "0.png is in train (line 2) and"),
        ("scans/0.png,a,train,1\nscans/9.png,b,val,0", "line 3: there is no file 'scans/9.png'"),
        ("scans/0.png,a,train,maybe", "line 2: glaucoma is 'maybe'"),
        ("scans/0.png,a,holdout,1", "line 2: split is 'holdout'"),
        ("scans/0.png,a,train,1\nscans/1.png,b,val,0", "train split has glaucoma = 0"),
        (
            "scans/0.png,a,train,0\nscans/1.png,b,train,1\nscans/2.png,c,val,0\ncopy.tif,d,val,1",
            "one picture is in train (line 3) and in val (line 5)",
        ),
    ],
)
def test_a_manifest_is_validated_before_training(write_manifest, tmp_path, rows, expected_error):
    manifest = write_manifest(3)
    Image.open(tmp_path / "scans/1.png").save(tmp_path / "copy.tif")
    manifest.write_text(f"File,Patient ID,Split,Glaucoma\n{rows}\n")
    result = run_cli("train", "sail", manifest, "--findings", "glaucoma", "--out", tmp_path / "out")
    assert result.exit_code == 2
    assert expected_error in result.stderr
    assert not list(tmp_path.glob("out/*"))


def test_a_finding_is_never_dropped_implicitly(write_manifest, tmp_path):
    result = run_cli("train", "sail", write_manifest(dme=[0, 1]), "--out", tmp_path / "out")
    assert "no column for amd, erm, other" in result.stderr


def test_a_manifest_without_splits_is_split_by_patient(write_manifest):
    path = write_manifest(20, patient=np.arange(20) // 2, dme=[0, 1])
    manifest = read_manifest(path, require_patients=True).parse_findings(["dme"])
    rows = manifest.assign_splits("val", "train", 5, ["dme"]).rows
    assert rows.groupby("patient")["split"].nunique().max() == 1
    assert (rows["split"] == "val").sum() == 4


def test_a_new_parent_also_retrains_the_amd_stager(write_manifest, tmp_path):
    manifest = write_manifest(normal=[1, 0], amd=[0, 1], split=["train"] * 6 + ["val"] * 4)
    run_cli("train", "hms", manifest, "--findings", "normal,amd", "--epochs", 1, "--out", tmp_path)
    new, old = (load_weights(path, "hms").tensors for path in (tmp_path, SHIPPED_DIRECTORY))
    assert not torch.equal(new["amd.prototypes"], old["amd.prototypes"])
    assert torch.equal(new["dr.head.weight"], old["dr.head.weight"])
    use_weights(tmp_path)
    analysis = analyze(read_case(tmp_path / "scans/0.png"))
    assert list(analysis.scans[0].hms.findings) == ["normal", "amd"]


def test_finetuning_on_pairs_changes_the_findings_and_keeps_the_slots(photo_pairs, tmp_path):
    manifest, weights_directory = tmp_path / "pairs.xlsx", tmp_path / "weights"
    rows = pd.DataFrame(photo_pairs[:4], columns=["OD", "OS"]).assign(
        split=["train", "train", "val", "val"], uveitis=[0, 1, 0, 1], patient=[*"abcd"]
    )
    rows.to_excel(manifest, index=False)
    options = "--findings", "uveitis", "--epochs", 1, "--out", weights_directory
    run_cli("train", "slots", manifest, *options)
    case = read_case([tmp_path / name for name in photo_pairs[4]])
    before = analyze(case)
    use_weights(weights_directory)
    after = analyze(case)
    assert list(after.pair.reading.findings) == ["uveitis"]
    assert after.slots == before.slots
    assert (after.photos[0].reading.labels == before.photos[0].reading.labels).mean() > 0.995


def test_the_dr_stager_is_trained_from_numeric_grades(photo_pairs, tmp_path):
    manifest, weights_directory = tmp_path / "graded.csv", tmp_path / "weights"
    rows = pd.DataFrame({"image": [name for pair in photo_pairs for name in pair]})
    rows = rows.assign(split=["train", "val"] * 5, dr_grade=np.arange(10) // 2, patient=range(10))
    rows.to_csv(manifest, index=False)
    run_cli("train", "hms", manifest, "--epochs", 1, "--out", weights_directory)
    new, old = (load_weights(path, "hms") for path in (weights_directory, SHIPPED_DIRECTORY))
    changed_networks = {
        name.split(".")[0]
        for name, tensor in new.tensors.items()
        if not tensor.equal(old.tensors[name])
    }
    assert changed_networks == {"dr"}
    assert new.card.thresholds == old.card.thresholds


def test_a_killed_run_resumes_and_two_processes_share_the_work(
    write_manifest, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(PROJECT_DIRECTORY))
    manifest = write_manifest(4, glaucoma=[0, 1], split=["train", "train", "val", "val"])
    command = [*SHORT_TRAINING_CLI, "train", "sail", manifest, "--findings", "glaucoma"]
    command += ["--epochs", "2", "--out", "out"]
    with subprocess.Popen([sys.executable, *command], cwd=tmp_path) as process:
        while not list(tmp_path.glob("out/*/sail/latest.ckpt")):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert not (tmp_path / "out/sail.json").exists()
    (tmp_path / "seeds-0").unlink()

    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, *rendezvous, *command], cwd=tmp_path, check=True)
    first, second = ((tmp_path / f"seeds-{rank}").read_text().splitlines() for rank in (0, 1))
    assert {seed.split(", ")[1] for seed in first + second} == {"1"}  # only the second epoch
    assert not set(first) & set(second)
    assert list(load_weights(tmp_path / "out", "sail").card.thresholds) == ["glaucoma"]


def test_evaluate_scores_each_source_and_lists_unreadable_rows(write_manifest, tmp_path):
    manifest = write_manifest(9, dme=[0, 1], source=["=1+$x$"] * 4 + ["b"] * 5)
    output_directory = tmp_path / "out"
    (tmp_path / "scans/8.png").write_text("not an image")
    result = run_cli("evaluate", manifest, "--out", output_directory)
    assert result.exit_code == 1
    assert "line 10" in result.stderr
    scores = pd.read_csv(output_directory / "scores.csv").query("model == 'sail'")
    assert scores[["source", "cases", "AUROC"]].values.tolist() == [["'=1+$x$", 4, 1], ["b", 4, 1]]
    for name in ("roc.png", "reliability.png"):
        assert Image.open(output_directory / name).width > 1000


def test_refitted_thresholds_do_not_depend_on_the_test_split(write_manifest, tmp_path, monkeypatch):
    monkeypatch.setattr("training.finetune.thresholds.MIN_PATIENT_COUNT", 2)
    output_directory, cards = tmp_path / "out", []
    for test_labels in ([0, 1, 0, 1], [1, 0, 1, 1]):
        manifest = write_manifest(
            8, dme=[0, 1, 0, 1, *test_labels], split=["val"] * 4 + ["test"] * 4
        )
        assert run_cli("evaluate", manifest, "--refit", "--out", output_directory).exit_code == 0
        cards.append(load_card(output_directory / "weights", "sail"))
    shipped_card = load_card(SHIPPED_DIRECTORY, "sail")
    assert cards[0].thresholds == cards[1].thresholds != shipped_card.thresholds

    command = "analyze", tmp_path / "scans/0.png", "--out", output_directory, "--no-figures"
    run_cli("--weights", output_directory / "weights", *command)
    result = json.loads((output_directory / "result.json").read_text())
    assert result["scans"][0]["sail"]["findings"]["dme"]["threshold"] == cards[0].thresholds["dme"]


def test_a_directory_without_weights_is_refused(tmp_path, write_image, healthy):
    scan_path = write_image("scan.png", healthy)
    result = run_cli("analyze", scan_path, "--weights", tmp_path, "--out", tmp_path)
    assert result.exit_code == 2
    assert "no weights here" in result.stderr
