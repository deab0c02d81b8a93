"""Cross-validates the bridge on paired eyes. Its gate opens only if it exceeds chance."""

import copy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from rich.progress import track
from sklearn.model_selection import StratifiedGroupKFold
from torch import Tensor

from engine.hms.bridge import BRIDGE_STAGES, Bridge, merge_dr_stages
from engine.hms.model import Hms
from training.augmentation.sampling import SamplingPool, sample_augmented_bscan
from training.data.bscans import load_labelled_samples
from training.data.images import read_fundus_field
from training.data.tables import read_table
from training.hms.bridge import BridgeLoss, PairedEmbeddings, train_bridge
from training.metrics import bootstrap_interval, compute_balanced_accuracy

FOLD_COUNT, VIEWS_PER_SCAN = 5, 12
ACCEPTANCE_RATE = 0.9  # fixed in advance: tuning it on the result would bias the interval


class FittedBridge(NamedTuple):
    bridge: Bridge  # trained on the train split
    gate: float | None  # the minimum prototype similarity; `None` always defers
    metrics: dict[str, Any]  # cross-validated over the train and validation splits


def read_paired_scans(data_directory: Path, *splits: str) -> pd.DataFrame:
    """Return the B-scans whose eye has a `photo` with retinopathy, and that photograph's `stage`.

    Healthy eyes are left out, which matters: their camera differs from the diseased eyes'.
    """
    eye_key, stages = (
        ["patient", "eye"],
        {stage: index for index, stage in enumerate(BRIDGE_STAGES)},
    )
    photos = read_table(data_directory, "fundus_photos", *splits)
    photos = photos.assign(photo=photos["image"], stage=photos["dr_grade"].map(stages))
    photos = photos.dropna(subset=[*eye_key, "stage"]).drop_duplicates(eye_key)
    scans = read_table(data_directory, "oct_scans", *splits)
    return scans.merge(photos[[*eye_key, "photo", "stage"]], on=eye_key).astype({"stage": int})


@torch.no_grad()
def embed_photos(hms: Hms, data_directory: Path, rows: pd.DataFrame) -> Tensor:
    """Return the DR stager's embedding of each row's `photo`, (rows, width)."""
    embeddings = {
        image: hms.dr(hms.prepare_photo(read_fundus_field(data_directory / image))).embedding
        for image in track(rows["photo"].unique(), "Embedding photographs")
    }
    return torch.cat([embeddings[image] for image in rows["photo"]])


@torch.no_grad()
def _embed_scans(hms: Hms, data_directory: Path, rows: pd.DataFrame) -> Tensor:
    """Return (scans, VIEWS_PER_SCAN, width). The first view of each scan is not augmented."""
    rng, size, embeddings = np.random.default_rng(0), hms.config.scan_size, []
    for sample in track(load_labelled_samples(data_directory, rows), "Embedding scans"):
        pools = [SamplingPool([sample], 1, style_probability=0.5)]
        augmented = [sample_augmented_bscan(pools, rng, size) for _ in range(VIEWS_PER_SCAN - 1)]
        inputs = torch.cat([hms.prepare_scan(view.pixels) for view in (sample, *augmented)])
        embeddings.append(hms.parent(inputs).embedding)
    return torch.stack(embeddings).cpu()


def compute_bridge_metrics(rows: pd.DataFrame) -> dict[str, Any]:
    """`rows` have the columns `patient`, `stage`, `predicted` and `accepted`."""
    accepted = rows[rows["accepted"]]
    labels, predictions = (accepted[name].to_numpy(bool) for name in ("stage", "predicted"))

    def compute_statistic(indices: NDArray[np.intp]) -> float:
        return compute_balanced_accuracy(labels[indices], predictions[indices])

    interval = None
    if len(accepted):
        interval = bootstrap_interval(compute_statistic, accepted["patient"])
    return {
        "scans": len(rows),
        "patients": int(rows["patient"].nunique()),
        "proliferative": int(rows["stage"].sum()),
        "accepted": float(rows["accepted"].mean()),
        "balanced accuracy": interval,
    }


def fit_bridge(hms: Hms, data_directory: Path, excluded_loss: BridgeLoss | None) -> FittedBridge:
    rows = read_paired_scans(data_directory, "train", "val")
    photos = embed_photos(hms, data_directory, rows).cpu()
    views, head = _embed_scans(hms, data_directory, rows), copy.deepcopy(hms.dr_head).cpu()
    eyes = torch.tensor(pd.factorize(rows["photo"])[0])
    stages = torch.tensor(rows["stage"].to_numpy())

    def train_on_rows(indices: NDArray[np.intp]) -> Bridge:
        repeated = indices.repeat(VIEWS_PER_SCAN).tolist()
        scans = views[indices].flatten(0, 1)
        pairs = PairedEmbeddings(scans, photos[repeated], eyes[repeated], stages[repeated])
        return train_bridge(pairs, head, excluded_loss)

    folds = StratifiedGroupKFold(FOLD_COUNT, shuffle=True, random_state=0)
    for train_indices, test_indices in folds.split(rows, rows["stage"], rows["patient"]):
        bridge = train_on_rows(train_indices)
        projected = bridge(views[test_indices, 0])
        rows.loc[test_indices, "predicted"] = merge_dr_stages(head(projected)).argmax(1).numpy()
        rows.loc[test_indices, "similarity"] = bridge.compute_similarity(projected).amax(1).numpy()
    gate = float(rows["similarity"].quantile(1 - ACCEPTANCE_RATE))
    metrics = compute_bridge_metrics(rows.assign(accepted=rows["similarity"] >= gate))
    _, lower_bound, _ = metrics["balanced accuracy"]
    bridge = train_on_rows(np.flatnonzero(rows["split"] == "train"))
    return FittedBridge(bridge, gate if lower_bound > 1 / len(BRIDGE_STAGES) else None, metrics)
