"""The tables of HMS's card, which evaluate exported weights and the advice on each source."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.progress import track

from engine.hms.bridge import BRIDGE_STAGES, merge_dr_stages
from engine.hms.model import Hms
from engine.hms.result import HmsResult
from training.checkpoints import load_checkpoint
from training.configs.schema import HmsEvaluationConfig
from training.data.fundus_labels import read_graded_photos
from training.data.images import read_fundus_field, read_grayscale
from training.hms import advice_evaluation, parent_evaluation
from training.hms.bridge_validation import compute_bridge_metrics, embed_photos, read_paired_scans
from training.metrics import bootstrap_kappa, bootstrap_mean
from training.model_card import TableRows
from training.scan_evaluation import ScanEvaluation
from training.table_selection import TableDefinition, report_tables

INDETERMINATE, NOT_ROUTED = "indeterminate", "not routed"


def _get_amd_outcome(result: HmsResult) -> str:
    return (result.amd_stage.stage or INDETERMINATE) if result.amd_stage else NOT_ROUTED


def tabulate_amd_stages(evaluation: ScanEvaluation) -> TableRows:
    scans = evaluation.scans.dropna(subset="amd_stage")
    scans = scans.assign(predicted=[_get_amd_outcome(record.hms) for record in scans["record"]])
    outcomes = (*evaluation.hms.config.amd_stages, INDETERMINATE, NOT_ROUTED)
    return [
        {"source": source, "true stage": stage, "scans": len(group)}
        | {"accuracy": bootstrap_mean(group["predicted"] == group["amd_stage"], group["patient"])}
        | {outcome: int((group["predicted"] == outcome).sum()) for outcome in outcomes}
        for source, source_scans in scans.groupby("source")
        for stage, group in (("all", source_scans), *source_scans.groupby("amd_stage"))
    ]


def _compute_grading_metrics(photos: pd.DataFrame) -> dict[str, Any]:
    labels, predictions = photos["stage"], photos["predicted"]
    patients = photos["patient"].fillna(photos["image"])
    referable, proliferative = predictions[labels > 1], predictions[labels == 4]
    return {
        "photographs": len(photos),
        "quadratic kappa": bootstrap_kappa(labels, predictions, patients),
        "accuracy": bootstrap_mean(predictions == labels, patients),
        "referable, called none": f"{(referable == 0).sum()} of {len(referable)}",
        "proliferative, called so": f"{(proliferative == 4).sum()} of {len(proliferative)}",
    }


def tabulate_dr_stages(hms: Hms, data_directory: Path, split: str) -> TableRows:
    stages = hms.config.dr_stages
    rows = read_graded_photos(data_directory, split, stages).dropna(subset="dr_grade")
    images = track(rows["image"], "Grading")
    gradings = (hms.grade_photo(read_fundus_field(data_directory / image)) for image in images)
    rows["predicted"] = [stages.index(grading.likeliest_stage) for grading in gradings]
    return [
        {"source": source} | _compute_grading_metrics(group)
        for source, group in rows.groupby("source")
    ]


def tabulate_bridge(hms: Hms, data_directory: Path, split: str) -> TableRows:
    rows = read_paired_scans(data_directory, split)
    scans = (hms.prepare_scan(read_grayscale(data_directory / image)) for image in rows["image"])
    stagings = [hms.stage_dr(hms.parent(scan)) for scan in scans]
    rows = rows.assign(
        predicted=[BRIDGE_STAGES.index(staging.likeliest_stage) for staging in stagings]
    )
    is_accepted = np.array([not staging.deferred for staging in stagings])
    eyes = read_paired_scans(data_directory, "train", "val")
    logits = merge_dr_stages(hms.dr_head(embed_photos(hms, data_directory, eyes)))
    eyes = eyes.assign(predicted=logits.argmax(1).cpu().numpy(), accepted=True)
    conditions = {
        "cross-validation, train and val": hms.card.bridge,
        "the same eyes' photographs, with no bridge": compute_bridge_metrics(eyes),
        f"{split}, with no gate": compute_bridge_metrics(rows.assign(accepted=True)),
        f"{split}, as shipped": compute_bridge_metrics(rows.assign(accepted=is_accepted)),
    }
    return [{"judged on": title} | metrics for title, metrics in conditions.items()]


def define_tables(
    evaluation: ScanEvaluation, config: HmsEvaluationConfig, other_parent_runs: list[Path]
) -> list[TableDefinition]:
    checkpoints = [load_checkpoint(run) for run in other_parent_runs]
    arguments = evaluation.hms, evaluation.data_directory, evaluation.split
    models_note = f"Read by the engine with HMS and SAIL `{evaluation.sail.card.hash}`."
    return [
        TableDefinition(
            "parent",
            "The parent",
            "Means over the findings for which the source has both kinds of label. The calibration "
            "error is over every known label, in ten equal bins. Resampled by patient.",
            partial(parent_evaluation.tabulate_macro_metrics, evaluation),
        ),
        TableDefinition(
            "parent-findings",
            "Its findings",
            "Each on the scans where its label is known.",
            partial(parent_evaluation.tabulate_findings, evaluation),
        ),
        TableDefinition(
            "advice",
            "Advice",
            f"Each B-scan alone. A refused scan is neither routine nor urgent. {models_note}",
            partial(advice_evaluation.tabulate_advice_rates, evaluation),
        ),
        TableDefinition(
            "diagnoses",
            "Advice by diagnosis",
            f"Counts of scans, by the source's own diagnosis. {models_note}",
            partial(advice_evaluation.tabulate_advice_counts, evaluation),
        ),
        TableDefinition(
            "stability",
            "Stability of the advice",
            "The share of a seeded sample of validation scans whose advice level changes. The crop "
            "takes its share of the width and of the height, evenly from both sides. These scans "
            f"also set the thresholds. {models_note}",
            partial(advice_evaluation.tabulate_stability, evaluation, config.stability_scan_count),
        ),
        TableDefinition(
            "samples",
            "Sample files",
            "Published files whose diagnosis is known; most are validation scans. One is missed "
            f"unless that diagnosis is found, and the advice is at its level. {models_note}",
            partial(advice_evaluation.tabulate_samples, evaluation, config.sample_diagnoses),
        ),
        TableDefinition(
            "amd-stage",
            "AMD stage",
            "An indeterminate stage, or a scan that the parent did not route, counts as wrong.",
            partial(tabulate_amd_stages, evaluation),
        ),
        TableDefinition(
            "dr-stage",
            "DR stage",
            "The likeliest of five, on photographs.",
            partial(tabulate_dr_stages, *arguments),
        ),
        TableDefinition(
            "bridge",
            "The bridge",
            "UNAM's B-scans, against the grade of the same eye's photograph. Folds are by patient. "
            "The gate accepts nine in ten, and opens only if the first lower bound beats 0.5. The "
            "second row is the DR stager on the bridge's targets, most of which are wide-field.",
            partial(tabulate_bridge, *arguments),
        ),
        TableDefinition(
            "coactivation",
            "AMD and DR together",
            "No scan has both labels, so the last column joins half an AMD scan to half a DME "
            "scan, both from OCTDL. Runs with the penalty also trained on such joins, of training "
            "scans. Other runs are calibrated on validation as the shipped one is.",
            partial(
                parent_evaluation.tabulate_coactivation,
                evaluation,
                checkpoints,
                config.joined_scan_source,
            ),
        ),
        TableDefinition(
            "unseen",
            "A source left out of training",
            "Runs of the parent without one source, tested on it. Calibration and thresholds come "
            "from the other sources' validation scans. Means are as in the first table.",
            partial(parent_evaluation.tabulate_unseen_sources, evaluation, checkpoints),
        ),
    ]


def evaluate_weights(
    data_directory: Path,
    weights_directory: Path,
    split: str,
    config: HmsEvaluationConfig,
    other_parent_runs: list[Path],
    selected: list[str] | None = None,
    skipped: list[str] | None = None,
) -> None:
    """Print the tables for `split`. Those for "test" are also written into the card."""
    evaluation = ScanEvaluation(data_directory, weights_directory, split)
    definitions = define_tables(evaluation, config, other_parent_runs)
    report_tables(weights_directory, split, {"hms": definitions}, selected, skipped)
