"""Turn a B-scan's pixels into a network input."""

import cv2
import numpy as np
from numpy.typing import NDArray

SATURATED_LEVEL = 250


def resize_bscan(pixels: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.float32]:
    """Resize to `size` (rows, columns) an axis at a time: by area to shrink, else linearly."""
    resized = pixels.astype(np.float32)
    for shape in ((pixels.shape[0], size[1]), size):
        shrinks = shape[0] * shape[1] < resized.size
        interpolation = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        resized = np.asarray(
            cv2.resize(resized, shape[::-1], interpolation=interpolation), np.float32
        )
    return resized


def normalize_intensity(resized: NDArray[np.float32]) -> NDArray[np.float32]:
    """Map the background to -1 and the brightest tissue to 2, for any scanner.

    Pure white is excluded from the percentiles: it is a wedge, a scale bar or text, never tissue.
    """
    sample = resized[::2, ::2]
    dark, bright = np.percentile(np.where(sample < SATURATED_LEVEL, sample, 0), (30, 99.3))
    normalised = (resized - np.float32(dark)) / np.float32(max(bright - dark, 8))
    return 3 * normalised.clip(-0.4, 1.4) - 1


def preprocess_bscan(pixels: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.float32]:
    return normalize_intensity(resize_bscan(pixels, size))
