"""Fine-tunes those of HMS's three classifiers for which the manifest has labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.cards import HmsCard
from engine.hms.config import HmsConfig
from engine.hms.model import Hms
from engine.hms.network import AmdStager, build_dr_stager, build_parent
from engine.models import get_selected_device, get_weights_directory
from engine.weights import Weights
from training.checkpoints import load_checkpoint
from training.concurrency import create_once, is_rank_zero
from training.configs import HMS
from training.configs.schema import HmsStageConfig, ParentStageConfig
from training.data.images import read_grayscale
from training.data.tables import SPLITS, read_table
from training.finetune.job import FinetuneJob, transfer_tensors
from training.history import get_coactivation
from training.hms.calibration import assemble_uncalibrated_weights, calibrate_networks
from training.hms.module import COACTIVATION_FINDINGS
from training.hms.stages import train_amd_stager, train_dr_stager, train_parent, write_layer_masks


def _create_initial_runs(
    job: FinetuneJob[HmsCard], old: HmsConfig, new: HmsConfig
) -> dict[str, Path]:
    runs = {}
    for name, network, head_prefixes, old_classes, new_classes in (
        ("parent", build_parent(new), ("head",), old.findings, new.findings),
        ("amd", AmdStager(new), ("prototypes", "fuse.2"), old.amd_stages, new.amd_stages),
        ("dr", build_dr_stager(new), (), (), ()),
    ):
        tensors = {
            key.removeprefix(f"{name}."): tensor
            for key, tensor in job.initial_weights.tensors.items()
        }
        tensors = transfer_tensors(network, tensors, head_prefixes, old_classes, new_classes)
        runs[name] = job.create_initial_run(name, new, tensors)
    return runs


def _add_amd_pseudo_labels(job: FinetuneJob[HmsCard], marker_path: Path) -> None:
    """Label the AMD scans with the initial stager's predictions, and create `marker_path`.

    The stager reads the parent's features, so a new parent requires retraining it.
    """
    hms, rows = Hms(job.initial_weights), read_table(job.data_directory, "oct_scans", *SPLITS)

    def predict_stage(image: str) -> str:
        scan = hms.prepare_scan(read_grayscale(job.data_directory / image))
        return hms.stage_amd(scan, hms.parent(scan).features)[0].likeliest_stage

    rows["amd_stage"] = rows["image"][rows["amd"] == 1].map(predict_stage)
    rows.to_csv(marker_path, index=False)
    marker_path.replace(job.data_directory / "oct_scans.csv")  # atomic
    marker_path.touch()


def _train_networks(job: FinetuneJob[HmsCard], initial_runs: dict[str, Path]) -> dict[str, Path]:
    """Return the run directory of each network that was trained."""
    task, trained_runs = job.task, {}
    is_cpu = get_selected_device().type == "cpu"
    config = HmsStageConfig(
        epochs=job.epochs,
        frozen_stage_count=HMS.parent.frozen_stage_count if is_cpu else 0,
        **HMS.finetune.model_dump(),
    )

    def train_network(
        name: str, train: Callable[..., None], config: HmsStageConfig, **inputs: Path
    ) -> None:
        trained_runs[name] = run_directory = job.work_directory / name
        start = initial_runs[name]
        train(job.data_directory, run_directory, config, job.command, start=start, **inputs)

    if task.stage_column == "dr_grade":
        train_network("dr", train_dr_stager, config)
        return trained_runs
    write_masks = partial(
        write_layer_masks, job.data_directory, sail_directory=get_weights_directory("sail")
    )
    masks_path = create_once(job.work_directory / "marks.npz", write_masks)
    if task.findings:
        has_both = set(COACTIVATION_FINDINGS) <= set(task.findings)
        coactivation = HMS.penalised.coactivation if has_both else 0
        parent_config = ParentStageConfig(coactivation=coactivation, **config.model_dump())
        train_network("parent", train_parent, parent_config, masks_path=masks_path)
    if task.stages or "amd" in task.findings:
        if not task.stages:
            create_once(job.work_directory / "staged.csv", partial(_add_amd_pseudo_labels, job))
        parent_run = (initial_runs | trained_runs)["parent"]
        train_network("amd", train_amd_stager, config, masks_path=masks_path, parent_run=parent_run)
    return trained_runs


def finetune_hms(job: FinetuneJob[HmsCard]) -> Weights[HmsCard] | None:
    """Return the calibrated weights, or `None` in a process other than rank zero."""
    initial, task = job.initial_weights, job.task
    old = initial.card.config
    new = replace(
        old,
        findings=task.findings or old.findings,
        amd_stages=task.stages if task.stage_column == "amd_stage" else old.amd_stages,
    )
    initial_runs = _create_initial_runs(job, old, new)
    trained_runs = _train_networks(job, initial_runs)
    if not is_rank_zero():
        return None
    uncalibrated = assemble_uncalibrated_weights(initial_runs | trained_runs)
    update: dict[str, object] = {"config": new}
    if "parent" in trained_runs:
        update["coactivation"] = get_coactivation(load_checkpoint(trained_runs["parent"]).history)
    if "parent" in trained_runs or "dr" in trained_runs:
        update["gate"] = None  # the bridge maps between the embeddings of the old two
    card = initial.card.model_copy(update=update)
    weights = calibrate_networks(uncalibrated, job.data_directory, trained_runs, card)
    bridge = {key: tensor for key, tensor in initial.tensors.items() if key.startswith("bridge.")}
    return Weights(weights.tensors | bridge, weights.card)
