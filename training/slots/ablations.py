"""Macro AUROC under altered conditions: no cross-attention, shuffled pairs, no slots, noise."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from rich.progress import track
from sklearn.metrics import roc_auc_score

from engine.device import get_reduced_dtype
from engine.preprocessing.fundus import preprocess_fundus
from engine.slots.model import Slots
from engine.slots.result import PhotoResult
from training.checkpoints import load_checkpoint
from training.data.images import read_fundus_field
from training.metrics import bootstrap_interval
from training.model_card import TableRows
from training.slots.baseline import BaselineNetwork
from training.slots.validation import predict_pair_probabilities

NOISE_SIGMAS = (0.05, 0.1, 0.2)  # the paper's, as fractions of full scale
NOISY_PAIR_COUNT = 15  # for each set of labels


@torch.inference_mode()
def _predict_baseline_logits(
    slots: Slots, run_directory: Path, data_directory: Path, pairs: pd.DataFrame
) -> pd.DataFrame:
    network = BaselineNetwork(slots.config).eval()
    network.load_own_weights(load_checkpoint(run_directory).tensors, "baseline.")
    network.to(slots.device).backbone.merge_adapters(get_reduced_dtype(slots.device))

    def predict_patient(images: list[str]) -> list[float]:
        fields = (read_fundus_field(data_directory / image) for image in images)
        eyes = [
            preprocess_fundus(field.pixels, field.inside, slots.config.size) for field in fields
        ]
        arrays = (
            [eye.pixels for eye in eyes],
            [slots.grid.pool_pixels(eye.field) for eye in eyes],
            [True],
        )
        pixels, field_fractions, is_paired = (
            torch.tensor(np.array(array), device=slots.device) for array in arrays
        )
        eye_logits, _ = network(network.backbone.run_stem(pixels), field_fractions, is_paired)
        return network.verdict(eye_logits)[0].tolist()

    patients = track(pairs[["od", "os"]].to_numpy().tolist(), "Baseline")
    return pd.DataFrame(map(predict_patient, patients), columns=slots.config.findings)


def _predict_with_noise(
    slots: Slots, data_directory: Path, pairs: pd.DataFrame, sigma: float
) -> pd.DataFrame:
    rng = np.random.default_rng(0)

    def encode_noisy_photo(image: str) -> PhotoResult:
        field = read_fundus_field(data_directory / image)
        noise = rng.standard_normal(field.pixels.shape, np.float32) * 255 * sigma
        pixels = (field.pixels + noise).clip(0, 255).astype(np.uint8)
        # This bypasses the quality checks, so a photograph is scored even if it would be refused.
        encoding, *_ = slots.encode_image(
            preprocess_fundus(pixels, field.inside, slots.config.size)
        )
        return replace(pairs["right"][0], slot_features=encoding)

    results = {
        side: np.array([encode_noisy_photo(image) for image in track(pairs[eye], f"Noise {sigma}")])
        for side, eye in (("right", "od"), ("left", "os"))
    }
    return predict_pair_probabilities(slots, pairs.assign(**results))


def _tabulate_conditions(
    slots: Slots, pairs: pd.DataFrame, conditions: dict[str, pd.DataFrame]
) -> TableRows:
    """Compare the scores of each of `conditions` with those of the unaltered model."""
    labels = pairs[list(slots.config.findings)].to_numpy()
    reference = predict_pair_probabilities(slots, pairs)

    def compute_auroc(scores: pd.DataFrame, rows: NDArray[np.intp]) -> float:
        if not labels[rows].any(0).all():
            return np.nan
        return float(roc_auc_score(labels[rows], scores.to_numpy()[rows]))

    def compute_change(scores: pd.DataFrame, rows: NDArray[np.intp]) -> float:
        return compute_auroc(scores, rows) - compute_auroc(reference, rows)

    bootstrap = partial(bootstrap_interval, groups=pairs["patient"])
    return [
        {
            "condition": name,
            "pairs": len(pairs),
            "macro AUROC": bootstrap(partial(compute_auroc, scores)),
            "change": None if scores is reference else bootstrap(partial(compute_change, scores)),
        }
        for name, scores in ({"as shipped": reference} | conditions).items()
    ]


def tabulate_ablations(
    slots: Slots, data_directory: Path, pairs: pd.DataFrame, baseline_run: Path | None
) -> TableRows:
    shuffled_pairs = pairs.assign(left=pairs["left"].sample(frac=1, random_state=0).to_numpy())
    conditions = {
        "cross-attention off": predict_pair_probabilities(slots, pairs, use_cross_attention=False),
        "pairs shuffled": predict_pair_probabilities(slots, shuffled_pairs),
    }
    if baseline_run:
        logits = _predict_baseline_logits(slots, baseline_run, data_directory, pairs)
        conditions["no-slot baseline"] = logits
    return _tabulate_conditions(slots, pairs, conditions)


def tabulate_noise_robustness(slots: Slots, data_directory: Path, pairs: pd.DataFrame) -> TableRows:
    pairs = pairs.groupby(list(slots.config.findings)).head(NOISY_PAIR_COUNT).reset_index(drop=True)
    conditions = {
        f"noise {sigma}": _predict_with_noise(slots, data_directory, pairs, sigma)
        for sigma in NOISE_SIGMAS
    }
    return _tabulate_conditions(slots, pairs, conditions)
