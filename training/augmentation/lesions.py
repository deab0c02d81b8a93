"""Synthetic lesions, drawn into real B-scans together with their masks.

No published mask shows a membrane or a hole, and AMD's masks come from one scanner. Drawing each
disease into healthy scans of every scanner supervises the segmentation, and decorrelates disease
from scanner. Sizes are relative to the scan's retinal thickness, so they suit any resolution.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from engine.anatomy import BELOW_RPE, EZ, GCL_IPL, ONL, OPL, OS_RPE, RNFL, VITREOUS
from engine.sail.network import HOLE
from training.augmentation.lesion_simulator import LesionSimulator
from training.augmentation.noise import sample_smooth_curve
from training.data.bscans import (
    BAND_CHANNEL,
    EXUDATIVE_LABELS,
    LESION_CHANNEL,
    NO_HOLE_OR_CSR,
    UNLABELLED,
    BscanSample,
)

type Labels = dict[str, float]
type LesionFunction = Callable[[LesionSimulator], Labels]  # returns the positive labels

NEGATIVE_LABELS = dict.fromkeys(
    ("normal", "amd", "dr", "dme", "erm", "other", *NO_HOLE_OR_CSR), 0.0
)


def add_drusen(scan: LesionSimulator) -> Labels:
    rng = scan.rng
    heights = [rng.uniform(0.1, 0.36), *rng.uniform(0.06, 0.22, rng.integers(7))]
    domes = []
    for index, height in enumerate(heights):
        centre = scan.sample_column(0.05 if index == 0 else 0.14)
        domes.append(scan.sample_dome(centre, height * rng.uniform(0.12, 0.3), height))
    scan.detach_rpe(np.max(domes, 0), rng.uniform(0.3, 0.7), 0.04, rng.uniform(0, 0.3))
    return {"amd": 1, "drusen": 1}


def add_neovascularisation(scan: LesionSimulator) -> Labels:
    rng, centre = scan.rng, scan.sample_column(0.08)
    radius = rng.uniform(0.07, 0.3)
    height = scan.sample_dome(centre, radius, rng.uniform(0.2, 1) ** 2 * 1.5 + 0.1)
    height *= (1 + rng.uniform(0, 0.25) * sample_smooth_curve(rng, scan.width, 24)).clip(0.2)
    rpe_bottom = scan.get_top(BELOW_RPE)
    scan.detach_rpe(height, rng.uniform(0, 0.65), rng.uniform(0.02, 0.14), rng.uniform(0.5, 1))
    shadow_top = rpe_bottom - rng.uniform(0, 0.6) * height
    scan.scale_intensity_below(shadow_top, np.exp(-height / scan.thickness * rng.uniform(0, 2)))
    if rng.random() < 0.5:  # subretinal hyperreflective material, or a scar
        material_height = scan.sample_dome(centre, radius, rng.uniform(0.1, 0.6))
        scan.detach_retina(material_height, rng.uniform(0.45, 0.95), 0.12)
    if rng.random() < 0.7:
        scan.add_subretinal_fluid(centre + rng.choice([-1, 1]) * radius * scan.width * 0.8)
    if rng.random() < 0.25:
        scan.add_cysts(centre, radius * 0.7)
    return {"amd": 1} | EXUDATIVE_LABELS


def add_macular_oedema(scan: LesionSimulator) -> Labels:
    rng, centre = scan.rng, scan.sample_column(0.08)
    radius = rng.uniform(0.05, 0.24)
    scan.add_cysts(centre, radius)
    if rng.random() < 0.6:
        exudates = scan.sample_ellipses(int(rng.integers(2, 14)), centre, radius * 2, OPL, 0.5)
        scan.fill_region(exudates, rng.uniform(0.8, 1.15))
        scan.label_region(exudates)
    if rng.random() < 0.2:
        scan.add_subretinal_fluid(scan.fovea_column)
    return {"dme": 1, "dr": 1}


def add_epiretinal_membrane(scan: LesionSimulator) -> Labels:
    rng, width, thickness = scan.rng, scan.width, scan.thickness
    extent = scan.sample_dome(scan.sample_column(0.06), rng.uniform(0.25, 0.5), 1) / thickness
    surface = scan.get_top(RNFL)
    flat_surface = ndimage.gaussian_filter1d(ndimage.grey_opening(surface, width // 4), 8)
    pit_filling = (surface - flat_surface).clip(0) * rng.uniform(0.4, 1)
    traction = pit_filling + extent * thickness * rng.uniform(0, 0.45)
    scan.stretch_tissue(scan.get_top(GCL_IPL), scan.get_top(EZ), traction)
    surface, opacity = scan.get_top(RNFL), (3 * extent).clip(0, 1)
    folds = sample_smooth_curve(rng, width, int(rng.integers(40, 90))).clip(0)
    folds = folds * opacity * rng.uniform(0.01, 0.07)
    clefts = scan.compute_coverage(surface, surface + folds * thickness)
    scan.fill_region(clefts, 0.1)
    membrane_top = surface - rng.uniform(0.02, 0.04) * thickness
    membrane = scan.compute_coverage(membrane_top, surface + 0.5) * opacity
    scan.fill_region(membrane, rng.uniform(0.8, 1.15), 0.1)
    scan.label_region(np.maximum(membrane, clefts), RNFL)
    return {"erm": 1}


def add_macular_hole(scan: LesionSimulator) -> Labels:
    rng = scan.rng
    radius = rng.uniform(0.01, 0.065)
    scan.add_cysts(scan.fovea_column, radius * 1.5 + 0.05)
    lift = scan.sample_dome(scan.fovea_column, radius * rng.uniform(1.3, 2.8), rng.uniform(0, 0.8))
    base = scan.detach_retina(lift, 0)
    upper, lower = scan.get_top(RNFL), scan.get_top(OS_RPE)
    depth = ((scan.y - upper) / np.maximum(lower - upper, 1)).clip(0, 1)
    flare = 1 + rng.uniform(1, 5) * (depth - rng.uniform(0.3, 0.6)) ** 2 + 1.5 * (1 - depth) ** 8
    half_width, distance = radius * scan.width * flare, abs(scan.x - scan.fovea_column)
    hole = scan.compute_coverage(upper - 3, lower) * (half_width - distance).clip(0, 1)
    scan.fill_region(hole, 0)
    scan.label_region(np.maximum(hole, base), HOLE)
    edge_rows = upper[(half_width.min(0) < distance) & (distance < 2 * radius * scan.width + 4)]
    scan.label_region(hole * (scan.y < edge_rows.min()), VITREOUS)
    scan.scale_intensity_below(lower, 1 + 0.4 * (distance < radius * scan.width))
    return {
        "macular_hole": 1,
        "other": np.nan,
    }  # "other" covers holes in weights without the former


def add_serous_detachment(scan: LesionSimulator) -> Labels:
    scan.add_subretinal_fluid(scan.sample_column(0.05), max_radius=0.35)
    return {"csr": 1}


def add_posterior_hyaloid(scan: LesionSimulator) -> None:
    """Draw a detached posterior hyaloid: a line above the retina that is not a finding."""
    rng, width = scan.rng, scan.width
    gap = (rng.uniform(0.2, 1.2) + 0.3 * sample_smooth_curve(rng, width, 4)).clip(0.1)
    top = ndimage.gaussian_filter1d(scan.get_top(RNFL), 25) - gap * scan.thickness
    coverage = scan.compute_coverage(top, top + rng.uniform(1, 3))
    coverage = coverage * (sample_smooth_curve(rng, width, 6) + 0.8).clip(0, 1)
    is_vitreous = scan.sample.masks[..., BAND_CHANNEL] == VITREOUS
    scan.fill_region(coverage * is_vitreous, rng.uniform(0.15, 0.7), 0.1)


def add_atrophy(scan: LesionSimulator) -> None:
    """Thin the outer retina and add hypertransmission. This supervises only the layers."""
    rng = scan.rng
    dome = scan.sample_dome(scan.sample_column(0.1), rng.uniform(0.08, 0.3), 1)
    extent = (3 * dome / scan.thickness).clip(0, 1)
    upper, lower = scan.get_top(ONL), scan.get_top(BELOW_RPE) - 1
    ellipsoid_zone = scan.compute_coverage(scan.get_top(EZ) - 1, scan.get_top(OS_RPE))
    scan.fill_region(ellipsoid_zone * extent, rng.uniform(0.2, 0.5), 0.05)
    growth = -(lower - upper).clip(0) * extent * np.float32(rng.uniform(0.2, 0.8))
    scan.stretch_tissue(upper, lower, growth)
    transmission = extent * rng.uniform(0.2, 0.9)
    variation = 1 + 0.3 * sample_smooth_curve(rng, scan.width, 60)
    scan.scale_intensity_below(lower, 1 + transmission * variation)


LESION_WEIGHTS: dict[LesionFunction, float] = {
    add_drusen: 0.22,
    add_neovascularisation: 0.2,
    add_macular_oedema: 0.2,
    add_epiretinal_membrane: 0.14,
    add_macular_hole: 0.14,
    add_serous_detachment: 0.1,
}


def add_synthetic_lesion(
    sample: BscanSample, rng: Generator, lesions: tuple[LesionFunction, ...]
) -> BscanSample:
    """Add one of `lesions`. A normal scan gets its labels; any other scan loses all labels."""
    scan = LesionSimulator(sample, rng)
    if not scan.is_layered[scan.fovea_column - 20 : scan.fovea_column + 20].all():
        return sample
    if not sample.is_normal and rng.random() < 0.2:
        add_atrophy(scan)
    weights = np.array([LESION_WEIGHTS[lesion] for lesion in lesions])
    positive_labels = lesions[rng.choice(len(lesions), p=weights / weights.sum())](scan)
    if rng.random() < 0.25:
        add_posterior_hyaloid(scan)
    is_unlabelled_column = (sample.masks[..., BAND_CHANNEL] == UNLABELLED).all(0)
    scan.sample.masks[:, is_unlabelled_column, :LESION_CHANNEL] = UNLABELLED
    labels = NEGATIVE_LABELS | positive_labels if sample.is_normal else {}
    return replace(scan.sample, labels=labels)
