"""The columns and rows of a batch's summary.csv."""

import csv
import io
from collections.abc import Iterable, Mapping

from engine.cards import Card
from engine.predictions import NORMAL
from engine.spreadsheet import encode_csv, escape_formula
from viewer.presentation.text import WORDING
from viewer.results.schema import AmdStageRecord, FindingSource, ResultDocument, StageRecord

SUMMARY_NAME = "summary.csv"
# Matches the header of every release, so that only a summary of ours is ever replaced.
SUMMARY_HEADER_PATTERN = (
    r"case,status(,(advice|urgency|positive|(sail|hms|pair)_\w+|amd_stage|dr_stage|truth|reasons"
    r"|not_analysed))*,message,notice"
)

SummaryRow = dict[str, str]


def _find_worst_stage(records: Iterable[StageRecord | None]) -> str:
    """An indeterminate AMD stage may be neovascular, so it outranks the mildest."""
    ranked_stages: list[tuple[float, str]] = []
    for record in records:
        if record and record.stage:
            ranked_stages.append((list(record.probabilities).index(record.stage), record.stage))
        elif isinstance(record, AmdStageRecord):
            ranked_stages.append((0.5, "indeterminate"))
    return max(ranked_stages, default=(0, ""))[1]


def summarize_result(document: ResultDocument) -> SummaryRow:
    """Return each finding's highest probability among the case's images, and the worst stages."""
    probabilities: dict[str, float] = {}
    positives: dict[FindingSource, list[str]] = {"sail": [], "hms": [], "pair": []}
    for source, name, finding in document.iterate_findings():
        column = f"{source}_{name}"
        probabilities[column] = max(finding.probability, probabilities.get(column, 0))
        if finding.positive and name != NORMAL and name not in positives[source]:
            positives[source].append(name)
    amd_stages = (scan.hms.amd_stage for scan in document.scans or () if scan.hms)
    omission_messages = dict.fromkeys(omission.message for omission in document.not_analysed)
    return {column: f"{probability:.6f}" for column, probability in probabilities.items()} | {
        "status": "done",
        "advice": document.advice.action,
        "urgency": document.advice.urgency or "",
        "positive": " ".join([*positives["sail"], *(f"pair_{name}" for name in positives["pair"])]),
        "hms_positive": " ".join(positives["hms"]),
        "amd_stage": _find_worst_stage(amd_stages),
        "dr_stage": _find_worst_stage(photo.dr_stage for photo in document.photos or ()),
        "reasons": " ".join(document.advice.reasons),
        "not_analysed": " ".join(omission_messages),
        "message": " ".join([*document.warnings, *document.skipped]),
    }


def summarize_refusal(message: str) -> SummaryRow:
    return {"status": "refused", "message": message}


def encode_summary(rows: Iterable[SummaryRow], cards: Mapping[FindingSource, Card]) -> bytes:
    """Return summary.csv, with a probability column for each finding of `cards`."""
    columns = [
        *("case", "status", "advice", "urgency", "positive"),
        *(f"{source}_{name}" for source, card in cards.items() for name in card.thresholds),
        *("hms_positive", "amd_stage", "dr_stage", "truth", "reasons", "not_analysed"),
        *("message", "notice"),
    ]
    writer = csv.DictWriter(buffer := io.StringIO(), columns)
    writer.writeheader()
    for row in rows:
        cells = row | {"notice": WORDING["disclaimer"]}
        writer.writerow({column: escape_formula(cell) for column, cell in cells.items()})
    return encode_csv(buffer.getvalue())
