"""Runs Anatomy-Slot on a split through the inference code, and measures what each slot covers."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rich.progress import track
from scipy.optimize import linear_sum_assignment

from engine.errors import Refusal
from engine.io.decoded_image import DecodedImage
from engine.io.format_detection import decode_file
from engine.preprocessing.field_of_view import FieldOfView
from engine.slots.model import Slots
from engine.slots.result import OUTSIDE, PhotoResult
from training.data.fundus_anatomy import get_landmark, read_optional_mask
from training.data.images import read_fundus_field
from training.data.tables import read_table
from training.metrics import compute_dice
from training.slots import zones

MIN_NAMING_DICE = 0.5  # the mean Dice at which a slot takes the name of a zone

type PhotoResults = dict[str, PhotoResult | None]  # by image path; `None` if refused


def predict_or_none(slots: Slots, content: FieldOfView | NDArray[np.uint8]) -> PhotoResult | None:
    """Return `None` if `content` is not a fundus photograph, or if the model refuses it."""
    try:
        return slots.predict(content) if isinstance(content, FieldOfView) else None
    except Refusal:
        return None


def predict_photos(slots: Slots, data_directory: Path, images: Iterable[str]) -> PhotoResults:
    results = {}
    for image in track(list(dict.fromkeys(images)), "Reading photographs"):
        decoded = cast(DecodedImage, decode_file(data_directory / image)[0])
        results[image] = predict_or_none(slots, decoded.content)
    return results


def attach_pair_results(pairs: pd.DataFrame, results: PhotoResults) -> pd.DataFrame:
    """Return the `pairs` with a result for both eyes, in the columns `right` and `left`."""
    pairs = pairs.assign(right=pairs["od"].map(results.get), left=pairs["os"].map(results.get))
    return pairs.dropna(subset=["right", "left"]).reset_index(drop=True)


def predict_pair_probabilities(
    slots: Slots, pairs: pd.DataFrame, use_cross_attention: bool = True
) -> pd.DataFrame:
    comparisons = (
        slots.compare_eyes(right, left, use_cross_attention)
        for right, left in zip(pairs["right"], pairs["left"], strict=True)
    )
    return pd.DataFrame(
        {name: finding.probability for name, finding in comparison.findings.items()}
        for comparison in comparisons
    )


def predict_anatomy(slots: Slots, data_directory: Path, split: str) -> list[dict[str, Any]]:
    """Return the rows of `fundus_anatomy.csv`, with their masks, `field` and `slot_map`.

    `slot_map` is as maps.npz stores it. In a refused photograph, no pixel has a slot.
    """
    records: list[Any] = []
    rows = read_table(data_directory, "fundus_anatomy", split).to_dict("records")
    for row in track(rows, "Reading anatomy"):
        field = read_fundus_field(data_directory / row["image"])
        result = predict_or_none(slots, field)
        slot_map = result.labels if result else np.full((8, 8), OUTSIDE, np.uint8)
        masks = {
            name: read_optional_mask(data_directory, row[name]) for name in ("disc", "vessels")
        }
        records.append(
            row | masks | {"field": field, "slot_map": field.labels_to_file(slot_map, OUTSIDE)}
        )
    return records


def _create_reference_zones(record: dict[str, Any]) -> dict[int, NDArray[np.bool_]]:
    """Return the other zones if both centres are published; otherwise any published disc mask."""
    disc, fovea = (get_landmark(record["field"], record, name) for name in ("disc", "fovea"))
    if disc is None or fovea is None:
        return {} if record["disc"] is None else {zones.DISC: record["disc"]}
    x, y = zones.create_coordinate_grid(224)
    disc_mask = np.hypot(x - disc[0], y - disc[1]) < zones.DISC_RADIUS * np.linalg.norm(
        fovea - disc
    )
    zone_map = record["field"].labels_to_file(zones.draw_zone_map(disc_mask, fovea), OUTSIDE)
    field_mask = record["slot_map"] != OUTSIDE
    return {
        zone: (zone_map == zone) & field_mask
        for zone in range(len(zones.ZONES))
        if zone != zones.DISC
    }


def compute_zone_dice(records: list[dict[str, Any]], slot_count: int) -> pd.DataFrame:
    """Return the mean Dice of each zone (a row) with each slot (a column)."""
    rows = [
        [zone, *(compute_dice(record["slot_map"] == slot, mask) for slot in range(slot_count))]
        for record in records
        for zone, mask in _create_reference_zones(record).items()
    ]
    means = pd.DataFrame(rows, columns=["zone", *range(slot_count)]).groupby("zone").mean()
    return means.rename(index=dict(enumerate(zones.ZONES)))


def assign_slot_names(zone_dice: pd.DataFrame, default_names: tuple[str, ...]) -> list[str]:
    names = list(default_names)
    for zone, slot in zip(*linear_sum_assignment(zone_dice.fillna(0), maximize=True), strict=True):
        if zone_dice.to_numpy()[zone, slot] >= MIN_NAMING_DICE:
            names[slot] = zone_dice.index[zone]
    return names
