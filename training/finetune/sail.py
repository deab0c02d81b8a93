"""Fine-tunes SAIL with its stage II."""

from dataclasses import replace

from engine.cards import SailCard
from engine.sail.network import SailNetwork
from engine.weights import Weights
from training.concurrency import is_rank_zero
from training.configs import SAIL
from training.configs.schema import StageConfig
from training.finetune.job import FinetuneJob, transfer_tensors
from training.sail.calibration import create_calibrated_weights
from training.sail.stages import train_findings

HEAD_PREFIXES = ("head.readout", "head.bias")


def finetune_sail(job: FinetuneJob[SailCard]) -> Weights[SailCard] | None:
    """Return the calibrated weights, or `None` in a process other than rank zero."""
    old = job.initial_weights.card.config
    new = replace(old, findings=job.task.findings)
    tensors = transfer_tensors(
        SailNetwork(new), job.initial_weights.tensors, HEAD_PREFIXES, old.findings, new.findings
    )
    start, run_directory = job.create_initial_run("sail", new, tensors), job.work_directory / "sail"
    config = StageConfig(epochs=job.epochs, **SAIL.finetune.model_dump())
    train_findings(job.data_directory, run_directory, config, job.command, start=start)
    if not is_rank_zero():
        return None
    return create_calibrated_weights(job.data_directory, run_directory, job.command)
