import json
import sqlite3
from contextlib import closing

import pytest

from engine import Refusal
from tests.support.stored_results import unpack_version_0_6_0_result
from viewer import load, record
from viewer.audit import store
from viewer.audit.migrations import VERSION_1_TABLES


def test_a_log_from_a_later_release_or_a_foreign_file_is_left_untouched(audit_log_path, tmp_path):
    analysis = load(unpack_version_0_6_0_result(tmp_path))
    record(analysis)
    with closing(sqlite3.connect(audit_log_path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    for content, expected_message in (
        (audit_log_path.read_bytes(), "newer RetinaLens"),
        (b"notes" * 99, "cannot be used"),
    ):
        audit_log_path.write_bytes(content)
        with pytest.raises(Refusal, match=expected_message):
            record(analysis)
        assert audit_log_path.read_bytes() == content


def test_a_version_1_log_keeps_every_record_and_regains_lost_diagnoses(audit_log_path):
    reasons = ["Right eye: diabetic macular oedema.", "Right eye: an epiretinal membrane."]
    readings = [
        (1, "scan", "s", "OD", "dme"),
        *((2, "photo", "a", "OD", "none"), (2, "photo", "b", "OS", "none")),
        (2, "pair", "ab", None, "none"),
        *((3, "photo", "b", "OD", "none"), (3, "photo", "a", "OS", "none")),
        (3, "pair", "ba", None, "none"),
    ]
    audit_log_path.parent.mkdir()
    with closing(sqlite3.connect(audit_log_path)) as connection, connection:
        for statement in (*VERSION_1_TABLES, "PRAGMA user_version = 1"):
            connection.execute(statement)
        connection.executemany(
            "INSERT INTO analyses VALUES (?, ?, '2026-12-01', 'page', 'refer', 'soon', ?, '{}')",
            [(1, "first", json.dumps(reasons)), (2, "second", "[]"), (3, "second", "[]")],
        )
        connection.executemany(
            "INSERT INTO readings VALUES (?, ?, ?, ?, NULL, NULL, '[]', ?, 0, '{}', NULL, NULL)",
            readings,
        )
        connection.executemany(
            "INSERT INTO verdicts VALUES (NULL, ?, ?, '2026-12-01', ?)",
            [("first", "s", "erm"), ("second", "ab", "glaucoma")],
        )
    scan, _, _, pair = rows = store.read_current_readings()
    assert (scan.diagnoses, scan.clinician) == (["dme", "erm"], ["erm"])
    assert (pair.pixels, pair.clinician) == ("ba", ["glaucoma"])
    assert store.read_current_readings() == rows
    with closing(sqlite3.connect(audit_log_path)) as connection:
        cursor = connection.execute("SELECT analysis, kind, pixels, eye, diagnosis FROM readings")
        assert cursor.fetchall() == readings
