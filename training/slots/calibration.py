"""Turns a completed Anatomy-Slot run into calibrated weights, slot names and their card."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from engine.cards import SlotsCard
from engine.predictions import NORMAL
from engine.slots.config import SlotsConfig
from engine.slots.model import Slots, compute_slot_differences
from engine.slots.network import SlotsNetwork
from engine.weights import Weights
from training.calibration import (
    calibrate_findings,
    create_identity_calibration,
    select_f1_threshold,
)
from training.checkpoints import Checkpoint, load_checkpoint
from training.data.tables import read_table, summarize_sources
from training.history import get_hyperparameter_values, list_commands
from training.slots import validation

INTENDED_USE = (
    "For research use only; not a medical device. Several training sources state no licence. "
    "The frozen backbone is not in this file. EyePACS was never trained on. Some B-scans and "
    "scikit-image's pictures served as examples of what is not a fundus photograph. "
)
ANCHORED_NOTE = (
    "The slots are anchored to anatomy, not discovered without labels as in the paper: their "
    "targets are model-labelled zones, learned from published discs, foveas and vessels. "
    "Cross-attention was also trained towards the homologous slot."
)
UNANCHORED_NOTE = "The slots were learned with no anatomical label."
ASYMMETRY_QUANTILES = np.arange(0.5, 20) / 20


def assemble_uncalibrated_weights(checkpoint: Checkpoint) -> Weights[SlotsCard]:
    """Return the trained tensors in fp16, with numbered slots and an identity calibration."""
    config = SlotsConfig.from_json(checkpoint.config)
    card = SlotsCard(
        config=config,
        slots=[f"slot_{index + 1}" for index in range(config.slots)],
        **create_identity_calibration(config.findings),
        evidence_scales=dict.fromkeys(config.findings, 1),
        usual_differences=[[0] * config.slots],
        attention_gain=0,
        anchored=all(get_hyperparameter_values(checkpoint.history, "use_anchors")),
    )
    names = SlotsNetwork(config).get_own_weights()
    return Weights({name: checkpoint.tensors[name].half() for name in names}, card)


def _compute_macro_auroc(scores: pd.DataFrame, pairs: pd.DataFrame) -> float:
    aurocs = []
    for name in scores.columns:
        is_known = pairs[name].notna()
        aurocs.append(roc_auc_score(pairs[name][is_known], scores[name][is_known]))
    return float(np.mean(aurocs))


def create_calibrated_weights(
    data_directory: Path, run_directory: Path, command: str
) -> Weights[SlotsCard]:
    """Calibrate the network in `run_directory` on the validation split, and name its slots."""
    checkpoint = load_checkpoint(run_directory)
    uncalibrated = assemble_uncalibrated_weights(checkpoint)
    slots = Slots(uncalibrated)
    pairs = read_table(data_directory, "fundus_pairs", "val")
    results = validation.predict_photos(slots, data_directory, [*pairs["od"], *pairs["os"]])
    pairs = validation.attach_pair_results(pairs, results)
    eye_results = list(zip(pairs["right"], pairs["left"], strict=True))
    pair_findings = [slots.compare_eyes(right, left).findings for right, left in eye_results]
    logits = pd.DataFrame(
        {name: finding.evidence.sum() + finding.bias for name, finding in findings.items()}
        for findings in pair_findings
    )
    peaks = pd.DataFrame(
        {name: np.quantile(abs(finding.evidence), 0.995) for name, finding in findings.items()}
        for findings in pair_findings
    )
    fitted = calibrate_findings(logits, pairs, select_f1_threshold)
    evidence_scales = pd.Series(dtype=float)
    for name, calibration in fitted["calibration"].items():
        is_diseased = pairs[name] == (0 if name == NORMAL else 1)
        evidence_scales[name] = float(calibration.slope * peaks[name][is_diseased].median())

    asymmetries = np.array([compute_slot_differences(right, left) for right, left in eye_results])
    if NORMAL in slots.config.findings:
        asymmetries = asymmetries[pairs[NORMAL] == 1]
    asymmetry_quantiles = np.quantile(asymmetries, ASYMMETRY_QUANTILES, axis=0).astype(float)
    unilateral = validation.predict_pair_probabilities(slots, pairs, use_cross_attention=False)
    attention_gain = _compute_macro_auroc(logits, pairs) - _compute_macro_auroc(unilateral, pairs)
    anatomy = validation.predict_anatomy(slots, data_directory, "val")
    zone_dice = validation.compute_zone_dice(anatomy, slots.config.slots)
    update = {
        "name": "Anatomy-Slot",
        "use": INTENDED_USE + (ANCHORED_NOTE if uncalibrated.card.anchored else UNANCHORED_NOTE),
        **fitted,
        "slots": validation.assign_slot_names(zone_dice, slots.slot_names),
        # The lower bound keeps a finding with weak evidence from saturating on every eye.
        "evidence_scales": evidence_scales.clip(evidence_scales.mean()).to_dict(),
        "usual_differences": asymmetry_quantiles.round(4).tolist(),
        "attention_gain": attention_gain,
        "data": summarize_sources(data_directory, "fundus_photos", "fundus_anatomy"),
        "commands": list_commands(checkpoint.history, command),
    }
    return Weights(uncalibrated.tensors, uncalibrated.card.model_copy(update=update))
