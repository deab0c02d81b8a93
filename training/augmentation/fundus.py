"""Augmentation of fundus photographs: framing, colour, and simulated acquisition faults."""

import io
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from engine.preprocessing.field_of_view import FieldOfView, resize_square
from engine.preprocessing.fundus import blur_within_field
from training.augmentation.noise import (
    apply_jpeg_compression,
    sample_log_uniform,
    sample_smooth_noise,
)

FUNDUS_SIZE = 448  # the side, in pixels, at which photographs are augmented
_Y, _X = np.ogrid[-1 : 1 : FUNDUS_SIZE * 1j, -1 : 1 : FUNDUS_SIZE * 1j]
CIRCULAR_MASK = np.hypot(_Y, _X) < 1
DUST_RADIUS = 16  # of the patch that holds one particle, in pixels


@dataclass(frozen=True)
class FundusSample:
    pixels: NDArray[np.uint8]  # (FUNDUS_SIZE, FUNDUS_SIZE, 3)
    field_mask: NDArray[np.bool_]  # (FUNDUS_SIZE, FUNDUS_SIZE): the field of view
    annotations: NDArray[Any] | None = None  # maps of the same size, warped with `pixels`

    @classmethod
    def from_field(cls, field: FieldOfView, annotations: NDArray[np.float32] | None = None) -> Self:
        """`annotations` are in the coordinates of the image file."""
        field_mask = resize_square(field.inside.view(np.uint8), FUNDUS_SIZE) > 0
        resized = None if annotations is None else field.values_from_file(annotations, FUNDUS_SIZE)
        return cls(resize_square(field.pixels, FUNDUS_SIZE), field_mask, resized)


def sample_aperture(rng: Generator) -> NDArray[np.bool_]:
    """Return a field mask: a circle, a circle cut at the top and bottom, or a rectangular crop."""
    if rng.random() < 0.1:
        angle = rng.uniform(0.6, 0.8)
        return (abs(_X) < np.cos(angle)) & (abs(_Y) < np.sin(angle))
    return CIRCULAR_MASK & (abs(_Y) < rng.choice([1, 1, rng.uniform(0.65, 0.9)]))


def warp_fundus(
    sample: FundusSample, rng: Generator, zoom_range: tuple[float, float], mirror: bool
) -> FundusSample:
    """Zoom, rotate and translate. The translation is limited to the margin of the zoom."""
    size, scale = FUNDUS_SIZE, sample_log_uniform(rng, *zoom_range)
    matrix = cv2.getRotationMatrix2D((size / 2, size / 2), rng.normal(0, 7), scale).astype(float)
    matrix[:, 2] += rng.uniform(-1, 1, 2) * [1, 0.5] * size * (abs(scale - 1) / 2 + 0.02)
    if mirror:
        matrix[0] = [0, 0, size - 1] - matrix[0]

    def warp_array(values: NDArray[Any], interpolation: int = cv2.INTER_NEAREST) -> NDArray[Any]:
        return np.asarray(cv2.warpAffine(values, matrix, (size, size), flags=interpolation))

    field_mask = (warp_array(sample.field_mask.view(np.uint8)) > 0) & sample_aperture(rng)
    annotations = None if sample.annotations is None else warp_array(sample.annotations)
    return FundusSample(warp_array(sample.pixels, cv2.INTER_CUBIC), field_mask, annotations)


def _simulate_capture(
    sample: FundusSample, image: NDArray[np.floating], rng: Generator
) -> FundusSample:
    """Replace the pixels with `image` (0 to 255), with random sensor noise and JPEG artefacts."""
    if rng.random() < 0.3:
        noise = rng.standard_normal(image.shape, np.float32)
        image = image + noise * sample_log_uniform(rng, 0.5, 6)
    pixels = image.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        pixels = apply_jpeg_compression(pixels, rng.integers(60, 95))
    return replace(sample, pixels=pixels)


def jitter_colour(sample: FundusSample, rng: Generator) -> FundusSample:
    gamma = sample_log_uniform(rng, 0.75, 1.35)
    channel_gains = np.exp(rng.normal(0, [0.06, 0.09, 0.2]))
    exposure = sample_log_uniform(rng, 0.6, 1.1)
    curve = 255 * np.linspace(0, 1, 256)[:, None, None] ** gamma * channel_gains * exposure
    image = np.asarray(cv2.LUT(sample.pixels, curve.astype(np.float32)), np.float32)
    return _simulate_capture(sample, image, rng)


