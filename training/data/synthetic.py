"""Draws the shipped example: a synthetic B-scan with cystoid macular oedema."""

from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import assets

EXAMPLE_PATH = assets.DIRECTORY / "examples" / "synthetic.png"
HEIGHT, WIDTH = 496, 900
# Each cyst: column, relative depth in the retina (0 to 1), half width, half height.
CYSTS = (
    *((452, 0.40, 27, 43), (403, 0.47, 17, 30), (500, 0.46, 16, 32), (368, 0.56, 13, 18)),
    *((536, 0.55, 14, 20), (568, 0.59, 11, 13), (338, 0.60, 10, 11), (375, 0.30, 8, 11)),
    *((532, 0.29, 9, 12), (556, 0.32, 7, 9), (352, 0.33, 6, 8), (578, 0.35, 6, 6)),
)
# Each exudate: column, relative depth.
EXUDATES = (
    *((612, 0.55), (630, 0.5), (647, 0.58), (300, 0.54), (282, 0.5), (595, 0.46)),
    *((622, 0.62), (665, 0.52), (315, 0.46), (262, 0.56), (430, 0.72), (482, 0.7)),
)
VESSEL_SHADOW_COLUMNS = (120, 215, 705, 790)


def draw_bscan(oedema: bool = True) -> NDArray[np.uint8]:
    """Return a deterministic (HEIGHT, WIDTH) B-scan, healthy unless `oedema`."""
    rng = np.random.default_rng(0)
    x, y = np.linspace(-1, 1, WIDTH), np.arange(HEIGHT)[:, None]

    def sample_texture(sigma_y: float, sigma_x: float) -> NDArray[np.float64]:
        noise = gaussian_filter(rng.standard_normal((HEIGHT, WIDTH)), (sigma_y, sigma_x))
        return np.asarray(noise / noise.std())

    inner_scale = (1 - 0.93 * np.exp(-((x / 0.12) ** 2))) * (1 - 0.3 * x**2)
    swelling = np.exp(-((x / 0.27) ** 2)) if oedema else 0
    bands = (  # from the RPE upwards: thickness in rows, and brightness
        (8, 0.86),
        (5, 0.5),
        (4, 0.82),
        (4, 0.3),
        (2, 0.45),
        (20 + 14 * np.exp(-((x / 0.15) ** 2)) + 62 * swelling, 0.24),
        (9 * inner_scale + 3 * swelling, 0.5),
        (11 * inner_scale + 20 * swelling, 0.29),
        (13 * inner_scale + 4 * swelling, 0.53),
        (13 * inner_scale + 2 * swelling, 0.42),
        ((6 + 5 * x + 6 * x.clip(0)) * inner_scale + 2, 0.78),
    )
    surface = rpe_bottom = 322 - 34 * x**2 - 9 * x
    choroid_depth = (y - rpe_bottom).clip(0)
    vessels = 1 - 0.5 * (sample_texture(4, 7) > 0.3) * (choroid_depth / 18).clip(0, 1)
    image = 0.07 + (y >= rpe_bottom) * 0.47 * np.exp(-((choroid_depth / 85) ** 1.6)) * vessels
    for thickness, brightness in bands:
        top = surface - thickness + 0.4 * sample_texture(1, 12)[0]
        image += (np.minimum(y + 1, surface) - np.maximum(y, top)).clip(0, 1) * (brightness - 0.07)
        surface = top

    def draw_ellipse(column: int, depth: float, axes: tuple[int, int], brightness: float) -> None:
        row = round(surface[column] + depth * (rpe_bottom[column] - surface[column]))
        cv2.ellipse(image, (column, row), axes, rng.uniform(-10, 10), 0, 360, (brightness,), -1)

    if oedema:
        for column, depth, half_width, half_height in CYSTS:
            draw_ellipse(column, depth, (half_width, half_height), 0.16)
        for column, depth in EXUDATES:
            draw_ellipse(column, depth, (5, 4), 0.9)
    for column in VESSEL_SHADOW_COLUMNS:
        image *= 1 - 0.45 * np.exp(-(((np.arange(WIDTH) - column) / 4) ** 2)) * (y > surface + 14)
    speckle = 1 + 0.1 * sample_texture(0.6, 0.9) + 0.04 * sample_texture(2, 5)
    image = gaussian_filter(image, 1) * speckle
    return np.asarray((255 * (image + 0.02 * sample_texture(0.5, 0.5))).clip(0, 245), np.uint8)


def write_example(out: Path = EXAMPLE_PATH) -> None:
    """Write the example, labelled as synthetic, to OUT."""
    image = Image.fromarray(draw_bscan())
    ImageDraw.Draw(image).text((WIDTH - 92, HEIGHT - 24), "SYNTHETIC", fill=170, font_size=14)
    image.save(out, optimize=True)


if __name__ == "__main__":
    typer.run(write_example)
