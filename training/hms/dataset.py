"""The training items of HMS's three classifiers."""

from collections import Counter
from dataclasses import dataclass, replace
from math import sqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from engine.hms.config import HmsConfig
from engine.hms.inputs import create_photo_tensor, create_scan_tensor
from engine.predictions import NORMAL
from engine.preprocessing.bscan import preprocess_bscan as preprocess_bscan
from engine.preprocessing.fundus import preprocess_fundus as preprocess_fundus
from training.augmentation.bscan import join_central_halves
from training.augmentation.fundus import FundusSample, jitter_colour, warp_fundus
from training.augmentation.lesions import add_drusen, add_neovascularisation
from training.augmentation.sampling import (
    LABELLED_STYLE_PROBABILITY,
    SamplingPool,
    create_labelled_pools,
    group_by_source_and_labels,
    sample_augmented_bscan,
)
from training.concurrency import map_parallel
from training.configs.schema import ParentStageConfig
from training.data.bscans import (
    BAND_CHANNEL,
    BscanSample,
    load_labelled_samples,
    load_lesion_samples,
    load_segmented_samples,
    stack_masks,
)
from training.data.fundus_labels import read_graded_photos
from training.data.images import read_fundus_field
from training.data.seeded_dataset import SeededDataset
from training.data.tables import get_source_setting, read_table
from training.sail.pseudo_labels import attach_masks

# For the parent. These are the only real slices that miss the fovea.
SEGMENTED_POOL_WEIGHTS = {load_segmented_samples: 0.05, load_lesion_samples: 0.06}
# With the co-activation penalty but no joined scans, the parent learns that AMD excludes DR.
JOIN_PROBABILITY = 0.25
SYNTHETIC_AMD_WEIGHT = 0.2  # the fraction of the AMD stager's items with a synthetic lesion
SINGLE_STAGE_SOURCE_FACTOR = 0.4  # such a source would let the stager learn its scanner
SYNTHETIC_AMD_LESIONS = (add_drusen, add_drusen, add_neovascularisation)  # drusen weigh double


class HmsItem(NamedTuple):
    pixels: Tensor  # (channels, rows, columns)
    labels: Tensor  # (classes,): NaN where unknown


@dataclass
class BscanDataset(SeededDataset[HmsItem]):
    pools: list[SamplingPool]
    label_names: tuple[str, ...]
    size: tuple[int, int]
    join_probability: float = 0  # that an item joins two scans, with the findings of both

    def sample_item(self, rng: Generator) -> HmsItem:
        scan_count = 2 if rng.random() < self.join_probability else 1
        samples = [sample_augmented_bscan(self.pools, rng, self.size) for _ in range(scan_count)]
        scans = [preprocess_bscan(sample.pixels, self.size) for sample in samples]
        scan_labels = np.array(
            [[sample.labels.get(name, np.nan) for name in self.label_names] for sample in samples]
        )
        # A disease in either half sets its label to 1, and "normal" to 0.
        dominant = np.array(self.label_names) != NORMAL
        labels = np.where((scan_labels == dominant).any(0), dominant, scan_labels.mean(0))
        pixels = join_central_halves(*scans) if scan_count > 1 else scans[0]
        return HmsItem(create_scan_tensor(pixels), torch.tensor(labels.astype(np.float32)))


@dataclass
class GradedPhotoDataset(SeededDataset[HmsItem]):
    samples: list[FundusSample]
    labels: Tensor  # (samples, stages): one-hot
    probabilities: NDArray[np.float64]
    size: int

    def sample_item(self, rng: Generator) -> HmsItem:
        index = rng.choice(len(self.samples), p=self.probabilities)
        sample = warp_fundus(self.samples[index], rng, (1, 1.2), mirror=rng.random() < 0.5)
        if rng.random() < 0.5:  # some cameras invert the image, and the grade is invariant to it
            sample = FundusSample(sample.pixels[::-1], sample.field_mask[::-1].copy())
        sample = jitter_colour(sample, rng)
        inputs = preprocess_fundus(sample.pixels, sample.field_mask, self.size)
        return HmsItem(create_photo_tensor(inputs), self.labels[index])


