"""Decides what to fine-tune, from a manifest's columns and the requested classes."""

from typing import NamedTuple

from engine import Refusal
from engine.cards import Card
from engine.hms.config import HmsConfig
from engine.predictions import NORMAL
from training.finetune.manifest import LabelManifest


class RequestedClasses(NamedTuple):
    """The values of --findings and --stages."""

    findings: tuple[str, ...]
    stages: tuple[str, ...]


class FinetuneTask(NamedTuple):
    table_name: str  # the table of the data directory that receives the manifest's rows
    findings: tuple[str, ...] = ()  # empty if only a stager is trained
    stage_column: str | None = None
    stages: tuple[str, ...] = ()  # of AMD or DR


def _select_findings(
    manifest: LabelManifest, existing: tuple[str, ...], requested: RequestedClasses
) -> tuple[str, ...]:
    """Return the findings of the new weights. The `existing` ones come first, in their order."""
    missing = [name for name in existing if name not in manifest.rows]
    if missing and not requested.findings:
        raise manifest.create_error(
            f"there is no column for {', '.join(missing)}. Add them, or list all that the new "
            "weights should assess with --findings."
        )
    selected = requested.findings or existing
    if set(selected) == {NORMAL}:
        raise Refusal("--findings must name a disease.")
    retained = [name for name in existing if name in selected]
    return (*retained, *(name for name in selected if name not in existing))


def _select_hms_task(
    manifest: LabelManifest, config: HmsConfig, requested: RequestedClasses
) -> FinetuneTask:
    if "dr_grade" in manifest.rows:
        if requested.findings:
            raise manifest.create_error(
                "--findings is for B-scans, and the column 'dr_grade' for photographs."
            )
        return FinetuneTask("fundus_photos", (), "dr_grade", config.dr_stages)
    if "amd_stage" not in manifest.rows:
        return FinetuneTask("oct_scans", _select_findings(manifest, config.findings, requested))
    trains_parent = requested.findings or all(name in manifest.rows for name in config.findings)
    findings = _select_findings(manifest, config.findings, requested) if trains_parent else ()
    stages = requested.stages or config.amd_stages
    return FinetuneTask("oct_scans", findings, "amd_stage", stages)


def select_task(
    model_name: str, manifest: LabelManifest, card: Card, requested: RequestedClasses
) -> FinetuneTask:
    """`card` is that of the initial weights."""
    config = card.config
    if (model_name == "slots") != manifest.holds_pairs:
        expected = "the columns 'od' and 'os'" if model_name == "slots" else "one picture a row"
        raise manifest.create_error(f"{model_name} needs {expected}.")
    if isinstance(config, HmsConfig):
        task = _select_hms_task(manifest, config, requested)
    else:
        table_name = "fundus_pairs" if model_name == "slots" else "oct_scans"
        task = FinetuneTask(table_name, _select_findings(manifest, config.findings, requested))
    if model_name == "sail" and NORMAL in task.findings:
        raise Refusal("SAIL has no finding 'normal': leave it out of --findings.")
    if requested.stages and task.stage_column != "amd_stage":
        raise manifest.create_error("--stages is for hms, with a column 'amd_stage'.")
    return task
