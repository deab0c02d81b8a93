"""Measure a scan's lesions: presence, area and height, and a raster's volumes."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.anatomy import LESIONS
from engine.case import Spacing
from engine.predictions import FloatMap
from engine.thickness import RADII_UM, Thickness
from engine.volume import count_agreeing_slices

CIRCLE_RADII_UM = {f"{2 * radius // 1000}mm": radius for radius in RADII_UM}  # by diameter
MIN_CIRCLE_COVERAGE = 0.9  # a 20 degree raster is a little narrower than 6 mm
NEIGHBOUR_TOLERANCE = 0.02  # of the width, by which a lesion may shift between two slices


@dataclass(frozen=True)
class LesionSize:
    """The size of a cross-section. A unit is pixels unless the spacing that it needs is known."""

    area: float
    area_unit: str  # "mm2" or "px2"
    max_height: float
    height_unit: str  # "um" or "px"


@dataclass(frozen=True)
class LesionMeasurement(LesionSize):
    """One kind of lesion in a scan. A volume's `area` and `max_height` are the greatest of all."""

    present: bool
    slice_index: int | None  # of the slice that has `area`; None if that is 0
    volume_nl: dict[str, float | None] | None  # "overall", then each of `CIRCLE_RADII_UM`


def measure_size(column_heights: NDArray[np.number], spacing: Spacing) -> LesionSize:
    """`column_heights` is in pixels: (columns,), or (slices, columns) for the greatest of all."""
    area, area_unit = float(column_heights.sum(-1).max()), "px2"
    if spacing.axial and spacing.lateral:
        area, area_unit = round(area * spacing.axial * spacing.lateral / 1e6, 6), "mm2"
    max_height = round(float(column_heights.max()) * (spacing.axial or 1), 1)
    return LesionSize(area, area_unit, max_height, "um" if spacing.axial else "px")


@dataclass(frozen=True)
class Lesions:
    """Every slice of `thickness.results` must have a lesion segmentation."""

    thickness: Thickness  # gives the scan, its slices and its fovea

    @cached_property
    def _is_usable(self) -> NDArray[np.bool_]:
        return np.array([result.is_scan for result in self.thickness.results])

    @cached_property
    def height_maps(self) -> dict[str, FloatMap]:
        """The pixels of each lesion along each A-scan: (slices, the scan's columns)."""
        slice_count, rows, columns = self.thickness.scan.pixels.shape
        heights = np.zeros((len(LESIONS), slice_count, columns), np.float32)
        for index in np.flatnonzero(self._is_usable).tolist():
            mask = self.thickness.results[index].layers.render_lesions(rows, columns)
            assert mask is not None
            if mask.any():
                heights[:, index] = [(mask == n).sum(0) for n in range(1, len(LESIONS) + 1)]
        return dict(zip(LESIONS, heights, strict=True))

    def is_present(self, lesion: str) -> bool:
        """A volume's run of agreeing slices must show `lesion` at about the same position."""
        footprint = self.height_maps[lesion][self._is_usable] > 0
        kernel = np.ones((1, 2 * round(NEIGHBOUR_TOLERANCE * footprint.shape[1]) + 1), np.uint8)
        run_ends = footprint
        for offset in range(1, count_agreeing_slices(len(footprint))):
            run_ends = footprint[offset:] & (cv2.dilate(run_ends[:-1].view(np.uint8), kernel) > 0)
        return bool(run_ends.any())

    def _compute_covered_areas(self, radius_um: float) -> NDArray[np.float64]:
        """Return the square micrometres of each A-scan's cell inside a circle around the fovea."""
        assert self.thickness.extent
        width, length = self.thickness.extent
        slice_count, _, columns = self.thickness.scan.pixels.shape
        (fovea_x, fovea_y), _ = self.thickness.fovea
        x = ((np.arange(columns) + 0.5) / columns - fovea_x) * width
        slice_edges = (np.arange(slice_count + 1)[:, None] / slice_count - fovea_y) * length
        half_chords = np.sqrt((radius_um**2 - x**2).clip(0))
        chords = np.diff(slice_edges.clip(-half_chords, half_chords), axis=0)
        return chords * self._is_usable[:, None] * width / columns

    def _measure_volumes(self, lesion: str) -> dict[str, float | None] | None:
        if not (extent := self.thickness.extent):
            return None
        heights_um = self.height_maps[lesion].astype(float) * (
            self.thickness.scan.spacing.axial or 0
        )
        volumes: dict[str, float | None] = {
            "overall": round(float(heights_um.mean() * np.prod(extent)) / 1e6, 1)
        }
        for name, radius_um in CIRCLE_RADII_UM.items():
            areas = self._compute_covered_areas(radius_um)
            is_covered = areas.sum() >= MIN_CIRCLE_COVERAGE * np.pi * radius_um**2
            volumes[name] = (
                round(float((heights_um * areas).sum()) / 1e6, 1) if is_covered else None
            )
        return volumes

    @cached_property
    def measurements(self) -> dict[str, LesionMeasurement]:
        return {
            lesion: LesionMeasurement(
                **vars(measure_size(heights, self.thickness.scan.spacing)),
                present=self.is_present(lesion),
                slice_index=int(heights.sum(1).argmax()) if heights.any() else None,
                volume_nl=self._measure_volumes(lesion),
            )
            for lesion, heights in self.height_maps.items()
        }