def _load_pseudo_labelled_samples(
    data_directory: Path, masks_path: Path, rows: pd.DataFrame
) -> list[BscanSample]:
    samples = load_labelled_samples(data_directory, rows)
    with np.load(masks_path) as stored:
        return [
            attach_masks(sample, stack_masks(np.atleast_3d(stored[image])[..., BAND_CHANNEL], 0))
            for sample, image in zip(samples, rows["image"], strict=True)
        ]


def create_parent_dataset(
    data_directory: Path,
    masks_path: Path,
    rows: pd.DataFrame,
    network_config: HmsConfig,
    config: ParentStageConfig,
) -> BscanDataset:
    pools = create_labelled_pools(_load_pseudo_labelled_samples(data_directory, masks_path, rows))
    for load_samples, weight in SEGMENTED_POOL_WEIGHTS.items():
        samples = [
            sample
            for sample in load_samples(data_directory, "train")
            if sample.labels and sample.source not in config.excluded_sources
        ]
        if samples:
            pools.append(SamplingPool(samples, weight))
    if not config.augment_appearance:
        pools = [replace(pool, lesion_probability=0, style_probability=0) for pool in pools]
    join_probability = JOIN_PROBABILITY if config.coactivation else 0
    return BscanDataset(pools, network_config.findings, network_config.scan_size, join_probability)


def create_amd_dataset(data_directory: Path, masks_path: Path, config: HmsConfig) -> BscanDataset:
    rows = read_table(data_directory, "oct_scans", "train")
    rows = rows[rows["amd_stage"].isin(config.amd_stages) | (rows["normal"] == 1)]
    samples = _load_pseudo_labelled_samples(data_directory, masks_path, rows) + [
        sample
        for sample in load_lesion_samples(data_directory, "train")
        if not sample.labels.keys().isdisjoint(config.amd_stages)
    ]
    groups = group_by_source_and_labels(sample for sample in samples if not sample.is_normal)
    group_counts = Counter(group[0].source for group in groups)
    weights = [
        sqrt(len(group)) * (1 if group_counts[group[0].source] > 1 else SINGLE_STAGE_SOURCE_FACTOR)
        for group in groups
    ]
    pools = [
        SamplingPool(
            group,
            (1 - SYNTHETIC_AMD_WEIGHT) * weight / sum(weights),
            style_probability=LABELLED_STYLE_PROBABILITY,
        )
        for group, weight in zip(groups, weights, strict=True)
    ]
    if normal_samples := [sample for sample in samples if sample.is_normal]:
        pools.append(
            SamplingPool(
                normal_samples,
                SYNTHETIC_AMD_WEIGHT,
                lesion_probability=1,
                style_probability=LABELLED_STYLE_PROBABILITY,
                lesions=SYNTHETIC_AMD_LESIONS,
            )
        )
    return BscanDataset(pools, config.amd_stages, config.scan_size)


def create_dr_dataset(data_directory: Path, config: HmsConfig) -> GradedPhotoDataset:
    def load_sample(image: str) -> FundusSample:
        return FundusSample.from_field(read_fundus_field(data_directory / image))

    rows = read_graded_photos(data_directory, "train", config.dr_stages)
    group_sizes = rows.groupby(["source", "stage"])["image"].transform("size").to_numpy(float)
    weights = group_sizes**-0.4 * get_source_setting(rows, "dr_weight").to_numpy()
    return GradedPhotoDataset(
        map_parallel(load_sample, list(rows["image"]), "Loading photographs"),
        torch.eye(len(config.dr_stages))[rows["stage"].tolist()],
        weights / weights.sum(),
        config.photo_size,
    )
