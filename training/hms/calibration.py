"""Turns three completed HMS runs into calibrated weights, a bridge and their card."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import filterfalse
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
from rich.progress import track

from engine.cards import HmsCard
from engine.errors import Refusal
from engine.hms.config import HmsConfig
from engine.hms.model import Hms
from engine.hms.network import HmsNetworks
from engine.hms.result import ScreeningPrediction
from engine.preprocessing.bscan import preprocess_bscan
from engine.weights import Weights
from training.calibration import (
    UNSATURATED_FRACTION,
    CalibrationFields,
    calibrate_findings,
    compute_balanced_weights,
    compute_quantile,
    create_identity_calibration,
    fit_evidence_scale,
    fit_temperature,
    select_evidence_scale,
)
from training.checkpoints import load_checkpoint
from training.data.fundus_labels import read_graded_photos
from training.data.images import GrayImage, read_fundus_field, read_grayscale
from training.data.tables import read_table, summarize_sources
from training.history import get_coactivation, list_commands
from training.hms.bridge import BridgeLoss
from training.hms.bridge_validation import fit_bridge
from training.model_card import TableRows

INTENDED_USE = (
    "For research use only; not a medical device. Several training sources state no licence. "
    "The encoders started from ImageNet weights, and some training lesions are simulated. "
)
OPEN_GATE_NOTE = "The bridge is experimental: it beat chance on few eyes, all from one source."
CLOSED_GATE_NOTE = (
    "In cross-validation the bridge did not surely beat chance, so its gate always defers."
)


# The commands of a card that did not train its DR stager.
OCT_COMMAND = re.compile(r"python -m training\.hms\.(parent|amd|export) ")

type Screening = dict[str, ScreeningPrediction]


def assemble_uncalibrated_weights(
    run_directories: dict[str, Path], dr_weights: Weights[HmsCard] | None = None
) -> Weights[HmsCard]:
    """Combine the runs of "parent", "amd" and "dr" in fp16, with an identity calibration.

    `dr_weights` replace the run of "dr": their DR stager is kept, with its calibration.
    """
    checkpoints = {name: load_checkpoint(path) for name, path in run_directories.items()}
    config = HmsConfig.from_json(checkpoints["parent"].config)
    networks, history = HmsNetworks(config), []
    for name, checkpoint in checkpoints.items():
        networks.get_submodule(name).load_state_dict(checkpoint.tensors)
        history += checkpoint.history
    card = HmsCard(
        config=config,
        **create_identity_calibration(config.findings),
        temperatures={"amd": 1, "dr": 1},
        gate=None,
        evidence_scales={"scan": 1, "photo": 1},
        stage_evidence_scale=1,
        commands=list_commands(history),
    )
    weights = Weights(networks.half().state_dict(), card)
    return _adopt_dr_stager(weights, dr_weights) if dr_weights else weights


def _adopt_dr_stager(weights: Weights[HmsCard], donor: Weights[HmsCard]) -> Weights[HmsCard]:
    card, old = weights.card, donor.card
    if card.config.backbone != old.config.backbone:
        raise Refusal(
            f"The DR stager's backbone is {old.config.backbone}; expected the parent's, "
            f"{card.config.backbone}."
        )
    update = {
        "config": replace(
            card.config, dr_stages=old.config.dr_stages, photo_size=old.config.photo_size
        ),
        "temperatures": card.temperatures | {"dr": old.temperatures["dr"]},
        "evidence_scales": card.evidence_scales | {"photo": old.evidence_scales["photo"]},
        "commands": [*card.commands, *filterfalse(OCT_COMMAND.match, old.commands)],
    }
    tensors = {name: tensor for name, tensor in donor.tensors.items() if name.startswith("dr.")}
    return Weights(weights.tensors | tensors, card.model_copy(update=update))


def screen_scans(hms: Hms, images: Iterable[GrayImage]) -> list[Screening]:
    return [hms.screen_scan(preprocess_bscan(image, hms.config.scan_size)) for image in images]


def screen_rows(hms: Hms, data_directory: Path, rows: pd.DataFrame) -> list[Screening]:
    paths = track(rows["image"], "Screening")
    return screen_scans(hms, (read_grayscale(data_directory / path) for path in paths))


def tabulate_predictions(
    screenings: Iterable[Screening], get_value: Callable[[ScreeningPrediction], object]
) -> pd.DataFrame:
    """Return a row for each of `screenings`, and a column for each finding."""
    return pd.DataFrame(
        {name: get_value(prediction) for name, prediction in screening.items()}
        for screening in screenings
    )


def fit_parent_calibration(screenings: list[Screening], rows: pd.DataFrame) -> CalibrationFields:
    """Fit the calibration and thresholds on an uncalibrated parent's `screenings` of `rows`."""
    logits = tabulate_predictions(screenings, lambda one: one.evidence.sum() + one.bias)
    return calibrate_findings(logits.set_index(rows.index), rows)


