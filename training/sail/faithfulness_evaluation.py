"""Deletion, insertion and ROAD of SAIL's evidence, of a random map and of a plain classifier's."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from rich.progress import track
from torch import Tensor

from engine.hms.model import Hms
from engine.predictions import FloatMap
from engine.preprocessing.bscan import preprocess_bscan
from engine.sail.faithfulness import (
    compute_curve_area,
    compute_curves,
    create_random_map,
    rank_pixels,
)
from engine.sail.model import Sail
from training.data.images import GrayImage, read_grayscale
from training.data.tables import sample_groups
from training.metrics import bootstrap_mean
from training.model_card import TableRows
from training.scan_evaluation import ScanEvaluation

ROAD_PERCENTILES = (80, 95)  # remove 20% and 5% of the pixels; more would make imputation slow
MAP_NAMES = ("SAIL", "random", "plain classifier")


class Explanation(NamedTuple):
    """A map, with the model and the input that it explains."""

    predict_probability: Callable[[FloatMap], float]
    preprocessed: FloatMap
    relevance: FloatMap


type Metric = Callable[[Explanation], dict[str, float]]


def explain_with_sail(sail: Sail, pixels: GrayImage, finding: str) -> Explanation:
    (result,) = sail.predict_slices(pixels[None], cams=False)
    preprocessed = preprocess_bscan(pixels, sail.config.size)
    predict = partial(sail.predict_probability, finding)
    return Explanation(predict, preprocessed, result.findings[finding].evidence)


def explain_with_parent(hms: Hms, pixels: GrayImage, finding: str) -> Explanation:
    preprocessed = preprocess_bscan(pixels, hms.config.scan_size)
    relevance = hms.screen_scan(preprocessed)[finding].evidence
    return Explanation(partial(hms.predict_probability, finding), preprocessed, relevance)


def measure_curves(explanation: Explanation) -> dict[str, float]:
    curves = vars(compute_curves(*explanation))
    return {name: compute_curve_area(curve) for name, curve in curves.items()}


def measure_road(explanation: Explanation) -> dict[str, float]:
    """Return pytorch-grad-cam's `ROADCombined` (Rong et al., 2022), in probability.

    Its two terms are called directly, because their unperturbed passes cancel.
    """
    # Deferred: the library takes seconds to import.
    from pytorch_grad_cam.metrics.road import ROADLeastRelevantFirst, ROADMostRelevantFirst

    predict_probability, preprocessed, relevance = explanation
    rows, columns = preprocessed.shape
    # The library thresholds a map at a percentile, which would remove all tied pixels at once.
    untied = 1 - rank_pixels(relevance, (rows, columns))[None]

    def predict_batch(batch: Tensor) -> Tensor:
        return torch.tensor([predict_probability(image[0].numpy()) for image in batch])

    arguments = torch.from_numpy(preprocessed)[None, None], untied, [torch.clone], predict_batch
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)  # of the imputation's noise
        differences = [
            ROADLeastRelevantFirst(percentile)(*arguments, return_diff=False)
            - ROADMostRelevantFirst(percentile)(*arguments, return_diff=False)
            for percentile in ROAD_PERCENTILES
        ]
    return {"ROAD": float(np.mean(differences)) / 2}


def _measure_scan(
    evaluation: ScanEvaluation, measure: Metric, image: str, finding: str, seed: int
) -> dict[str, float]:
    pixels = read_grayscale(evaluation.data_directory / image)
    own = explain_with_sail(evaluation.sail, pixels, finding)
    explanations = [own, own._replace(relevance=create_random_map(own.relevance.shape, seed))]
    if finding in evaluation.hms.config.findings:
        explanations.append(explain_with_parent(evaluation.hms, pixels, finding))
    values = [measure(explanation) for explanation in explanations]
    return {
        f"{metric}, {name}": values[index][metric] if index < len(values) else np.nan
        for metric in values[0]
        for index, name in enumerate(MAP_NAMES)
    }


def tabulate_faithfulness(
    evaluation: ScanEvaluation, measure: Metric, scan_count: int
) -> TableRows:
    """Apply `measure` to `scan_count` positive scans of each finding and source."""
    scans, rows = evaluation.read_scans(), []
    for finding in evaluation.sail.config.findings:
        subset = sample_groups(scans[scans[finding] == 1], "source", scan_count)
        if subset.empty:
            continue
        images = enumerate(track(subset["image"], f"Perturbing {finding}"))
        values = pd.DataFrame(
            [_measure_scan(evaluation, measure, image, finding, seed) for seed, image in images],
            subset.index,
        )
        groups = list(subset.groupby("source"))
        for source, group in [("all", subset), *groups] if len(groups) > 1 else groups:
            means = {
                str(title): bootstrap_mean(column, group["patient"]) if column.count() else None
                for title, column in values.loc[group.index].items()
            }
            rows.append({"finding": finding, "source": source, "scans": len(group)} | means)
    return rows
