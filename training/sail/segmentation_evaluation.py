"""SAIL's layers, lesions and evidence against reference masks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rich.progress import track

from engine.anatomy import BANDS, BELOW_RPE, FLUID, LAYERS, LESIONS, VITREOUS
from engine.layers import Layers, resize_map
from engine.predictions import FloatMap
from engine.sail.model import Sail
from engine.sail.result import SailResult
from training.data.bscans import IRF_VALUE, PED_VALUE, SRF_VALUE, UNLABELLED
from training.data.images import GrayImage, read_grayscale
from training.data.tables import read_table
from training.metrics import bootstrap_mean, bootstrap_ratio, compute_dice
from training.model_card import TableRows

# The values of a mask in oct_lesions.csv.
LESION_MASK_VALUES = {"irf": IRF_VALUE, "srf": SRF_VALUE, "ped": PED_VALUE}
BELOW_BRUCH_VALUE = 4
NEAR_ROW_COUNT = 10  # above or below a lesion


def _iterate_predictions(
    sail: Sail, data_directory: Path, table_name: str, split: str
) -> Iterator[tuple[dict[Any, Any], GrayImage, SailResult]]:
    """Yield each row, its mask and its result. Scans are not cropped, so that masks align."""
    rows = read_table(data_directory, table_name, split).to_dict("records")
    for row in track(rows, f"Reading {table_name}"):
        pixels = read_grayscale(data_directory / row["image"])
        (result,) = sail.predict_slices(pixels[None], cams=False)
        yield row, read_grayscale(data_directory / row["mask"]), result


def compute_relevance_accuracy(relevance: FloatMap, mask: NDArray[np.uint8]) -> tuple[float, float]:
    """Return relevance mass and rank accuracy (RMA and RRA, the paper's equation 1).

    Tied pixels share the last ranks evenly.
    """
    retina = ~np.isin(mask, (VITREOUS, BELOW_RPE, UNLABELLED))
    mass, pixel_count = resize_map(relevance.clip(0), mask.shape), retina.sum()
    cutoff = np.sort(mass, axis=None)[-pixel_count]
    is_above, is_tied = mass > cutoff, mass == cutoff
    hits = (is_above & retina).sum() + (pixel_count - is_above.sum()) * retina[is_tied].mean()
    return float(mass[retina].sum() / (mass.sum() or 1)), float(hits / pixel_count)


def measure_layers(sail: Sail, data_directory: Path, split: str) -> pd.DataFrame:
    """Return oct_layers.csv's rows with each layer's Dice, and the RMA and RRA given fluid."""
    records = []
    for row, target, result in _iterate_predictions(sail, data_directory, "oct_layers", split):
        predicted = result.layers.render_mask(*target.shape)
        for value, name in enumerate(LAYERS):
            row[name] = compute_dice((predicted == value) & (target != UNLABELLED), target == value)
        row["RMA"] = row["RRA"] = np.nan
        if (target == FLUID).any() and (dme := result.findings.get("dme")):
            row["RMA"], row["RRA"] = compute_relevance_accuracy(dme.evidence, target)
        records.append(row)
    return pd.DataFrame(records, columns=["source", "image", *LAYERS, "RMA", "RRA"])


def tabulate_layer_dice(measurements: pd.DataFrame) -> TableRows:
    bands = list(BANDS[1:-1])
    return [
        {"source": source, "scans": len(group)}
        | {"seven layers": bootstrap_mean(group[bands].mean(axis=1), group["image"])}
        | {
            name: float(group[name].mean()) if group[name].count() else None
            for name in (*bands, "fluid")
        }
        for source, group in measurements.groupby("source")
    ]


def tabulate_relevance_accuracy(measurements: pd.DataFrame) -> TableRows:
    return [
        {"source": source, "scans": len(group)}
        | {name: bootstrap_mean(group[name], group["image"]) for name in ("RMA", "RRA")}
        for source, group in measurements.dropna(subset="RMA").groupby("source")
    ]


def compare_lesions(layers: Layers, target: GrayImage) -> dict[str, float]:
    """Return the pixel counts of each lesion's Dice, and the mean error of Bruch's membrane."""
    height, width = target.shape
    if layers.lesions and (mask := layers.render_lesions(height, width)) is not None:
        predictions = {name: mask == value for value, name in enumerate(LESIONS, 1)}
        bruch = layers.lesions.bruch
    else:  # such weights have one kind of fluid, and no line under the RPE's underside
        predictions, bruch = {"irf": layers.render_mask(height, width) == FLUID}, layers.lines[-1]
    is_below = target == BELOW_BRUCH_VALUE
    errors = abs(resize_map(bruch[None], (1, width))[0] * height - is_below.argmax(0))
    counts = {"bruch_error": float(errors[is_below.any(0)].mean())}
    for name, predicted in predictions.items():
        expected = target == LESION_MASK_VALUES[name]
        counts[f"{name}_overlap"] = 2 * int((predicted & expected).sum())
        counts[f"{name}_total"] = int(predicted.sum() + expected.sum())
    return counts


def measure_evidence_near_lesions(evidence: FloatMap, target: GrayImage) -> dict[str, float]:
    """Return the shares of positive `evidence`, and of the image, near `target`'s lesions."""
    is_lesion = np.isin(target, list(LESION_MASK_VALUES.values()))
    if not is_lesion.any():
        return {}
    kernel = np.ones((2 * NEAR_ROW_COUNT + 1, 1), np.uint8)
    is_near = cv2.dilate(is_lesion.view(np.uint8), kernel) > 0
    mass = resize_map(evidence.clip(0), target.shape)
    return {"evidence_near": mass[is_near].sum() / (mass.sum() or 1), "area_near": is_near.mean()}


def measure_lesions(sail: Sail, data_directory: Path, split: str) -> pd.DataFrame:
    """Return a row for each of oct_lesions.csv's, or none if the data has no such table."""
    records = []
    for row, target, result in _iterate_predictions(sail, data_directory, "oct_lesions", split):
        row |= compare_lesions(result.layers, target)
        row |= {name: (target == value).any() for name, value in LESION_MASK_VALUES.items()}
        if amd := result.findings.get("amd"):
            row |= measure_evidence_near_lesions(amd.evidence, target)
        records.append(row)
    return pd.DataFrame(records)


def _count_cases(group: pd.DataFrame) -> dict[str, int]:
    return {"scans": len(group), "patients": int(group["patient"].nunique())}


def tabulate_lesion_dice(measurements: pd.DataFrame) -> TableRows:
    return [
        {"source": source, "lesion": name}
        | _count_cases(group[group[name]])
        | {
            "Dice": bootstrap_ratio(
                group[f"{name}_overlap"], group[f"{name}_total"], group["patient"]
            )
        }
        for name in LESIONS
        if f"{name}_total" in measurements
        for source, group in measurements.groupby("source")
        if group[name].any()
    ]


def tabulate_lesion_means(measurements: pd.DataFrame, titles: dict[str, str]) -> TableRows:
    """Return, for each source, the mean of each column that is a key of `titles`."""
    if not set(titles) <= set(measurements.columns):
        return []
    return [
        {"source": source}
        | _count_cases(group)
        | {title: bootstrap_mean(group[name], group["patient"]) for name, title in titles.items()}
        for source, group in measurements.dropna(subset=list(titles)).groupby("source")
    ]
