"""`retinalens evaluate`: scores the weights in use on a site's labelled images."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.progress import track

from engine import Analysis, Refusal, analyze
from engine.models import get_card, get_weights_directory
from engine.predictions import Prediction
from engine.spreadsheet import encode_csv, escape_formula
from engine.storage.atomic import check_replaceable, write_atomically
from engine.storage.ownership import has_csv_header, is_signed_image
from engine.weights import MODEL_NAMES, check_weights_replaceable
from training import metrics
from training.finetune.manifest import LabelManifest, read_manifest
from training.finetune.plots import PLOTTERS, render_plots
from training.finetune.thresholds import (
    MIN_PATIENT_COUNT,
    SiteThresholds,
    refit_thresholds,
    write_refitted_weights,
)
from training.model_card import TableRows, format_markdown_table

HEADER_PATTERNS = {
    "cases.csv": r"line,source,split,model,finding,truth,probability,stage",
    "scores.csv": r'model,finding,source,.*(calibration error|quadratic kappa, high")',
}
STAGE_CONFIG_KEYS = {"amd_stage": "amd_stages", "dr_grade": "dr_stages"}  # by manifest column


class EvaluationSummary(NamedTuple):
    lines: list[str]  # to print
    refusals: list[str]  # one message for each row that could not be analysed


def _iterate_outputs(analysis: Analysis) -> Iterator[tuple[str, str, Prediction | str]]:
    """Yield the model, the manifest column, and the prediction or stage of every output."""
    results: dict[str, Any] = {"slots": analysis.pair and analysis.pair.reading}
    for scan in analysis.scans:
        results |= {"sail": scan.sail, "hms": scan.hms}
        yield (
            "hms",
            "amd_stage",
            scan.hms.amd_stage.likeliest_stage if scan.hms.amd_stage else "none",
        )
    for model_name, result in results.items():
        if result:
            for name, prediction in result.findings.items():
                yield model_name, name, prediction
    if len(analysis.photos) == 1 and (stage := analysis.photos[0].grading.stage):
        yield "hms", "dr_grade", stage


def _predict_rows(manifest: LabelManifest, columns: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Return a record for each label in `columns` that a model predicts, and the refusals."""
    records, refusals = [], []
    for line in track(manifest.rows.index, "Reading"):
        row = manifest.rows.loc[line]
        try:
            analysis = analyze(manifest.read_row_case(line))
            if manifest.holds_pairs and not analysis.pair:
                raise Refusal(" ".join(analysis.pairing) or "not two photographs.")
        except Refusal as cause:
            refusals.append(str(manifest.create_error(cause, line)))
            continue
        for model_name, column, output in _iterate_outputs(analysis):
            if column in columns and pd.notna(row[column]):
                records.append(
                    {
                        "line": line,
                        **row[["patient", "source", "split"]],
                        "model": model_name,
                        "finding": column,
                        "truth": row[column],
                        "probability": np.nan if isinstance(output, str) else output.probability,
                        "stage": output if isinstance(output, str) else None,
                    }
                )
    if not records:
        cause_text = f"no row has both a label and an answer. {' '.join(refusals[:1])}"
        raise manifest.create_error(cause_text)
    return pd.DataFrame(records), refusals


def _tabulate_findings(predictions: pd.DataFrame, refitted: SiteThresholds) -> TableRows:
    rows = []
    for keys, group in predictions.groupby(["model", "finding", "source"]):
        model_name, finding, source = map(str, keys)
        thresholds = {
            "card": get_card(model_name).thresholds[finding],
            "refitted": refitted.get((model_name, finding)),
        }
        probabilities, labels = group["probability"], group["truth"].astype(float)
        error = metrics.compute_calibration_error(probabilities.to_numpy(float), labels.to_numpy())
        rows += [
            {"model": model_name, "finding": finding, "source": source}
            | {"threshold": threshold, "from": origin}
            | metrics.compute_detection_metrics(probabilities, labels, group["patient"], threshold)
            | {"calibration error": error}
            for origin, threshold in thresholds.items()
            if threshold
        ]
    return rows


def _tabulate_stages(predictions: pd.DataFrame, stage_names: dict[str, list[str]]) -> TableRows:
    rows = []
    for (column, source), group in predictions.groupby(["finding", "source"]):
        stages = list(dict.fromkeys(["none", *stage_names[str(column)]]))
        labels, predicted = group["truth"].map(stages.index), group["stage"].map(stages.index)
        rows.append(
            {"model": "hms", "finding": column, "source": source, "cases": len(group)}
            | {"accuracy": metrics.bootstrap_mean(predicted == labels, group["patient"])}
            | {"quadratic kappa": metrics.bootstrap_kappa(labels, predicted, group["patient"])}
        )
    return rows


