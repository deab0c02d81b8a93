"""The SQLite file of the audit log. Rows are only appended, each analysis in one transaction."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import platformdirs

from engine.analysis import Analysis
from engine.errors import Refusal
from viewer.audit.migrations import MIGRATIONS
from viewer.audit.reading import JSON_COLUMNS, AuditReading
from viewer.audit.subjects import AuditSubject, list_subjects

BUSY_TIMEOUT_SECONDS = 60  # to wait for another writer

CURRENT_READINGS_QUERY = """
    SELECT a.*, r.*, (
        SELECT v.diagnoses FROM verdicts v WHERE v.subject = r.subject ORDER BY v.id DESC
    ) AS clinician
    FROM readings r JOIN analyses a ON a.id = r.analysis
    WHERE a.id IN (SELECT max(id) FROM analyses GROUP BY visit) ORDER BY r.rowid"""
LAST_VISIT_QUERY = """
    SELECT visit FROM analyses JOIN readings ON analysis = id WHERE subject = ? ORDER BY id DESC"""
LAST_VERDICT_QUERY = "SELECT diagnoses FROM verdicts WHERE subject = ? ORDER BY id DESC"
MODELS_BY_KIND = {"photo": ("hms", "slots"), "pair": ("slots",)}
SCAN_MODELS = ("sail", "hms")


def get_log_path() -> Path:
    default_path = platformdirs.user_data_path("RetinaLens", appauthor=False) / "audit.sqlite"
    return Path(os.environ.get("RETINALENS_AUDIT") or default_path)


def _apply_migrations(connection: sqlite3.Connection, path: Path) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise Refusal(f"{path}: this audit log needs a newer RetinaLens.")
    for new_version, apply_migration in enumerate(MIGRATIONS[version:], version + 1):
        apply_migration(connection)
        connection.execute(f"PRAGMA user_version = {new_version}")


@contextmanager
def _open_transaction() -> Iterator[sqlite3.Connection]:
    path = get_log_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None)
        with closing(connection), connection:
            connection.execute("BEGIN IMMEDIATE")
            _apply_migrations(connection, path)
            yield connection
    except (sqlite3.Error, OSError) as error:
        raise Refusal(
            f"{path}: the audit log cannot be used ({error}). RETINALENS_AUDIT can name another."
        ) from None


def _insert_row(connection: sqlite3.Connection, table: str, **row: object) -> int | None:
    """Return the id of the new row."""
    values = [json.dumps(value) if name in JSON_COLUMNS else value for name, value in row.items()]
    statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return connection.execute(statement, values).lastrowid


def _get_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def record(analysis: Analysis, via: str = "python", visit: str | None = None) -> str:
    """Log `analysis`, and return its visit id. A later analysis of that `visit` supersedes it."""
    visit = visit or uuid4().hex
    advice, subjects = analysis.advice, list_subjects(analysis)
    with _open_transaction() as connection:
        analysis_id = _insert_row(
            connection,
            "analyses",
            visit=visit,
            time=_get_timestamp(),
            via=via,
            models=analysis.models,
            action=advice.action,
            urgency=advice.urgency,
            reasons=advice.reasons,
        )
        for subject in subjects:
            _insert_row(
                connection,
                "readings",
                analysis=analysis_id,
                subject=subject.key,
                kind=subject.kind,
                pixels=subject.pixels,
                eye=subject.eye,
                scanner=subject.scanner,
                size=subject.size,
                flags=subject.flags,
                diagnosis=subject.diagnoses[0],
                diagnoses=subject.diagnoses,
                abnormality=subject.abnormality,
                probabilities=subject.probabilities,
                similarity=subject.similarity,
                deferred=subject.deferred,
            )
    return visit


def _read_verdict(connection: sqlite3.Connection, subject: AuditSubject) -> list[str]:
    row = connection.execute(LAST_VERDICT_QUERY, (subject.key,)).fetchone()
    return json.loads(row[0]) if row else []


def read_clinician_diagnoses(analysis: Analysis) -> dict[str, list[str]]:
    """Return the clinician's current diagnoses of each subject of `analysis`, by its key."""
    subjects = list_subjects(analysis)
    with _open_transaction() as connection:
        return {subject.key: _read_verdict(connection, subject) for subject in subjects}


def toggle_clinician_diagnosis(subject: AuditSubject, name: str) -> list[str]:
    """Add `name` to the clinician's diagnoses of `subject`, or remove it. Return the new set."""
    with _open_transaction() as connection:
        visit_row = connection.execute(LAST_VISIT_QUERY, (subject.key,)).fetchone()
        if not visit_row:
            raise Refusal("This result is not in the audit log, so it cannot be judged.")
        diagnoses = subject.toggle_diagnosis(_read_verdict(connection, subject), name)
        _insert_row(
            connection,
            "verdicts",
            visit=visit_row[0],
            pixels=subject.pixels,
            subject=subject.key,
            time=_get_timestamp(),
            diagnosis=name,
            diagnoses=diagnoses,
        )
    return diagnoses


def read_current_readings() -> list[AuditReading]:
    """Return each subject once for each set of weights that analysed it.

    A subject that was analysed again has its latest reading, with the time of its first.
    """
    with _open_transaction() as connection:
        connection.row_factory = sqlite3.Row
        rows = connection.execute(CURRENT_READINGS_QUERY).fetchall()
    readings: dict[tuple[str | None, ...], AuditReading] = {}
    for reading in map(AuditReading.from_row, rows):
        model_names = MODELS_BY_KIND.get(reading.kind, SCAN_MODELS)
        key = reading.subject, *map(reading.models.get, model_names)
        readings[key] = replace(reading, time=readings[key].time) if key in readings else reading
    return list(readings.values())
