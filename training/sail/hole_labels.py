"""Outlines the cavity of a labelled macular hole from its pixels, because no mask shows one."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from engine.anatomy import BELOW_RPE, OS_RPE, RNFL, VITREOUS
from engine.sail.network import HOLE
from training.data.bscans import BAND_CHANNEL, EXACT, FLUID_CHANNEL, PRECISION_CHANNEL

TISSUE_LEVEL = 0.22  # from the vitreous's intensity, 0, to the retina's median, 1
MIN_DEPTH = 0.75  # of the retina's thickness, which a full-thickness cavity reaches


def label_hole_cavity(pixels: NDArray[np.uint8], masks: NDArray[np.uint8]) -> None:
    """In `masks`, label the dark space that joins the vitreous to the RPE, if there is one."""
    bands, (height, width) = masks[..., BAND_CHANNEL], pixels.shape
    is_retina = (bands >= RNFL) & (bands < BELOW_RPE)
    if not is_retina.any() or not (bands == VITREOUS).any():
        return
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 1.2)
    dark, bright = np.median(smooth[bands == VITREOUS]), np.median(smooth[is_retina])
    rows = np.arange(height)[:, None]
    choroid_top = ndimage.median_filter((bands == BELOW_RPE).argmax(0), width // 5)
    is_empty = (smooth < dark + TISSUE_LEVEL * (bright - dark)) & (rows < choroid_top)
    # Opening stops the cavity from leaking through a septum into a cyst or the dark ONL.
    components, _ = ndimage.label(ndimage.binary_opening(is_empty, np.ones((5, 3))))
    vitreous_counts = np.bincount(components[bands == VITREOUS], minlength=2)
    is_open = components == vitreous_counts[1:].argmax() + 1
    surface = np.where(is_retina & ~is_open, rows, height).min(0).clip(max=choroid_top)
    bridged_surface = ndimage.grey_opening(surface, width // 3)
    components, _ = ndimage.label(is_open & (rows > bridged_surface + 2))
    depth = (rows - bridged_surface) / (choroid_top - bridged_surface).clip(1)
    centre = slice(width // 4, -width // 4)
    cavity = np.isin(
        components, np.setdiff1d(components[:, centre][depth[:, centre] > MIN_DEPTH], 0)
    )
    cavity &= bands != OS_RPE
    masks[cavity, BAND_CHANNEL], masks[cavity, FLUID_CHANNEL] = HOLE, 0
    masks[cavity, PRECISION_CHANNEL] = EXACT
