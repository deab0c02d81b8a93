"""Anatomy-Slot's two training stages."""

from pathlib import Path

import lightning
import torch

from engine.slots.config import SlotsConfig
from engine.slots.network import SlotsNetwork
from training.checkpoints import load_checkpoint, load_matching_tensors
from training.configs.schema import NetworkValues, SlotsFindingsConfig, SlotsStageConfig
from training.data.seeded_dataset import SeededDataset
from training.data.tables import read_table
from training.history import HistoryEntry
from training.slots.baseline import BaselineNetwork
from training.slots.dataset import SlotsDataset, SlotsItem
from training.slots.feature_bank import FeatureBank
from training.slots.module import SlotsModule
from training.trainer import fit_module


def _create_dataset(
    data_directory: Path,
    zones_path: Path,
    bank_path: Path | None,
    network: SlotsNetwork,
    pair_probability: float,
) -> SeededDataset[SlotsItem]:
    if bank_path:
        return FeatureBank(bank_path, pair_probability)
    grid = network.backbone.grid
    return SlotsDataset(data_directory, zones_path, network.config, grid, pair_probability)


def pretrain_slots(
    data_directory: Path,
    run_directory: Path,
    config: SlotsStageConfig,
    command: str,
    *,
    zones_path: Path,
    bank_path: Path | None,
    network_values: NetworkValues,
) -> None:
    """Train the slots to segment a photograph, by reconstruction and optionally by the zones."""
    lightning.seed_everything(0)
    network = SlotsNetwork(SlotsConfig.from_json(network_values))
    dataset = _create_dataset(data_directory, zones_path, bank_path, network, pair_probability=0.35)
    history = [HistoryEntry.from_config(command, config)]
    module = SlotsModule(network, dataset, {"": config.learning_rate}, history, config.use_anchors)
    module.freeze_backbones()
    module.fit_whitening()
    fit_module(module, run_directory, config)


def _assign_learning_rates(network: SlotsNetwork, learning_rate: float) -> dict[str, float]:
    last_block = f"backbone.vit.blocks.{len(network.backbone.vit.blocks) - 1}."
    backbone_rates = {last_block: learning_rate / 8, "backbone": learning_rate / 2}
    baseline_rates = {f"baseline.{prefix}": rate for prefix, rate in backbone_rates.items()}
    return backbone_rates | baseline_rates | {"": learning_rate}


def train_findings(
    data_directory: Path,
    run_directory: Path,
    config: SlotsFindingsConfig,
    command: str,
    *,
    zones_path: Path,
    start: Path,
    bank_path: Path | None = None,
    network_values: NetworkValues | None = None,
) -> None:
    """Train on the findings from the run `start`, whose config `network_values` override."""
    lightning.seed_everything(0)
    checkpoint = load_checkpoint(start)
    network = SlotsNetwork(SlotsConfig.from_json(checkpoint.config | (network_values or {})))
    # `network_values` may add adapters or change the input size, so some tensors may not match.
    load_matching_tensors(network, checkpoint.tensors)
    if config.train_baseline:
        network.baseline = BaselineNetwork(network.config)
        network.baseline.backbone.load_state_dict(network.backbone.state_dict())
        load_matching_tensors(network, checkpoint.tensors)
    pair_probability = 1 if config.freeze_slots else 0.5
    pairs = read_table(data_directory, "fundus_pairs", "train")
    prevalence = pairs[list(network.config.findings)].mean().to_numpy("f4")
    module = SlotsModule(
        network,
        _create_dataset(data_directory, zones_path, bank_path, network, pair_probability),
        _assign_learning_rates(network, config.learning_rate),
        [*checkpoint.history, HistoryEntry.from_config(command, config)],
        use_anchors=config.use_anchors and not config.freeze_slots,
        positive_weights=torch.tensor(2 * prevalence).clamp(0.01, 1).rsqrt(),
    )
    if config.freeze_slots:
        for submodule in (network.slots, network.decoder, network.inspect):
            submodule.requires_grad_(False)
    if config.freeze_backbone or config.freeze_slots:
        module.freeze_backbones()
    fit_module(module, run_directory, config)
