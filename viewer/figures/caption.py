"""A figure's draft caption: the image processing applied, and the source of each diagnosis."""

from collections.abc import Iterator, Sequence

from engine.predictions import Prediction
from viewer.figures.recipe import FULL_WINDOW, FigureRecipe
from viewer.figures.resolved_view import HMS_METHODS, ResolvedView, get_method_title
from viewer.figures.scan_panels import compute_axial_stretch
from viewer.presentation import text
from viewer.presentation.hms_text import format_stage_title
from viewer.presentation.measurement_text import describe_measurements
from viewer.presentation.text import WORDING

INTRODUCTIONS = {
    "scan": "An OCT B-scan with its segmentation and the model's map.",
    "volume": "An OCT volume: one slice, en face views, and each finding along the slices.",
    "eyes": "Fundus photographs, divided into slots by Anatomy-Slot.",
    "methods": "OCT B-scans (rows) explained by each method (columns).",
    "slots": "Fundus photographs (rows) and the slots of Anatomy-Slot (columns).",
    "report": "One case, as RetinaLens reads it.",
}
COLOUR_SCALE_NOTE = (
    "Evidence is in logits on a scale that is the same for every picture: warm for the finding and "
    "blue against. A class activation map of SAIL's is scaled to the peak of the evidence."
)


def _describe_prediction(model_title: str, finding_title: str, prediction: Prediction) -> str:
    probability = text.format_probability(prediction.probability)
    verdict = text.format_verdict(prediction).lower().replace(" ·", ";")
    return f"Model ({model_title}): {finding_title}, {probability} ({verdict})."


def _describe_scan(recipe: FigureRecipe, resolved: ResolvedView) -> Iterator[str]:
    view = resolved.view
    yield f"{resolved.slice_title}."
    if prediction := resolved.get_prediction(view.method):
        model_title = "HMS" if view.method in HMS_METHODS else "SAIL"
        yield _describe_prediction(model_title, resolved.finding_title, prediction)
        if resolved.finding == "amd" and (staging := resolved.scan.hms.amd_stage):
            yield f"Model (HMS): {format_stage_title(staging)}."
        yield text.describe_slice_agreement(resolved.slice_count)
        if recipe.kind != "methods":
            yield f"Map: {get_method_title(view.method)}."
    if recipe.kind != "methods":
        yield from describe_measurements(resolved.scan, includes_thickness=recipe.kind == "volume")
    if stretch := compute_axial_stretch(resolved):
        yield f"Depth is stretched {stretch:.1f}-fold."
    else:
        yield "The vertical stretch is unknown: the spacing was not given."
    if view.contrast == 1:
        yield "Contrast is unchanged."
    else:
        yield f"Contrast is scaled linearly by {view.contrast:.2f}."
    if resolved.scan.scan.crop.inverted:
        yield "The export's grey was inverted."


def _describe_photos(recipe: FigureRecipe, resolved: ResolvedView) -> Iterator[str]:
    if resolved.view.red_free:
        yield "The photographs are red-free (the green channel)."
    if recipe.kind == "eyes" and (pair := resolved.pair):
        prediction = pair.findings[resolved.pair_finding]
        yield _describe_prediction("Anatomy-Slot", resolved.pair_finding_title, prediction)
        yield "Evidence is drawn on the green channel."
        yield text.describe_attention_gain(pair)
    if resolved.analysis.anchored:
        yield "The slots were trained towards anatomy."


def _describe_case(recipe: FigureRecipe, resolved: ResolvedView) -> Iterator[str]:
    yield from (f"{line}." for line in resolved.author_lines)
    if recipe.kind in ("eyes", "slots"):
        yield from _describe_photos(recipe, resolved)
    elif recipe.kind != "report":
        yield from _describe_scan(recipe, resolved)
    if resolved.view.window != FULL_WINDOW:
        yield "The picture is cropped."
    if resolved.view.marks:
        yield "Arrows and labels are the author's."


def build_caption(recipe: FigureRecipe, views: Sequence[ResolvedView]) -> str:
    lines = [INTRODUCTIONS[recipe.kind]]
    for row_number, resolved in enumerate(views, 1):
        sentences = [f"Row {row_number}."] if len(views) > 1 else []
        sentences += filter(None, _describe_case(recipe, resolved))
        if sentences:
            lines.append(" ".join(sentences))
    if recipe.kind != "slots":
        lines.append(f"{COLOUR_SCALE_NOTE} {WORDING['map_caveat']}")
    versions = (text.format_model_versions(resolved.analysis.models) for resolved in views)
    return "\n".join([*lines, *dict.fromkeys(versions), WORDING["disclaimer"], ""])
