"""The case report: triage advice, each image with its findings, and the model versions."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import batched, islice
from typing import NamedTuple

from engine.analysis import Analysis
from engine.case import Localiser
from engine.messages import LOCALISER_NOTE
from engine.predictions import Prediction
from viewer.figures import fundus_panels, primitives, scan_panels
from viewer.figures.layout import (
    GAP,
    MM_PER_INCH,
    FigureLayout,
    FigurePanel,
    LayoutBlock,
    LegendBlock,
    TextBlock,
    arrange_rows,
)
from viewer.figures.recipe import CaseView
from viewer.figures.resolved_view import ResolvedView
from viewer.figures.rnfl_panel import build_rnfl_panel
from viewer.figures.segmentation_overlay import build_segmentation_legend
from viewer.figures.typography import SMALL_FONT_SIZE
from viewer.presentation import hms_text, overlays, text
from viewer.presentation.measurement_text import describe_measurements
from viewer.presentation.text import WORDING, get_eye_title

A4_WIDTH, A4_HEIGHT = 210 / MM_PER_INCH, 297 / MM_PER_INCH
PAGE_BORDER = 0.5  # inches
TITLE_FONT_SIZE = 13
HEADING_FONT_SIZE = 8.5
MAX_SECTIONS = 12
MAX_REASONS = 12
MAX_NOTES = 6


class ReportSection(NamedTuple):
    heading: str
    notes: list[str]
    panels: list[FigurePanel]
    column_count: int


def _build_paragraphs(paragraphs: Sequence[str]) -> list[LayoutBlock]:
    return [TextBlock(paragraph) for paragraph in paragraphs if paragraph.strip()]


def _describe_findings(model_title: str, findings: Mapping[str, Prediction], group: str) -> str:
    descriptions = []
    for name, prediction in findings.items():
        title = text.get_wording(group, name)["title"]
        suffix = " (found)" if prediction.positive else ""
        descriptions.append(f"{title} {text.format_probability(prediction.probability)}{suffix}")
    return f"{model_title}: {'; '.join(descriptions)}." if descriptions else ""


def _describe_omissions(analysis: Analysis) -> str:
    """List the inputs that were not analysed, starting with those that may show retina."""
    omissions = sorted(analysis.not_analysed, key=lambda entry: not entry.code.may_show_retina)
    lines = text.collapse_duplicates(omission.message for omission in omissions)
    if len(lines) > MAX_NOTES:
        lines[MAX_NOTES:] = [f"{len(lines) - MAX_NOTES} more are listed in result.json."]
    return " ".join(["Not analysed:", *lines]) if lines else ""


def _build_scan_section(resolved: ResolvedView) -> ReportSection:
    scan, slice_count = resolved.scan, resolved.slice_count
    title = f"Slice {resolved.slice_index + 1} of {slice_count}" if slice_count > 1 else "Scan"
    panels = [scan_panels.build_bscan_panel(resolved, title, show_scale=True)]
    if resolved.finding:
        summary = text.describe_scan_evidence(scan.sail, resolved.finding)
        title = f"Evidence: {resolved.finding_title}"
        panels.append(scan_panels.build_heatmap_panel(resolved, "evidence", title, "all"))
    else:
        summary = "Scan of the disc."
        panels.append(scan_panels.build_bscan_panel(resolved, "Segmentation", line_mode="all"))
    if shares := resolved.displayed_shares:
        panels.append(scan_panels.build_share_panel(resolved, shares))
    else:
        panels += scan_panels.build_localiser_panels(resolved)
    if scan.rnfl:
        panels.append(build_rnfl_panel(scan.rnfl))
    hms_sentences = [
        _describe_findings("HMS", scan.hms.findings, "findings"),
        *hms_text.describe_stages(scan.hms).values(),
    ]
    remarks = [
        *describe_measurements(scan, includes_thickness=bool(scan.scan.spacing.axial)),
        text.describe_slice_agreement(slice_count),
        *hms_text.describe_disagreements(scan),
        *hms_text.describe_isolated_findings(scan),
        *scan.flags,
    ]
    notes = [
        _describe_findings("SAIL", scan.sail.findings, "findings"),
        " ".join(hms_sentences),
        " ".join(remarks),
    ]
    return ReportSection(
        f"{get_eye_title(scan.scan.eye)}, OCT. {summary}", notes, panels, max(len(panels), 3)
    )


def _build_photo_section(resolved: ResolvedView) -> ReportSection:
    photos = resolved.photos
    panels = [
        fundus_panels.build_slots_panel(resolved, side, get_eye_title(photo.photo.eye))
        for side, photo in enumerate(photos)
    ]
    summary, notes = " ".join(resolved.analysis.pairing), []
    if pair := resolved.pair:
        summary = text.describe_pair_evidence(resolved.analysis, resolved.pair_finding)
        notes.append(_describe_findings("Anatomy-Slot", pair.findings, "pair_findings"))
        heatmaps = overlays.quantize_pair_evidence(pair.findings[resolved.pair_finding])
        for side, levels in enumerate(heatmaps):
            title = f"{photos[side].photo.eye}: {resolved.pair_finding_title}"
            panels.append(fundus_panels.build_photo_panel(resolved, side, title, levels))
    for photo in photos:
        grade = f"{get_eye_title(photo.photo.eye)}: {hms_text.format_grade_title(photo.grading)}."
        notes.append(" ".join([grade, *photo.flags]))
    return ReportSection(f"Photographs. {summary}", notes, panels, 4)


def _build_localiser_section(localiser: Localiser) -> ReportSection:
    panel = primitives.build_plain_image_panel("", localiser.pixels)
    return ReportSection(f"{get_eye_title(localiser.eye)}. {LOCALISER_NOTE}", [], [panel], 4)


def _iterate_sections(analysis: Analysis) -> Iterator[ReportSection]:
    """Yield the pair, the scans, the other photographs in twos, then the localisers."""
    paired_indices = analysis.pair.photos if analysis.pair else ()
    if paired_indices:
        yield _build_photo_section(ResolvedView(analysis, CaseView(photos=paired_indices)))
    for scan_index in range(len(analysis.scans)):
        yield _build_scan_section(ResolvedView(analysis, CaseView(scan=scan_index)))
    other_indices = [index for index in range(len(analysis.photos)) if index not in paired_indices]
    for indices in batched(other_indices, 2, strict=False):
        yield _build_photo_section(ResolvedView(analysis, CaseView(photos=indices)))
    yield from map(_build_localiser_section, analysis.localisers)


def _build_header(resolved: ResolvedView) -> list[LayoutBlock]:
    analysis, advice = resolved.analysis, resolved.analysis.advice
    reasons = list(advice.reasons[:MAX_REASONS])
    if len(advice.reasons) > MAX_REASONS:
        reasons.append("And more.")
    return [
        *_build_paragraphs(resolved.author_lines),
        TextBlock(text.get_triage_title(advice.level), TITLE_FONT_SIZE, bold=True),
        TextBlock(" ".join(reasons), HEADING_FONT_SIZE),
        *_build_paragraphs([_describe_omissions(analysis), *analysis.warnings[:MAX_NOTES]]),
    ]


def _build_body(
    sections: Sequence[ReportSection], illustrated_count: int, total_count: int
) -> list[LayoutBlock]:
    """List `sections`, of the case's `total_count`. The first `illustrated_count` have panels."""
    blocks: list[LayoutBlock] = []
    for index, section in enumerate(sections):
        blocks += [TextBlock(""), TextBlock(section.heading, HEADING_FONT_SIZE, bold=True)]
        blocks += _build_paragraphs(section.notes)
        if index < illustrated_count:
            # A case with one section has space for larger panels.
            blocks += arrange_rows(section.panels, 2 if total_count == 1 else section.column_count)
    if (omitted_count := total_count - len(sections)) > 0:
        blocks.append(TextBlock(f"{omitted_count} more are left out here. The advice covers all."))
    return blocks


