"""The drawing operations from which `lesions` composes each synthetic lesion."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from engine.anatomy import BELOW_RPE, EZ, GCL_IPL, INL, ONL, OS_RPE, RNFL, VITREOUS
from engine.sail.network import DETACHMENT, SUBRETINAL
from training.augmentation.noise import sample_smooth_noise
from training.data.bscans import (
    BAND_CHANNEL,
    FLUID_CHANNEL,
    LESION_CHANNEL,
    BscanSample,
    FloatArray,
)


class LesionSimulator:
    """Edits a copy of a B-scan, and keeps its pixels, masks and boundaries consistent.

    A boundary or a height is (columns,), in rows. A `coverage` is (rows, columns), from 0 to 1.
    """

    def __init__(self, sample: BscanSample, rng: Generator) -> None:
        self.rng = rng
        self.sample = replace(sample, pixels=sample.pixels.copy(), masks=sample.masks.copy())
        boundaries, self.is_layered = sample.find_boundaries()
        self.boundaries = ndimage.gaussian_filter1d(boundaries, 1.5, axis=1)
        self.shape = sample.pixels.shape
        self.width: int = self.shape[1]
        self.y = np.arange(self.shape[0], dtype=np.float32)[:, None]
        self.x = np.arange(self.width, dtype=np.float32)
        thicknesses = self.boundaries[-1] - self.boundaries[0]
        self.thickness = max(float(np.median(thicknesses)), 16)
        self.dark_level = self._measure_intensity(VITREOUS, 50)
        self.bright_level = self._measure_intensity(OS_RPE, 70)
        inner = sample.pixels[sample.masks[..., BAND_CHANNEL] == GCL_IPL].astype(np.float32)
        self.speckle_level = float(np.median(abs(np.diff(inner)))) if inner.size > 1 else 4
        middle_third = slice(self.width // 3, 2 * self.width // 3)
        self.fovea_column = middle_third.start + int(thicknesses[middle_third].argmin())

    def _measure_intensity(self, band: int, percentile: float) -> float:
        values = self.sample.pixels[self.sample.masks[..., BAND_CHANNEL] == band]
        return float(np.percentile(values[::3], percentile)) if values.size else 0

    def get_top(self, band: int) -> FloatArray:
        """Return a copy of the upper boundary of `band`."""
        return np.array(self.boundaries[band - 1])

    def sample_column(self, sigma: float) -> float:
        """Return a column near the fovea. `sigma` is a fraction of the width."""
        return self.fovea_column + self.rng.normal(0, sigma) * self.width

    def sample_dome(self, centre: float, radius: float, height: float) -> FloatArray:
        """Return a height profile. `radius` is relative to `width`, and `height` to `thickness`."""
        offset = (self.x - centre) / (radius * self.width)
        profile = (1 - offset**2).clip(0) ** self.rng.uniform(0.8, 2.2)
        taper = ndimage.gaussian_filter1d(self.is_layered.astype(np.float32), 4)
        return np.asarray(profile * height * self.thickness * taper, np.float32)

    def compute_coverage(
        self, upper: NDArray[np.floating], lower: NDArray[np.floating]
    ) -> FloatArray:
        """Return the fraction of each pixel between the boundaries `upper` and `lower`."""
        coverage = np.minimum(self.y + 1, lower) - np.maximum(self.y, upper)
        return np.asarray(coverage.clip(0, 1), np.float32)

    def stretch_tissue(
        self, upper: FloatArray, lower: FloatArray, growth: FloatArray, surface_fraction: float = 1
    ) -> None:
        """Stretch the tissue between `upper` and `lower` upwards by `growth` rows.

        The retinal surface rises by `surface_fraction` of that; the rest compresses the layers.
        """
        surface = np.minimum(self.get_top(RNFL), upper - 1)
        rise = np.maximum(surface_fraction * growth, growth - 0.45 * (upper - surface))
        old_knots = (surface, upper, np.maximum(lower, upper + 0.1))
        new_knots = (surface - rise, upper - growth, old_knots[2])

        def map_rows(
            rows: FloatArray, source: tuple[FloatArray, ...], target: tuple[FloatArray, ...]
        ) -> FloatArray:
            mapped = rows + (target[0] - source[0])
            for i in (0, 1):
                change = (target[i + 1] - source[i + 1]) - (target[i] - source[i])
                mapped += change * ((rows - source[i]) / (source[i + 1] - source[i])).clip(0, 1)
            return mapped

        source_rows = map_rows(self.y + 0.5, new_knots, old_knots) - 0.5
        self.sample = self.sample.remap_pixels(self.x, source_rows)
        self.boundaries = map_rows(self.boundaries, old_knots, new_knots)

    def fill_region(self, coverage: FloatArray, reflectivity: float, texture: float = 0) -> None:
        """Paint `coverage`. A `reflectivity` of 0 matches the vitreous, and 1 the RPE."""
        height, width = self.shape
        mottling = sample_smooth_noise(self.rng, self.shape, (height // 7, width // 12))
        speckle = sample_smooth_noise(self.rng, self.shape, (height * 2 // 3, width * 2 // 3))
        level = reflectivity + texture * mottling
        values = self.dark_level + level.clip(0) * (self.bright_level - self.dark_level)
        values += speckle * self.speckle_level * (0.6 + reflectivity)
        alpha = cv2.GaussianBlur(coverage, (0, 0), 0.7)
        self.sample.pixels[:] = (self.sample.pixels * (1 - alpha) + values * alpha).clip(0, 255)

    def label_region(
        self, coverage: FloatArray, band: int | None = None, is_fluid: bool = False
    ) -> None:
        """Mark `coverage` as a lesion in the masks. A `band` of `None` keeps the layers."""
        region = coverage > 0.5
        if band is not None:
            self.sample.masks[region, BAND_CHANNEL] = band
        self.sample.masks[region, FLUID_CHANNEL] = is_fluid
        self.sample.masks[region, LESION_CHANNEL] = 1

    def open_cavity(
        self, boundary: FloatArray, height: FloatArray, surface_fraction: float = 1
    ) -> FloatArray:
        """Open a cavity of `height` rows above `boundary`, and return its coverage."""
        self.stretch_tissue(boundary - 0.1, boundary, height, surface_fraction)
        return self.compute_coverage(boundary - height, boundary)

    def scale_intensity_below(self, boundary: FloatArray, gain: NDArray[np.floating]) -> None:
        """Simulate shadowing (`gain` < 1) or hypertransmission below `boundary`."""
        factor = 1 + (gain - 1) * ((self.y - boundary) / 4).clip(0, 1)
        scaled = (self.sample.pixels - self.dark_level) * factor + self.dark_level
        self.sample.pixels[:] = scaled.clip(0, 255)

    def sample_ellipses(
        self, count: int, centre: float, radius: float, band: int, size: float
    ) -> FloatArray:
        """Return the coverage of `count` ellipses in `band`. `size` is relative to its height."""
        rng, coverage = self.rng, np.zeros(self.shape, np.uint8)
        upper, lower = self.get_top(band), self.get_top(band + 1)
        for _ in range(count):
            x = int(np.clip(rng.normal(centre, radius * self.width / 2), 0, self.width - 1))
            half_height = max((lower[x] - upper[x]) * size * rng.uniform(0.2, 0.55), 1)
            half_width = max(min(half_height, self.thickness / 4) * rng.uniform(0.4, 1.1), 1)
            y = upper[x] + (lower[x] - upper[x]) * rng.uniform(0.3, 0.55)
            if self.is_layered[x]:
                # Erasing a margin first leaves a septum between overlapping ellipses.
                for margin, value in ((4, 0), (0, 1)):
                    axes = 2 * half_width + margin, 2 * half_height + margin
                    cv2.ellipse(coverage, ((x, float(y)), axes, 0), (value,), -1)
        return coverage * self.compute_coverage(self.get_top(GCL_IPL), self.get_top(EZ))

    def add_cysts(self, centre: float, radius: float) -> None:
        rng = self.rng
        for band, max_growth in ((ONL, 1.1), (INL, 0.45)):
            growth = self.sample_dome(centre, radius * 1.5, rng.uniform(0.15, 1) * max_growth)
            self.stretch_tissue(self.get_top(band), self.get_top(band + 1), growth)
        for band in ((ONL,), (INL,), (ONL, INL), (ONL, INL))[rng.integers(4)]:
            coverage = self.sample_ellipses(int(rng.integers(3, 14)), centre, radius, band, 0.9)
            self.fill_region(coverage, rng.uniform(0, 0.13))
            self.label_region(coverage, is_fluid=True)

    def detach_retina(
        self, height: FloatArray, reflectivity: float, texture: float = 0
    ) -> FloatArray:
        """Fill `height` rows above the RPE, and return their coverage.

        Some of the outer segments rise with the retina, and then count as the ellipsoid zone.
        """
        top = self.get_top(OS_RPE)
        cleavage = top + (self.get_top(BELOW_RPE) - top) * np.float32(self.rng.uniform(0, 0.5))
        cavity = self.open_cavity(cleavage, height, self.rng.uniform(0.7, 1))
        segments = self.compute_coverage(top - height - 1, cleavage) * (height > 1) > 0.5
        bands = self.sample.masks[..., BAND_CHANNEL]
        bands[segments & (bands == OS_RPE)] = EZ
        self.boundaries[OS_RPE - 1] = np.where(height > 1, cleavage, self.get_top(OS_RPE))
        self.fill_region(cavity, reflectivity, texture)
        self.label_region(cavity, SUBRETINAL)
        # Outer segments between this cavity and an earlier one belong to the lesion.
        bands[np.maximum.accumulate(bands == SUBRETINAL) & (bands == EZ)] = SUBRETINAL
        return cavity

    def add_subretinal_fluid(self, centre: float, max_radius: float = 0.2) -> None:
        radius = self.rng.uniform(0.04, max_radius)
        height = self.sample_dome(centre, radius, self.rng.uniform(0.1, 0.35 + 3 * radius))
        self.detach_retina(height, self.rng.uniform(0, 0.15))

    def detach_rpe(
        self, height: FloatArray, reflectivity: float, texture: float, surface_fraction: float
    ) -> None:
        """Raise the RPE by `height` rows. Bruch's membrane stays in position."""
        rpe_bottom = self.get_top(BELOW_RPE)
        cleavage = rpe_bottom - self.rng.uniform(0, 0.025) * self.thickness
        self.fill_region(
            self.open_cavity(cleavage, height, surface_fraction), reflectivity, texture
        )
        self.label_region(self.compute_coverage(rpe_bottom - height, rpe_bottom), DETACHMENT)
        self.boundaries[-1] = rpe_bottom - height
        detached = self.compute_coverage(self.get_top(EZ), rpe_bottom) * (height > 1)
        self.sample.masks[detached > 0, LESION_CHANNEL] = 1
