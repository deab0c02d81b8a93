"""Fine-tunes Anatomy-Slot's classifier. The slots, laterality and quality checks stay frozen."""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.cards import SlotsCard
from engine.slots.network import SlotsNetwork
from engine.weights import Weights
from training.concurrency import create_once, is_rank_zero
from training.configs import SLOTS
from training.configs.schema import SlotsFindingsConfig
from training.data.tables import read_table
from training.finetune.job import FinetuneJob, transfer_tensors
from training.slots.calibration import create_calibrated_weights
from training.slots.pseudo_labels import save_zone_maps
from training.slots.stages import train_findings
from training.slots.zones import UNKNOWN_ZONE

HEAD_PREFIXES = ("comparison.classify.3", "comparison.direct", "comparison.verdict")


def finetune_slots(job: FinetuneJob[SlotsCard]) -> Weights[SlotsCard] | None:
    """Return the calibrated weights, or `None` in a process other than rank zero."""
    initial, run_directory = job.initial_weights, job.work_directory / "slots"
    old = initial.card.config
    new = replace(old, findings=job.task.findings)
    tensors = transfer_tensors(
        SlotsNetwork(new), initial.tensors, HEAD_PREFIXES, old.findings, new.findings
    )
    images = read_table(job.data_directory, "fundus_photos", "train")["image"].to_numpy(str)
    unknown_zones = np.full((len(images), 1, 1), UNKNOWN_ZONE, np.uint8)
    zones_path = job.work_directory / "zones.npz"
    create_once(zones_path, partial(save_zone_maps, images, unknown_zones))
    config = SlotsFindingsConfig(
        epochs=job.epochs, freeze_slots=True, train_baseline=False, **SLOTS.finetune.model_dump()
    )
    start = job.create_initial_run("slots", new, tensors)
    train_findings(
        job.data_directory, run_directory, config, job.command, zones_path=zones_path, start=start
    )
    if not is_rank_zero():
        return None
    weights = create_calibrated_weights(job.data_directory, run_directory, job.command)
    unchanged = {"slots": initial.card.slots, "anchored": initial.card.anchored}
    return Weights(weights.tensors, weights.card.model_copy(update=unchanged))
