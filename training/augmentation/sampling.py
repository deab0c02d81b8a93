"""Weighted sampling of augmented B-scans, shared by SAIL and HMS."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.random import Generator

from training.augmentation.bscan import randomize_scanner_style, warp_bscan
from training.augmentation.lesions import LESION_WEIGHTS, LesionFunction, add_synthetic_lesion
from training.augmentation.off_centre import simulate_off_centre_slice
from training.data.bscans import FLUID_CHANNEL, BscanSample

STYLE_PROBABILITY = 0.85
# Lower for scans with finding labels, because added speckle hides a thin membrane.
LABELLED_STYLE_PROBABILITY = 0.55
NORMAL_WEIGHT, ABNORMAL_WEIGHT = 0.32, 0.52
SIZE_EXPONENT = 0.42  # a pool's weight grows as this power of its scan count
OFF_CENTRE_PROBABILITY = 0.25  # for a normal scan of a pool with synthetic lesions


@dataclass(frozen=True)
class SamplingPool:
    """Samples that share a sampling weight and an augmentation policy."""

    samples: list[BscanSample]
    weight: float
    lesion_probability: float = 0
    style_probability: float = STYLE_PROBABILITY
    lesions: tuple[LesionFunction, ...] = tuple(LESION_WEIGHTS)


def choose_sample(pools: list[SamplingPool], rng: Generator) -> tuple[SamplingPool, BscanSample]:
    weights = np.array([pool.weight for pool in pools])
    pool = pools[rng.choice(len(weights), p=weights / weights.sum())]
    return pool, pool.samples[rng.integers(len(pool.samples))]


def sample_augmented_bscan(
    pools: list[SamplingPool], rng: Generator, size: tuple[int, int], width_fraction: float = 1
) -> BscanSample:
    pool, sample = choose_sample(pools, rng)
    if pool.lesion_probability and sample.is_normal and rng.random() < OFF_CENTRE_PROBABILITY:
        sample = simulate_off_centre_slice(sample, rng)
    if rng.random() < pool.lesion_probability:
        sample = add_synthetic_lesion(sample, rng, pool.lesions)
    sample = warp_bscan(sample, rng, size, width_fraction)
    return randomize_scanner_style(sample, rng, pool.style_probability)


def group_by_source_and_labels(samples: Iterable[BscanSample]) -> list[list[BscanSample]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.source, tuple(sample.labels.items())].append(sample)
    return list(groups.values())


def create_labelled_pools(samples: list[BscanSample]) -> list[SamplingPool]:
    """Return a pool per source and label set, weighted by its scan count and label count."""
    pools = []
    for is_normal, total_weight, lesion_probability in (
        (True, NORMAL_WEIGHT, 0.33),
        (False, ABNORMAL_WEIGHT, 0),
    ):
        groups = group_by_source_and_labels(
            sample for sample in samples if sample.is_normal == is_normal
        )
        weights = [len(group) ** SIZE_EXPONENT * sqrt(len(group[0].labels)) for group in groups]
        pools += [
            SamplingPool(
                group,
                total_weight * weight / sum(weights),
                lesion_probability,
                LABELLED_STYLE_PROBABILITY,
            )
            for group, weight in zip(groups, weights, strict=True)
        ]
    return pools


def create_lesion_pools(samples: list[BscanSample], total_weight: float) -> list[SamplingPool]:
    """Return a pool of all `samples`, and one of those with intraretinal fluid, which is rare."""
    with_cysts = [sample for sample in samples if (sample.masks[..., FLUID_CHANNEL] == 1).any()]
    groups = ((samples, 0.75), (with_cysts, 0.25))
    return [SamplingPool(group, total_weight * weight) for group, weight in groups if group]
