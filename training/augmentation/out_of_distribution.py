"""Negative examples, from which the models learn to refuse images of the wrong modality."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import skimage.data
from matplotlib import colormaps
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from skimage.util import img_as_ubyte

from engine.preprocessing.bscan import resize_bscan
from engine.preprocessing.field_of_view import FieldOfView
from engine.sail.network import FOREIGN
from training.augmentation.fundus import FUNDUS_SIZE, sample_aperture
from training.augmentation.noise import (
    sample_log_uniform,
    sample_smooth_curve,
    sample_smooth_noise,
    sample_text,
)
from training.data.bscans import BscanSample, stack_masks
from training.data.images import GrayImage, read_grayscale
from training.data.tables import read_table

# scikit-image's sample images are split too, so that refusal is measured on unseen ones.
TRAIN_IMAGES = ("brick", "chelsea", "coffee", "grass", "moon", "page", "rocket", "cell", "horse")
HELD_OUT_IMAGES = (
    *("astronaut", "camera", "checkerboard", "clock", "coins", "gravel", "hubble_deep_field"),
    *("immunohistochemistry", "microaneurysms", "retina", "shepp_logan_phantom", "text"),
)
FUNDUS_IMAGES = ("retina", "microaneurysms")
COLOUR_MAPS = ["jet", "hot", "turbo", "copper", "viridis"]


class NonFundusImages(NamedTuple):
    stock_images: list[Image.Image]
    bscans: list[Image.Image]


def _load_stock_images(split: str, excluded: tuple[str, ...] = ()) -> list[Image.Image]:
    return [
        Image.fromarray(img_as_ubyte(getattr(skimage.data, name)()))
        for name in (TRAIN_IMAGES if split == "train" else HELD_OUT_IMAGES)
        if name not in excluded
    ]


def load_non_bscan_images(data_directory: Path, split: str) -> list[GrayImage]:
    """Return scikit-image's sample images and as many fundus photographs, in grayscale."""
    images = [np.array(image.convert("L")) for image in _load_stock_images(split)]
    paths = read_table(data_directory, "fundus_photos", split)["image"]
    paths = paths.sample(min(len(images), len(paths)), random_state=0)
    return images + [read_grayscale(data_directory / path) for path in paths]


def load_non_fundus_images(data_directory: Path, split: str) -> NonFundusImages:
    rows = read_table(data_directory, "oct_scans", split).sample(40, replace=True, random_state=0)
    bscans: list[Image.Image] = [Image.open(data_directory / path) for path in rows["image"]]
    for bscan in bscans:
        bscan.load()  # lazy decoding is not safe on the threads that sample from these
    return NonFundusImages(_load_stock_images(split, FUNDUS_IMAGES), bscans)


def _draw_random_pattern(rng: Generator, size: tuple[int, int]) -> GrayImage:
    """Draw text, ellipses, stripes or noise."""
    height, width = size
    pattern = ("text", "ellipses", "stripes", "noise", "noise")[rng.integers(5)]
    canvas = np.full(size, rng.choice([0, 255, int(rng.integers(256))]), np.uint8)
    if pattern == "text":
        scale = sample_log_uniform(rng, 0.25, 1.5)
        for y in range(int(rng.integers(height // 2)), height, int(scale * rng.uniform(35, 120))):
            colour = (int(canvas[0, 0]) + 170) % 256
            cv2.putText(canvas, sample_text(rng, 50), (5, y), 0, scale, (colour,))
        return canvas
    if pattern == "ellipses":
        for _ in range(rng.integers(1, 25)):
            centre, axes = rng.uniform(0, size[::-1]), rng.uniform(10, 400, 2)
            box = (centre.tolist(), axes.tolist(), rng.uniform(0, 180))
            cv2.ellipse(canvas, box, (int(rng.integers(256)),), int(rng.choice([-1, -1, 3, 12])))
        sigma = sample_log_uniform(rng, 0.5, 10)
        return np.asarray(cv2.GaussianBlur(canvas, (0, 0), sigma), np.uint8)
    grid_shape = int(sample_log_uniform(rng, 2, height)), int(sample_log_uniform(rng, 2, width))
    noise = sample_smooth_noise(rng, size, grid_shape)
    if pattern == "stripes":
        phase = np.arange(height)[:, None] + rng.uniform(0, 30) * sample_smooth_curve(rng, width, 4)
        noise = 0.4 * noise + np.sin(phase / sample_log_uniform(rng, 2, 40)).astype(np.float32)
    return (rng.uniform(0, 200) + rng.uniform(0, 80) * noise).clip(0, 255).astype(np.uint8)


def sample_non_bscan(
    images: list[GrayImage], bscan: GrayImage, rng: Generator, size: tuple[int, int]
) -> BscanSample:
    """Return a random pattern, `bscan` inverted or transposed, or a crop of one of `images`."""
    selector = rng.random()
    if selector < 0.35:
        image = _draw_random_pattern(rng, size)
    elif selector < 0.5:
        image = (255 - bscan, bscan.T, bscan.T[:, ::-1])[rng.integers(3)]
    else:
        image = np.rot90(images[rng.integers(len(images))], int(rng.integers(4)))
        top, left, bottom, right = (rng.uniform(0, 0.3, 4) * (image.shape * 2)).astype(int)
        image = image[top : -bottom - 1, left : -right - 1]
        if rng.random() < 0.4:  # most medical images have a black background
            margins = (rng.uniform(0, 0.7, (2, 2)) * [[len(image)], [40]]).astype(int)
            image = np.pad(image, margins)
    masks = stack_masks(np.full(size, FOREIGN, np.uint8), 0)
    return BscanSample(resize_bscan(image, size).astype(np.uint8), masks, {}, "out_of_distribution")


def _colourize_image(image: Image.Image, rng: Generator) -> NDArray[np.floating]:
    """Apply a fundus-like tint or a colour map to the luminance of `image`."""
    levels = np.asarray(image.convert("L"))
    if rng.random() < 0.5:
        return levels[..., None] * np.array([1, rng.uniform(0.3, 0.8), rng.uniform(0.05, 0.5)])
    return 255 * colormaps[rng.choice(COLOUR_MAPS)](levels)[..., :3]


def sample_non_fundus(images: NonFundusImages, rng: Generator) -> FieldOfView:
    """Return a pattern, a B-scan or a stock image, often tinted and masked like a fundus."""
    size, selector = (FUNDUS_SIZE, FUNDUS_SIZE), rng.random()
    if selector < 0.3:
        image = Image.fromarray(_draw_random_pattern(rng, size))
    elif selector < 0.5:
        image = images.bscans[rng.integers(len(images.bscans))]
    else:
        image = images.stock_images[rng.integers(len(images.stock_images))]
        left, top, right, bottom = rng.uniform(0, 0.4, 4) * (image.size * 2)
        image = image.crop((left, top, image.width - right, image.height - bottom))
        image = image.rotate(90 * int(rng.integers(4)), expand=True)
    image = image.resize(size)
    keeps_colour = image.mode == "RGB" and rng.random() < 0.7
    pixels = np.asarray(image) if keeps_colour else _colourize_image(image, rng).astype(np.uint8)
    return FieldOfView.from_pixels(
        pixels * sample_aperture(rng)[..., None] if rng.random() < 0.5 else pixels
    )
