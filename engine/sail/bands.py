"""Find the likeliest ordered bands of each column, for any batch of scans on any device.

Subretinal fluid and a detachment are bands too, so that no layer's line can pass through them.
"""

from itertools import pairwise

import torch
from torch import Tensor

from engine.anatomy import BELOW_RPE, OS_RPE, VITREOUS
from engine.sail.network import DETACHMENT, HOLE, SUBRETINAL

ORDERED_CLASSES = (*range(OS_RPE), SUBRETINAL, OS_RPE, DETACHMENT, BELOW_RPE)
# Line `i` is the top of `ORDERED_CLASSES[i + 1]`.
SRF_TOP, RPE_TOP, RPE_BOTTOM, BRUCH = range(OS_RPE - 1, len(ORDERED_CLASSES) - 1)
# A hole's cavity continues the vitreous, and undermines its edges as subretinal fluid would. Where
# no tissue lies above it, the higher weight puts the lines on the RPE.
HOLE_WEIGHTS = {VITREOUS: 1.0, SUBRETINAL: 0.8}
MIN_PROBABILITY = 1e-20


def compute_band_probabilities(class_probabilities: Tensor) -> Tensor:
    """(classes, ...) -> (`ORDERED_CLASSES`, ...)."""
    probabilities = class_probabilities[list(ORDERED_CLASSES)]
    for band, weight in HOLE_WEIGHTS.items():
        probabilities[ORDERED_CLASSES.index(band)].add_(class_probabilities[HOLE], alpha=weight)
    return probabilities


def find_best_rows(band_probabilities: Tensor) -> Tensor:
    """Return the likeliest lines that never cross, by dynamic programming.

    (bands, ..., rows) -> (bands - 1, ...). A band may be empty, as at the fovea.
    """
    scores = band_probabilities.clamp(min=MIN_PROBABILITY).log_()
    gains = torch.nn.functional.pad(scores[:-1] - scores[1:], (1, 0)).cumsum(-1)
    best_above = []
    for above, below in pairwise(gains):
        values, indices = above.cummax(-1)
        below += values
        best_above.append(indices)
    rows = [gains[-1].argmax(-1, keepdim=True)]
    for indices in reversed(best_above):
        rows.append(indices.gather(-1, rows[-1]))
    return torch.stack(rows[::-1])[..., 0]