def _calibrate_parent(hms: Hms, data_directory: Path, card: HmsCard) -> HmsCard:
    rows = read_table(data_directory, "oct_scans", "val")
    screenings = screen_rows(hms, data_directory, rows)
    fitted = fit_parent_calibration(screenings, rows)
    peaks = tabulate_predictions(screenings, lambda one: one.evidence.max())
    evidence_scales = card.evidence_scales | {"scan": fit_evidence_scale(peaks, rows, fitted)}
    return card.model_copy(update={**fitted, "evidence_scales": evidence_scales})


def _calibrate_amd_stager(hms: Hms, data_directory: Path, card: HmsCard) -> HmsCard:
    rows = read_table(data_directory, "oct_scans", "val").dropna(subset="amd_stage")
    images = track(rows["image"], "Staging")
    scans = (hms.prepare_scan(read_grayscale(data_directory / image)) for image in images)
    stagings = [hms.stage_amd(scan, hms.parent(scan).features)[0] for scan in scans]
    weights = compute_balanced_weights(rows, "amd_stage")
    temperature = fit_temperature(stagings, rows["amd_stage"], weights)
    peaks = np.array([abs(one.evidence).max() for one in stagings if one.evidence is not None])
    scale = compute_quantile(peaks.astype(float), UNSATURATED_FRACTION, weights) / temperature
    return card.model_copy(
        update={
            "temperatures": card.temperatures | {"amd": temperature},
            "stage_evidence_scale": select_evidence_scale(scale),
        }
    )


def _calibrate_dr_stager(hms: Hms, data_directory: Path, card: HmsCard) -> HmsCard:
    stages = hms.config.dr_stages
    rows = read_graded_photos(data_directory, "val", stages)
    images = track(rows["image"], "Grading")
    gradings = [hms.grade_photo(read_fundus_field(data_directory / image)) for image in images]
    temperature = fit_temperature(gradings, (stages[index] for index in rows["stage"]))
    peaks = [gradings[index].evidence.max() for index in np.flatnonzero(rows["stage"] > 1)]
    return card.model_copy(
        update={
            "temperatures": card.temperatures | {"dr": temperature},
            "evidence_scales": card.evidence_scales
            | {"photo": select_evidence_scale(np.median(peaks) / temperature)},
        }
    )


CALIBRATORS = {
    "parent": _calibrate_parent,
    "amd": _calibrate_amd_stager,
    "dr": _calibrate_dr_stager,
}


def calibrate_networks(
    uncalibrated: Weights[HmsCard], data_directory: Path, names: Iterable[str], card: HmsCard
) -> Weights[HmsCard]:
    """Calibrate the networks `names` on the validation split. The others keep `card`'s values."""
    hms = Hms(uncalibrated)
    for name in names:
        card = CALIBRATORS[name](hms, data_directory, card)
    return Weights(uncalibrated.tensors, card)


def _summarize_data(data_directory: Path, dr_weights: Weights[HmsCard] | None) -> TableRows:
    """A kept DR stager keeps the credits of the sources that have no B-scans."""
    sources = summarize_sources(data_directory, "oct_scans", "fundus_photos")
    if dr_weights is None:
        return sources
    scanned = {row["source"] for row in summarize_sources(data_directory, "oct_scans")}
    rows = [row for row in sources if row["source"] in scanned]
    rows += [row for row in dr_weights.card.data if row["source"] not in scanned]
    return sorted(rows, key=itemgetter("source"))


def create_calibrated_weights(
    data_directory: Path,
    run_directories: dict[str, Path],
    command: str,
    excluded_loss: BridgeLoss | None = None,
    dr_weights: Weights[HmsCard] | None = None,
) -> Weights[HmsCard]:
    """Calibrate the runs of "parent", "amd" and "dr", and train the bridge between them.

    Without a run of "dr", the DR stager is that of `dr_weights`.
    """
    uncalibrated = assemble_uncalibrated_weights(run_directories, dr_weights)
    weights = calibrate_networks(uncalibrated, data_directory, run_directories, uncalibrated.card)
    bridge, gate, metrics = fit_bridge(Hms(weights), data_directory, excluded_loss)
    update = {
        "name": "HMS",
        "use": INTENDED_USE + (CLOSED_GATE_NOTE if gate is None else OPEN_GATE_NOTE),
        "coactivation": get_coactivation(load_checkpoint(run_directories["parent"]).history),
        "gate": gate,
        "bridge": metrics,
        "data": _summarize_data(data_directory, dr_weights),
        "commands": list(dict.fromkeys([*weights.card.commands, command])),
    }
    card = weights.card.model_copy(update=update)
    return Weights(weights.tensors | bridge.state_dict(prefix="bridge."), card)
