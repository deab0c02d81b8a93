"""Divide a B-scan into disjoint structures: its layers, its lesions, a hole and the surface."""

import numpy as np
from numpy.typing import NDArray

from engine.anatomy import BANDS, EZ, IRF, LAYERS, OS_RPE, PED, RNFL, SRF
from engine.layers import Layers, rasterize_lines, resize_map

# In display order. Weights without lesion classes give only `LAYERS`; others never give "fluid".
STRUCTURES = (BANDS[0], "surface", *LAYERS[1:], "irf", "srf", "drusen", "ped", "hole")
STRUCTURES_BY_LESION = {"irf": ("irf",), "srf": ("srf",), "ped": ("drusen", "ped")}

# Where an epiretinal membrane lies: offsets from the inner limiting membrane, and a druse's
# limits, as fractions of the scan's median retinal thickness, because few scans state a spacing.
SURFACE_OFFSETS = (-0.15, 0.04)
MAX_DRUSE_HEIGHT = 0.4
MAX_DRUSE_WIDTH = 0.08  # its area over its height, as a fraction of the scan's width

_STRUCTURE_INDICES = np.array([STRUCTURES.index(layer) for layer in LAYERS], np.uint8)


def _compute_median_thickness(layers: Layers) -> float:
    return float(np.median(layers.lines[-1] - layers.lines[0]))


def find_detachment_columns(layers: Layers, width: int) -> NDArray[np.bool_]:
    """Return which of `width` columns cross a detachment that is large, or lies under fluid."""
    assert layers.lesions
    lines, lesions = layers.lines, layers.lesions
    both_gaps = np.stack([lesions.bruch - lines[OS_RPE], lines[EZ] - lesions.srf_top])
    gaps, srf_gaps = resize_map(both_gaps, (2, width))
    run_indices = np.cumsum(gaps <= 0)
    heights = np.zeros(run_indices[-1] + 1)
    np.maximum.at(heights, run_indices, gaps)
    is_high = heights > MAX_DRUSE_HEIGHT * _compute_median_thickness(layers)
    areas = np.bincount(run_indices, gaps)
    is_wide = areas > MAX_DRUSE_WIDTH * width * heights
    is_under_fluid = np.bincount(run_indices, srf_gaps * (gaps > 0)) > areas / 2
    return (is_high | is_wide | is_under_fluid)[run_indices] & (gaps > 0)


def render_structures(layers: Layers, height: int, width: int) -> NDArray[np.uint8]:
    """Return indices into `STRUCTURES`, (height, width)."""
    layer_mask = layers.render_mask(height, width)
    mask = _STRUCTURE_INDICES[layer_mask]
    if (lesions := layers.render_lesions(height, width)) is None:
        return mask
    offsets = np.array(SURFACE_OFFSETS)[:, None] * _compute_median_thickness(layers)
    surface_lines = resize_map(layers.lines[:1], (1, width)) + offsets
    is_surface = rasterize_lines(surface_lines * height, height) == 1
    masks_by_structure = {
        "surface": is_surface & (layer_mask <= RNFL),
        "irf": lesions == IRF,
        "srf": lesions == SRF,
        "drusen": lesions == PED,
        "ped": (lesions == PED) & find_detachment_columns(layers, width),
        "hole": layers.render_hole(height, width),
    }
    for structure, structure_mask in masks_by_structure.items():
        mask[structure_mask] = STRUCTURES.index(structure)
    return mask
