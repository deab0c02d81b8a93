"""Decide whether an image is a B-scan, and flag its quality. Limits were chosen on validation."""

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.codes import FlagCode
from engine.layers import Layers, rasterize_lines, resize_map
from engine.quality_flags import Flag

MIN_CONFIDENCE = 0.55  # from which a column's lines are certain
MIN_LAYERED_FRACTION, MAX_FOREIGN_FRACTION = 0.1, 0.5  # of the image
MIN_FLAGGED_FRACTION = 0.03  # of the width that is uncertain or clipped
MIN_EXPLAINED_FRACTION = 0.4  # of a run of uncertain columns
MIN_CONTRAST, MIN_CONTRAST_TO_NOISE = 32, 5.0


def is_scan(layers: Layers) -> bool:
    layered_fraction = (layers.confidence >= MIN_CONFIDENCE).mean()
    return bool(
        layered_fraction >= MIN_LAYERED_FRACTION and layers.foreign.mean() <= MAX_FOREIGN_FRACTION
    )


def find_uncertain_columns(layers: Layers) -> NDArray[np.bool_]:
    """Return the columns of low confidence, with short gaps between them closed."""
    uncertain = (layers.confidence < MIN_CONFIDENCE).view(np.uint8)[None]
    return cv2.morphologyEx(uncertain, cv2.MORPH_CLOSE, np.ones((1, 5), np.uint8))[0] > 0


def measure_uncertain_fraction(layers: Layers, uncertain_columns: NDArray[np.bool_]) -> float:
    """Return the fraction of the width where a retina's layers are uncertain.

    A run of columns that is largely the optic disc or a blank margin has no layers to find.
    """
    if layers.lacks_retina is None:
        return float(uncertain_columns.mean())
    run_indices = np.cumsum(~uncertain_columns)[uncertain_columns]
    widths = np.bincount(run_indices)
    explained_widths = np.bincount(run_indices, layers.lacks_retina[uncertain_columns])
    is_unexplained = explained_widths < MIN_EXPLAINED_FRACTION * widths
    return float(widths[is_unexplained].sum() / len(uncertain_columns))


def measure_signal(pixels: NDArray[np.float32], layers: Layers) -> tuple[float, float]:
    """Return the retina's contrast with the background: in grey levels, and over its noise."""
    rows, columns = pixels.shape
    retina = rasterize_lines(resize_map(layers.lines[[0, -1]], (2, columns)) * rows, rows) == 1
    contrast = float(np.percentile(pixels[retina], 75) - np.percentile(pixels[::2, ::2], 20))
    noise = np.median(abs(np.diff(pixels, axis=1))[retina[:, 1:]])
    return contrast, contrast / max(float(noise), 0.5)


def flag_uncertain_layers(fraction: float, extent: str) -> list[Flag]:
    """`extent` names what `fraction` is a part of: "width" or "volume"."""
    if fraction < MIN_FLAGGED_FRACTION:
        return []
    return [Flag(FlagCode.UNCERTAIN_LAYERS, fraction=fraction, extent=extent)]


def list_flags(
    pixels: NDArray[np.float32], layers: Layers, uncertain_columns: NDArray[np.bool_]
) -> list[Flag]:
    """`pixels` is the scan at the network's input size, in its original grey levels."""
    flags = []
    contrast, contrast_to_noise = measure_signal(pixels, layers)
    if contrast < MIN_CONTRAST or contrast_to_noise < MIN_CONTRAST_TO_NOISE:
        flags.append(Flag(FlagCode.LOW_SIGNAL))
    top, bottom = layers.lines[[0, -1]] * len(pixels)
    if ((top < 2) | (bottom > len(pixels) - 2)).mean() >= MIN_FLAGGED_FRACTION:
        flags.append(Flag(FlagCode.CLIPPED))
    return flags + flag_uncertain_layers(
        measure_uncertain_fraction(layers, uncertain_columns), "width"
    )
