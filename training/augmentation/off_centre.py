"""Synthetic slices that miss the fovea, as most slices of a raster do.

Nearly every labelled scan is foveal. A classifier that saw only those takes a missing pit, a thick
nerve fibre layer or a large vessel for disease.
"""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from engine.anatomy import BELOW_RPE, GCL_IPL, INL, ONL, RNFL
from training.augmentation.lesion_simulator import LesionSimulator
from training.augmentation.noise import sample_smooth_curve
from training.data.bscans import BscanSample

MIN_SPAN_FRACTION = 0.2  # of the width


def _tile_one_side(scan: LesionSimulator) -> BscanSample | None:
    """Fill the width with reflections of the flattened retina on one side of the pit, if any."""
    rng, width = scan.rng, scan.width
    direction = rng.choice([-1, 1])
    start = int(scan.fovea_column + direction * rng.uniform(0.06, 0.24) * width)
    span = int(np.append(scan.is_layered[start::direction], False).argmin()) - 1
    if span < MIN_SPAN_FRACTION * width:
        return None
    distance = (scan.x - rng.uniform(0.25, 0.75) * width) * rng.uniform(0.5, 1.25)
    x = start + direction * abs((distance + span) % (2 * span) - span)
    rpe = np.interp(x, scan.x, ndimage.gaussian_filter1d(scan.get_top(BELOW_RPE), 3))
    return scan.sample.remap_pixels(x, scan.y + rpe - rpe.mean())


def _add_arcade(scan: LesionSimulator) -> None:
    """Thicken the nerve fibre layer, thin the layers below it, and add large vessels."""
    rng = scan.rng
    for first, last, max_fraction in ((GCL_IPL, INL, 0.5), (INL, ONL + 1, 0.25)):
        upper, lower = scan.get_top(first), scan.get_top(last)
        scan.stretch_tissue(
            upper, lower, (upper - lower) * np.float32(rng.uniform(0, max_fraction))
        )
    profile = (1 + 0.7 * sample_smooth_curve(rng, scan.width, int(rng.integers(3, 9)))).clip(0)
    growth = profile * np.float32(rng.uniform(0, 0.3) * scan.thickness)
    scan.stretch_tissue(scan.get_top(RNFL), scan.get_top(GCL_IPL), growth)

    vessel_count = int(rng.integers(1, 9))
    diameters = np.max(
        [
            scan.sample_dome(rng.uniform(0, scan.width), size * rng.uniform(0.04, 0.16), size)
            for size in rng.uniform(0.1, 0.35, vessel_count)
        ],
        axis=0,
    )
    surface = scan.get_top(RNFL)
    centre = np.maximum(scan.get_top(GCL_IPL), surface + diameters / 2)
    vessels = scan.compute_coverage(centre - diameters / 2, centre + diameters / 2)
    scan.fill_region(vessels, rng.uniform(0.35, 0.95), 0.12)
    shadows = np.exp(-diameters / scan.thickness * rng.uniform(1, 6))
    scan.scale_intensity_below(centre + diameters / 4, shadows)


def simulate_off_centre_slice(sample: BscanSample, rng: Generator) -> BscanSample:
    """Return a slice beside the fovea, or `sample` itself if too few columns are layered."""
    if (tiled := _tile_one_side(LesionSimulator(sample, rng))) is None:
        return sample
    if rng.random() < 0.35:
        return tiled
    _add_arcade(scan := LesionSimulator(tiled, rng))
    return scan.sample
