"""Monthly tables of the audit log: advice, deferral, agreement, drift and confusions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from engine.triage import TriageLevel

from viewer.audit.reading import AuditReading
from viewer.audit.subjects import SubjectKind
from viewer.presentation.text import WORDING, get_wording

ReportRow = dict[str, str | int]  # by column title

KIND_TITLES: dict[SubjectKind, str] = {
    "scan": "B-scans",
    "volume": "Volumes",
    "circle": "Circle scans",
    "photo": "Photographs",
    "pair": "Pairs",
}
MIN_DRIFT_SAMPLE_SIZE = 20  # readings, both in the month and before it
DRIFT_SIGNIFICANCE_LEVEL = 0.01
EMPTY_CELL = "–"


class ReportTable(NamedTuple):
    title: str
    note: str
    rows: list[ReportRow]


def _group_readings(readings: Iterable[AuditReading], *names: str) -> list[list[AuditReading]]:
    """Return the groups of `readings` that share the attributes `names`, sorted by them."""
    get_key = attrgetter(*names)
    return [list(group) for _, group in groupby(sorted(readings, key=get_key), get_key)]


def _format_diagnoses(names: Iterable[str]) -> str:
    return ", ".join(sorted(get_wording("diagnoses", name)["title"] for name in names))


def _format_rate(outcomes: Sequence[bool]) -> str:
    return f"{fmean(outcomes):.0%} of {len(outcomes)}" if outcomes else EMPTY_CELL


def _format_drift(current: Sequence[float], earlier: Sequence[float]) -> str:
    if min(len(current), len(earlier)) < MIN_DRIFT_SAMPLE_SIZE:
        return EMPTY_CELL
    from scipy.stats import ks_2samp  # slow to import

    test = ks_2samp(current, earlier, method="asymp")
    distance = f"{test.statistic:.2f}"
    return f"{distance} shifted" if test.pvalue < DRIFT_SIGNIFICANCE_LEVEL else distance


def _build_advice_rows(readings: Sequence[AuditReading]) -> list[ReportRow]:
    rows: list[ReportRow] = []
    level_names = [level.name.lower() for level in TriageLevel]
    for group in _group_readings(readings, "month"):
        levels = {reading.analysis: reading.urgency or reading.action for reading in group}
        counts = Counter(levels.values())
        cells = {WORDING["advice"][name]: counts[name] for name in level_names}
        rows.append({"Month": group[0].month, "Analyses": counts.total(), **cells})
    return rows


def _build_monitoring_rows(readings: Sequence[AuditReading]) -> list[ReportRow]:
    rows: list[ReportRow] = []
    earlier_abnormalities: dict[SubjectKind, list[float]] = defaultdict(list)
    for group in _group_readings(readings, "month", "kind"):
        kind, abnormalities = group[0].kind, [reading.abnormality for reading in group]
        deferrals = [bool(reading.deferred) for reading in group if reading.deferred is not None]
        agreements = [reading.is_confirmed for reading in group if reading.clinician]
        rows.append(
            {
                "Month": group[0].month,
                "Kind": KIND_TITLES[kind],
                "Flagged": _format_rate([bool(reading.flags) for reading in group]),
                "Deferral rate": _format_rate(deferrals),
                "Agreement": _format_rate(agreements),
                "Mean abnormality": f"{fmean(abnormalities):.2f}",
                "Drift": _format_drift(abnormalities, earlier_abnormalities[kind]),
            }
        )
        earlier_abnormalities[kind] += abnormalities
    return rows


def _build_confusion_rows(readings: Sequence[AuditReading]) -> list[ReportRow]:
    counts = Counter(
        (
            reading.month,
            reading.kind,
            _format_diagnoses(reading.diagnoses),
            _format_diagnoses(reading.clinician),
        )
        for reading in readings
        if not reading.is_confirmed
    )
    return [
        {
            "Month": month,
            "Kind": KIND_TITLES[kind],
            "Models": model_diagnoses,
            "Clinician": clinician_diagnoses,
            "Count": count,
        }
        for (month, kind, model_diagnoses, clinician_diagnoses), count in sorted(counts.items())
    ]


def build_report_tables(readings: Sequence[AuditReading]) -> list[ReportTable]:
    return [
        ReportTable("Advice", "Months are in UTC.", _build_advice_rows(readings)),
        ReportTable(
            "Deferral, agreement and drift",
            "Deferral is among the B-scans that went to the bridge, and agreement among the "
            "readings that a clinician judged. Drift is the Kolmogorov–Smirnov distance of the "
            f"month's abnormality from all earlier months', given {MIN_DRIFT_SAMPLE_SIZE} of each.",
            _build_monitoring_rows(readings),
        ),
        ReportTable(
            "Stage and diagnosis confusions",
            "Where a clinician named a diagnosis that the models had not.",
            _build_confusion_rows(readings),
        ),
    ]
