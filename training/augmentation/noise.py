"""Random numbers, textures, text and compression artefacts."""

import string

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


def sample_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sample_smooth_noise(
    rng: Generator, shape: tuple[int, ...], grid_shape: tuple[int, int]
) -> NDArray[np.float32]:
    """Return standard normal noise of `grid_shape`, upsampled bicubically to `shape`."""
    grid = rng.standard_normal(grid_shape, np.float32)
    return np.asarray(cv2.resize(grid, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def sample_smooth_curve(rng: Generator, length: int, knot_count: int) -> NDArray[np.float32]:
    """Return a smooth random curve with a standard deviation of about 1."""
    return sample_smooth_noise(rng, (1, length), (1, knot_count))[0]


def sample_text(rng: Generator, length: int) -> str:
    return "".join(rng.choice(list(string.ascii_letters + string.digits + " " * 10), length))


def apply_jpeg_compression(
    pixels: NDArray[np.uint8], quality: int | np.integer
) -> NDArray[np.uint8]:
    _, encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED), np.uint8)
