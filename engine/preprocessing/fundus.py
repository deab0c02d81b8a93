"""Turn a photograph's field of view into a network input."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.preprocessing.field_of_view import resize_square

TARGET_BRIGHTNESS = 0.72  # of the field's bright parts, whatever the flash
LOCAL_CONTRAST_GAIN = 1.2
LOCAL_CONTRAST_SIGMA = 1 / 24  # as a fraction of the width
HIGHLIGHT_KNEE, HIGHLIGHT_SLOPE = 0.7, 0.35  # so that the cup does not saturate


class PreprocessedFundus(NamedTuple):
    pixels: NDArray[np.float32]  # (size, size, 3), from 0 to 1, black outside the field
    field: NDArray[np.float32]  # (size, size): 1 inside
    brightness: float  # of the field's bright parts before normalisation, from 0 to 255


def blur_within_field(
    values: NDArray[np.float32], field: NDArray[np.float32], sigma: float
) -> NDArray[np.float32]:
    """Blur by `sigma`, a fraction of the width, ignoring the black outside `field`."""
    side = len(values)
    coarse_side = min(int(2.5 / sigma), side)  # a wide blur loses nothing at low resolution
    stack = cv2.GaussianBlur(
        resize_square(np.dstack([values, field]), coarse_side), (0, 0), sigma * coarse_side
    )
    return resize_square((stack[..., :-1] / (stack[..., -1:] + 1e-3)).astype(np.float32), side)


def preprocess_fundus(
    pixels: NDArray[np.uint8], field: NDArray[np.bool_], size: int
) -> PreprocessedFundus:
    # The rim is excluded: it is partly black, and would ring once contrast is added.
    inside = cv2.erode(resize_square(field.view(np.uint8), size), np.ones((3, 3), np.uint8))
    resized = resize_square(pixels, size)
    brightness = float(np.percentile(resized[::4, ::4][inside[::4, ::4] > 0].max(-1), 95))
    weight = inside.astype(np.float32)
    gain = np.dstack([weight * np.float32(TARGET_BRIGHTNESS / max(brightness, 10))] * 3)
    exposed = np.asarray(resized * gain, np.float32)
    sharpened = exposed + np.float32(LOCAL_CONTRAST_GAIN) * (
        exposed - blur_within_field(exposed, weight, LOCAL_CONTRAST_SIGMA)
    ) * (gain > 0)
    sharpened = np.minimum(
        sharpened,
        np.float32(HIGHLIGHT_KNEE)
        + np.float32(HIGHLIGHT_SLOPE) * (sharpened - np.float32(HIGHLIGHT_KNEE)),
    )
    return PreprocessedFundus(sharpened.clip(0, 1), weight, brightness)
