"""The tables of SAIL's card, which evaluate exported weights on each source."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from engine.codes import FlagCode
from engine.predictions import NORMAL
from training.augmentation.out_of_distribution import load_non_bscan_images, sample_non_bscan
from training.configs.schema import SailEvaluationConfig
from training.data.images import read_grayscale
from training.metrics import bootstrap_mean, bootstrap_sensitivity, tabulate_detection
from training.model_card import TableRows
from training.sail import segmentation_evaluation as segmentation
from training.sail.faithfulness_evaluation import (
    measure_curves,
    measure_road,
    tabulate_faithfulness,
)
from training.scan_evaluation import ScanEvaluation
from training.table_selection import TableDefinition, report_tables

FIXED_SPECIFICITY = 0.97
NON_BSCAN_COUNT = 200
CONTROLS_NOTE = (
    "On a seeded sample of each source's positive scans. The random map is smooth, and is scored "
    "on SAIL. The plain classifier is HMS's parent, scored on its own map and probability."
)


def _collect_probabilities(scans: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame([record.sail_probabilities for record in scans["record"]], scans.index)


def tabulate_findings(evaluation: ScanEvaluation) -> TableRows:
    scans = evaluation.scans
    return tabulate_detection(_collect_probabilities(scans), scans, evaluation.sail.card.thresholds)


def tabulate_sensitivity(evaluation: ScanEvaluation) -> TableRows:
    scans, rows = evaluation.scans, []
    for name, probabilities in _collect_probabilities(scans).items():
        negatives = scans[scans[name] == 0]
        for source, positives in scans[scans[name] == 1].groupby("source"):
            own_negatives = negatives[negatives["source"] == source]
            cases = pd.concat([positives, negatives if own_negatives.empty else own_negatives])
            if len(cases) > len(positives):
                sensitivity = bootstrap_sensitivity(
                    probabilities[cases.index], cases[name], cases["patient"], FIXED_SPECIFICITY
                )
                rows.append(
                    {"source": source, "finding": name, "positive": len(positives)}
                    | {"negative": len(cases) - len(positives), "sensitivity": sensitivity}
                )
    return rows


def tabulate_normal_fluid(evaluation: ScanEvaluation) -> TableRows:
    scans = evaluation.scans
    scans = scans.assign(has_fluid=[record.has_fluid for record in scans["record"]])
    return [
        {"source": source, "scans": len(group)}
        | {"with fluid": bootstrap_mean(group["has_fluid"], group["patient"])}
        for source, group in scans[scans[NORMAL] == 1].dropna(subset="has_fluid").groupby("source")
    ]


def tabulate_evidence_by_layer(evaluation: ScanEvaluation) -> TableRows:
    scans, rows = evaluation.scans, []
    for name in evaluation.sail.config.findings:
        for source, group in scans[scans[name] == 1].groupby("source"):
            shares = pd.DataFrame([record.evidence_shares[name] for record in group["record"]])
            top_shares = shares.mean().nlargest(3).items()
            depths = pd.Series([record.evidence_depths[name] for record in group["record"]])
            rows.append(
                {
                    "source": source,
                    "finding": name,
                    "scans": len(group),
                    "depth": bootstrap_mean(depths, group["patient"]),
                    "leading shares": ", ".join(f"{key} {share:.0%}" for key, share in top_shares),
                }
            )
    return rows


def tabulate_quality_flags(evaluation: ScanEvaluation) -> TableRows:
    scans, rows = evaluation.all_scans, []
    for source, group in (("all", scans), *scans.groupby("source")):
        flags = [record.flag_codes if record else () for record in group["record"]]
        is_uncertain = pd.Series([FlagCode.UNCERTAIN_LAYERS in codes for codes in flags])
        rows.append(
            {
                "source": source,
                "scans": len(group),
                "refused": int(group["record"].isna().sum()),
                "low signal": sum(FlagCode.LOW_SIGNAL in codes for codes in flags),
                "clipped": sum(FlagCode.CLIPPED in codes for codes in flags),
                "uncertain layers": bootstrap_mean(is_uncertain, group["patient"]),
            }
        )
    return rows


def tabulate_out_of_distribution(evaluation: ScanEvaluation) -> TableRows:
    sail, data_directory = evaluation.sail, evaluation.data_directory
    photographs = load_non_bscan_images(data_directory, evaluation.split)
    paths = evaluation.read_scans()["image"].sample(NON_BSCAN_COUNT, replace=True, random_state=0)
    bscans, rng = (
        (read_grayscale(data_directory / path) for path in paths),
        np.random.default_rng(1),
    )
    groups = {
        "photographs, in grey": photographs,
        "crops, drawings, inverted and turned scans": [
            sample_non_bscan(photographs, bscan, rng, sail.config.size).pixels for bscan in bscans
        ],
    }
    return [
        {"pictures": title, "count": len(images)}
        | {"refused": sum(not sail.predict_slices(one[None], False)[0].is_scan for one in images)}
        for title, images in groups.items()
    ]


def define_tables(
    evaluation: ScanEvaluation, config: SailEvaluationConfig
) -> list[TableDefinition]:
    arguments = evaluation.sail, evaluation.data_directory, evaluation.split
    measure_layers = cache(partial(segmentation.measure_layers, *arguments))
    measure_lesions = cache(partial(segmentation.measure_lesions, *arguments))
    return [
        TableDefinition(
            "findings",
            "Findings",
            "Each finding against all of the source's other labelled scans. Resampled by patient.",
            partial(tabulate_findings, evaluation),
        ),
        TableDefinition(
            "sensitivity",
            f"Sensitivity at a specificity of {FIXED_SPECIFICITY}",
            "The threshold is set on the source's own negatives. A source that has none borrows "
            "those of all others, so its figure can be earned by recognising the scanner.",
            partial(tabulate_sensitivity, evaluation),
        ),
        TableDefinition(
            "layers",
            "Layers",
            "Dice of each scan's mask at full size, averaged. Resampled by scan: few patients.",
            lambda: segmentation.tabulate_layer_dice(measure_layers()),
        ),
        TableDefinition(
            "lesions",
            "Lesions",
            "Dice pooled over the pixels of all scans, so large lesions weigh most, and false ones "
            "on other scans count. Scans and patients are those with the lesion. Resampled by "
            "patient: so few give only a rough interval.",
            lambda: segmentation.tabulate_lesion_dice(measure_lesions()),
        ),
        TableDefinition(
            "bruch",
            "Bruch's membrane",
            "The mean absolute error of each scan's line, in rows of the reference mask.",
            lambda: segmentation.tabulate_lesion_means(measure_lesions(), {"bruch_error": "error"}),
        ),
        TableDefinition(
            "normal-fluid",
            "Fluid in normal scans",
            "The share in which intraretinal or subretinal fluid is reported. Lower is better.",
            partial(tabulate_normal_fluid, evaluation),
        ),
        TableDefinition(
            "lesion-evidence",
            "Evidence on lesions",
            f"The share of AMD's positive evidence within {segmentation.NEAR_ROW_COUNT} rows of a "
            "reference lesion, in the same column, averaged over the scans that have one. Training "
            "penalises evidence elsewhere, so this is partly trained for.",
            lambda: segmentation.tabulate_lesion_means(
                measure_lesions(), {"evidence_near": "evidence", "area_near": "a uniform map"}
            ),
        ),
        TableDefinition(
            "retina-evidence",
            "Evidence inside the retina",
            "On scans with fluid. RMA is the share of DME's positive evidence inside the reference "
            "retina, which is trained for. RRA is the retina's share of as many top pixels.",
            lambda: segmentation.tabulate_relevance_accuracy(measure_layers()),
        ),
        TableDefinition(
            "layer-evidence",
            "Evidence by layer and lesion",
            "Mean depth of positive evidence: 0 is the retina's surface, 1 the RPE's underside.",
            partial(tabulate_evidence_by_layer, evaluation),
        ),
        TableDefinition(
            "curves",
            "Deletion and insertion",
            "The area under each curve. Lower deletion and higher insertion are better. Weights "
            "with lesion classes learn from random blurred regions, and so are partly trained for "
            f"both measures; other weights are not. {CONTROLS_NOTE}",
            partial(tabulate_faithfulness, evaluation, measure_curves, config.curve_scan_count),
        ),
        TableDefinition(
            "road",
            "ROAD",
            "Half the difference in probability between imputing the least and the most relevant "
            "5% and 20% of pixels, by pytorch-grad-cam. Higher is better. Training never uses this "
            f"imputation, so ROAD is not trained for. {CONTROLS_NOTE}",
            partial(tabulate_faithfulness, evaluation, measure_road, config.road_scan_count),
        ),
        TableDefinition(
            "flags",
            "Refusals and flags",
            "Counts of real scans, and the share that is flagged for uncertain layers.",
            partial(tabulate_quality_flags, evaluation),
        ),
        TableDefinition(
            "non-bscans",
            "Pictures that are not B-scans",
            "None was trained on, but the drawings come from the generator that training uses.",
            partial(tabulate_out_of_distribution, evaluation),
        ),
    ]


def evaluate_weights(
    data_directory: Path,
    weights_directory: Path,
    split: str,
    config: SailEvaluationConfig,
    selected: list[str] | None = None,
    skipped: list[str] | None = None,
) -> None:
    """Print the tables for `split`. Those for "test" are also written into the card."""
    definitions = define_tables(ScanEvaluation(data_directory, weights_directory, split), config)
    report_tables(weights_directory, split, {"sail": definitions}, selected, skipped)
