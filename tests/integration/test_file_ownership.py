"""No command overwrites or deletes a file that RetinaLens did not write, or leaves a stale one."""

import json
import subprocess
import sys
import tempfile

import pytest

from engine import Refusal
from engine.io.cohort import read_cohort
from engine.storage.scratch import create_scratch_directory
from tests.support.commands import run_cli
from viewer import load
from viewer.results import batch, worklist

KILLED_WRITER_SCRIPT = """
import os, pathlib, sys
from engine.storage.scratch import create_scratch_directory as create
with create() as scratch, create(pathlib.Path(sys.argv[1])) as draft:
    for directory in (scratch, draft):
        (directory / "upload").write_text("CANARY")
    os._exit(9)
"""


@pytest.fixture
def scan_path(write_image, oedema):
    return write_image("scan.png", oedema)


@pytest.fixture
def table_path(scan_path):
    (path := scan_path.with_name("cases.csv")).write_text(
        "case,file\nanna,scan.png\nben,scan.png\n"
    )
    return path


def write_recipe(directory, **fields):
    (path := directory / "scan.json").write_text(
        json.dumps({"kind": "scan", "cases": [{"result": "result"}], **fields})
    )
    return path


def test_figure_never_overwrites_the_scan_beside_its_recipe(scan_path, tmp_path):
    original_content = scan_path.read_bytes()
    run_cli("analyze", scan_path, "--out", tmp_path / "result", "--no-figures")
    assert run_cli("figure", write_recipe(tmp_path)).exit_code == 2
    assert scan_path.read_bytes() == original_content
    assert not list(tmp_path.glob("scan.*.*"))


@pytest.mark.parametrize("image_type", ["png", "tiff", "svg", "pdf"])
def test_figure_replaces_its_own_files_until_the_caption_is_edited(scan_path, tmp_path, image_type):
    run_cli("analyze", scan_path, "--out", tmp_path / "result", "--no-figures")
    for kind in ("scan", "methods"):
        recipe_path = write_recipe(tmp_path, type=image_type, kind=kind)
        assert run_cli("figure", recipe_path, "--out", tmp_path / "out").exit_code == 0
    caption_path = tmp_path / "out/scan.caption.txt"
    caption_path.write_text(edited_text := f"Mine. {caption_path.read_text()}")
    assert run_cli("figure", recipe_path, "--out", tmp_path / "out").exit_code == 2
    assert caption_path.read_text() == edited_text


@pytest.mark.parametrize(
    ("command", "name", "exit_code"),
    [
        ("analyze {scan} --no-figures --out {out}", "figure.png", 0),
        ("analyze {scan} --out {out}", "figure.png", 2),
        ("analyze {scan} --out {out}", "result.json", 2),
        ("analyze {scan} --out {out}", "maps.npz", 2),
        ("batch {table} --out {out}", "summary.csv", 2),
        ("evaluate {table} --out {out}", "cases.csv", 2),
        ("evaluate {table} --out {out}", "roc.png", 2),
        ("train sail {table} --out {out}", "sail.md", 2),
        ("audit --csv {out}/mine.csv", "mine.csv", 2),
    ],
)
def test_a_file_of_the_users_is_left_untouched(
    scan_path, table_path, tmp_path, command, name, exit_code
):
    (output_directory := tmp_path / "out").mkdir()
    (output_directory / name).write_text("case,file\n")
    outcome = run_cli(
        *(
            argument.format(scan=scan_path, table=table_path, out=output_directory)
            for argument in command.split()
        )
    )
    assert (outcome.exit_code, name in outcome.stderr) == (exit_code, bool(exit_code))
    assert (output_directory / name).read_text() == "case,file\n"


def test_a_refused_rerun_supersedes_the_old_result_without_losing_it(
    scan_path, table_path, tmp_path
):
    commands = [
        ("analyze", scan_path, "--out", tmp_path / "one"),
        ("batch", table_path, "--out", tmp_path / "all"),
    ]
    original_content, directories = (
        scan_path.read_bytes(),
        [tmp_path / "one", tmp_path / "all/anna"],
    )
    assert [run_cli(*command, "--no-figures").exit_code for command in commands] == [0, 0]
    scan_path.write_bytes(original_content[:999])
    assert [run_cli(*command, "--no-figures").exit_code for command in commands] == [2, 1]
    for directory in directories:
        with pytest.raises(Refusal, match="no readable result"):
            load(directory)
        assert load(directory / "superseded").advice.urgency == "soon"
    assert "damaged" in worklist.list_saved_entries(tmp_path / "all")[0].refusal
    scan_path.write_bytes(original_content)
    assert [run_cli(*command, "--no-figures").exit_code for command in commands] == [0, 0]
    assert not list(tmp_path.rglob("superseded"))


def test_a_running_batch_locks_its_directory_and_leaves_no_old_summary(table_path, tmp_path):
    output_directory = tmp_path / "out"
    run_cli("batch", table_path, "--out", output_directory, "--no-figures")
    running_batch = batch.Batch(
        read_cohort(table_path), output_directory, figures=False
    ).run_cases()
    next(running_batch)
    assert not (output_directory / "summary.csv").exists()
    second_outcome = run_cli("batch", table_path, "--out", output_directory)
    assert (second_outcome.exit_code, "another run" in second_outcome.stderr) == (2, True)
    assert list(running_batch) == [("ben", None)]
    assert (output_directory / "summary.csv").exists()


def test_resuming_by_another_spelling_of_the_path_redoes_nothing(table_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_cli("batch", "cases.csv", "--out", "out", "--no-figures")
    monkeypatch.setattr(batch, "analyze", None)
    for path in (table_path, f"../{tmp_path.name}/cases.csv"):
        assert run_cli("batch", path, "--out", tmp_path / "out", "--no-figures").exit_code == 0


def test_an_unexpected_exception_ends_one_case_and_not_the_batch(table_path, tmp_path, monkeypatch):
    analysers = iter([None, batch.analyze])
    monkeypatch.setattr(batch, "analyze", lambda case: next(analysers)(case))
    outcomes = dict(
        batch.Batch(read_cohort(table_path), tmp_path / "out", figures=False).run_cases()
    )
    assert outcomes == {"anna": "The analysis failed unexpectedly (TypeError).", "ben": None}


def test_a_killed_process_is_cleaned_up_and_a_live_one_is_not(scan_path, tmp_path, monkeypatch):
    (output_directory := tmp_path / "out").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    subprocess.run([sys.executable, "-c", KILLED_WRITER_SCRIPT, output_directory], check=False)
    assert len(list(tmp_path.rglob("upload"))) == 2
    with create_scratch_directory() as live_directory:
        (live_directory / "upload").touch()
        assert (
            run_cli("analyze", scan_path, "--out", output_directory, "--no-figures").exit_code == 0
        )
        assert list(tmp_path.rglob("upload")) == [live_directory / "upload"]
