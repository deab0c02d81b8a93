"""SAIL's training items: augmented B-scans, and a few out-of-distribution images."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from engine.anatomy import BELOW_RPE, EZ
from engine.preprocessing.bscan import preprocess_bscan
from engine.sail.faithfulness import blur_scan
from engine.sail.network import DETACHMENT, HOLE, SUBRETINAL, UNLAYERED
from training.augmentation.blur import sample_blur_mask
from training.augmentation.bscan import randomize_scanner_style
from training.augmentation.out_of_distribution import sample_non_bscan
from training.augmentation.sampling import (
    STYLE_PROBABILITY,
    SamplingPool,
    choose_sample,
    create_lesion_pools,
    sample_augmented_bscan,
)
from training.data.bscans import (
    BAND_CHANNEL,
    FLUID_CHANNEL,
    IGNORED,
    LESION_CHANNEL,
    PRECISION_CHANNEL,
    UNLABELLED,
    BscanSample,
    load_lesion_samples,
    load_segmented_samples,
)
from training.data.images import GrayImage
from training.data.seeded_dataset import SeededDataset

OUT_OF_DISTRIBUTION_PROBABILITY = 0.03
BLUR_PROBABILITY = 0.14
LESION_MASK_FRACTION = 0.55  # of the segmented scans' weight
FLUID_SOURCE_WEIGHT = 3  # a source with fluid masks is the reference for the layer boundaries


class SailItem(NamedTuple):
    pixels: Tensor  # (1, rows, columns)
    fluid_mask: Tensor  # (rows, columns)
    bands: Tensor  # this and the next three: (rows, columns / 2)
    precision: Tensor
    lesion_mask: Tensor
    blur_mask: Tensor
    labels: Tensor  # (findings,): NaN where unknown


def create_segmented_pools(
    data_directory: Path, total_weight: float, lesion_probability: float
) -> list[SamplingPool]:
    """Return a pool for each source of `oct_layers.csv`, and those of `oct_lesions.csv`."""
    samples = load_segmented_samples(data_directory, "train")
    sources = sorted({sample.source for sample in samples})
    groups = [[sample for sample in samples if sample.source == source] for source in sources]
    weights = [
        FLUID_SOURCE_WEIGHT if any(sample.labels.get("dme") for sample in group) else 1
        for group in groups
    ]
    layer_weight = total_weight * (1 - LESION_MASK_FRACTION)
    return [
        SamplingPool(group, layer_weight * weight / sum(weights), lesion_probability)
        for group, weight in zip(groups, weights, strict=True)
    ] + create_lesion_pools(
        load_lesion_samples(data_directory, "train"), total_weight * LESION_MASK_FRACTION
    )


def _merge_lesion_classes(masks: NDArray[np.uint8]) -> None:
    """In place, express `masks` in the classes of a network without `SailConfig.lesions`."""
    bands = masks[..., BAND_CHANNEL]
    masks[bands == SUBRETINAL, FLUID_CHANNEL] = 1
    for lesion_class, band in ((SUBRETINAL, EZ), (DETACHMENT, BELOW_RPE), (HOLE, UNLAYERED)):
        bands[bands == lesion_class] = band


@dataclass
class SailDataset(SeededDataset[SailItem]):
    pools: list[SamplingPool]
    non_bscan_images: list[GrayImage]
    findings: tuple[str, ...]  # empty in stage I
    size: tuple[int, int]
    width_fraction: float  # of a scan's width that one item shows
    has_lesion_classes: bool

    def _sample_image(self, rng: Generator) -> BscanSample:
        if rng.random() >= OUT_OF_DISTRIBUTION_PROBABILITY:
            return sample_augmented_bscan(self.pools, rng, self.size, self.width_fraction)
        _, bscan = choose_sample(self.pools, rng)
        sample = sample_non_bscan(self.non_bscan_images, bscan.pixels, rng, self.size)
        return randomize_scanner_style(sample, rng, STYLE_PROBABILITY)

    def sample_item(self, rng: Generator) -> SailItem:
        sample = self._sample_image(rng)
        pixels, masks = preprocess_bscan(sample.pixels, self.size), sample.masks
        labels = np.array([sample.labels.get(name, np.nan) for name in self.findings], np.float32)
        blur_mask = np.zeros(self.size, bool)
        if self.findings and self.has_lesion_classes and rng.random() < BLUR_PROBABILITY:
            blur_mask, is_lesion_visible = sample_blur_mask(masks, rng)
            pixels = np.where(blur_mask, blur_scan(pixels), pixels)
            masks[blur_mask, FLUID_CHANNEL], masks[blur_mask, PRECISION_CHANNEL] = (
                UNLABELLED,
                IGNORED,
            )
            if not is_lesion_visible:
                labels[labels == 1] = np.nan
        if not self.has_lesion_classes:
            _merge_lesion_classes(masks)
        narrow_masks = (
            masks[:, ::2, channel] for channel in (BAND_CHANNEL, PRECISION_CHANNEL, LESION_CHANNEL)
        )
        arrays = pixels[None], masks[..., FLUID_CHANNEL], *narrow_masks, blur_mask[:, ::2], labels
        return SailItem(*(torch.from_numpy(np.ascontiguousarray(array)) for array in arrays))