def _build_footer(resolved: ResolvedView) -> list[LayoutBlock]:
    legend_entries = [primitives.build_evidence_legend()]
    legend_entries += fundus_panels.build_slot_legend(resolved)
    sentences = [WORDING["map_caveat"]]
    if resolved.analysis.scans:
        legend_entries += build_segmentation_legend(resolved.analysis.scans)
        sentences.append("Lines are a segmentation, dotted where uncertain.")
    sentences += [WORDING["disclaimer"], text.format_model_versions(resolved.analysis.models)]
    notice = TextBlock(" ".join(sentences), SMALL_FONT_SIZE, muted=True)
    return [LegendBlock(legend_entries), notice]


def compose_report(resolved: ResolvedView, fit_page: bool) -> FigureLayout:
    """Lay out a report of A4 width.

    If `fit_page`, the height is A4's too. Starting from the last section, panels and then whole
    sections are removed until the report fits.
    """
    analysis = resolved.analysis
    header, footer = _build_header(resolved), _build_footer(resolved)
    total_count = len(analysis.scans) + (len(analysis.photos) + 1) // 2 + len(analysis.localisers)
    sections = list(islice(_iterate_sections(analysis), MAX_SECTIONS))

    def build_blocks(section_count: int, illustrated_count: int) -> list[LayoutBlock]:
        body = _build_body(sections[:section_count], illustrated_count, total_count)
        return [*header, *body, *footer]

    max_count = len(sections)
    if not fit_page:
        return FigureLayout(A4_WIDTH, build_blocks(max_count, max_count), border=GAP)
    width, height = A4_WIDTH - 2 * PAGE_BORDER, A4_HEIGHT - 2 * PAGE_BORDER
    candidates = [(max_count, count) for count in range(max_count, 0, -1)]
    candidates += [(count, 1) for count in reversed(range(max_count))]
    layouts = (
        FigureLayout(width, build_blocks(*counts), fixed_height=height, border=PAGE_BORDER)
        for counts in candidates
    )
    return next(layout for layout in layouts if sum(layout.measure_blocks()) <= height)
