"""The audit log's schema. `PRAGMA user_version` counts the migrations applied to a file.

A released migration never changes.
"""

import json
import sqlite3
from collections import Counter

VERSION_1_TABLES = (
    """CREATE TABLE analyses (
        id INTEGER PRIMARY KEY, visit TEXT NOT NULL, time TEXT NOT NULL, via TEXT NOT NULL,
        action TEXT NOT NULL, urgency TEXT, reasons TEXT NOT NULL, models TEXT NOT NULL)""",
    """CREATE TABLE readings (
        analysis INTEGER NOT NULL REFERENCES analyses, kind TEXT NOT NULL,
        pixels TEXT NOT NULL, eye TEXT, scanner TEXT, size TEXT, flags TEXT NOT NULL,
        diagnosis TEXT NOT NULL, abnormality REAL NOT NULL, probabilities TEXT NOT NULL,
        similarity REAL, deferred INTEGER)""",
    """CREATE TABLE verdicts (
        id INTEGER PRIMARY KEY, visit TEXT NOT NULL, pixels TEXT NOT NULL, time TEXT NOT NULL,
        diagnosis TEXT NOT NULL)""",
    "CREATE INDEX verdicts_by_subject ON verdicts (visit, pixels)",
)
VERSION_2_COLUMNS = (
    *(
        f"ALTER TABLE {table} ADD COLUMN {column} TEXT"
        for table in ("readings", "verdicts")
        for column in ("subject", "diagnoses")
    ),
    "CREATE INDEX readings_by_analysis ON readings (analysis)",
    "CREATE INDEX readings_by_pixels ON readings (pixels)",
    "UPDATE readings SET subject = pixels, diagnoses = json_array(diagnosis)",
    # A pair is identified by its two photographs, if exactly two have a known eye.
    """UPDATE readings SET subject = coalesce((
        SELECT CASE count(*) WHEN 2 THEN min(p.pixels) || '+' || max(p.pixels) END FROM readings p
        WHERE p.analysis = readings.analysis AND p.kind = 'photo' AND p.eye IS NOT NULL), pixels)
        WHERE kind = 'pair'""",
    """UPDATE verdicts SET diagnoses = json_array(diagnosis), subject = coalesce(
        (SELECT r.subject FROM readings r WHERE r.pixels = verdicts.pixels), pixels)""",
    "CREATE INDEX readings_by_subject_key ON readings (subject)",
    "CREATE INDEX verdicts_by_subject_key ON verdicts (subject)",
)
# Version 1 stored one diagnosis per reading, but its reasons name the others with these phrases.
VERSION_1_PREFIXES = {
    "OD": "right eye: ",
    "OS": "left eye: ",
    None: "",
    "pair": "both photographs: ",
}
VERSION_1_SCAN_REASONS = {
    "mnv": "macular neovascularisation",
    "suspected_mnv": "suspected macular neovascularisation",
    "dme": "diabetic macular oedema",
    "other": "vascular occlusion or vitreomacular disease",
    "drusen": "age-related macular degeneration with drusen",
    "amd": "age-related macular degeneration, not staged",
    "erm": "an epiretinal membrane",
    "dr": "diabetic retinopathy on oct needs a gradable photograph of this eye to stage it",
}
VERSION_1_PAIR_REASONS = {
    "diabetes": "diabetic retinopathy",
    "glaucoma": "suspected glaucoma",
    "cataract": "cataract",
    "amd": "age-related macular degeneration",
    "hypertension": "hypertensive retinopathy",
    "myopia": "pathological myopia",
    "other": "another abnormality",
}


def _create_version_1(connection: sqlite3.Connection) -> None:
    for statement in VERSION_1_TABLES:
        connection.execute(statement)


def _migrate_to_version_2(connection: sqlite3.Connection) -> None:
    """Make each diagnosis a set, and give each subject a key that survives a corrected eye."""
    for statement in VERSION_2_COLUMNS:
        connection.execute(statement)
    readings = connection.execute(
        """SELECT r.rowid, diagnosis, reasons, analysis, iif(kind = 'pair', kind, eye)
        FROM readings r JOIN analyses ON id = analysis WHERE kind IN ('scan', 'volume', 'pair')"""
    ).fetchall()
    counts = Counter(reading[3:] for reading in readings)
    for row_id, diagnosis, reasons, analysis, scope in readings:
        if counts[analysis, scope] == 1:  # otherwise a reason could be another scan's
            lowercase_reasons = {reason.lower() for reason in json.loads(reasons)}
            phrases = VERSION_1_PAIR_REASONS if scope == "pair" else VERSION_1_SCAN_REASONS
            named_diagnoses = (
                name
                for name, text in phrases.items()
                if f"{VERSION_1_PREFIXES[scope]}{text}." in lowercase_reasons
            )
            diagnoses = json.dumps(list(dict.fromkeys([diagnosis, *named_diagnoses])))
            connection.execute(
                "UPDATE readings SET diagnoses = ? WHERE rowid = ?", (diagnoses, row_id)
            )


MIGRATIONS = (_create_version_1, _migrate_to_version_2)
