"""The parent's metrics: as exported, without the co-activation penalty, and on unseen sources."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.hms.config import HmsConfig
from engine.hms.model import Hms
from engine.hms.network import HmsNetworks
from engine.weights import Weights
from training.augmentation.bscan import join_central_halves
from training.calibration import create_identity_calibration
from training.checkpoints import Checkpoint
from training.data.images import read_grayscale
from training.history import (
    get_coactivation,
    get_excluded_sources,
    get_hyperparameter_values,
)
from training.hms.calibration import (
    Screening,
    fit_parent_calibration,
    screen_rows,
    screen_scans,
    tabulate_predictions,
)
from training.hms.module import COACTIVATION_FINDINGS
from training.metrics import (
    bootstrap_interval,
    compute_auroc,
    compute_balanced_accuracy,
    compute_calibration_error,
    compute_dice,
    tabulate_detection,
)
from training.model_card import TableRows
from training.scan_evaluation import ScanEvaluation

JOINED_SCAN_COUNT = 60
JOINED_SCAN_SIZE = (448, 320)  # width, height


def _get_screenings(scans: pd.DataFrame) -> list[Screening]:
    return [record.hms.findings for record in scans["record"]]


def _compute_macro_metrics(scans: pd.DataFrame, screenings: list[Screening]) -> dict[str, Any]:
    table = tabulate_predictions(screenings, attrgetter("probability"))
    probabilities = table.to_numpy()
    predictions = tabulate_predictions(screenings, attrgetter("positive")).to_numpy()
    labels = scans[table.columns].to_numpy(float)
    is_known, has_both_classes = ~np.isnan(labels), (labels == 0).any(0) & (labels == 1).any(0)

    def bootstrap_macro(
        metric: Callable[[Any, Any], float], outputs: NDArray[Any]
    ) -> list[float] | None:
        def compute_macro(rows: NDArray[np.intp]) -> float:
            cells = [
                (rows[is_known[rows, column]], column)
                for column in np.flatnonzero(has_both_classes)
            ]
            if any(len(np.unique(labels[index])) < 2 for index in cells):
                return np.nan
            return float(np.mean([metric(labels[index] == 1, outputs[index]) for index in cells]))

        return (
            bootstrap_interval(compute_macro, scans["patient"]) if has_both_classes.any() else None
        )

    def compute_error(rows: NDArray[np.intp]) -> float:
        mask = is_known[rows]
        return compute_calibration_error(probabilities[rows][mask], labels[rows][mask])

    return {
        "scans": len(scans),
        "findings": " ".join(table.columns[has_both_classes]) or None,
        "macro AUROC": bootstrap_macro(compute_auroc, probabilities),
        "macro F1": bootstrap_macro(lambda true, output: compute_dice(output, true), predictions),
        "balanced accuracy": bootstrap_macro(compute_balanced_accuracy, predictions),
        "calibration error": bootstrap_interval(compute_error, scans["patient"]),
    }


def tabulate_macro_metrics(evaluation: ScanEvaluation) -> TableRows:
    return [
        {"source": source} | _compute_macro_metrics(group, _get_screenings(group))
        for source, group in evaluation.scans.groupby("source")
    ]


def tabulate_findings(evaluation: ScanEvaluation) -> TableRows:
    scans, thresholds = evaluation.scans, evaluation.hms.card.thresholds
    probabilities = tabulate_predictions(_get_screenings(scans), attrgetter("probability"))
    return tabulate_detection(probabilities.set_index(scans.index), scans, thresholds)


def _load_other_parent(evaluation: ScanEvaluation, checkpoint: Checkpoint) -> Hms:
    """Return HMS with another parent, calibrated on its own sources. The stagers are untrained."""
    config = HmsConfig.from_json(checkpoint.config)
    networks = HmsNetworks(config)
    networks.parent.load_state_dict(checkpoint.tensors)
    update = {"config": config, **create_identity_calibration(config.findings)}
    other = Hms(Weights(networks.state_dict(), evaluation.hms.card.model_copy(update=update)))
    rows = evaluation.read_scans("val")
    rows = rows[~rows["source"].isin(get_excluded_sources(checkpoint.history))]
    fitted = fit_parent_calibration(screen_rows(other, evaluation.data_directory, rows), rows)
    other.card = other.card.model_copy(update=fitted)
    return other


def tabulate_unseen_sources(evaluation: ScanEvaluation, checkpoints: list[Checkpoint]) -> TableRows:
    """Evaluate each of `checkpoints` on the sources that its training excluded."""
    scans, rows = evaluation.read_scans(), []
    for checkpoint in checkpoints:
        unseen = scans[scans["source"].isin(get_excluded_sources(checkpoint.history))]
        if unseen.empty:
            continue
        other = _load_other_parent(evaluation, checkpoint)
        is_augmented = get_hyperparameter_values(checkpoint.history, "augment_appearance")[0]
        for source, group in unseen.groupby("source"):
            screenings = screen_rows(other, evaluation.data_directory, group)
            rows.append(
                {"left out": source}
                | {"restyling and simulated lesions": "yes" if is_augmented else "no"}
                | _compute_macro_metrics(group, screenings)
            )
    return rows


def _create_joined_scans(data_directory: Path, scans: pd.DataFrame) -> list[NDArray[np.uint8]]:
    """Return scans of which one half shows AMD, and the other DME."""

    def sample_scans(finding: str) -> list[NDArray[Any]]:
        rows = scans[scans[finding] == 1].sample(JOINED_SCAN_COUNT, replace=True, random_state=0)
        images = (read_grayscale(data_directory / image) for image in rows["image"])
        return [cv2.resize(image, JOINED_SCAN_SIZE) for image in images]

    return list(map(join_central_halves, sample_scans("amd"), sample_scans("dme"), strict=True))


def _format_coactivated_count(screenings: list[Screening]) -> str:
    count = sum(all(one[name].positive for name in COACTIVATION_FINDINGS) for one in screenings)
    return f"{count} of {len(screenings)}"


def tabulate_coactivation(
    evaluation: ScanEvaluation, checkpoints: list[Checkpoint], joined_source: str
) -> TableRows:
    """Count the scans that HMS, and each parent trained on all sources, call both AMD and DR."""
    hms, data_directory, scans = evaluation.hms, evaluation.data_directory, evaluation.scans
    joined_scans = _create_joined_scans(data_directory, scans[scans["source"] == joined_source])
    models = [(hms.card.coactivation, hms)] + [
        (get_coactivation(checkpoint.history), _load_other_parent(evaluation, checkpoint))
        for checkpoint in checkpoints
        if not get_excluded_sources(checkpoint.history)
    ]
    rows = []
    for penalty, model in models:
        screen = _get_screenings if model is hms else partial(screen_rows, model, data_directory)
        screenings = {
            "AMD scans called both": screen(scans[scans["amd"] == 1]),
            "DR scans called both": screen(scans[scans["dr"] == 1]),
            "joined scans called both": screen_scans(model, joined_scans),
        }
        counts = {title: _format_coactivated_count(group) for title, group in screenings.items()}
        rows.append({"penalty": f"{penalty:g}"} | counts)
    return rows
