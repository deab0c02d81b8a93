"""Deletion and insertion curves (Petsiuk et al., 2018): a map's faithfulness to its model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.layers import resize_map
from engine.predictions import FloatMap
from engine.preprocessing.bscan import preprocess_bscan
from engine.sail.model import Sail

# A lesion covers a few per cent of the image, so the early steps are small.
PIXEL_FRACTIONS = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1)
BLUR_SIGMA = 1 / 24  # of the input's height: enough to erase layers and lesions
RANDOM_MAP_GRID = (16, 16)  # independent values, which gives blobs of a large lesion's size
TIE_BREAK_SEED = 2**32  # far from the seeds of the random maps that serve as controls


@dataclass(frozen=True)
class FaithfulnessCurves:
    """The finding's probability at each of `PIXEL_FRACTIONS`."""

    deletion: list[float]  # the most relevant pixels are blurred first: should fall early
    insertion: list[float]  # they are restored first to a blurred scan: should rise early


def compute_curve_area(curve: list[float]) -> float:
    return float(np.trapezoid(curve, PIXEL_FRACTIONS))


def blur_scan(preprocessed: FloatMap) -> FloatMap:
    """Return the image that stands for removed pixels."""
    sigma = BLUR_SIGMA * len(preprocessed)
    return np.asarray(cv2.GaussianBlur(preprocessed, (0, 0), sigma), np.float32)


def create_random_map(shape: tuple[int, ...], seed: int = 0) -> FloatMap:
    """Return a smooth map from 0 to 1. Pixel noise would blur no region, and so remove nothing."""
    noise = np.random.default_rng(seed).standard_normal(RANDOM_MAP_GRID, np.float32)
    smooth = np.asarray(cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
    return (smooth - smooth.min()) / np.ptp(smooth)


def rank_pixels(relevance: FloatMap, shape: tuple[int, int]) -> NDArray[np.float64]:
    """Return, for each pixel of `shape`, the fraction of pixels that are more relevant.

    Most of a sparse map is tied at zero. A smooth random map orders the ties.
    """
    keys = create_random_map(shape, TIE_BREAK_SEED), resize_map(relevance, shape)
    order = np.lexsort([-key.ravel() for key in keys])
    ranks = np.empty(order.size)
    ranks[order] = np.arange(order.size) / order.size
    return ranks.reshape(shape)


def compute_curves(
    predict_probability: Callable[[FloatMap], float], preprocessed: FloatMap, relevance: FloatMap
) -> FaithfulnessCurves:
    """`predict_probability` is any model's, for an input like `preprocessed`."""
    rows, columns = preprocessed.shape
    blurred = blur_scan(preprocessed)
    masks = rank_pixels(relevance, (rows, columns)) < np.array(PIXEL_FRACTIONS)[:, None, None]
    deletion = list(map(predict_probability, np.where(masks, blurred, preprocessed)))
    inner_points = map(predict_probability, np.where(masks[1:-1], preprocessed, blurred))
    return FaithfulnessCurves(deletion, [deletion[-1], *inner_points, deletion[0]])


def compute_sail_curves(
    sail: Sail, pixels: NDArray[np.uint8], finding: str, relevance: FloatMap
) -> FaithfulnessCurves:
    preprocessed = preprocess_bscan(pixels, sail.config.size)
    return compute_curves(partial(sail.predict_probability, finding), preprocessed, relevance)
