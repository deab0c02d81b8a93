"""The distribution of each finding's evidence over the layers, in many cases (SAIL's table 2)."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine.anatomy import LAYERS, LESIONS
from engine.errors import Refusal
from viewer.audit.report import ReportRow, ReportTable
from viewer.presentation.text import WORDING, get_wording
from viewer.results.loader import read_document
from viewer.results.schema import SailFindingRecord

LAYER_LABELS = [WORDING["structures"][layer]["short"] for layer in LAYERS]


def _collect_findings(directories: Iterable[Path]) -> dict[str, list[SailFindingRecord]]:
    """Return each finding's records, by its title, from the scans in which it is positive."""
    records = defaultdict(list)
    for directory in directories:
        with suppress(Refusal):
            for _, name, finding in read_document(directory).iterate_findings():
                if isinstance(finding, SailFindingRecord) and finding.positive:
                    records[name].append(finding)
    return {get_wording("findings", name)["title"]: records[name] for name in sorted(records)}


def _build_dominance_row(title: str, shares: NDArray[np.float64]) -> ReportRow:
    scan_count = len(shares)
    top_indices = np.argsort(-shares, axis=1, kind="stable")[:, :3]
    ((modal_indices, modal_count),) = Counter(map(frozenset, top_indices.tolist())).most_common(1)
    dominant_counts = Counter(top_indices[:, 0].tolist()).most_common(2)
    return {
        "Finding": title,
        "Scans": scan_count,
        "Dominant layers": ", ".join(
            f"{LAYER_LABELS[index]} {count / scan_count:.0%}" for index, count in dominant_counts
        ),
        "Usual top three": ", ".join(LAYER_LABELS[index] for index in sorted(modal_indices)),
        "Top-three frequency": f"{modal_count / scan_count:.0%}",
        "Top-three ratio": f"{np.take_along_axis(shares, top_indices, 1).sum(1).mean():.0%}",
    }


def _build_mean_row(title: str, shares: NDArray[np.float64]) -> ReportRow:
    percentages = (f"{share:.0%}" for share in shares.mean(0))
    return {"Finding": title, **dict(zip(LAYER_LABELS, percentages, strict=True))}


def _build_lesion_tables(records: dict[str, list[SailFindingRecord]]) -> list[ReportTable]:
    """Return one table, or none if no result has lesion classes."""
    rows: list[ReportRow] = []
    for title, findings in records.items():
        if shares := [finding.lesions for finding in findings if finding.lesions]:
            means = {
                get_wording("lesions", name)["short"]: f"{np.mean([s[name] for s in shares]):.0%}"
                for name in LESIONS
            }
            rows.append({"Finding": title, "Scans": len(shares), **means})
    note = "By layer, these count as fluid and as the tissue below the RPE."
    return [ReportTable("Mean share of evidence by lesion", note, rows)] if rows else []


def build_cohort_tables(directories: Iterable[Path]) -> list[ReportTable]:
    """Summarise the results in `directories`, skipping any that cannot be read."""
    records = _collect_findings(directories)
    findings = [
        (title, np.array([[record.layers[layer] for layer in LAYERS] for record in records[title]]))
        for title in records
    ]
    return [
        ReportTable(
            "Dominant layers",
            "Over the scans in which SAIL found each finding. A dominant layer comes first in that "
            "share of them. The ratio is the mean share of evidence in a scan's own top three.",
            [_build_dominance_row(title, shares) for title, shares in findings],
        ),
        ReportTable(
            "Mean share of evidence by layer",
            "A thick layer gathers more by its area alone.",
            [_build_mean_row(title, shares) for title, shares in findings],
        ),
        *_build_lesion_tables(records),
    ]
