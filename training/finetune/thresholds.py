"""Refits the thresholds of the weights in use on one site's predictions."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine.models import get_card, get_weights_directory
from engine.weights import (
    MODEL_NAMES,
    SHIPPED_DIRECTORY,
    WEIGHTS_SUFFIXES,
    check_weights_replaceable,
    save_packed_weights,
)
from training.calibration import calibrate_findings, select_f1_threshold, select_screening_threshold
from training.model_card import write_card_markdown

MIN_PATIENT_COUNT = 10  # with the finding, and without it
PROBABILITY_EPSILON = 1e-12  # 0 and 1 have no finite logit

type SiteThresholds = dict[tuple[str, str], float]  # by model and finding


def refit_thresholds(predictions: pd.DataFrame) -> SiteThresholds:
    """Select thresholds on a site-specific calibration, and map them back to the model's scale."""
    thresholds = {}
    for keys, group in predictions.groupby(["model", "finding"]):
        model_name, finding = map(str, keys)
        patient_counts = group.groupby("truth")["patient"].nunique()
        if len(patient_counts) < 2 or patient_counts.min() < MIN_PATIENT_COUNT:
            continue
        probabilities = group["probability"].clip(PROBABILITY_EPSILON, 1 - PROBABILITY_EPSILON)
        fitted = calibrate_findings(
            logit(probabilities.to_frame(finding)),
            group["truth"].to_frame(finding),
            select_f1_threshold if model_name == "slots" else select_screening_threshold,
        )
        scaling = fitted["calibration"][finding]
        if scaling.slope > 0:
            threshold = expit(
                (logit(fitted["thresholds"][finding]) - scaling.intercept) / scaling.slope
            )
            thresholds[model_name, finding] = float(np.clip(threshold, 0.001, 0.999).round(3))
    return thresholds


def write_refitted_weights(thresholds: SiteThresholds, output_directory: Path) -> None:
    """Write each refitted model, and copy any other custom model, so one --weights suffices."""
    output_directory.mkdir(exist_ok=True)
    for model_name in MODEL_NAMES:
        refitted = {
            finding: value for (model, finding), value in thresholds.items() if model == model_name
        }
        check_weights_replaceable(output_directory, model_name)
        for suffix in WEIGHTS_SUFFIXES:
            (output_directory / f"{model_name}{suffix}").unlink(missing_ok=True)
        if not refitted and get_weights_directory(model_name) == SHIPPED_DIRECTORY:
            continue
        packed = (get_weights_directory(model_name) / f"{model_name}.safetensors").read_bytes()
        card = get_card(model_name)
        if refitted:  # the card's figures were measured at the old thresholds
            note = f" The thresholds of {', '.join(refitted)} were refitted for one site."
            update = {
                "use": card.use + note,
                "thresholds": card.thresholds | refitted,
                "figures": [],
            }
            card = card.model_copy(update=update)
        save_packed_weights(output_directory, model_name, packed, card)
        write_card_markdown(output_directory, model_name)
