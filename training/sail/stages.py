"""SAIL's two training stages."""

from pathlib import Path

import lightning

from engine.sail.config import SailConfig
from engine.sail.network import SailNetwork
from engine.sail.optimized import OptimizedSail
from training.augmentation.out_of_distribution import load_non_bscan_images
from training.augmentation.sampling import create_labelled_pools
from training.checkpoints import load_checkpoint
from training.configs.schema import NetworkValues, StageConfig
from training.data.bscans import (
    load_labelled_samples,
)
from training.data.tables import read_table
from training.history import History, HistoryEntry
from training.sail.dataset import SailDataset, create_segmented_pools
from training.sail.module import SailModule
from training.sail.pseudo_labels import add_pseudo_labels
from training.trainer import fit_module

SEGMENTED_WEIGHT = 0.26  # of stage II's scans with reference masks; the others have 0.84


def load_network(run_directory: Path) -> tuple[SailNetwork, History]:
    checkpoint = load_checkpoint(run_directory)
    network = SailNetwork(SailConfig.from_json(checkpoint.config))
    network.load_state_dict(checkpoint.tensors)
    return network, checkpoint.history


def train_layers(
    data_directory: Path,
    run_directory: Path,
    config: StageConfig,
    command: str,
    *,
    network_values: NetworkValues,
) -> None:
    """Stage I: train the U-Net to segment the layers, from ImageNet weights."""
    lightning.seed_everything(0)
    network_config = SailConfig.from_json(network_values)
    height, width = network_config.size
    dataset = SailDataset(
        create_segmented_pools(data_directory, total_weight=1, lesion_probability=0.55),
        load_non_bscan_images(data_directory, "train"),
        findings=(),
        size=(height, width // 64 * 32),  # half-width crops show twice the scans per step
        width_fraction=0.55,
        has_lesion_classes=network_config.lesions,
    )
    network = SailNetwork(network_config, pretrained=True)
    history = [HistoryEntry.from_config(command, config)]
    fit_module(SailModule(network, dataset, config, history), run_directory, config)


def train_findings(
    data_directory: Path, run_directory: Path, config: StageConfig, command: str, *, start: Path
) -> None:
    """Stage II: train the fusion and the head from the run `start`, jointly with the layers."""
    lightning.seed_everything(0)
    network, history = load_network(start)
    findings, teacher = network.config.findings, OptimizedSail(network)
    samples = load_labelled_samples(
        data_directory, read_table(data_directory, "oct_scans", "train")
    )
    # Stage I has seen no other scanner, and misreads their lesions.
    samples = add_pseudo_labels(teacher, samples, includes_diseased=len(history) != 1)
    pools = create_segmented_pools(data_directory, SEGMENTED_WEIGHT, lesion_probability=0.3)
    dataset = SailDataset(
        pools + create_labelled_pools(samples),
        load_non_bscan_images(data_directory, "train"),
        findings,
        network.config.size,
        width_fraction=1,
        has_lesion_classes=network.config.lesions,
    )
    history.append(HistoryEntry.from_config(command, config))
    fit_module(SailModule(network, dataset, config, history), run_directory, config)
