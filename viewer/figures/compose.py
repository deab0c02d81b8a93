"""Arrange panels into each kind of journal figure: three of one case, and two grids of several."""

from collections.abc import Sequence

from engine.errors import Refusal
from engine.predictions import Prediction
from viewer.figures import fundus_panels, scan_panels, volume_panels
from viewer.figures.layout import (
    MM_PER_INCH,
    FigureLayout,
    FigurePanel,
    LayoutBlock,
    LegendBlock,
    TextBlock,
    arrange_rows,
)
from viewer.figures.primitives import build_evidence_legend
from viewer.figures.recipe import GRID_KINDS, FigureRecipe
from viewer.figures.resolved_view import (
    HMS_METHOD,
    METHOD_TITLES,
    STAGE_METHOD,
    ResolvedView,
    get_method_title,
    select_item,
)
from viewer.figures.rnfl_panel import build_rnfl_panel
from viewer.figures.segmentation_overlay import build_segmentation_legend
from viewer.presentation import overlays
from viewer.presentation.hms_text import format_stage_contrast
from viewer.presentation.text import WORDING, format_probability, get_eye_title, get_slot_wording

COLUMN_WIDTHS_MM = {"single": 89, "double": 183}
FOOTER_FONT_SIZE = 5.5


def _build_heading(resolved: ResolvedView, *details: str) -> list[LayoutBlock]:
    """Join the author's entries and the non-empty `details`. Return no block if all are empty."""
    heading = "  ·  ".join([*resolved.author_lines, *filter(None, details)])
    return [TextBlock(heading, bold=True)] if heading else []


def _format_prediction(title: str, prediction: Prediction) -> str:
    summary = f"{title}, {format_probability(prediction.probability)}"
    return summary if prediction.positive else f"{summary}, not found"


def _format_scan_prediction(resolved: ResolvedView, method: str) -> str:
    prediction = resolved.get_prediction(method)
    if not prediction:
        return ""
    summary = _format_prediction(resolved.finding_title, prediction)
    return f"{summary} (whole volume)" if resolved.slice_count > 1 else summary


def _build_slice_panels(resolved: ResolvedView) -> list[FigurePanel]:
    method, line_mode = resolved.view.method, resolved.view.lines
    panels = [scan_panels.build_bscan_panel(resolved, resolved.slice_title, show_scale=True)]
    if line_mode != "none":
        panels.append(scan_panels.build_bscan_panel(resolved, "Segmentation", line_mode=line_mode))
    if resolved.finding:
        levels = resolved.quantize_map(method)
        if levels is None:
            raise Refusal(f"The result holds no map by {method!r}.")
        subject = _format_scan_prediction(resolved, method)
        if method == STAGE_METHOD and (staging := resolved.slice_result.hms.amd_stage):
            subject = format_stage_contrast(staging)
        title = f"{get_method_title(method)}: {subject}"
        panels.append(scan_panels.build_bscan_panel(resolved, title, levels=levels))
    if shares := resolved.displayed_shares:
        panels.append(scan_panels.build_share_panel(resolved, shares))
    if resolved.scan.rnfl:
        panels.append(build_rnfl_panel(resolved.scan.rnfl))
    return panels


def _build_slice_legend(resolved: ResolvedView) -> LegendBlock:
    entries = [build_evidence_legend()] if resolved.finding else []
    if resolved.view.lines != "none":
        entries += build_segmentation_legend([resolved.scan])
    return LegendBlock(entries)


def _compose_scan(recipe: FigureRecipe, resolved: ResolvedView) -> list[LayoutBlock]:
    panels = scan_panels.build_localiser_panels(resolved) + _build_slice_panels(resolved)
    if recipe.width == "single":
        column_count = 2 if len(panels) == 5 else 1
    else:
        column_count = 2 if len(panels) in (2, 4) else 3
    rows = arrange_rows(panels, column_count)
    return [*_build_heading(resolved), *rows, _build_slice_legend(resolved)]


def _compose_volume(recipe: FigureRecipe, resolved: ResolvedView) -> list[LayoutBlock]:
    if resolved.slice_count < 2:
        raise Refusal("This scan is no volume.")

    def arrange_panels(panels: list[FigurePanel]) -> list[LayoutBlock]:
        return arrange_rows(panels, 2 if recipe.width == "single" else max(len(panels), 3))

    slice_panels = _build_slice_panels(resolved)
    overview_panels = scan_panels.build_localiser_panels(resolved)
    probability_panel, legend_entries = volume_panels.build_probability_panel(resolved)
    lesion_blocks: list[LayoutBlock] = []
    if resolved.scan.scan.pattern != "radial":
        if lesions := resolved.scan.lesions:
            lesion_panels, lesion_entry = volume_panels.build_lesion_panels(resolved, lesions)
            lesion_blocks = [*arrange_panels(lesion_panels), LegendBlock([lesion_entry])]
        thickness_panel, thickness_entry = volume_panels.build_thickness_panel(resolved)
        overview_panels += [volume_panels.build_evidence_panel(resolved), thickness_panel]
        legend_entries.insert(0, thickness_entry)
    return [
        *_build_heading(resolved),
        *arrange_panels(slice_panels),
        _build_slice_legend(resolved),
        *arrange_panels([*overview_panels, probability_panel]),
        LegendBlock(legend_entries),
        *lesion_blocks,
    ]