def simulate_defocus(sample: FundusSample, rng: Generator) -> FundusSample:
    """Blur until ungradable. The absence of haze distinguishes this from a cataract."""
    sigma = sample_log_uniform(rng, 2.5, 12)
    blurred = cv2.GaussianBlur(sample.pixels.astype(np.float32), (0, 0), sigma).astype(np.float32)
    if rng.random() < 0.6:  # the edge of the field is the camera's aperture, and stays sharp
        blurred_mask = cv2.GaussianBlur(sample.field_mask.astype(np.float32), (0, 0), sigma)
        blurred /= blurred_mask[..., None] + 1e-3
    return _simulate_capture(sample, blurred, rng)


def simulate_cataract(sample: FundusSample, rng: Generator) -> FundusSample:
    """Simulate a dense cataract: scattered light over a faint, blurred, mostly red retina."""
    mask = sample.field_mask.astype(np.float32)
    sigma = sample_log_uniform(rng, 2, 10) / FUNDUS_SIZE
    retina = blur_within_field(sample.pixels * mask[..., None], mask, sigma) + 8
    mean_colour = sample.pixels[sample.field_mask].mean(0) + 8
    contrast = sample_log_uniform(rng, 0.08, 0.6) * np.array([1, rng.uniform(0.3, 0.8), 0.2])
    glare = 0.1 * sample_smooth_noise(rng, mask.shape, (2, 2))
    glare = glare + 0.03 * sample_smooth_noise(rng, mask.shape, (4, 4))
    scatter = (0.5 * mean_colour + [65, 50, 30]) * np.exp(glare)[..., None]
    return _simulate_capture(sample, scatter * (1 + contrast * (retina / mean_colour - 1)), rng)


def simulate_dust(sample: FundusSample, rng: Generator) -> FundusSample:
    """Add lens dust. Unlike a haemorrhage, it dims all channels equally, or reflects the flash."""
    pixels, radius = sample.pixels.astype(np.float32), DUST_RADIUS
    candidates = np.argwhere(sample.field_mask[radius:-radius, radius:-radius]) + radius
    for centre in rng.choice(candidates, round(sample_log_uniform(rng, 3, 20))):
        absorbance = [-0.4, -0.8, -1.2] if rng.random() < 0.2 else rng.uniform(0.85, 1.15, 3)
        offsets = np.mgrid[-radius : radius + 1, -radius : radius + 1].T + rng.uniform(-0.5, 0.5, 2)
        ellipse = (np.eye(2) + rng.normal(0, 0.17, (2, 2))) / sample_log_uniform(rng, 1.1, 4.5)
        particle = np.exp(-((np.square(offsets @ ellipse).sum(-1) / 2) ** rng.uniform(1, 1.6)))
        rows, columns = (slice(index - radius, index + radius + 1) for index in centre)
        density = sample_log_uniform(rng, 0.04, 0.3)
        pixels[rows, columns] *= np.exp(-density * particle[..., None] * absorbance)
    return replace(sample, pixels=pixels.round().clip(0, 255).astype(np.uint8))


def apply_avif_compression(sample: FundusSample, rng: Generator) -> FundusSample:
    """Give simulated detail the same codec artefacts as the stored training photographs."""
    buffer = io.BytesIO()
    quality = int(rng.integers(50, 80))
    Image.fromarray(sample.pixels).save(buffer, "AVIF", quality=quality, speed=9, max_threads=1)
    return replace(sample, pixels=np.asarray(Image.open(buffer)))


def simulate_occlusion(
    sample: FundusSample, rng: Generator, centre: NDArray[np.floating]
) -> FundusSample:
    """Cover `centre` (x and y in [-1, 1]) with a small pupil's shadow, a flare or a patch."""
    radius_x, radius_y = rng.uniform(0.24, 0.5, 2)
    power = rng.choice([2, 2, 2, 8])
    offset_x, offset_y = abs((_X - centre[0]) / radius_x), abs((_Y - centre[1]) / radius_y)
    distance = (offset_x**power + offset_y**power) ** (1 / power)
    distance += rng.uniform(0, 0.08) * sample_smooth_noise(rng, distance.shape, (6, 6))
    alpha = (1 - (distance - 0.8) / sample_log_uniform(rng, 0.02, 0.9)).clip(0, 1)[..., None]
    shadow_colour = rng.uniform(0, 0.12) * sample.pixels[sample.field_mask].mean(0)
    colour = shadow_colour if rng.random() < 0.75 else rng.uniform(215, 255, 3)
    return _simulate_capture(sample, sample.pixels * (1 - alpha) + colour * alpha, rng)
