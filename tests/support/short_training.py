"""Helpers that train for a few steps only.

As a script, this runs `retinalens` that way, and each process logs its seeds to `seeds-RANK`.
"""

import os
import runpy
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
import torch

from training import metrics, trainer
from training.data.seeded_dataset import SeededDataset
from training.history import HistoryEntry

STEPS_PER_EPOCH, BATCH_SIZE = 2, 2


def shorten_training(patch):
    """Make every stage use short epochs of small batches, and few bootstrap resamples."""
    create_loader = trainer.create_data_loader
    patch.setattr(trainer, "STEPS_PER_EPOCH", STEPS_PER_EPOCH)
    patch.setattr(metrics, "RESAMPLE_COUNT", 20)
    patch.setattr(
        trainer,
        "create_data_loader",
        lambda module, batch_size, worker_count: create_loader(module, BATCH_SIZE, worker_count),
    )


def run_training_command(name, *arguments):
    """Run `python -m training.<name> ARGUMENTS` in this process, and return its exit status."""
    with (
        mock.patch.object(sys, "argv", ["", *map(str, arguments)]),
        pytest.raises(SystemExit) as exit_info,
    ):
        runpy.run_module(f"training.{name}", run_name="__main__")
    return exit_info.value.code


@dataclass
class LinearConfig:
    width: int = 2


class UniformDataset(SeededDataset):
    def sample_item(self, rng):
        return torch.tensor(rng.random(2), dtype=torch.float32)


class LinearModule(trainer.TrainingModule):
    def compute_losses(self, batch):
        return {"output": self.network(batch).square().mean()}


def train_linear_stage(data_directory, run_directory, config, command):
    """A stage function that trains a linear layer. It reads no data."""
    torch.manual_seed(0)
    network = torch.nn.Linear(2, 1)
    network.config = LinearConfig()
    history = [HistoryEntry.from_config(command, config)]
    module = LinearModule(network, UniformDataset(), {"": config.learning_rate}, history)
    trainer.fit_module(module, run_directory, config)


def log_seeds(patch):
    iterate_seeds = trainer.SeedSampler.__iter__

    def iterate_and_log(sampler):
        with Path(f"seeds-{os.environ.get('RANK', 0)}").open("a") as file:
            file.writelines(f"{seed}\n" for seed in iterate_seeds(sampler))
        return iterate_seeds(sampler)

    patch.setattr(trainer.SeedSampler, "__iter__", iterate_and_log)


if __name__ == "__main__":
    from app import cli

    with pytest.MonkeyPatch.context() as patch:
        shorten_training(patch)
        log_seeds(patch)
        cli()
