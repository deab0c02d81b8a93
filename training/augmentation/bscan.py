"""Geometric and photometric augmentation of B-scans, to imitate other scanners and exports."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from engine.anatomy import BELOW_RPE, VITREOUS
from engine.sail.network import UNLAYERED
from training.augmentation.noise import (
    apply_jpeg_compression,
    sample_log_uniform,
    sample_smooth_curve,
    sample_smooth_noise,
    sample_text,
)
from training.configs import get_source_config
from training.data.bscans import BAND_CHANNEL, UNLABELLED, BscanSample, FloatArray

AVERAGING_PROBABILITY = 0.6  # that a noisy single frame is smoothed to resemble other sources


def warp_bscan(
    sample: BscanSample, rng: Generator, size: tuple[int, int], width_fraction: float
) -> BscanSample:
    """Zoom, bend, tilt and mirror into `size`, keeping at most `width_fraction` of the width."""
    row_count, column_count = size
    height, width = sample.pixels.shape
    source = get_source_config(sample.source)
    bands = sample.masks[:, ::8, BAND_CHANNEL]
    is_retina = (bands > 0) & (bands < BELOW_RPE)
    centre_y = np.nonzero(is_retina)[0].mean() if is_retina.any() else height / 2
    row_step = height / row_count / sample_log_uniform(rng, *source.bscan_zoom_range)

    crop_width = width * width_fraction * rng.uniform(source.bscan_min_crop_width, 1)
    unit_x = np.linspace(-1, 1, column_count, dtype=np.float32)
    centre_x = rng.uniform(crop_width / 2, width - crop_width / 2)
    x = centre_x - 0.5 + unit_x * crop_width / 2 * rng.choice([-1, 1])
    bend = rng.normal(0, 0.1) * unit_x + rng.normal(-0.03, 0.1) * (unit_x**2 - 0.33)
    bend = bend + 0.008 * sample_smooth_curve(rng, column_count, 6)
    bend = bend * width_fraction * rng.choice([0.3, 1, 1.4])
    y = np.arange(row_count, dtype=np.float32)[:, None] - row_count * (
        rng.uniform(0.3, 0.65) + bend
    )
    y = y * row_step + centre_y
    warped = sample.remap_pixels(x, y)

    # Reflection at the top or bottom edge would show a second retina, so pad with background.
    retina_rows = np.nonzero(is_retina.any(1))[0]
    margins = (retina_rows[0], height - 1 - retina_rows[-1]) if retina_rows.size else (0, 0)
    is_padding = (y < -0.7 * margins[0]) | (y > height - 1 + 0.4 * margins[1])
    background = sample.pixels[::4, ::4][sample.masks[::4, ::4, BAND_CHANNEL] == 0]
    if background.size:
        clipped = np.minimum(background, np.percentile(background, 95))
        warped.pixels[is_padding] = rng.choice(clipped, int(is_padding.sum()))
    # Where the retina crosses the image's edge, the layers beyond it are unknown.
    warped_bands = warped.masks[..., BAND_CHANNEL]
    is_layer = (warped_bands != VITREOUS) & (warped_bands != BELOW_RPE)
    warped_bands[((y < 0) | (y > height - 1)) & is_layer] = UNLABELLED
    return warped


def _add_shadows(
    image: NDArray[np.floating], masks: NDArray[np.uint8], rng: Generator
) -> FloatArray:
    """Add vessel shadows, and vary the brightness of the choroid."""
    width = image.shape[1]
    bands = masks[..., BAND_CHANNEL]
    is_shadowed = np.maximum.accumulate((bands >= rng.integers(2, 7)) & (bands < UNLAYERED))
    vessels = (sample_smooth_curve(rng, width, width // 3) - 1.3).clip(0, 0.7)
    choroid = cv2.blur((bands == BELOW_RPE).astype(np.float32), (1, 5))
    return np.asarray(image * (1 - is_shadowed * vessels) * (1 + choroid * rng.uniform(-0.3, 0.5)))


def _imitate_frame_averaging(image: NDArray[np.floating], rng: Generator) -> FloatArray:
    smooth = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 0.9), None, rng.uniform(0.5, 1.2))
    dark, bright = np.percentile(smooth[::4, ::4], (rng.uniform(5, 50), 99.8))
    return np.asarray(((smooth - dark) / (bright - dark) * 0.9 + 0.03).clip(0, 0.97), np.float32)


def _draw_overlays(pixels: NDArray[np.uint8], rng: Generator) -> None:
    """Draw an export's borders, scale bars and text into `pixels`, in place."""
    height, width = pixels.shape
    if rng.random() < 0.25:
        y = np.arange(height)[:, None]
        left_depth, right_depth = rng.uniform(-0.05, 0.13, 2)
        depth = np.linspace(left_depth, right_depth, width) * height
        pixels[y < depth if rng.random() < 0.5 else y > height - depth] = rng.choice([0, 255, 255])
    if rng.random() < 0.12:  # an icon of the scan's direction
        left, top = int(width * rng.uniform(0, 0.1)), int(height * rng.uniform(0.72, 0.85))
        right, bottom, level = left + width // 10, top + height // 7, int(rng.integers(110, 256))
        cv2.rectangle(pixels, (left, top), (right, bottom), (level,))
        cv2.line(pixels, (left, (top + bottom) // 2), (right, (top + bottom) // 2), (level,))
    if rng.random() < 0.15:
        x, baseline = int(rng.integers(width)), int(height * rng.choice([0.07, 0.93, 0.97]))
        cv2.putText(pixels, sample_text(rng, 10), (x, baseline), 0, rng.uniform(0.25, 0.5), (255,))
        cv2.rectangle(pixels, (x - 25, baseline - int(rng.integers(25))), (x - 5, baseline), (255,))


def randomize_scanner_style(sample: BscanSample, rng: Generator, probability: float) -> BscanSample:
    """With `probability`, vary contrast, focus, speckle and background.

    Overlays, a lower resolution and JPEG artefacts are added independently of `probability`.
    """
    image: NDArray[np.floating] = sample.pixels / np.float32(255)
    shape = image.shape
    if get_source_config(sample.source).is_single_frame and rng.random() < AVERAGING_PROBABILITY:
        image = _imitate_frame_averaging(image, rng)
    if rng.random() < probability:
        if rng.random() < 0.4:
            image = _add_shadows(image, sample.masks, rng)
        image /= max(float(np.percentile(image[::4, ::4], 90)) * 2, 0.6)
        image = image.clip(0, 1) ** sample_log_uniform(rng, 0.55, 1.6)
        image *= 1 + rng.uniform(0, 0.2) * sample_smooth_noise(rng, shape, (3, 4))
        if rng.random() < 0.4:
            sigma_x, sigma_y = rng.uniform(0.3, 1), rng.uniform(0.4, 1.6)
            blurred = cv2.GaussianBlur(image, (0, 0), sigma_x, None, sigma_y)
            image += (blurred - image) * rng.choice([1, 1, -0.7])
        black_level = rng.uniform(-0.08, 0.25)
        image = black_level + image * (rng.uniform(0.7, 1.1) - black_level)
        if rng.random() < 0.6:
            grid_shape = int(shape[0] * rng.uniform(0.5, 1)), shape[1]
            speckle = sample_smooth_noise(rng, shape, grid_shape)
            image += speckle * (rng.uniform(0, 0.06) + rng.uniform(0, 0.16) * image)
    pixels = (image * 255).clip(0, 255).astype(np.uint8)
    _draw_overlays(pixels, rng)
    if rng.random() < 0.12:  # a small export
        small_size = (np.array(shape[::-1]) * rng.uniform((0.6, 0.35), 0.9)).astype(int).tolist()
        small = cv2.resize(pixels, small_size, interpolation=cv2.INTER_AREA)
        pixels = np.asarray(cv2.resize(small, shape[::-1]), np.uint8)
    if rng.random() < 0.15:
        pixels = apply_jpeg_compression(pixels, rng.integers(35, 90))
    return replace(sample, pixels=pixels)


def join_central_halves[Pixel: np.generic](*scans: NDArray[Pixel]) -> NDArray[Pixel]:
    """Return the central halves of two `scans` of equal size, side by side."""
    width = scans[0].shape[1]
    return np.hstack([scan[:, width // 4 : width // 4 + width // 2] for scan in scans])