def _build_pair_panels(resolved: ResolvedView, eye_labels: list[str]) -> list[FigurePanel]:
    """Return each eye's evidence, the selected slot's attention, and the attention matrix."""
    pair, query_side, slot_index = resolved.pair, resolved.view.side, resolved.view.slot
    assert pair
    heatmaps = overlays.quantize_pair_evidence(pair.findings[resolved.pair_finding])
    panels = [
        fundus_panels.build_photo_panel(resolved, side, f"{eye_labels[side]}: evidence", levels)
        for side, levels in enumerate(heatmaps)
    ]
    key_side, attention = 1 - query_side, pair.attention[query_side]
    query_eye, key_eye = eye_labels[query_side], eye_labels[key_side]
    slot = select_item(get_slot_wording(resolved.analysis.slots), slot_index, "slot")
    slots_title = f"{key_eye}: attention from {query_eye}'s {slot['title'].lower()}"
    matrix_title = f"Attention, {query_eye} (rows) to {key_eye}, %"
    weights = attention[slot_index].tolist()
    return [
        *panels,
        fundus_panels.build_slots_panel(resolved, key_side, slots_title, weights=weights),
        fundus_panels.build_attention_panel(attention, matrix_title),
    ]


def _compose_eyes(recipe: FigureRecipe, resolved: ResolvedView) -> list[LayoutBlock]:
    eyes = [photo.photo.eye for photo in resolved.photos]
    eye_labels = [eye or get_eye_title(None) for eye in eyes]
    panels = [
        fundus_panels.build_photo_panel(resolved, side, get_eye_title(eye))
        for side, eye in enumerate(eyes)
    ]
    panels += [
        fundus_panels.build_slots_panel(resolved, side, f"{label}: slots")
        for side, label in enumerate(eye_labels)
    ]
    legend_entries, model_summary = fundus_panels.build_slot_legend(resolved), ""
    if pair := resolved.pair:
        prediction = pair.findings[resolved.pair_finding]
        model_summary = f"Model: {_format_prediction(resolved.pair_finding_title, prediction)}"
        panels += _build_pair_panels(resolved, eye_labels)
        legend_entries.insert(0, build_evidence_legend())
    rows = arrange_rows(panels, 2 if recipe.width == "single" else min(len(panels), 4))
    return [*_build_heading(resolved, model_summary), *rows, LegendBlock(legend_entries)]


def _arrange_grid_case(
    recipe: FigureRecipe, panels: list[FigurePanel], case_index: int
) -> list[LayoutBlock]:
    """If each case fits in one row, only the first keeps its titles, as the column headers."""
    column_count = min(len(panels), 3 if recipe.width == "single" else 6)
    if case_index > 0 and column_count == len(panels):
        for panel in panels:
            panel.title = ""
    return arrange_rows(panels, column_count)


def _compose_method_grid(recipe: FigureRecipe, views: Sequence[ResolvedView]) -> list[LayoutBlock]:
    for method in recipe.methods:
        if method not in METHOD_TITLES:
            expected = ", ".join(METHOD_TITLES)
            raise Refusal(f"Invalid `methods` entry {method!r}; expected one of {expected}.")
    blocks: list[LayoutBlock] = []
    for case_index, resolved in enumerate(views):
        panels = [scan_panels.build_bscan_panel(resolved, "Scan", show_scale=True)]
        panels += [
            scan_panels.build_heatmap_panel(resolved, method, get_method_title(method))
            for method in recipe.methods
        ]
        details = [resolved.slice_title]
        if sail_summary := _format_scan_prediction(resolved, "evidence"):
            details.append(f"SAIL: {sail_summary}")
        if HMS_METHOD in recipe.methods and (prediction := resolved.get_prediction(HMS_METHOD)):
            details.append(f"HMS: {format_probability(prediction.probability)}")
        blocks += _build_heading(resolved, *details)
        blocks += _arrange_grid_case(recipe, panels, case_index)
    return [*blocks, LegendBlock([build_evidence_legend()])]


def _compose_slot_grid(recipe: FigureRecipe, views: Sequence[ResolvedView]) -> list[LayoutBlock]:
    blocks: list[LayoutBlock] = []
    for case_index, resolved in enumerate(views):
        side = min(resolved.view.side, len(resolved.photos) - 1)
        slots = get_slot_wording(resolved.analysis.slots)
        panels = [
            fundus_panels.build_photo_panel(resolved, side, "Photograph"),
            fundus_panels.build_slots_panel(resolved, side, "Every slot", labelled=False),
        ]
        for slot_index in recipe.slots:
            title = select_item(slots, slot_index, "slot")["title"]
            one_hot = [1.0 if index == slot_index else 0.0 for index in range(len(slots))]
            panels.append(
                fundus_panels.build_slots_panel(
                    resolved, side, title, weights=one_hot, labelled=False
                )
            )
        blocks += _build_heading(resolved, get_eye_title(resolved.photos[side].photo.eye))
        blocks += _arrange_grid_case(recipe, panels, case_index)
    return [*blocks, LegendBlock(fundus_panels.build_slot_legend(views[0], numbered=False))]


_SINGLE_CASE_COMPOSERS = {"scan": _compose_scan, "volume": _compose_volume, "eyes": _compose_eyes}
_GRID_COMPOSERS = {"methods": _compose_method_grid, "slots": _compose_slot_grid}


def compose_figure(recipe: FigureRecipe, views: Sequence[ResolvedView]) -> FigureLayout:
    """Lay out any `recipe.kind` except "report", which `compose_report` handles."""
    is_grid = recipe.kind in GRID_KINDS
    if is_grid:
        blocks = _GRID_COMPOSERS[recipe.kind](recipe, views)
    else:
        blocks = _SINGLE_CASE_COMPOSERS[recipe.kind](recipe, views[0])
    blocks.append(TextBlock(WORDING["disclaimer"], FOOTER_FONT_SIZE, muted=True))
    width = COLUMN_WIDTHS_MM[recipe.width] / MM_PER_INCH
    return FigureLayout(width, blocks, has_panel_letters=not is_grid)
