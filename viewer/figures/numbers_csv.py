"""The values behind a figure as CSV, one per row."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine.lesions import Lesions
from engine.predictions import Prediction
from engine.rnfl import RnflProfile, compute_angles
from engine.spreadsheet import escape_formula
from engine.thickness import list_rounded_values
from viewer.figures.recipe import CaseView, FigureRecipe
from viewer.figures.resolved_view import ResolvedView
from viewer.presentation.text import WORDING

COLUMNS = ("row", "label", "picture", "quantity", "of", "value", "notice")


class FigureValue(NamedTuple):
    quantity: str
    subject: str  # a finding, structure, sector, slot or stage
    value: float | None  # None if the image is ungradable


def _iterate_predictions(source: str, findings: Mapping[str, Prediction]) -> Iterator[FigureValue]:
    for finding, prediction in findings.items():
        yield FigureValue(f"{source} probability", finding, prediction.probability)
        yield FigureValue(f"{source} threshold", finding, prediction.threshold)


def _iterate_lesion_values(lesions: Lesions) -> Iterator[FigureValue]:
    for lesion, size in lesions.measurements.items():
        yield FigureValue(f"greatest area, {size.area_unit}", lesion, size.area)
        yield FigureValue(f"greatest height, {size.height_unit}", lesion, size.max_height)
        for extent, volume in (size.volume_nl or {}).items():
            yield FigureValue(f"volume {extent}, nL", lesion, volume)


def _iterate_rnfl_values(profile: RnflProfile) -> Iterator[FigureValue]:
    angles = (f"{angle:.1f} degrees" for angle in compute_angles(len(profile.values)))
    curve = dict(zip(angles, list_rounded_values(profile.values), strict=True))
    for subject, value in (
        {"global": profile.global_mean} | (profile.sectors or {}) | curve
    ).items():
        yield FigureValue(f"RNFL thickness, {profile.unit}", subject, value)


def _iterate_scan_values(resolved: ResolvedView, methods: Sequence[str]) -> Iterator[FigureValue]:
    scan, thickness, part = resolved.scan, resolved.scan.thickness, resolved.view.part
    yield from _iterate_predictions("SAIL", scan.sail.findings)
    yield from _iterate_predictions("HMS", scan.hms.findings)
    for layer, share in resolved.area_shares.items():
        yield FigureValue("share of area", layer, share)
    for method in methods:
        for layer, share in (resolved.compute_shares(method) or {}).items():
            yield FigureValue(f"share of {method} for {resolved.finding}", layer, share)
    if thickness.extent and part in thickness.maps:
        for sector, value in thickness.etdrs(part).items():
            yield FigureValue(f"{part} thickness, um", sector, value)
    if staging := scan.hms.amd_stage:
        for stage, stage_probability in staging.probabilities.items():
            yield FigureValue("AMD stage probability", stage, stage_probability)
    if scan.lesions:
        yield from _iterate_lesion_values(scan.lesions)
    if scan.rnfl:
        yield from _iterate_rnfl_values(scan.rnfl)
    if resolved.slice_count > 1:
        for slice_number, (result, _) in enumerate(scan.slices, 1):
            for finding, prediction in result.findings.items():
                probability = prediction.probability if result.is_scan else None
                yield FigureValue(f"SAIL probability on slice {slice_number}", finding, probability)


def _iterate_photo_values(resolved: ResolvedView) -> Iterator[FigureValue]:
    slots = resolved.analysis.slots
    for photo in resolved.photos:
        eye = photo.photo.eye or "unknown eye"
        pixel_counts = np.bincount(photo.reading.labels.ravel(), minlength=256)[: len(slots)]
        for slot, share in zip(slots, pixel_counts / pixel_counts.sum(), strict=True):
            value = float(share) if photo.reading.shows_retina else None
            yield FigureValue(f"{eye} share of the field", slot, value)
        for stage, probability in photo.grading.probabilities.items():
            value = None if photo.grading.deferred else probability
            yield FigureValue(f"{eye} DR stage probability", stage, value)
    if pair := resolved.pair:
        yield from _iterate_predictions("pair", pair.findings)
        for (side, query_index, key_index), weight in np.ndenumerate(pair.attention):
            quantity = f"attention from {('OD', 'OS')[side]} {slots[query_index]}"
            yield FigureValue(quantity, slots[key_index], float(weight))


def _iterate_images(
    recipe: FigureRecipe, resolved: ResolvedView
) -> Iterator[tuple[str, Iterator[FigureValue]]]:
    """Yield the `picture` column and the values of each image that the figure shows."""
    analysis = resolved.analysis
    match recipe.kind:
        case "scan" | "volume":
            yield "scan", _iterate_scan_values(resolved, [resolved.view.method])
        case "methods":
            yield "scan", _iterate_scan_values(resolved, recipe.methods)
        case "eyes" | "slots":
            yield "photographs", _iterate_photo_values(resolved)
        case "report":
            for scan_index in range(len(analysis.scans)):
                scan_view = ResolvedView(analysis, CaseView(scan=scan_index))
                yield f"scan {scan_index}", _iterate_scan_values(scan_view, ["evidence"])
            if analysis.photos:
                yield "photographs", _iterate_photo_values(resolved)


def build_numbers_csv(recipe: FigureRecipe, views: Sequence[ResolvedView]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(COLUMNS)
    for row_number, resolved in enumerate(views, 1):
        for image_name, values in _iterate_images(recipe, resolved):
            for quantity, subject, value in values:
                labels = map(escape_formula, (resolved.view.label, image_name, quantity, subject))
                formatted_value = "" if value is None else f"{value:.6g}"
                writer.writerow([row_number, *labels, formatted_value, WORDING["disclaimer"]])
    return buffer.getvalue()
