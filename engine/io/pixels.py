"""Convert pixel values of any depth to 8 bits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Frames = Sequence[NDArray[Any]] | NDArray[Any]
DisplayRange = tuple[float, float]  # the values shown as black and as white


def find_display_range(frames: Frames) -> DisplayRange:
    """Return one range for all `frames`: that of the bits in use, so 12 in 16 are not dark."""
    low, high = 0.0, 0.0
    for frame in frames:
        finite = frame[np.isfinite(frame)] if frame.dtype.kind == "f" else frame
        low, high = min(low, float(finite.min(initial=0))), max(high, float(finite.max(initial=0)))
    if frames[0].dtype.kind == "u":
        return 0, 2 ** max(int(high).bit_length(), 8) - 1
    return low, high if high > low else low + 1


def convert_to_uint8(
    frame: NDArray[Any], display_range: DisplayRange, inverted: bool = False
) -> NDArray[np.uint8]:
    low, high = display_range
    if frame.dtype != np.uint8:
        scaled = np.nan_to_num(frame.astype(np.float32), copy=False, nan=low, posinf=low)
        scaled -= low
        scaled *= 255 / (high - low)
        frame = np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)
    return ~frame if inverted else frame
