"""Caches the frozen stem's tokens of fixed views, so that a CPU runs only the tuned blocks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from rich.progress import track

from engine.device import get_reduced_dtype, select_best_device
from engine.slots.backbone import Backbone
from engine.slots.config import SlotsConfig
from training.concurrency import map_parallel
from training.configs.schema import BankConfig, NetworkValues
from training.data.seeded_dataset import SeededDataset
from training.slots.dataset import SlotsDataset, SlotsItem, TrainingView

# A bank stores plain tuples. Version 0.6 pickled named tuples, under these names.
VERSION_0_6_CLASSES: list[Callable[..., Any] | tuple[Callable[..., Any], str]] = [
    (SlotsItem, "training.slots.views.Two"),
    (TrainingView, "training.slots.views.View"),
]


def load_frozen_backbone(config: SlotsConfig) -> tuple[Backbone, torch.device]:
    """Return the backbone, optimised for inference, and its device."""
    device = select_best_device()
    backbone = Backbone(config).eval().requires_grad_(False).to(device)
    backbone.merge_adapters(get_reduced_dtype(device))
    return backbone, device


class FeatureBank(SeededDataset[SlotsItem]):
    """Items whose `pixels` are stem tokens, memory-mapped from the file at `path`."""

    def __init__(self, path: Path, pair_probability: float) -> None:
        with torch.serialization.safe_globals(VERSION_0_6_CLASSES):
            stored = torch.load(path, mmap=True, weights_only=True)
        self.paired_items, self.unpaired_items = (
            [SlotsItem(TrainingView(*views), *rest) for views, *rest in items] for items in stored
        )
        self.pair_probability = pair_probability

    @torch.no_grad()
    def precompute_blocks(self, backbone: Backbone, *copies: Backbone) -> None:
        """Apply the other blocks of a frozen `backbone` once. It and `copies` then skip them."""
        blocks = backbone.vit.blocks[backbone.stem_depth :].eval()
        for item in track([*self.paired_items, *self.unpaired_items], "Running frozen blocks"):
            item.views.pixels.copy_(blocks(item.views.pixels.float()))
        blocks.train()
        for instance in (backbone, *copies):
            instance.stem_depth = len(instance.vit.blocks)

    def sample_item(self, rng: Generator) -> SlotsItem:
        items = self.paired_items if rng.random() < self.pair_probability else self.unpaired_items
        return items[rng.integers(len(items))]


def write_feature_bank(
    data_directory: Path,
    output_path: Path,
    config: BankConfig,
    zones_path: Path,
    network_values: NetworkValues,
) -> None:
    network_config = SlotsConfig.from_json(network_values)
    backbone, device = load_frozen_backbone(network_config)
    dataset = SlotsDataset(
        data_directory, zones_path, network_config, backbone.grid, pair_probability=0
    )

    def encode_item(item: SlotsItem) -> tuple[object, ...]:
        tokens = torch.cat(
            [backbone.run_stem(pixels[None].to(device)) for pixels in item.views.pixels]
        )
        return tuple(item.views._replace(pixels=tokens.half().cpu())), item.is_paired, item.labels

    def encode_pair(seed: int) -> tuple[object, ...]:
        rng = np.random.default_rng(seed)
        return encode_item(dataset.create_pair(seed % len(dataset.pairs), rng))

    paired_items = map_parallel(
        encode_pair, range(config.views_per_pair * len(dataset.pairs)), "Encoding pairs"
    )
    unpaired_items = map_parallel(
        lambda index: encode_item(dataset[0, 0, index]),
        range(config.unpaired_count),
        "Encoding unpaired views",
    )
    torch.save((paired_items, unpaired_items), output_path)
