"""Upsample slot masks from the token grid, following the photograph's edges."""

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.preprocessing.fundus import PreprocessedFundus
from engine.slots.result import OUTSIDE

FILTER_RADIUS = 0.5  # in tokens: how far an outline may move to find an edge
FILTER_EPSILON = 3e-3  # variance below which a neighbourhood counts as having no edge
FIT_REDUCTION = 2  # outlines are fitted at this fraction of the input's size


def upsample_masks(
    masks: NDArray[np.float32], preprocessed: PreprocessedFundus
) -> NDArray[np.uint8]:
    """(side, side, slots) -> the winning slot at each pixel of the input, (size, size).

    A guided filter (He, Sun and Tang, 2010): near an edge, each mask becomes the linear function of
    brightness that fits it best, so it switches where the photograph does.
    """
    size = len(preprocessed.pixels)
    fit_size = size // FIT_REDUCTION
    # Closing removes the vessels, which would otherwise notch every outline that they cross.
    grey = cv2.resize(preprocessed.pixels, (fit_size, fit_size), interpolation=cv2.INTER_AREA)[
        ..., 1
    ]
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (fit_size // 32 | 1,) * 2)
    guide = cv2.morphologyEx(np.ascontiguousarray(grey), cv2.MORPH_CLOSE, kernel)
    window = (2 * round(FILTER_RADIUS * fit_size / len(masks)) + 1,) * 2

    def compute_local_mean(values: cv2.typing.MatLike) -> NDArray[np.float32]:
        return np.asarray(cv2.blur(values, window), np.float32)

    guide_mean = compute_local_mean(guide)
    guide_variance = compute_local_mean(guide * guide) - guide_mean**2 + np.float32(FILTER_EPSILON)
    best_scores, labels = (
        np.full((size, size), -np.inf, np.float32),
        np.zeros((size, size), np.uint8),
    )
    for slot, coarse in enumerate(np.ascontiguousarray(masks.transpose(2, 0, 1))):
        mask = cv2.resize(coarse, (fit_size, fit_size), interpolation=cv2.INTER_CUBIC)
        mask_mean = compute_local_mean(mask)
        slope = (compute_local_mean(mask * guide) - mask_mean * guide_mean) / guide_variance
        fitted = cv2.resize(
            compute_local_mean(slope) * guide + compute_local_mean(mask_mean - slope * guide_mean),
            (size, size),
        )
        labels[fitted > best_scores] = slot
        np.maximum(best_scores, fitted, out=best_scores)
    labels[preprocessed.field == 0] = OUTSIDE
    return labels
