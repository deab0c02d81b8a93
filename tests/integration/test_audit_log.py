import csv
import pickle
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import pytest
from engine.corrections import assign_pair
from PIL import ExifTags, Image

from engine import Case, Scan, analyze, read_case
from tests.support.commands import run_cli
from viewer import record
from viewer.audit import report, store
from viewer.audit.subjects import list_subjects

WRITER_SCRIPT = """
import pickle, sys, viewer
analysis = pickle.load(open(sys.argv[1], "rb"))
for _ in range(int(sys.argv[2])):
    print(viewer.record(analysis), flush=True)
"""

pytestmark = pytest.mark.usefixtures("audit_log_path")


@pytest.fixture(scope="module")
def analysis(oedema, healthy):
    return analyze(Case((Scan(oedema[None], "OD"), Scan(healthy[None], "OS"))))


def make_distinct_scan(scan_analysis, pixel_value):
    """Return a copy that the log counts as another subject."""
    pixels = scan_analysis.scan.pixels.copy()
    pixels[0, 0, 0] = pixel_value
    return replace(scan_analysis, scan=replace(scan_analysis.scan, pixels=pixels))


def read_report_rows():
    return [table.rows for table in report.build_report_tables(store.read_current_readings())]


def test_an_analysis_is_logged_with_its_scanner_and_no_name(
    audit_log_path, write_image, tmp_path, oedema
):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Make: "=Maker", ExifTags.Base.Model: "X1"})
    exif[ExifTags.Base.Artist] = "CANARY"
    scan_path = write_image("CANARY.png", oedema, exif=exif)
    run_cli("analyze", scan_path, "--out", tmp_path, "--no-figures")
    assert b"CANARY" not in audit_log_path.read_bytes()
    assert audit_log_path.stat().st_size < 50_000

    assert "B-scans" in run_cli("audit", "--csv", tmp_path / "audit.csv").stdout
    (row,) = csv.DictReader((tmp_path / "audit.csv").read_text().splitlines())
    assert (row["scanner"], row["action"], row["diagnosis"]) == ("'=Maker X1", "refer", "dme")
    assert float(row["sail_dme"]) > 0.5 > float(row["hms_amd"])
    assert (len(row["pixels"]), len(row["weights_hms"])) == (64, 16)
    assert run_cli("audit", "--csv", audit_log_path).exit_code == 2
    assert len(store.read_current_readings()) == 1


def test_the_report_counts_agreement_confusions_and_drift_by_month(analysis, monkeypatch):
    cases = []
    for month, scan_index in (("2030-01", 1), ("2030-02", 0)):
        monkeypatch.setattr(store, "_get_timestamp", lambda month=month: f"{month}-09T10:00:00Z")
        for pixel_value in range(report.MIN_DRIFT_SAMPLE_SIZE):
            scan = make_distinct_scan(analysis.scans[scan_index], pixel_value)
            cases.append(replace(analysis, scans=(scan,)))
            record(cases[-1])
    record(cases[0])  # reopened a month later
    for case, name in zip(cases[-4:], ("dme", "dme", "dme", "mnv"), strict=True):
        store.toggle_clinician_diagnosis(list_subjects(case)[0], name)
    advice_rows, monitoring_rows, confusion_rows = read_report_rows()
    assert [(row["Analyses"], row["Refer soon"]) for row in advice_rows] == [(20, 0), (20, 20)]
    assert [(row["Agreement"], row["Drift"]) for row in monitoring_rows] == [
        ("–", "–"),
        ("75% of 4", "1.00 shifted"),
    ]
    assert [row["Deferral rate"] for row in monitoring_rows] == ["–", "100% of 20"]
    confusions = [(row["Clinician"], row["Count"]) for row in confusion_rows]
    assert confusions == [("Neovascularisation", 1)]


def test_the_deferral_rate_counts_only_the_scans_that_reached_the_bridge(analysis):
    diabetic_scan, healthy_scan = analysis.scans
    scans = [healthy_scan]
    for pixel_value, similarity in enumerate((0.2, 0.6, 0.7, 0.9)):
        dr_stage = replace(diabetic_scan.hms.dr_stage, similarity=similarity, gate=0.5)
        scan = make_distinct_scan(diabetic_scan, pixel_value)
        scans.append(replace(scan, hms=replace(scan.hms, dr_stage=dr_stage)))
    record(replace(analysis, scans=tuple(scans)))
    assert [reading.deferred for reading in store.read_current_readings()] == [None, 1, 0, 0, 0]
    _, (monitoring_row,), _ = read_report_rows()
    assert monitoring_row["Deferral rate"] == "25% of 4"


def test_confirming_a_second_positive_finding_is_agreement(analysis):
    record(analysis)
    subject = list_subjects(analysis)[0]
    assert subject.diagnoses == ["dme", "dr"]
    assert store.toggle_clinician_diagnosis(subject, "dr") == ["dr"]
    _, monitoring_rows, confusion_rows = read_report_rows()
    assert (monitoring_rows[0]["Agreement"], confusion_rows) == ("100% of 1", [])
    toggled_names = ("drusen", "mnv", "dr", "none", "erm")
    assert [store.toggle_clinician_diagnosis(subject, name) for name in toggled_names] == [
        ["dr", "drusen"],
        ["dr", "mnv"],
        ["mnv"],
        ["none"],
        ["erm"],
    ]


def test_a_pairs_diagnosis_survives_swapping_its_eyes(write_image, left_eye, right_eye):
    pair = analyze(read_case([write_image("a.png", right_eye), write_image("b.png", left_eye)]))
    visit = record(pair)
    store.toggle_clinician_diagnosis(list_subjects(pair)[-1], "glaucoma")
    record(assign_pair(pair, right_index=1), visit=visit)
    diagnoses = [reading.clinician for reading in store.read_current_readings()]
    assert diagnoses == [[], [], ["glaucoma"]]


def test_no_record_is_lost_when_writers_race_and_one_is_killed(audit_log_path, analysis, tmp_path):
    (tmp_path / "analysis").write_bytes(pickle.dumps(analysis))
    command = [sys.executable, "-c", WRITER_SCRIPT, tmp_path / "analysis"]
    *completing_writers, killed_writer = writers = [
        subprocess.Popen([*command, count], stdout=subprocess.PIPE, text=True)
        for count in ("40", "40", "100000")
    ]
    acknowledged_visits = [killed_writer.stdout.readline().strip()]
    time.sleep(0.3)
    killed_writer.kill()
    for writer in writers:
        acknowledged_visits += writer.communicate()[0].split()
    assert [writer.returncode for writer in completing_writers] == [0, 0]
    with closing(sqlite3.connect(audit_log_path)) as connection:
        rows = connection.execute("SELECT visit FROM analyses JOIN readings ON analysis = id")
        visits = [visit for (visit,) in rows]
    assert set(acknowledged_visits) <= set(visits)
    assert len(visits) == 2 * len(set(visits)) > 160
