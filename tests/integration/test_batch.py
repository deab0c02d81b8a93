"""Batches: resuming, refused cases, summary.csv, and the statistics of their results."""

import csv
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from scipy.special import expit

from engine.io.cohort import read_cohort
from tests.support.commands import run_cli
from tests.support.stored_results import read_result_json
from viewer.audit import store
from viewer.results import batch, cohort_statistics, worklist
from viewer.server.serializers.worklist import serialize_worklist_row


def count_analyses(audit_log_path):
    with closing(sqlite3.connect(audit_log_path)) as connection:
        return connection.execute("SELECT count(*) FROM analyses").fetchone()[0]


def start_batch(source, output_directory):
    cohort = read_cohort(source, output_directory)
    return batch.Batch(cohort, output_directory, figures=False).run_cases()


def run_batch(source, output_directory):
    return dict(start_batch(source, output_directory))


def test_a_batch_resumes_and_redoes_only_what_changed(
    write_image, tmp_path, audit_log_path, oedema, healthy, monkeypatch
):
    for shift, name in enumerate(("anna/a.png", "b_left.png", "b_right.png")):
        write_image(f"in/{name}", np.roll(healthy, shift, 0))
    (tmp_path / "in/notes.txt").write_text("x")
    input_directory, output_directory = tmp_path / "in", tmp_path / "in/results"
    next(start_batch(input_directory, output_directory))
    (output_directory / "b_left.png/.writing-x").mkdir(parents=True)
    assert not (output_directory / "summary.csv").exists()
    refusals = run_batch(input_directory, output_directory)
    assert refusals == dict.fromkeys(["anna", "b_left.png", "b_right.png"])
    assert (len(store.read_current_readings()), list(output_directory.rglob(".*"))) == (3, [])

    write_image("in/anna/a.png", oedema)
    run_batch(input_directory, output_directory)
    assert len(store.read_current_readings()) == 4
    rows = list(csv.DictReader((output_directory / "summary.csv").read_text().splitlines()))
    assert [row["positive"] for row in rows] == ["dme", "", ""]

    get_card = batch.get_card
    monkeypatch.setattr(
        batch, "get_card", lambda model: get_card(model).model_copy(update={"hash": "newer"})
    )
    run_batch(input_directory, output_directory)
    assert count_analyses(audit_log_path) == 7


def test_a_finished_batch_is_compared_with_its_truth(write_image, tmp_path, oedema, healthy):
    write_image("a.png", oedema)
    write_image("b.png", healthy)
    table_path, output_directory = tmp_path / "cases.csv", tmp_path / "out"
    table_path.write_text(
        "case;file;truth\n-a;a.png;DME\nb;b.png;Drusen\nc;a.png;normal\nd;b.png;uveitis\ne;b.png;\n"
    )
    run_batch(table_path, output_directory)
    table_path.write_text(table_path.read_text().replace("e;b.png", "e;gone.png"))
    run_batch(table_path, output_directory)
    entries = worklist.list_saved_entries(output_directory)
    rows = {row["name"]: row for row in map(serialize_worklist_row, entries)}
    assert {name: row.get("contradictsTruth") for name, row in rows.items()} == {
        "-a": False,
        "b": True,
        "c": True,
        "d": None,
        "e": None,
    }
    assert "no such file" in rows["e"]["refusal"]  # and not its earlier result

    directories = [entry.directory for entry in entries if not entry.refusal]
    (dominance_row,), (mean_row,) = (
        table.rows for table in cohort_statistics.build_cohort_tables(directories)
    )
    (scan,) = read_result_json(output_directory / "c")["scans"]
    shares = scan["sail"]["findings"]["dme"]["layers"]
    assert (dominance_row["Scans"], dominance_row["Dominant layers"]) == (2, "Fluid 100%")
    assert dominance_row["Top-three ratio"] == f"{sum(sorted(shares.values())[-3:]):.0%}"
    assert mean_row["Fluid"] == f"{shares['fluid']:.0%}"


def test_batch_continues_after_refused_cases_and_lists_them(write_image, tmp_path, oedema, healthy):
    write_image("in/a.png", oedema)
    write_image("in/b.png", healthy)
    table_path, output_directory = tmp_path / "in/cases.csv", tmp_path / "out"
    table_path.write_text(
        "case,file,eye\none,b.png,OS\ngone,c.png,\n../up,a.png,\nodd,a.png,both\n"
        "one,a.png,OD\n=1+1,b.png,\nTwin,a.png,\ntwin,b.png,\n"
    )
    assert run_cli("batch", table_path, "--out", output_directory, "--no-figures").exit_code == 1
    rows = {
        row["case"]: row
        for row in csv.DictReader((output_directory / "summary.csv").read_text().split("\n"))
    }
    assert [case for case, row in rows.items() if row["status"] == "done"] == ["one", "'=1+1"]
    assert len(rows) == 7
    assert "c.png" in rows["gone"]["message"]
    assert "'both' is not an eye" in rows["odd"]["message"]
    assert (rows["one"]["advice"], rows["one"]["positive"]) == ("refer", "dme")
    assert "dme" in rows["one"]["hms_positive"].split()
    assert float(rows["one"]["sail_dme"]) > 0.5
    scans = read_result_json(output_directory / "one")["scans"]
    assert [scan["eye"] for scan in scans] == ["OD", "OS"]
    assert not (tmp_path / "up").exists()

    table_path.write_text("case,file\none,a.png\n")
    assert run_cli("batch", table_path, "--out", output_directory, "--no-figures").exit_code == 0
    assert run_cli("batch", tmp_path / "absent.csv", "--out", output_directory).exit_code == 2


def test_photographs_and_a_scan_make_one_case(write_image, tmp_path, oedema, left_eye, right_eye):
    write_image("in/CANARY.png", np.pad(left_eye, ((0, 0), (200, 0), (0, 0))))
    write_image("in/b.png", right_eye)
    write_image("in/c.png", oedema)
    (tmp_path / "cases.csv").write_text("case,file\none,in\n")
    assert run_cli("batch", tmp_path / "cases.csv", "--out", tmp_path).exit_code == 0
    document, arrays = read_result_json(tmp_path / "one"), np.load(tmp_path / "one/maps.npz")
    assert "CANARY" not in json.dumps(document)
    assert list(document["models"]) == ["sail", "hms", "slots"]
    assert [photo["eye"] for photo in document["photos"]] == ["OD", "OS"]
    assert np.shape(document["pair"]["od_to_os"]) == (8, 8)
    labels = arrays["photo1_slots"]
    assert labels.shape == (706, 906)
    assert (labels[:, :190] == 255).all()
    assert document["slots"][labels[321, 313]] == "disc"
    (row,) = csv.DictReader((tmp_path / "summary.csv").read_text().splitlines())
    for name, finding in document["pair"]["findings"].items():
        logit = (
            sum(arrays[f"photo{index}_evidence_{name}"].sum() for index in (0, 1)) + finding["bias"]
        )
        assert expit(logit) == pytest.approx(float(row[f"pair_{name}"]), abs=1e-4)
