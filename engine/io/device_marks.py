"""Recognise what a device prints beside a B-scan that may not be macular."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.case import Region

PAPER_LEVEL, MIN_PAPER_FRACTION = 240, 0.35
MIN_CHART_FRACTION = 0.004
MAX_REPORT_SCAN_FRACTION, MIN_REPORT_INKED_ROWS = 0.15, 0.6
MIN_CIRCLE_FRACTION = 0.1  # the circle's diameter, over the image's shorter side


def _find_green_pixels(rgb: NDArray[np.uint8], margin: int) -> NDArray[np.uint8]:
    red, green, blue = cv2.split(rgb)
    return (cv2.subtract(green, np.maximum(red, blue)) > margin).view(np.uint8)


def has_normative_chart(rgb: NDArray[np.uint8]) -> bool:
    """Return whether `rgb` is a white page with the filled green areas of a normative chart."""
    filled = cv2.erode(_find_green_pixels(rgb, 25), np.ones((3, 3), np.uint8))
    is_page = (rgb.min(-1) > PAPER_LEVEL).mean() > MIN_PAPER_FRACTION
    return bool(is_page and filled.mean() > MIN_CHART_FRACTION)


def has_report_layout(grey: NDArray[np.uint8], scan_regions: Sequence[Region]) -> bool:
    """Return whether `grey` is a white page that is full of print, with only small B-scans."""
    if sum(np.prod(region.shape) for region in scan_regions) > MAX_REPORT_SCAN_FRACTION * grey.size:
        return False
    inked = grey <= PAPER_LEVEL
    if inked.mean() > 1 - MIN_PAPER_FRACTION:
        return False
    for region in scan_regions:
        region.crop_array(inked)[:] = False
    return bool((inked.mean(1) > 0.01).mean() > MIN_REPORT_INKED_ROWS)


def has_circle_overlay(rgb: NDArray[np.uint8]) -> bool:
    """Return whether one green ring marks a circle scan's path, as on a Spectralis localiser."""
    green = _find_green_pixels(rgb, 40)
    contours, _ = cv2.findContours(green, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    for contour in contours:
        (x, y), radius = cv2.minEnclosingCircle(contour)
        is_large = 2 * radius > MIN_CIRCLE_FRACTION * min(green.shape)
        if is_large and cv2.contourArea(contour) > 0.8 * np.pi * radius**2:
            rows, columns = np.nonzero(green)
            distances = np.hypot(columns - x, rows - y) / radius
            # An ETDRS grid or a radial pattern has lines inside its outer ring.
            if (distances < 0.8).sum() < 0.3 * (abs(distances - 1) < 0.2).sum():
                return True
    return False
