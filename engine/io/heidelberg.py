"""What Heidelberg's .vol, .e2e and XML exports share."""

import numpy as np
from eyepy.core.utils import from_vol_intensity
from numpy.typing import NDArray

from engine.case import Pattern

SCANNER = "Heidelberg Engineering Spectralis"
SCAN_PATTERNS: dict[int, Pattern] = {2: "circle", 5: "radial"}


def apply_display_transform(linear: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Convert intensities as the device shows them. A value above 1 marks an unmeasured pixel."""
    return from_vol_intensity(np.where(linear <= 1, linear, 0).clip(0))
