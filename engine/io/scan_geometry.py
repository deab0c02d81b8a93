"""Derive the order, pattern and spacing of slices from the positions in their headers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.case import PLAUSIBLE_UM, Direction, ScanGeometry
from engine.io.decoded_image import DecodedImage

PARALLEL_COSINE, AXIS_ALIGNED_COSINE = np.cos(np.radians([3, 20]))
DIRECTIONS: dict[Direction, tuple[int, int]] = {
    "right": (1, 0),
    "left": (-1, 0),
    "down": (0, 1),
    "up": (0, -1),
}

Floats = NDArray[np.float64]


class ArrangedSlices(NamedTuple):
    images: list[DecodedImage]
    geometry: ScanGeometry
    slice_spacing: float | None  # in micrometres


def _classify_direction(vector: Floats) -> Direction | None:
    threshold = AXIS_ALIGNED_COSINE * np.linalg.norm(vector)
    return next((name for name, unit in DIRECTIONS.items() if vector @ unit > threshold), None)


def _stack_coordinates(rows: list[tuple[float, ...] | None]) -> Floats | None:
    table = None if None in rows else np.array(rows, float)
    return table if table is not None and np.isfinite(table).all() else None


def _project_points(points: Floats | None) -> Floats | None:
    """Return offsets along the line through `points`, in the direction of their order."""
    if points is None or not np.ptp(points, axis=0).any():
        return None
    centred = points - points.mean(0)
    offsets = centred @ np.linalg.svd(centred, full_matrices=False).Vh[0]
    return offsets if offsets @ np.arange(len(offsets)) >= 0 else -offsets


def arrange_slices(
    images: list[DecodedImage], localiser: NDArray[np.uint8] | None
) -> ArrangedSlices:
    images = sorted(images, key=lambda image: image.number)
    pattern, spacing = images[0].pattern, images[0].spacing.slice
    lines = _stack_coordinates([image.line for image in images])
    # A single line may be vertical.
    column_direction: Direction | None = "right" if len(images) > 1 else None
    slice_direction = None
    if lines is not None and (headings := lines[:, 2:] - lines[:, :2]).any(1).all():
        headings = headings / np.linalg.norm(headings, axis=1, keepdims=True)
        column_direction = _classify_direction(headings[0])
        if pattern != "circle":
            if (abs(headings @ headings[0]) < PARALLEL_COSINE).any():
                pattern = "radial"
            elif np.ptp(lines[:, :2], axis=0).any():  # parallel, whatever a description says
                pattern = None
    if len(images) == 1:
        pattern, spacing = pattern if pattern == "circle" else None, None
    elif pattern == "radial":
        spacing = None
    else:
        measured = _project_points(_stack_coordinates([image.position for image in images]))
        drawn = _project_points(None if lines is None else lines[:, :2])
        numbered = np.array([image.number for image in images], float)
        offsets = next(known for known in (measured, drawn, numbered) if known is not None)
        order = np.argsort(offsets, kind="stable")
        images, steps = [images[index] for index in order], np.diff(offsets[order])
        if lines is not None:
            lines = lines[order]
            slice_direction = _classify_direction(lines[-1, :2] - lines[0, :2])
            if not (column_direction and slice_direction) or np.dot(
                DIRECTIONS[column_direction], DIRECTIONS[slice_direction]
            ):
                slice_direction = None
        low, high = PLAUSIBLE_UM["slice"]
        if measured is not None and low <= steps.mean() <= high:
            spacing = round(float(steps.mean()), 6)
        if abs(steps - np.median(steps)).max() > np.median(steps) / 2:
            pattern, spacing = "uneven", None
        elif spacing or drawn is not None:
            pattern = "raster"
    fractions = None
    if localiser is not None and lines is not None and images[0].is_line_on_localiser:
        fractions = lines / np.tile(localiser.shape[::-1], 2)
    geometry = ScanGeometry(
        pattern, column_direction, slice_direction, localiser, fractions, images[0].is_on_disc
    )
    return ArrangedSlices(images, geometry, spacing)
