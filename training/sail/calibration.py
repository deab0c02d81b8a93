"""Turns a completed SAIL run into calibrated weights and their card."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from rich.progress import track

from engine.cards import SailCard
from engine.preprocessing.bscan import preprocess_bscan
from engine.sail.optimized import OptimizedSail
from engine.weights import Weights
from training.calibration import calibrate_findings, fit_evidence_scale
from training.data.images import read_grayscale
from training.data.tables import read_table, summarize_sources
from training.history import list_commands
from training.sail.stages import load_network

PEAK_QUANTILE = 0.9998  # of a map's cells, so that a few outliers do not set the scale
INTENDED_USE = (
    "For research use only; not a medical device. Several training sources state no licence. "
    "The encoder started from ImageNet weights. Layer targets on scans without masks are "
    "model-labelled, and some training lesions are simulated. Fundus photographs (ODIR-5K, "
    "EyePACS, APTOS 2019, UNAM) and scikit-image's pictures served only as examples of what is "
    "not a B-scan."
)


@torch.inference_mode()
def create_calibrated_weights(
    data_directory: Path, run_directory: Path, command: str
) -> Weights[SailCard]:
    """Calibrate the network in `run_directory` on the validation split."""
    network, history = load_network(run_directory)
    config = network.config
    model = OptimizedSail(network.half().float())  # rounded as the weights file stores it
    rows = read_table(data_directory, "oct_scans", "val")
    logits, peaks = np.empty((2, len(rows), len(config.findings)))
    for index, image in enumerate(track(rows["image"], "Reading the validation scans")):
        inputs = preprocess_bscan(read_grayscale(data_directory / image), config.size)
        evidence = model.head(model.run_trunk(inputs[None]).fused)
        logits[index] = model.head.compute_logits(evidence)[0].cpu()
        peaks[index] = evidence[0].flatten(1).quantile(PEAK_QUANTILE, 1).cpu()

    fitted = calibrate_findings(pd.DataFrame(logits, columns=config.findings), rows)
    card = SailCard(
        name="SAIL",
        use=INTENDED_USE,
        config=config,
        **fitted,
        evidence_scale=fit_evidence_scale(
            pd.DataFrame(peaks, columns=config.findings), rows, fitted
        ),
        data=summarize_sources(data_directory, "oct_scans", "oct_layers", "oct_lesions"),
        commands=list_commands(history, command),
    )
    return Weights(network.state_dict(), card)
