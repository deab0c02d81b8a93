"""Locate the B-scan in an export that also has a localiser, borders or bands of text."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.case import MIN_SIDE, Region, Scan

Grey = NDArray[np.uint8]

THUMBNAIL_SIDE = 256
FLAT_RANGE = 4  # grey levels: a line that varies no more is background
TEXT_CONTRAST = 90  # from the background's level: text, or a border of another shade
SEAM_STEP = 14  # the step between two panels, along most of their height
RINGING_LINES = 8  # how far a JPEG smears an edge
MIN_SIGNAL_RANGE = 20  # grey levels down a column; smoothed noise stays below it
MARKER_MARGIN, MIN_MARKER_CORRELATION = 3, 0.9  # lines to each side of a marker line
MIN_BORDER_FRACTION = 0.015  # of a side; a thinner border is not cropped


def _create_thumbnail(grey: Grey) -> NDArray[np.float32]:
    small = cv2.resize(grey, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1), np.float32)


def compute_retina_likeness(grey: Grey) -> tuple[NDArray[np.float32], bool]:
    """Return a thumbnail of retina scores, and whether the retina is dark on light.

    A retina stands out from its column, is layered, and has speckle. A localiser stands out little,
    a plain background has no speckle, and glyphs have sharp edges.
    """
    small, grain = _create_thumbnail(grey), cv2.absdiff(grey[:, 2:], grey[:, :-2])
    grainy, sharp = (
        _create_thumbnail((grain > threshold) * np.uint8(255)) / 255
        for threshold in (0, TEXT_CONTRAST)
    )
    column_contrast = (
        (small - np.median(small, 0)).clip(-TEXT_CONTRAST, TEXT_CONTRAST)
        * (grainy > 0.4)
        * (sharp < 0.12)
    )
    slope = np.gradient(small, axis=0).clip(-12, 12)
    layered = np.minimum(*(cv2.blur((sign * slope).clip(0), (25, 25)) for sign in (1, -1)))
    likeness = np.asarray(cv2.blur(abs(column_contrast), (41, 13)) * layered, np.float32)
    return likeness, bool((likeness**2 * column_contrast).sum() < 0)


def shows_signal(grey: Grey) -> bool:
    """Return whether `grey` holds more than noise. A slice taken during a blink does not."""
    coarse = cv2.resize(grey, (16, 48), interpolation=cv2.INTER_AREA)
    return bool(np.percentile(np.ptp(coarse, axis=0), 75) >= MIN_SIGNAL_RANGE)


def _measure_lines(lines: Grey) -> tuple[NDArray[np.int16], NDArray[np.bool_]]:
    """Return each line's median level, and whether it is flat."""
    ranked = np.sort(lines[:, :: lines.shape[1] // THUMBNAIL_SIDE + 1], kind="stable").astype(
        np.int16
    )
    count = ranked.shape[1]
    return ranked[:, count // 2], ranked[:, -1 - count // 50] - ranked[:, count // 50] <= FLAT_RANGE


def _refine_edge(medians: NDArray[np.int16], stop: int) -> int:
    """Move an edge inwards to the step in level, if a JPEG has smeared one."""
    start = max(stop - RINGING_LINES - 1, 0)
    steps = abs(np.diff(medians[start : stop + 1]))
    return start + 1 + int(steps.argmax()) if steps.max(initial=0) > SEAM_STEP else stop


def _count_scan_rows(lines: Grey) -> int:
    """Count the leading `lines`, which run outwards from the retina, that belong to the scan."""
    medians, flat = _measure_lines(lines)
    is_rule = (
        (cv2.absdiff(lines[1:], lines[:-1]) > 3 * SEAM_STEP).mean(1) > 0.95
        if len(lines) > 1
        else flat
    )
    if (
        is_rule.any() and not flat[: is_rule.argmax()].any()
    ):  # text may start too soon for a flat row
        return int(is_rule.argmax()) + 1
    if not flat.any():
        return len(lines)
    stop = int(flat.argmax())
    edge = _refine_edge(medians, stop)
    inside, outside = abs(lines[[max(edge - 2, 0), edge]] - medians[stop])
    straight = (inside > FLAT_RANGE).mean() > 0.5 and (outside > 2 * SEAM_STEP).mean() < 0.1
    # A horizontal retina under a clean vitreous has a straight edge too, but brightens beneath it.
    inner = medians[max(edge - 3 * RINGING_LINES, 0) : max(edge, 1)]
    if straight and (np.ptp(inner) <= 2 * SEAM_STEP or np.median(inside) > TEXT_CONTRAST):
        return edge
    beyond = lines[stop:]
    has_text = (
        np.maximum(beyond.max(1) - medians[stop], medians[stop] - beyond.min(1)) > TEXT_CONTRAST
    )
    has_text |= abs(medians[stop:] - medians[stop]) > SEAM_STEP
    return stop + int(has_text.argmax()) if has_text.any() else len(lines)


def is_marker_line(lines: Grey, index: int) -> bool:
    """Return whether one scan continues across the flat line at `index`, which is drawn over it."""
    if not MARKER_MARGIN <= index < len(lines) - MARKER_MARGIN:
        return False
    sides = np.ascontiguousarray(lines[[index - MARKER_MARGIN, index + MARKER_MARGIN]])
    profiles = cv2.resize(sides, (48, 2), interpolation=cv2.INTER_AREA)
    is_textured = np.ptp(profiles, axis=1).min() > MIN_SIGNAL_RANGE
    return bool(is_textured and np.corrcoef(profiles)[0, 1] > MIN_MARKER_CORRELATION)


def _count_scan_columns(lines: Grey) -> int:
    """Like `_count_scan_rows`, for columns."""
    medians, flat = _measure_lines(lines)
    if markers := [
        index for index in np.flatnonzero(flat)[:16] if is_marker_line(lines, int(index))
    ]:
        lines = lines.copy()
        lines[markers] = lines[np.subtract(markers, MARKER_MARGIN)]
        medians, flat = _measure_lines(lines)
    stop = _refine_edge(medians, int(flat.argmax())) if flat.any() else len(lines)
    if stop < 2 * RINGING_LINES:
        return stop
    # A shadow makes a step too. But a scan's background is the same on both sides of that.
    smooth = cv2.resize(lines[:stop], (32, stop), interpolation=cv2.INTER_AREA).astype(np.int16)
    steps = np.median(abs(np.diff(smooth, axis=0)), 1)
    for seam in np.flatnonzero(steps > SEAM_STEP) + 1:
        near, far = (np.median(side, 0) for side in (smooth[:seam][-24:], smooth[seam:][:24]))
        background_step = abs(np.percentile(near, 10) - np.percentile(far, 10))
        if np.percentile(abs(near - far), 25) > SEAM_STEP and (
            background_step > SEAM_STEP / 2 or steps[seam - 1] > 3 * SEAM_STEP
        ):
            return int(seam)
    return stop


def find_region(grey: Grey) -> Region:
    """Grow from the retina to the first border or seam. If in doubt, return the whole image."""
    if min(grey.shape) < MIN_SIDE:
        return Region(0, 0, *grey.shape[::-1])
    return _grow_region(grey, *compute_retina_likeness(grey))


def _grow_region(grey: Grey, likeness: NDArray[np.float32], inverted: bool) -> Region:
    height, width = grey.shape
    whole = left, top, right, bottom = Region(0, 0, width, height)
    *_, (x, y) = cv2.minMaxLoc(likeness)
    grey = ~grey if inverted else grey
    x, y = max(x * width // THUMBNAIL_SIDE, 1), max(y * height // THUMBNAIL_SIDE, 1)
    for _ in range(2):  # a side border hides a band's edge, and a band a side border's
        rows = grey[top:bottom, left:right]
        top, bottom = (
            y - _count_scan_rows(rows[y - top - 1 :: -1]),
            y + _count_scan_rows(rows[y - top :]),
        )
        if min(y - top, bottom - y) < 1:
            return whole
        columns = np.ascontiguousarray(grey[top:bottom, left:right].T)
        left, right = (
            x - _count_scan_columns(columns[x - left - 1 :: -1]),
            x + _count_scan_columns(columns[x - left :]),
        )
        if min(x - left, right - x) < 1 or bottom - top < MIN_SIDE:
            return whole
    trimmed = max(left / width, 1 - right / width, top / height, 1 - bottom / height)
    plausible = right - left >= max(MIN_SIDE, width / 5)
    return (
        Region(left, top, right, bottom) if plausible and trimmed > MIN_BORDER_FRACTION else whole
    )


def find_common_region(slices: Sequence[Grey]) -> Region:
    """Return a region that holds the scan in each of a few `slices`, spread through them all."""
    sample = slices[:: len(slices) // 5 + 1]
    sample = [grey for grey in sample if shows_signal(grey)] or sample
    left, top, right, bottom = zip(*map(find_region, sample), strict=True)
    return Region(min(left), min(top), max(right), max(bottom))


def select_reference_slice(slices: Grey) -> int:
    """Return the index of the slice that is nearest to the middle and is no blink."""
    indices = sorted(range(len(slices)), key=lambda index: abs(index - len(slices) // 2))
    return next((index for index in indices if shows_signal(slices[index])), indices[0])


def crop_to_bscan(
    scan: Scan, user_region: Region | None = None, panel: Region | None = None
) -> Scan:
    """Crop to `user_region` or the B-scan in `panel`, and make it bright on dark."""
    whole = scan.get_source_pixels()
    panel = None if user_region else panel or Region.from_shape(whole.shape)
    region = user_region
    if panel:
        cropped = panel.crop_array(whole)
        region = find_common_region(list(cropped)).translate_by(panel.left, panel.top)
    assert region
    pixels = scan.with_crop(region, inverted=False).pixels
    _, inverted = compute_retina_likeness(pixels[select_reference_slice(pixels)])
    return scan.with_crop(region, inverted, panel)
