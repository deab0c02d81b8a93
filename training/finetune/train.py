"""`retinalens train`: fine-tunes a model on a manifest, and writes its weights and card."""

import hashlib
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from engine import Refusal
from engine.models import get_weights_directory
from engine.predictions import NORMAL
from engine.weights import (
    SHIPPED_DIRECTORY,
    Weights,
    check_weights_replaceable,
    load_card,
    load_weights,
    save_weights,
)
from training.concurrency import create_once
from training.data.tables import summarize_sources
from training.finetune.data_directory import write_data_directory
from training.finetune.hms import finetune_hms
from training.finetune.job import FinetuneJob
from training.finetune.manifest import LabelManifest, parse_class_names, read_manifest
from training.finetune.sail import finetune_sail
from training.finetune.slots import finetune_slots
from training.finetune.tasks import FinetuneTask, RequestedClasses, select_task
from training.model_card import write_card_markdown

FINETUNE_FUNCTIONS: dict[str, Callable[[FinetuneJob[Any]], Weights[Any] | None]] = {
    "sail": finetune_sail,
    "hms": finetune_hms,
    "slots": finetune_slots,
}
FITTING_SPLITS = ("train", "val")
INTENDED_USE = (
    "For research use only; not a medical device. Fine-tuned from weights {} on a site's data."
)


def _validate_labels(
    manifest: LabelManifest, task: FinetuneTask
) -> tuple[LabelManifest, list[str]]:
    """Return the parsed rows of `FITTING_SPLITS`, and their label columns."""
    label_columns = list(task.findings)
    if NORMAL in manifest.rows and NORMAL not in label_columns:
        label_columns.append(NORMAL)
    manifest = manifest.parse_findings(label_columns)
    required_values: dict[str, tuple[object, ...]] = dict.fromkeys(task.findings, (0, 1))
    if task.stage_column:
        manifest = manifest.parse_stages(task.stage_column, task.stages)
        label_columns.append(task.stage_column)
        required_values[task.stage_column] = task.stages
    manifest = manifest.assign_splits("val", "train", fold_count=5, stratify_by=label_columns)
    for column, values in required_values.items():
        manifest.require_values(FITTING_SPLITS, column, values)
    return manifest.select_splits(FITTING_SPLITS), label_columns


def _hash_job_inputs(
    manifest: LabelManifest, task: FinetuneTask, weights_hash: str, epochs: int
) -> str:
    """Return the work directory's suffix, so that a job resumes only with identical inputs."""
    stats = [path.stat() for line in manifest.rows.index for path in manifest.get_paths(line)]
    contents = manifest.rows.to_csv(), [(stat.st_size, stat.st_mtime_ns) for stat in stats]
    settings = weights_hash, task.findings, task.stages, epochs
    return hashlib.sha256(repr((contents, settings)).encode()).hexdigest()[:12]


def _format_command(model_name: str, classes: RequestedClasses, epochs: int) -> str:
    """Return the command for the card. It omits the paths, which could identify the site."""
    options = {"--findings": classes.findings, "--stages": classes.stages}
    arguments = [f"{option} {','.join(names)}" for option, names in options.items() if names]
    return " ".join([f"retinalens train {model_name} MANIFEST", *arguments, f"--epochs {epochs}"])


def finetune_model(
    model_name: str,
    manifest_path: Path,
    output_directory: Path,
    findings: str | None,
    stages: str | None,
    epochs: int,
) -> list[str]:
    """Return the lines to print. Under torchrun, only rank zero writes weights or returns lines.

    `findings` and `stages` are comma-separated class names.
    """
    initial_directory = get_weights_directory(model_name)
    if output_directory.resolve() in (SHIPPED_DIRECTORY.resolve(), initial_directory):
        raise Refusal(
            f"{output_directory}: the new weights would overwrite those that they start from."
        )
    check_weights_replaceable(output_directory, model_name)
    manifest = read_manifest(manifest_path, require_patients=True)
    initial = load_weights(initial_directory, model_name)
    requested = RequestedClasses(
        parse_class_names(findings, "--findings"), parse_class_names(stages, "--stages")
    )
    task = select_task(model_name, manifest, initial.card, requested)
    manifest, label_columns = _validate_labels(manifest, task)
    job_hash = _hash_job_inputs(manifest, task, initial.card.hash, epochs)
    work_directory = output_directory / f"training-{model_name}-{job_hash}"
    command = _format_command(model_name, requested._replace(findings=task.findings), epochs)
    job = FinetuneJob(initial, task, epochs, work_directory, command)
    work_directory.mkdir(parents=True, exist_ok=True)
    write_data = partial(write_data_directory, manifest, task.table_name, label_columns)
    try:
        create_once(job.data_directory, write_data)
    except Refusal:
        shutil.rmtree(work_directory, ignore_errors=True)
        raise
    trained = FINETUNE_FUNCTIONS[model_name](job)
    if trained is None:
        return []

    update = {
        "figures": [],
        "use": INTENDED_USE.format(initial.card.hash),
        "data": [*initial.card.data, *summarize_sources(job.data_directory, task.table_name)],
        "commands": [*initial.card.commands, command],
    }
    card = trained.card.model_copy(update=update)
    save_weights(output_directory, model_name, Weights(trained.tensors, card))
    write_card_markdown(output_directory, model_name)
    shutil.rmtree(work_directory)  # it holds copies of the patients' images
    row_counts = manifest.rows["split"].value_counts()
    weights_hash = load_card(output_directory, model_name).hash
    return [
        f"Trained on {row_counts['train']} rows and calibrated on {row_counts['val']}.",
        f"Taught: {', '.join([*task.findings, *task.stages])}.",
        f"Weights {weights_hash} are in {output_directory}. "
        f"Use them with --weights {output_directory}",
    ]
