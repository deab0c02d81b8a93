"""Split a grey image that holds several B-scans into one region for each."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.case import MIN_SIDE, Region
from engine.io.bscan_region import (
    FLAT_RANGE,
    Grey,
    compute_retina_likeness,
    find_region,
    is_marker_line,
)

Floats = NDArray[np.float32]

TISSUE_ROWS, TISSUE_COLUMNS = 192, 64
TISSUE_LEVEL = 0.3  # from the vitreous (0) to the brightest layer (1)
TEXT_STEP = 90  # grey levels between near neighbours, which only glyphs and rules reach
MIN_LIKENESS = 90  # infrared localisers reach 80, and 99.5% of B-scans exceed 110
MIN_BAND_COVERAGE = 0.15  # the fraction of columns in which two stacked retinas must overlap
MIN_THICKNESS_RATIO = 0.18  # of the thinner band to the thicker; a hyaloid stays below it
MIN_BAND_SEPARATION = 0.8  # the gap between two stacked retinas, over their mean thickness
MIN_SEAM_RATIO = 3.4  # the step across a seam, over the largest step beside it
MIN_CENTRAL_SEAM_RATIO = 1.8  # applies at the exact centre, where two equal panels meet
MIN_PAIR_ASPECT = 1.5  # length over breadth of an image that can hold two equal panels
RINGING_LINES = 12
MIN_UNEQUAL_ASPECT = 1.3  # width over height of the narrower of two touching scans
MAX_SACCADE_ROWS, MAX_SEAM_CORRELATION = 2, 0.8  # of 64 rows; between the sides of a seam
MAX_OVERLAY_LINES = 4  # the thickness of a marker line drawn over a scan
MIN_VALLEY_FRACTION = 0.08  # of the height; a dark outer nuclear layer is thinner
MIN_UNREAD_FRACTION = 0.04  # of the image; a scanner's orientation icon is smaller
MAX_LOCALISER_ASPECT, MAX_LOCALISER_CONTRAST = 1.4, 0.5
MIN_PANEL_FRACTION = 0.08  # of the side that a cut divides
MAX_CANDIDATE_CUTS = 6


def _resize_by_area(values: NDArray[np.uint8], columns: int, rows: int) -> Floats:
    resized = cv2.resize(values, (columns, rows), interpolation=cv2.INTER_AREA)
    return resized.astype(np.float32)


def _find_textured_pixels(grey: Grey, columns: int, rows: int) -> NDArray[np.bool_]:
    """Return a (rows, columns) mask of image content: neither plain background nor text."""
    step = cv2.absdiff(grey[:, 2:], grey[:, :-2])
    varied, sharp = (
        _resize_by_area(np.asarray(cv2.threshold(step, least, 255, 0)[1], np.uint8), columns, rows)
        / 255
        for least in (0, TEXT_STEP)
    )
    return (cv2.blur(varied, (1, 3)) > 0.4) & (cv2.blur(sharp, (3, 7)) < 0.06)


def shows_layers(grey: Grey) -> bool:
    """Return whether `grey` holds a B-scan, rather than only a localiser, text or background."""
    if min(grey.shape) < MIN_SIDE:
        return False
    pixels = find_region(grey).crop_array(grey)
    likeness, _ = compute_retina_likeness(pixels)
    return bool(np.percentile(likeness.max(0), 60) > MIN_LIKENESS)


def _find_tissue(grey: Grey) -> NDArray[np.bool_]:
    """Return a (TISSUE_ROWS, TISSUE_COLUMNS) mask of textured areas brighter than the vitreous."""
    smooth = cv2.blur(_resize_by_area(grey, TISSUE_COLUMNS, TISSUE_ROWS), (1, 5))
    textured = _find_textured_pixels(grey, TISSUE_COLUMNS, TISSUE_ROWS)
    if not textured.any():
        return textured
    dark, bright = np.percentile(smooth[textured], (10, 97))
    interior = cv2.erode(textured.view(np.uint8), np.ones((5, 1), np.uint8)) > 0
    return interior & (smooth > dark + TISSUE_LEVEL * (bright - dark))


def _limit_to_interior(positions: NDArray[np.intp], length: int) -> list[int]:
    margin = max(MIN_SIDE, MIN_PANEL_FRACTION * length)
    return [int(p) for p in positions if margin <= p <= length - margin][:MAX_CANDIDATE_CUTS]


def _find_run_centres(flags: NDArray[np.bool_], min_length: float = 1) -> NDArray[np.intp]:
    """Return the centre of each run of True that touches neither end, the longest run first."""
    starts, stops = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).T
    inner = (starts > 0) & (stops < len(flags)) & (stops - starts >= min_length)
    return (starts + stops)[inner][np.argsort((starts - stops)[inner], kind="stable")] // 2


def _find_gutters(lines: Grey) -> list[int]:
    """Return the centre of each run of flat `lines`, the widest run first."""
    sample = np.sort(lines[:, :: lines.shape[1] // 200 + 1], kind="stable")
    outliers = sample.shape[1] // 100
    ranges = sample[:, -1 - outliers] - sample[:, outliers]
    # JPEG ringing fills a narrow gutter, but leaves it far flatter than both neighbours.
    padded = np.pad(ranges, RINGING_LINES, "edge")
    neighbours = np.minimum(padded[: len(ranges)], padded[-len(ranges) :])
    flat = ranges <= np.maximum(FLAT_RANGE, neighbours / 6)
    centres = _limit_to_interior(_find_run_centres(flat), len(lines))
    return [centre for centre in centres if not is_marker_line(lines, centre)]


def _find_seams(lines: Grey) -> list[int]:
    """Return where consecutive `lines` differ abruptly, the strongest seam first."""
    unfiltered = _resize_by_area(np.ascontiguousarray(lines), 64, len(lines))
    # The median keeps a step, but removes a line that a device has drawn over the scan.
    padded = np.pad(unfiltered, ((MAX_OVERLAY_LINES,) * 2, (0, 0)), "edge")
    neighbours = np.lib.stride_tricks.sliding_window_view(padded, 2 * MAX_OVERLAY_LINES + 1, 0)
    profiles = np.sort(neighbours)[..., MAX_OVERLAY_LINES]
    steps = np.pad(abs(profiles[3:] - profiles[:-3]).mean(1), (2, 1), "edge")
    # A vessel's shadow has two edges, so a seam must exceed every other step near it.
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 24, "edge"), 49)
    ratios = steps / (np.maximum(windows[:, :20].max(1), windows[:, -20:].max(1)) + 0.5)
    central = abs(np.arange(len(lines)) - len(lines) / 2) <= 2
    if len(lines) >= MIN_PAIR_ASPECT * lines.shape[1]:
        ratios[central] *= MIN_SEAM_RATIO / MIN_CENTRAL_SEAM_RATIO
    ratios[steps < windows[:, 20:-20].max(1)] = 0
    peaks = np.argsort(-ratios)[: (ratios > MIN_SEAM_RATIO).sum()]
    single_steps = np.pad(abs(np.diff(profiles, axis=0)).mean(1), (2, 1))
    refined = [peak - 1 + single_steps[peak : peak + 3].argmax() for peak in peaks]
    return _limit_to_interior(np.array(refined, np.intp), len(lines))


def _is_within_one_scan(grey: Grey, column: int) -> bool:
    """Return whether the seam at `column` is a saccade or a steep edge, such as the disc's.

    Those leave the background unchanged, so that only wide, unrelated sides are two scans.
    """
    left, right = (
        _resize_by_area(grey[:, start : start + 6], 1, 64) for start in (column - 8, column + 2)
    )
    if abs(np.percentile(left, 10) - np.percentile(right, 10)) > FLAT_RANGE:
        return False
    height, width = grey.shape
    is_central = abs(column - width / 2) <= 2
    min_aspect = MIN_PAIR_ASPECT / 2 if is_central else MIN_UNEQUAL_ASPECT
    shifted = np.pad(right, ((MAX_SACCADE_ROWS,) * 2, (0, 0)), "edge")
    correlation = cv2.matchTemplate(shifted, left, cv2.TM_CCOEFF_NORMED).max()
    is_narrow = min(column, width - column) < min_aspect * height
    return bool(is_narrow or correlation > MAX_SEAM_CORRELATION)


def _separates_retinas(grey: Grey, row: int) -> bool:
    """Return whether separate bands of tissue lie above and below `row` in the same columns."""
    quantiles, thicknesses = [], []
    for side, offset in ((grey[:row], 0), (grey[row:], row)):
        counts = _find_tissue(side).cumsum(0)
        scale = len(side) / TISSUE_ROWS
        thicknesses.append(counts[-1] * scale)
        quantiles += [offset + scale * (counts < q * counts[-1]).sum(0) for q in (0.2, 0.8)]
    thinner, thicker = np.minimum(*thicknesses), np.maximum(*thicknesses)
    shared = thinner > np.maximum(MIN_THICKNESS_RATIO * thicker, 6)
    gap = quantiles[2] - quantiles[1]
    separate = shared & (gap > MIN_BAND_SEPARATION * (thinner + thicker) / 2)
    return bool(separate.sum() > max(MIN_BAND_COVERAGE * TISSUE_COLUMNS, 0.5 * (thinner > 0).sum()))


def _find_valleys(grey: Grey) -> list[int]:
    """Return the middle of each run of rows without tissue: black backgrounds leave no seam."""
    centres = _find_run_centres(
        _find_tissue(grey).mean(1) < 0.04, MIN_VALLEY_FRACTION * TISSUE_ROWS
    )
    return _limit_to_interior(centres * len(grey) // TISSUE_ROWS, len(grey))


def _iterate_cuts(grey: Grey, region: Region) -> Iterator[tuple[Region, Region]]:
    """Yield the two sides of each candidate cut, the most reliable kind first."""
    pixels = region.crop_array(grey)

    def cut_at_column(column: int) -> tuple[Region, Region]:
        edge = region.left + column
        return region._replace(right=edge), region._replace(left=edge)

    yield from map(cut_at_column, _find_gutters(pixels.T))
    for row in (*_find_gutters(pixels), *_find_seams(pixels), *_find_valleys(pixels)):
        if _separates_retinas(pixels, row):
            yield region._replace(bottom=region.top + row), region._replace(top=region.top + row)
    for column in _find_seams(pixels.T):
        if not _is_within_one_scan(pixels, column):
            yield cut_at_column(column)


def split_bscans(grey: Grey, region: Region) -> list[Region]:
    """Divide `region` of `grey` wherever a cut leaves a B-scan on each side."""
    if min(region.crop_array(grey).shape) >= MIN_SIDE:
        for sides in _iterate_cuts(grey, region):
            if all(shows_layers(side.crop_array(grey)) for side in sides):
                return [panel for side in sides for panel in split_bscans(grey, side)]
    return _split_around_seed(grey, region)


def _split_around_seed(grey: Grey, region: Region) -> list[Region]:
    """Separate any B-scan that cropping `region` to its strongest B-scan would discard."""
    left, top, right, bottom = find_region(region.crop_array(grey)).translate_by(
        region.left, region.top
    )
    for kept, discarded in (
        (region._replace(left=left), region._replace(right=left)),
        (region._replace(right=right), region._replace(left=right)),
        (region._replace(top=top), region._replace(bottom=top)),
        (region._replace(bottom=bottom), region._replace(top=bottom)),
    ):
        if shows_layers(discarded.crop_array(grey)):
            return sorted([*split_bscans(grey, kept), *split_bscans(grey, discarded)])
    return [region]


def find_unread_regions(grey: Grey, read_regions: Sequence[Region]) -> list[Region]:
    """Return the bounding box of each large area of image content outside `read_regions`."""
    if min(grey.shape) < MIN_SIDE:
        return []
    side, (height, width) = 96, grey.shape
    unread = _find_textured_pixels(grey, side, side).view(np.uint8)
    for region in read_regions:
        region.scale_by(side / width, side / height).crop_array(unread)[:] = 0
    kernel = np.ones((7, 7), np.uint8)
    opened = cv2.morphologyEx(
        unread, cv2.MORPH_OPEN, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
    )
    boxes = [
        Region(x, y, x + columns, y + rows).scale_by(width / side, height / side)
        for x, y, columns, rows, area in cv2.connectedComponentsWithStats(opened)[2][1:].tolist()
        if area > MIN_UNREAD_FRACTION * side**2
    ]
    return [box for box in boxes if min(box.shape) >= MIN_SIDE]


def is_localiser(grey: Grey) -> bool:
    """Return whether `grey` is square and lit throughout, as no B-scan is."""
    bright, dark = np.percentile(_resize_by_area(grey, 32, 32), (90, 20), axis=0)
    contrast = np.median((bright - dark) / (bright + 10))
    is_square = max(grey.shape) < MAX_LOCALISER_ASPECT * min(grey.shape)
    return bool(is_square and contrast < MAX_LOCALISER_CONTRAST and np.median(bright) > 40)
