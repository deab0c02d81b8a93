"""Runs B-scans through the engine once, and keeps what the evaluation tables need."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, override

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rich.progress import track

from engine import Analysis, Refusal, analyze, read_case
from engine.hms.model import Hms
from engine.hms.result import HmsResult
from engine.layers import resize_map
from engine.sail.model import Sail
from engine.sail.result import SailResult
from engine.triage import TriageLevel
from engine.weights import SHIPPED_DIRECTORY
from training.data.tables import read_table


class EvidenceOnlySail(Sail):
    """Skips the class activation maps, which no decision reads."""

    @override
    def predict_slices(self, pixels: NDArray[np.uint8], cams: bool) -> list[SailResult]:
        return super().predict_slices(pixels, cams=False)


def _compute_evidence_depth(result: SailResult, finding: str) -> float:
    mass = result.findings[finding].evidence.clip(0)
    top, bottom = resize_map(result.layers.lines[[0, -1]], (2, mass.shape[1]))
    y = (np.arange(len(mass))[:, None] + 0.5) / len(mass)
    depth = ((y - top) / np.maximum(bottom - top, 0.01)).clip(-0.5, 1.5)
    return float((depth * mass).sum() / (mass.sum() or 1))


@dataclass(frozen=True)
class ScanRecord:
    """One B-scan's analysis, without its pixels and SAIL's maps."""

    level: TriageLevel
    has_fluid: bool | None
    flag_codes: frozenset[str]
    hms: HmsResult
    sail_probabilities: dict[str, float]
    evidence_shares: dict[str, dict[str, float]]  # this and the next: of its labelled findings
    evidence_depths: dict[str, float]

    @classmethod
    def from_analysis(cls, analysis: Analysis, labels: dict[Any, Any]) -> Self:
        scan = analysis.scans[0]
        sail = scan.slices[0].sail
        labelled = [name for name in sail.findings if labels.get(name) == 1]
        return cls(
            analysis.advice.level,
            scan.has_fluid,
            frozenset(flag.code for flag in sail.flags),
            scan.hms,
            {name: finding.probability for name, finding in sail.findings.items()},
            {name: sail.attribute_evidence(name).shares for name in labelled},
            {name: _compute_evidence_depth(sail, name) for name in labelled},
        )


@dataclass(frozen=True)
class ScanEvaluation:
    """The models and the data of one evaluation. SAIL's and HMS's tables can share it."""

    data_directory: Path
    weights_directory: Path  # a model that it lacks is the shipped one
    split: str
    _records: dict[str, ScanRecord | None] = field(default_factory=dict)  # by image

    def get_model_directory(self, model_name: str) -> Path:
        has_model = any(self.weights_directory.glob(f"{model_name}.*"))
        return self.weights_directory if has_model else SHIPPED_DIRECTORY

    @cached_property
    def sail(self) -> Sail:
        return EvidenceOnlySail.load(self.get_model_directory("sail"))

    @cached_property
    def hms(self) -> Hms:
        return Hms.load(self.get_model_directory("hms"))

    def read_scans(self, split: str | None = None) -> pd.DataFrame:
        """Return the rows of oct_scans.csv. A label that has no column is unknown."""
        rows = read_table(self.data_directory, "oct_scans", split or self.split)
        labels = [*self.sail.config.findings, *self.hms.config.findings, "amd_stage"]
        rows = rows.reindex(columns=list(dict.fromkeys([*rows.columns, *labels])))
        return rows.assign(patient=rows["patient"].fillna(rows["image"]))

    def analyze_path(self, path: Path) -> Analysis | None:
        """Return None if the engine refuses `path`, or finds no B-scan in it."""
        try:
            case = read_case(path)
            analysis = analyze(case, sail=self.sail, hms=self.hms) if case.scans else None
        except Refusal:
            return None
        return analysis if analysis and analysis.scans else None

    def add_records(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return `rows` with the column `record`, which is None for a refused scan."""
        if pending := [row for row in rows.to_dict("records") if row["image"] not in self._records]:
            for row in track(pending, "Analysing scans"):
                analysis = self.analyze_path(self.data_directory / row["image"])
                record = ScanRecord.from_analysis(analysis, row) if analysis else None
                self._records[row["image"]] = record
        return rows.assign(record=np.array([self._records[image] for image in rows["image"]]))

    @cached_property
    def all_scans(self) -> pd.DataFrame:
        """The split's rows and their records, refused scans included."""
        return self.add_records(self.read_scans())

    @property
    def scans(self) -> pd.DataFrame:
        return self.all_scans.dropna(subset="record")
