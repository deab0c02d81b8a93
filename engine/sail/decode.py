"""Decode the layer head's logits into lines that never cross, lesions, and their confidence."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from engine.anatomy import BELOW_RPE, RNFL
from engine.layers import Layers, LesionSegmentation, rasterize_lines
from engine.sail.bands import (
    BRUCH,
    RPE_BOTTOM,
    RPE_TOP,
    SRF_TOP,
    compute_band_probabilities,
    find_best_rows,
)
from engine.sail.network import FLUID_LOGIT, FOREIGN, HOLE, LESION_CLASSES, UNLAYERED

REFINE_ROWS = 2  # how far a line may move from the best whole row
# The smallest lesions that are reported, in cells of the logits.
MIN_SRF_HEIGHT, MIN_PED_HEIGHT, MIN_IRF_AREA, MIN_HOLE_AREA = 3.0, 2.5, 8, 30
MIN_RETINA_FRACTION = 0.25  # of the median thickness, under which a column is blank
MIN_GAP_HEIGHT = 0.5  # two lines that are closer enclose nothing


def _apply_median_filter(line: NDArray[np.floating]) -> NDArray[np.float32]:
    """Filter over three columns. SciPy's filter takes as long to import as the models to load."""
    return np.asarray(cv2.medianBlur(line.astype(np.float32)[None], 3)[0], np.float32)


def _refine_rows(probabilities: Tensor, best_rows: Tensor) -> NDArray[np.float32]:
    """Return smooth lines. Each lies as deep as the nearby rows are likely to be above it.

    `probabilities` is (bands, columns, rows), and `best_rows` (bands - 1, columns).
    """
    _, width, height = probabilities.shape
    window_rows = best_rows[..., None] + torch.arange(-REFINE_ROWS, REFINE_ROWS)
    window = probabilities[:, torch.arange(width)[:, None], window_rows.clamp(0, height - 1)]
    above = window.cumsum(0).diagonal(dim1=0, dim2=1).movedim(-1, 0) / (window.sum(0) + 1e-12)
    rows = (best_rows - REFINE_ROWS + above.sum(-1)).clamp(0, height).cummax(0).values.numpy()
    # Both filters are monotone, so lines that were in order stay in order.
    rows = np.stack([_apply_median_filter(line) for line in rows])
    return np.asarray(
        cv2.GaussianBlur(rows, (7, 1), 0.7, borderType=cv2.BORDER_REFLECT), np.float32
    )


def _close_small_gaps(
    upper: NDArray[np.float32], lower: NDArray[np.float32], min_height: float
) -> NDArray[np.float32]:
    """Return `upper`, moved onto `lower` in each run of columns that stays under `min_height`."""
    heights = lower - upper
    is_open = heights >= MIN_GAP_HEIGHT
    run_indices = np.cumsum(~is_open)
    return np.where(
        is_open & np.isin(run_indices, run_indices[heights >= min_height]), upper, lower
    )


def _remove_small_components(logits: NDArray[np.float32], min_area: int) -> NDArray[np.float32]:
    _, components, statistics, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
    is_small = statistics[:, cv2.CC_STAT_AREA] < min_area
    return np.where(is_small.take(components.astype(int)), -abs(logits), logits)


def _decode_hole(probabilities: Tensor, rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the logits of a hole's cavity, with the subretinal space that it opens into.

    `probabilities` is (columns, rows), and the result (rows, columns).
    """
    logits = probabilities.logit(1e-6).T.contiguous().numpy()
    logits = _remove_small_components(logits, MIN_HOLE_AREA)
    if not (is_hole := logits > 0).any():
        return logits
    # The margin covers the cells that the lines cut, so that no sliver of fluid remains.
    space = rasterize_lines(rows[[SRF_TOP, RPE_TOP]], len(logits)) == 1
    space = cv2.dilate(space.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    _, components = cv2.connectedComponents((space | is_hole).view(np.uint8))
    is_joined = space & np.isin(components, components[is_hole])
    is_above_rpe = rasterize_lines(rows[[RPE_TOP]], len(logits)) == 0
    return np.where(is_joined & is_above_rpe, abs(logits), logits)


def _find_columns_without_retina(classes: Tensor, thickness: float) -> NDArray[np.bool_]:
    """Return the disc's columns and blank ones. `classes` is (classes, columns, rows)."""
    row_counts = classes.sum(-1).numpy()
    retina = row_counts[RNFL:BELOW_RPE].sum(0) + row_counts[list(LESION_CLASSES)].sum(0)
    return np.asarray((row_counts[UNLAYERED] > retina) | (retina < MIN_RETINA_FRACTION * thickness))


def decode_layers(logits: Tensor, has_lesions: bool) -> Layers:
    """`logits` are one scan's, (channels, rows, columns). `has_lesions` is from its config."""
    logits = logits.cpu().float()
    height = np.float32(logits.shape[1])
    classes = logits[:FLUID_LOGIT].transpose(1, 2).contiguous().softmax(0)
    bands = compute_band_probabilities(classes)
    rows = _refine_rows(bands, find_best_rows(bands))
    rows[SRF_TOP] = _close_small_gaps(rows[SRF_TOP], rows[RPE_TOP], MIN_SRF_HEIGHT)
    rows[RPE_BOTTOM] = _close_small_gaps(rows[RPE_BOTTOM], rows[BRUCH], MIN_PED_HEIGHT)

    band_indices = torch.from_numpy(rasterize_lines(rows, int(height)).T[None]).long()
    misfit = (1 - bands.gather(0, band_indices)[0] + classes[UNLAYERED]).sum(-1).numpy()
    thickness = rows[BRUCH] - rows[0]  # a thin fovea has as many uncertain lines as the rest
    confidence = 1 - misfit / thickness.clip(max(0.8 * np.median(thickness), 1))
    fluid, lesions, lacks_retina = logits[FLUID_LOGIT].numpy().copy(), None, None
    if has_lesions:
        fluid = _remove_small_components(fluid, MIN_IRF_AREA)
        hole = _decode_hole(classes[HOLE], rows)
        lesions = LesionSegmentation(rows[SRF_TOP] / height, rows[BRUCH] / height, hole)
        lacks_retina = _find_columns_without_retina(classes, float(np.median(thickness)))
    return Layers(
        lines=np.delete(rows, [SRF_TOP, BRUCH], axis=0) / height,
        fluid=fluid,
        confidence=_apply_median_filter(confidence.clip(0, 1)),
        foreign=classes[FOREIGN].mean(-1).numpy(),
        lesions=lesions,
        lacks_retina=lacks_retina,
    )