def _flatten_intervals(row: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the items of `row`, with each interval as three columns."""
    for key, value in row.items():
        if isinstance(value, list):
            yield from zip((key, f"{key}, low", f"{key}, high"), value, strict=True)
        else:
            yield key, value


def _check_outputs_replaceable(manifest_path: Path, output_directory: Path, refit: bool) -> None:
    outputs = {(output_directory / name).resolve() for name in (*HEADER_PATTERNS, "weights")}
    if outputs & {manifest_path.resolve(), *map(get_weights_directory, MODEL_NAMES)}:
        raise Refusal(
            f"{output_directory}: the evaluation would overwrite what it reads. Give another --out."
        )
    for name, pattern in HEADER_PATTERNS.items():
        check_replaceable(output_directory / name, partial(has_csv_header, header_pattern=pattern))
    for name in PLOTTERS:
        check_replaceable(output_directory / name, is_signed_image)
    if refit:
        for model_name in MODEL_NAMES:
            check_weights_replaceable(output_directory / "weights", model_name)


def _parse_labels(manifest: LabelManifest) -> tuple[LabelManifest, list[str], dict[str, list[str]]]:
    """Return the parsed manifest, its finding columns, and the stages of each stage column."""
    cards = {model_name: get_card(model_name) for model_name in MODEL_NAMES}
    supported = dict.fromkeys(name for card in cards.values() for name in card.thresholds)
    findings = [name for name in supported if name in manifest.rows]
    stage_names = {
        column: list(getattr(cards["hms"].config, key))
        for column, key in STAGE_CONFIG_KEYS.items()
        if column in manifest.rows
    }
    if not findings and not stage_names:
        expected = ", ".join([*supported, *STAGE_CONFIG_KEYS])
        raise manifest.create_error(f"no column of labels: {expected}.")
    manifest = manifest.parse_findings(findings)
    for column, stages in stage_names.items():
        manifest = manifest.parse_stages(column, stages)
    return manifest, findings, stage_names


def _write_outputs(
    output_directory: Path, tables: list[TableRows], records: pd.DataFrame, plots: dict[str, bytes]
) -> None:
    scores = pd.DataFrame([dict(_flatten_intervals(row)) for table in tables for row in table])
    contents = plots | {
        name: encode_csv(
            table.assign(source=table["source"].map(escape_formula)).to_csv(index=False)
        )
        for name, table in (("scores.csv", scores), ("cases.csv", records.drop(columns="patient")))
    }
    write_atomically(output_directory, contents)
    for stale_name in set(PLOTTERS) - set(contents):
        (output_directory / stale_name).unlink(missing_ok=True)


def evaluate_manifest(
    manifest_path: Path, output_directory: Path, refit: bool
) -> EvaluationSummary:
    """Score the test rows. With `refit`, also fit thresholds on the validation rows."""
    manifest = read_manifest(manifest_path, require_patients=refit)
    _check_outputs_replaceable(manifest_path, output_directory, refit)
    manifest, findings, stage_names = _parse_labels(manifest)
    label_columns = [*findings, *stage_names]
    if refit:
        manifest = manifest.assign_splits("val", "test", fold_count=2, stratify_by=label_columns)
    elif "split" not in manifest.rows:
        manifest = replace(manifest, rows=manifest.rows.assign(split="test"))
    if "test" not in set(manifest.rows["split"]):
        raise manifest.create_error("no row of the test split to score.")
    manifest = manifest.select_splits(["test", "val"] if refit else ["test"])
    records, refusals = _predict_rows(manifest, label_columns)

    validation, test = (records[records["split"] == split] for split in ("val", "test"))
    thresholds = refit_thresholds(validation.dropna(subset="probability"))
    test_findings = test.dropna(subset="probability")
    tables = [
        _tabulate_findings(test_findings, thresholds),
        _tabulate_stages(test.dropna(subset="stage"), stage_names),
    ]
    _write_outputs(output_directory, tables, records, render_plots(test_findings))
    lines = [f"{format_markdown_table(table)}\n" for table in tables if table]
    lines.append(f"Scored {test['line'].nunique()} rows, into {output_directory}.")
    if thresholds:
        write_refitted_weights(thresholds, output_directory / "weights")
        lines.append(f"Use the refitted thresholds with --weights {output_directory / 'weights'}")
    elif refit:
        lines.append(
            f"Nothing was refitted: that takes {MIN_PATIENT_COUNT} patients with and without."
        )
    return EvaluationSummary(lines, refusals)
