"""Measure thickness from layer lines: profiles, maps, the fovea, the ETDRS grid and fluid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # its submodules load on first use
from numpy.typing import NDArray

from engine.anatomy import BANDS, EZ, FLUID, OPL
from engine.case import Direction, Scan
from engine.layers import Layers, resize_map
from engine.predictions import FloatMap
from engine.sail.result import SailResult

RETINA = "retina"  # from the inner limiting membrane to the outer edge of the RPE
RADII_UM = (500, 1500, 3000)
SAMPLE_STEP_UM = 40
MIN_SECTOR_COVERAGE = 0.7  # the fraction of a sector that must be scanned and certain
MAX_PIT_RATIO = 0.6  # of the inner layers' thickness at the fovea to that around it
MIN_RADIAL_SPREAD = 0.015  # of the thickness between radial slices, as a fraction of its median
OPPOSITE_DIRECTIONS: dict[Direction, Direction] = {
    "right": "left",
    "left": "right",
    "up": "down",
    "down": "up",
}


def _smooth_ignoring_nan(values: FloatMap, sigma: tuple[float, float]) -> FloatMap:
    known = ~np.isnan(values)
    total, weight = (
        scipy.ndimage.gaussian_filter(array.astype(np.float32), sigma, mode="nearest")
        for array in (np.where(known, values, 0), known)
    )
    return np.where(weight > 0.3, total / (weight + 1e-6), np.nan).astype(np.float32)


def compute_mean(values: FloatMap) -> float | None:
    """Return the mean of the known `values` to one decimal, or None if all are NaN."""
    return None if np.isnan(values).all() else round(float(np.nanmean(values)), 1)


def list_rounded_values(values: FloatMap) -> list[float | None]:
    """Return one-dimensional `values` to one decimal, with None for NaN."""
    return [None if np.isnan(value) else round(value, 1) for value in values.tolist()]


def _measure_tissue(layers: Layers, image_height: float) -> NDArray[np.float32]:
    """Return the retina's thickness, then each layer's: (8, columns), in `image_height`'s unit.

    A hole's cavity counts towards neither. Subretinal fluid counts towards the retina's alone, as
    it does on devices.
    """
    tops, bottoms = layers.lines[[0, *range(EZ + 1)]], layers.lines[[-1, *range(1, EZ + 2)]]
    if lesions := layers.lesions:
        bottoms[1:-1] = np.minimum(bottoms[1:-1], lesions.srf_top)
    if lesions and (lesions.hole > 0).any():
        row_count, column_count = len(lesions.hole), tops.shape[1]
        cavity = np.pad(layers.render_hole(row_count, column_count).cumsum(0), ((1, 0), (0, 0)))
        columns = np.broadcast_to(np.arange(column_count), tops.shape)
        for depths in (tops, bottoms):
            rows = depths * row_count
            depths -= (
                scipy.ndimage.map_coordinates(cavity, [rows, columns], float, 1, "nearest")
                / row_count
            )
    return (bottoms * image_height - tops * image_height).clip(0)


@dataclass(frozen=True)
class Thickness:
    scan: Scan
    results: Sequence[SailResult]  # one for each slice

    @property
    def unit(self) -> str:
        return "um" if self.scan.spacing.axial else "px"

    @cached_property
    def maps(self) -> dict[str, FloatMap]:
        """The retina's and each layer's, (slices, columns), in `unit`. NaN where uncertain."""
        scale = self.scan.pixels.shape[1] * (self.scan.spacing.axial or 1)
        maps = [
            np.where(result.uncertain_columns, np.nan, _measure_tissue(result.layers, scale))
            for result in self.results
        ]
        return dict(zip((RETINA, *BANDS[1:-1]), np.stack(maps, 1), strict=True))

    @property
    def extent(self) -> tuple[float, float] | None:
        """Micrometres across the columns and the slices; None if no ETDRS grid applies."""
        spacing, (slice_count, _, columns) = self.scan.spacing, self.scan.pixels.shape
        is_macular_raster = self.scan.pattern == "raster" and not self.scan.geometry.is_on_disc
        if is_macular_raster and spacing.axial and spacing.lateral and spacing.slice:
            return columns * spacing.lateral, slice_count * spacing.slice
        return None

    def _compute_pit_ratios(
        self, local_sigma: tuple[float, float], surround_sigma: tuple[float, float]
    ) -> FloatMap:
        """Return the inner layers' local thickness over that of their surround."""
        inner = np.sum([self.maps[layer] for layer in BANDS[1:OPL]], 0)
        local, surround = (_smooth_ignoring_nan(inner, s) for s in (local_sigma, surround_sigma))
        return np.nan_to_num(local / (surround + 1e-6), nan=1)

    @property
    def is_radial(self) -> bool:
        """Whether every slice crosses the pit at one point, and they diverge away from it.

        A short raster also has the pit in every slice, but its slices differ most at the pit.
        """
        retina = self.maps[RETINA]
        columns = retina.shape[1]
        centre = slice(columns * 2 // 5, columns * 3 // 5)
        ratios = self._compute_pit_ratios((0, 1), (0, columns / 6))[:, centre]
        if (ratios.min(1) < MAX_PIT_RATIO).mean() < 0.9:
            return False
        filled = np.nan_to_num(
            _smooth_ignoring_nan(retina, (0, 1)), nan=float(np.nanmedian(retina))
        )
        pit_spread = filled[:, centre].min(1).std()
        peripheral_spread = np.median(np.delete(filled, centre, axis=1).std(0))
        return bool(peripheral_spread > max(pit_spread, MIN_RADIAL_SPREAD * np.median(filled)))

    @cached_property
    def fovea(self) -> tuple[tuple[float, float], str]:
        """Fractions of the columns and the slices; and the source: "user", "pit" or "centre"."""
        if self.scan.fovea:
            return self.scan.fovea, "user"
        assert self.extent
        slice_count, columns = shape = self.maps[RETINA].shape
        y_scale, x_scale = slice_count / self.extent[1], columns / self.extent[0]  # cells per um
        ratios = self._compute_pit_ratios(
            (120 * y_scale, 120 * x_scale), (700 * y_scale, 700 * x_scale)
        )
        y, x = (np.indices(shape) + 0.5) / np.reshape(shape, (2, 1, 1))
        ratios[(abs(x - 0.5) > 0.35) | (abs(y - 0.5) > 0.4)] = 1  # the optic cup is thin too
        if ratios.min() > MAX_PIT_RATIO:
            return (0.5, 0.5), "centre"
        deepest = ratios <= ratios.min() + 0.05
        return (float(x[deepest].mean()), float(y[deepest].mean())), "pit"

    @property
    def sides(self) -> tuple[str, str, str, str]:
        """The sides towards the last column and the last slice, then the first of each."""
        geometry, eye = self.scan.geometry, self.scan.eye
        names = {"up": "superior", "down": "inferior"}
        if eye:  # in a right eye's photograph the disc, which is nasal, lies to the right
            names["right"], names["left"] = ("nasal", "temporal")[:: 1 if eye == "OD" else -1]

        def name_ends(direction: Direction | None, default: tuple[str, str]) -> tuple[str, str]:
            if direction not in names:
                return default
            return names[direction], names[OPPOSITE_DIRECTIONS[direction]]

        right, left = name_ends(geometry.column_direction, ("right", "left"))
        last, first = name_ends(geometry.slice_direction, ("last", "first"))
        return right, last, left, first

    @cached_property
    def _sector_samples(self) -> tuple[NDArray[np.float64], dict[str, NDArray[np.bool_]]]:
        """Points around the fovea, as fractions of the slices and columns; and a mask a sector."""
        assert self.extent
        axis = slice(SAMPLE_STEP_UM / 2 - RADII_UM[-1], RADII_UM[-1], SAMPLE_STEP_UM)
        y, x = np.mgrid[axis, axis]
        rings = np.digitize(np.hypot(x, y), RADII_UM)
        quadrants = np.rint(np.arctan2(y, x) / (np.pi / 2)).astype(int) % 4
        sectors = {"central": rings == 0} | {
            f"{name}_{side}": (rings == ring) & (quadrants == quadrant)
            for ring, name in enumerate(("inner", "outer"), 1)
            for quadrant, side in enumerate(self.sides)
        }
        (fovea_x, fovea_y), _ = self.fovea
        return np.stack([fovea_y + y / self.extent[1], fovea_x + x / self.extent[0]]), sectors

    def etdrs(self, part: str = RETINA) -> dict[str, float | None]:
        """Return the central subfield, then the inner and outer rings in the order of `sides`."""
        if part not in self.maps:
            raise ValueError(f"Invalid part {part!r}; expected one of {', '.join(self.maps)}.")
        (points, sectors), values = self._sector_samples, self.maps[part]
        cells = points * np.reshape(values.shape, (2, 1, 1)) - 0.5
        sampled = scipy.ndimage.map_coordinates(values, cells, order=1, mode="nearest")
        sampled[(abs(points - 0.5) > 0.5).any(0)] = np.nan
        return {
            name: compute_mean(sampled[mask])
            if np.isfinite(sampled[mask]).mean() >= MIN_SECTOR_COVERAGE
            else None
            for name, mask in sectors.items()
        }

    @cached_property
    def fluid_nl(self) -> float:
        assert self.extent
        fluid_fractions = [
            (r.layers.render_mask(*r.layers.fluid.shape) == FLUID).mean() if r.is_scan else 0
            for r in self.results
        ]
        depth = self.scan.pixels.shape[1] * (self.scan.spacing.axial or 0)
        return round(float(np.mean(fluid_fractions) * np.prod(self.extent) * depth / 1e6), 1)

    def compute_projection(self) -> FloatMap:
        """Return the outer retina's brightness, where vessels cast shadows: (slices, columns)."""
        depths = np.arange(self.scan.pixels.shape[1])[:, None] / self.scan.pixels.shape[1]
        means = []
        for pixels, result in zip(self.scan.pixels, self.results, strict=True):
            top, bottom = resize_map(result.layers.lines[[-3, -1]], (2, pixels.shape[1]))
            mask = (depths >= top - 0.004) & (depths < bottom + 0.004)
            means.append(pixels.sum(0, np.float32, where=mask) / mask.sum(0).clip(1))
        return np.array(means, np.float32)
