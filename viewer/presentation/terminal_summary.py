"""The plain-text summary that `retinalens analyze` prints."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from engine.analysis import Analysis
from engine.messages import WITHHELD_NOTE
from engine.predictions import Prediction, get_positive_findings
from engine.privacy import has_unconfirmed_pixels
from engine.scan_analysis import ScanAnalysis
from viewer.presentation import hms_text, text
from viewer.presentation.measurement_text import describe_measurements


def _format_section(heading: str, lines: Iterable[str]) -> list[str]:
    return [heading, *(f"  {line}" for line in lines)]


def _describe_positive_findings(
    findings: Mapping[str, Prediction], group: str, describe_finding: Callable[[str], str]
) -> list[str]:
    return [
        f"{text.get_wording(group, name)['title']}: "
        f"{text.format_probability(findings[name].probability)}. {describe_finding(name)}"
        for name in get_positive_findings(findings)
    ]


def _format_scan(scan: ScanAnalysis, scan_index: int) -> list[str]:
    heading = f"Scan {scan_index}. {text.get_eye_title(scan.scan.eye)}."
    if len(scan.slices) > 1:
        heading += f" {len(scan.slices)} slices."
    stages = hms_text.describe_stages(scan.hms)
    lines = [
        *_describe_positive_findings(
            scan.sail.findings, "findings", partial(text.describe_scan_evidence, scan.sail)
        ),
        *_describe_positive_findings(
            scan.hms.findings, "findings", lambda name: f"By HMS. {stages.get(name, '')}"
        ),
        *hms_text.describe_isolated_findings(scan),
    ]
    if not lines and scan.is_assessed:
        lines.append(text.NO_FINDINGS_MESSAGE)
    lines += describe_measurements(scan, includes_thickness=bool(scan.scan.spacing.axial))
    return _format_section(heading, lines)


def format_summary(analysis: Analysis) -> str:
    advice = analysis.advice
    lines = _format_section(f"{text.get_triage_title(advice.level)}.", advice.reasons)
    for scan_index, scan in enumerate(analysis.scans):
        lines += _format_scan(scan, scan_index)
    for photo_index, photo in enumerate(analysis.photos):
        heading = f"Photo {photo_index}. {text.get_eye_title(photo.photo.eye)}."
        lines += _format_section(heading, [hms_text.format_grade_title(photo.grading)])
    if pair := analysis.pair:
        descriptions = _describe_positive_findings(
            pair.reading.findings, "pair_findings", partial(text.describe_pair_evidence, analysis)
        )
        lines += _format_section("Both photographs.", descriptions or [text.NO_FINDINGS_MESSAGE])
    if has_unconfirmed_pixels(analysis):
        lines.append(f"{WITHHELD_NOTE} To confirm, give --confirm-region or --region.")
    lines += [
        *analysis.all_warnings,
        *text.collapse_duplicates(analysis.skipped),
        text.WORDING["disclaimer"],
    ]
    return "\n".join(line.rstrip() for line in lines)
