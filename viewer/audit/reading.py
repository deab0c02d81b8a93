"""A typed row of the audit log."""

import json
import sqlite3
from dataclasses import dataclass, fields
from typing import Self

from viewer.audit.subjects import SubjectKind

JSON_COLUMNS = ("reasons", "models", "flags", "probabilities", "diagnoses")


@dataclass(frozen=True)
class AuditReading:
    """One subject's row of `readings`, with its analysis. Each field is named as its column."""

    analysis: int
    time: str  # ISO 8601, in UTC
    via: str
    action: str
    urgency: str | None
    reasons: list[str]
    models: dict[str, str]
    subject: str
    kind: SubjectKind
    eye: str | None
    scanner: str | None
    size: str | None
    pixels: str
    flags: list[str]
    diagnosis: str
    diagnoses: list[str]
    probabilities: dict[str, float]
    abnormality: float
    similarity: float | None
    deferred: int | None  # SQLite's boolean: 0 or 1
    clinician: list[str]  # the clinician's current diagnoses; empty if none was recorded

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> Self:
        values = {field.name: row[field.name] for field in fields(cls)}
        values |= {column: json.loads(row[column]) for column in JSON_COLUMNS}
        values["clinician"] = json.loads(row["clinician"] or "[]")
        return cls(**values)

    @property
    def month(self) -> str:
        return self.time[:7]

    @property
    def is_confirmed(self) -> bool:
        """Whether the models found every diagnosis that the clinician named."""
        return set(self.clinician) <= set(self.diagnoses)
