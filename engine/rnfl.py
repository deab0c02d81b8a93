"""The thickness of the nerve fibre layer along a circle scan around the disc."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from engine.case import Direction, Eye
from engine.layers import Layers
from engine.predictions import FloatMap
from engine.sail.result import SailResult
from engine.thickness import MIN_SECTOR_COVERAGE, Thickness, compute_mean

# Spectralis's sectors, in degrees from the temporal start of the scan through superior.
SECTOR_ANGLES = {
    "T": (-45, 45),
    "TS": (45, 90),
    "NS": (90, 135),
    "N": (135, 225),
    "NI": (225, 270),
    "TI": (270, 315),
}
MIN_GLOBAL_COVERAGE = 0.9  # the thickness varies threefold around the disc, so gaps bias its mean
# The direction from a circle's start to its centre, if that start is temporal.
NASAL_DIRECTIONS: dict[Eye, Direction] = {"OD": "right", "OS": "left"}
PADDING_DIVISOR = 16  # each end of a padded scan is this part of its width


def pad_circle(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Wrap (slices, rows, columns) around, so that the network's lines meet at the two ends."""
    padding = round(pixels.shape[2] / (PADDING_DIVISOR - 2))
    return np.pad(pixels, ((0, 0), (0, 0), (padding, padding)), "wrap")


def remove_circle_padding(result: SailResult) -> SailResult:
    """Invert `pad_circle` for the layers. Findings and lesions do not apply to a circle."""

    def crop_columns[Value: np.generic](values: NDArray[Value]) -> NDArray[Value]:
        padding = round(values.shape[-1] / PADDING_DIVISOR)
        return values[..., padding:-padding].copy()

    layers = result.layers
    arrays = layers.lines, layers.fluid, layers.confidence, layers.foreign
    return replace(
        result,
        findings={},
        layers=Layers(*map(crop_columns, arrays)),
        uncertain_columns=crop_columns(result.uncertain_columns),
    )


def _average_if_covered(values: FloatMap, min_coverage: float) -> float | None:
    return compute_mean(values) if np.isfinite(values).mean() >= min_coverage else None


def compute_angles(column_count: int) -> NDArray[np.float64]:
    """Return the degrees from the scan's start to the centre of each column."""
    return (np.arange(column_count) + 0.5) * 360 / column_count


def average_sectors(profile: FloatMap) -> dict[str, float | None]:
    """`profile` is (columns,), in TSNIT order, and NaN where it is unknown."""
    angles = compute_angles(len(profile))
    return {
        name: _average_if_covered(
            profile[(angles - start) % 360 < stop - start], MIN_SECTOR_COVERAGE
        )
        for name, (start, stop) in SECTOR_ANGLES.items()
    }


@dataclass(frozen=True)
class RnflProfile:
    """Thicknesses are in `unit`, and None or NaN where the layers are uncertain."""

    unit: str
    values: FloatMap  # (columns,), in the scan's order
    global_mean: float | None
    sectors: dict[str, float | None] | None  # None unless `values` are known to be in TSNIT order


def measure_rnfl(thickness: Thickness) -> RnflProfile:
    """Measure a circle scan.

    No header states the sense of rotation. A Spectralis circle that starts temporally passes
    through superior next, in either eye, so only such a scan gets sectors.
    """
    scan, values = thickness.scan, thickness.maps["rnfl"][0]
    is_tsnit = (
        (scan.scanner or "").casefold().startswith("heidelberg")
        and scan.geometry.lines is not None
        and scan.eye is not None
        and scan.geometry.column_direction == NASAL_DIRECTIONS[scan.eye]
    )
    global_mean = _average_if_covered(values, MIN_GLOBAL_COVERAGE)
    return RnflProfile(
        thickness.unit, values, global_mean, average_sectors(values) if is_tsnit else None
    )
