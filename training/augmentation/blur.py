"""Random blurred regions, from which a model learns that blur is evidence of nothing."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from engine.sail.network import LESION_CLASSES
from training.augmentation.noise import sample_log_uniform, sample_smooth_noise
from training.data.bscans import BAND_CHANNEL, FLUID_CHANNEL, LESION_CHANNEL

MIN_VISIBLE_FRACTION = 0.6  # of a lesion, from which the scan keeps its positive labels


def sample_blur_mask(masks: NDArray[np.uint8], rng: Generator) -> tuple[NDArray[np.bool_], bool]:
    """Return the pixels to blur, and whether a lesion of `masks` stays visible.

    The regions are smooth noise, which at random favours the lesion, avoids it or ignores it.
    """
    bands = masks[..., BAND_CHANNEL]
    is_lesion = (bands >= LESION_CLASSES.start) & (bands < LESION_CLASSES.stop)
    is_lesion |= (masks[..., FLUID_CHANNEL] == 1) | (masks[..., LESION_CHANNEL] == 1)
    cell_count = int(sample_log_uniform(rng, 3, 40))
    noise = sample_smooth_noise(rng, bands.shape, (cell_count * 3 // 2, cell_count))
    kernel = np.ones((int(rng.integers(5, 30)), int(rng.integers(3, 20))), np.uint8)
    noise += rng.choice([-4, 0, 0, 4]) * cv2.dilate(is_lesion.view(np.uint8), kernel).astype(int)
    blur_mask = noise > rng.uniform(-2, 1.5)
    visible_count = (is_lesion & ~blur_mask).sum()
    return blur_mask, bool(visible_count > MIN_VISIBLE_FRACTION * is_lesion.sum())
