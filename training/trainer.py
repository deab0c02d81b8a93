"""The Lightning training loop that every stage of every model shares."""

import logging
import math
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.utilities import suggested_max_num_workers
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.utils.data import DataLoader, Sampler

from engine.device import get_reduced_dtype
from engine.models import get_selected_device
from training.checkpoints import (
    CHECKPOINT_STEM,
    encode_metadata,
    get_checkpoint_path,
    load_checkpoint,
)
from training.configs.schema import StageConfig
from training.data.seeded_dataset import Seed, SeededDataset
from training.history import History

STEPS_PER_EPOCH = 100  # a checkpoint is written after each epoch
WARMUP_STEPS = 60
WEIGHT_DECAY = 0.05


class TrainingModule[Item](lightning.LightningModule):
    """The base class of every stage. A subclass implements `compute_losses`.

    `learning_rates` maps a prefix of parameter names to a learning rate; the first match applies.
    `history` ends with the stage that this module trains.
    """

    def __init__(
        self,
        network: Any,
        dataset: SeededDataset[Item],
        learning_rates: dict[str, float],
        history: History,
    ) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)
        self.dataset = dataset
        self.learning_rates = learning_rates
        self.history = history

    @property
    def total_steps(self) -> int:
        return (self.trainer.max_epochs or 1) * STEPS_PER_EPOCH

    def compute_losses(self, batch: Item) -> dict[str, Tensor]:
        """Return the weighted terms of the loss, by the name under which each is logged."""
        raise NotImplementedError

    def training_step(self, batch: Item) -> Tensor:
        losses = self.compute_losses(batch)
        self.log_dict(losses, on_step=False, on_epoch=True, prog_bar=True, batch_size=1)
        total_loss = torch.stack(list(losses.values())).sum()
        if not total_loss.isfinite():  # stop before the checkpoint is overwritten
            raise FloatingPointError(f"The loss diverged at step {self.global_step}: {losses}")
        return total_loss

    def configure_optimizers(self) -> OptimizerLRScheduler:
        parameters: dict[str, list[nn.Parameter]] = {prefix: [] for prefix in self.learning_rates}
        for name, parameter in self.network.named_parameters():
            parameters[next(filter(name.startswith, self.learning_rates))].append(parameter)
        groups = [
            {"params": parameters[prefix], "lr": learning_rate}
            for prefix, learning_rate in self.learning_rates.items()
        ]
        optimizer = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
        total_steps = self.total_steps

        def compute_rate_factor(step: int) -> float:
            return min((step + 1) / WARMUP_STEPS, (1 + math.cos(math.pi * step / total_steps)) / 2)

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, compute_rate_factor)
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(encode_metadata(asdict(self.network.config), self.history))


class SeedSampler(Sampler[Seed]):
    """Yields seeds that depend on the epoch, so a resumed run sees the same items.

    Each process gets its own range of `item_count` indices.
    """

    def __init__(self, module: TrainingModule[Any], item_count: int) -> None:
        self.module, self.item_count = module, item_count

    def __len__(self) -> int:
        return self.item_count

    def __iter__(self) -> Iterator[Seed]:
        stage_number, epoch = len(self.module.history), self.module.current_epoch
        start = self.module.global_rank * self.item_count
        return ((stage_number, epoch, index) for index in range(start, start + self.item_count))


def _disable_opencv_threads(worker_id: int) -> None:
    cv2.setNumThreads(0)


def create_data_loader(
    module: TrainingModule[Any], batch_size: int, worker_count: int
) -> DataLoader[Any]:
    """Workers are forked, because a spawned worker would hold its own copy of the images."""
    return DataLoader(
        module.dataset,
        batch_size,
        sampler=SeedSampler(module, batch_size * STEPS_PER_EPOCH),
        num_workers=worker_count,
        multiprocessing_context="fork" if worker_count else None,
        persistent_workers=worker_count > 0,
        pin_memory=worker_count > 0,
        worker_init_fn=_disable_opencv_threads,
    )


def _supports_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return get_reduced_dtype(device) == torch.bfloat16


def is_stage_complete(run_directory: Path, config: StageConfig) -> bool:
    if not get_checkpoint_path(run_directory).exists():
        return False
    return load_checkpoint(run_directory).step_count >= config.epochs * STEPS_PER_EPOCH


def fit_module(module: TrainingModule[Any], run_directory: Path, config: StageConfig) -> None:
    """Train `module` into `run_directory`, resuming from its checkpoint if it has one.

    Under torchrun, each process takes `config.batch_size` items, and the gradients are averaged.
    """
    device = get_selected_device()
    world_size = int(os.environ.get("WORLD_SIZE", 1))
    local_world_size = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    # At INFO level, this logger advertises Lightning's products.
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel("WARNING")
    trainer = lightning.Trainer(
        accelerator=device.type,
        devices=local_world_size if device.index is None else [device.index],
        num_nodes=world_size // local_world_size,
        strategy="ddp_find_unused_parameters_true" if world_size > 1 else "auto",
        use_distributed_sampler=False,
        precision="bf16-mixed" if _supports_bfloat16(device) else "32-true",
        max_epochs=config.epochs,
        logger=CSVLogger(run_directory, name="logs", flush_logs_every_n_steps=1),
        callbacks=[ModelCheckpoint(run_directory, CHECKPOINT_STEM, enable_version_counter=False)],
        enable_model_summary=False,
        benchmark=True,
    )
    # On a CPU, worker processes would compete with the network's threads, so the dataset
    # generates each batch on threads between steps instead.
    uses_workers = device.type == "cuda" and sys.platform == "linux"
    worker_count = suggested_max_num_workers(local_world_size) if uses_workers else 0
    loader = create_data_loader(module, config.batch_size, worker_count)
    checkpoint_path = get_checkpoint_path(run_directory)
    resume_path = checkpoint_path if checkpoint_path.exists() else None
    trainer.fit(module, loader, ckpt_path=resume_path, weights_only=True)
    trainer.strategy.barrier()  # the next stage reads the checkpoint
