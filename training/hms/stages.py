"""HMS's training stages, in the order in which they run."""

from pathlib import Path

import lightning
import numpy as np
import torch

from engine.hms.config import HmsConfig
from engine.hms.network import AmdStager, build_dr_stager, build_parent
from engine.optimization import optimize_for_inference
from engine.sail.model import Sail
from engine.weights import SHIPPED_DIRECTORY
from training.checkpoints import load_checkpoint
from training.configs.schema import HmsStageConfig, NetworkValues, ParentStageConfig
from training.data.bscans import BAND_CHANNEL, load_labelled_samples
from training.data.tables import read_table
from training.history import HistoryEntry
from training.hms.dataset import create_amd_dataset, create_dr_dataset, create_parent_dataset
from training.hms.initialization import freeze_first_stages, initialize_classifier
from training.hms.module import AmdModule, DrModule, ParentModule
from training.sail.pseudo_labels import predict_masks
from training.trainer import fit_module

MIN_CLASS_COUNT = 50  # caps the weight of a rare finding


def write_layer_masks(
    data_directory: Path, output_path: Path, sail_directory: Path = SHIPPED_DIRECTORY
) -> None:
    """Write SAIL's masks of the training scans (model-labelled), for lesion simulation."""
    teacher = Sail.load(sail_directory).optimized
    rows = read_table(data_directory, "oct_scans", "train")
    samples = load_labelled_samples(data_directory, rows)
    bands = (masks[..., BAND_CHANNEL].copy() for masks in predict_masks(teacher, samples))
    masks_by_image = dict(zip(rows["image"], bands, strict=True))
    np.savez_compressed(output_path, allow_pickle=False, **masks_by_image)


def train_parent(
    data_directory: Path,
    run_directory: Path,
    config: ParentStageConfig,
    command: str,
    *,
    masks_path: Path,
    start: Path | None = None,
    network_values: NetworkValues | None = None,
) -> None:
    """Train the parent, which screens a B-scan, from ImageNet weights or the run `start`."""
    network, history = initialize_classifier(
        build_parent, start, network_values or {}, config.frozen_stage_count
    )
    rows = read_table(data_directory, "oct_scans", "train")
    rows = rows[~rows["source"].isin(config.excluded_sources)]
    dataset = create_parent_dataset(data_directory, masks_path, rows, network.config, config)
    class_counts = torch.tensor(rows[list(network.config.findings)].sum().to_numpy())
    weights = class_counts.clamp(min=MIN_CLASS_COUNT).rsqrt()
    history.append(HistoryEntry.from_config(command, config))
    module = ParentModule(network, dataset, config, history, (weights / weights.mean()).float())
    fit_module(module, run_directory, config)


def train_amd_stager(
    data_directory: Path,
    run_directory: Path,
    config: HmsStageConfig,
    command: str,
    *,
    masks_path: Path,
    parent_run: Path,
    start: Path | None = None,
) -> None:
    """Train the AMD stager, from a copy of the parent's encoder or from the run `start`."""
    lightning.seed_everything(0)
    parent_checkpoint = load_checkpoint(parent_run)
    network_config, history = (
        HmsConfig.from_json(parent_checkpoint.config),
        parent_checkpoint.history,
    )
    parent_network = build_parent(network_config).requires_grad_(False)
    parent_network.load_state_dict(parent_checkpoint.tensors)
    network = AmdStager(network_config)
    network.own.encoder.load_state_dict(parent_network.encoder.state_dict())
    if start:
        checkpoint = load_checkpoint(start)
        network.load_state_dict(checkpoint.tensors)
        new_records = [record for record in history if record not in checkpoint.history]
        history = checkpoint.history + new_records
    freeze_first_stages(network.own.encoder, config.frozen_stage_count)
    optimize_for_inference(parent_network.eval().encoder, torch.float32)
    dataset = create_amd_dataset(data_directory, masks_path, network_config)
    history.append(HistoryEntry.from_config(command, config))
    module = AmdModule(network, dataset, config.learning_rate, history, parent_network)
    fit_module(module, run_directory, config)


def train_dr_stager(
    data_directory: Path,
    run_directory: Path,
    config: HmsStageConfig,
    command: str,
    *,
    start: Path | None = None,
    network_values: NetworkValues | None = None,
) -> None:
    """Train the DR stager on photographs, from ImageNet weights or the run `start`."""
    network, history = initialize_classifier(
        build_dr_stager, start, network_values or {}, config.frozen_stage_count
    )
    dataset = create_dr_dataset(data_directory, network.config)
    history.append(HistoryEntry.from_config(command, config))
    module = DrModule(network, dataset, {"": config.learning_rate}, history)
    fit_module(module, run_directory, config)
