"""Export the audit log as CSV, one row for each image and pair."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from engine.spreadsheet import encode_csv, escape_formula
from engine.storage.atomic import check_replaceable, write_atomically
from engine.storage.ownership import has_csv_header
from viewer.audit.reading import AuditReading
from viewer.presentation.text import WORDING

FIXED_COLUMNS = (
    *("analysis", "time", "via", "action", "urgency", "reasons", "kind", "eye", "scanner", "size"),
    *("pixels", "flags", "diagnosis", "clinician", "abnormality", "similarity", "deferred"),
    "diagnoses",
)
HEADER_PATTERN = r"analysis,time,via,[a-z0-9_,]+,notice"


def _format_cell(value: object) -> object:
    if isinstance(value, list):
        value = " ".join(value)
    return escape_formula(value) if isinstance(value, str) else value


def _build_row(reading: AuditReading) -> dict[str, object]:
    values = {column: getattr(reading, column) for column in FIXED_COLUMNS} | reading.probabilities
    values |= {f"weights_{model}": weights_hash for model, weights_hash in reading.models.items()}
    return {column: _format_cell(value) for column, value in values.items()}


def format_csv(readings: Iterable[AuditReading]) -> str:
    rows = [_build_row(reading) for reading in readings]
    variable_columns = sorted({column for row in rows for column in row} - set(FIXED_COLUMNS))
    writer = csv.DictWriter(buffer := io.StringIO(), [*FIXED_COLUMNS, *variable_columns, "notice"])
    writer.writeheader()
    writer.writerows(row | {"notice": WORDING["disclaimer"]} for row in rows)
    return buffer.getvalue()


def write_csv(readings: Iterable[AuditReading], path: Path) -> None:
    """Replace only an earlier export at `path`."""
    content = encode_csv(format_csv(readings))
    if path.is_char_device() or path.is_fifo():  # such as /dev/stdout
        path.write_bytes(content)
        return
    check_replaceable(path, lambda existing_path: has_csv_header(existing_path, HEADER_PATTERN))
    write_atomically(path.parent, {path.name: content})
