"""Anatomy-Slot's loss functions. Slot masks are (views, iterations, tokens, slots)."""

import torch
from torch import Tensor
from torch.nn import functional as F

from engine.slots.grid import TokenGrid
from engine.slots.network import POOLING_EPSILON, POOLING_EXPONENT
from training.slots.dataset import TrainingView
from training.slots.zones import DISC, ZONES

DISC_WEIGHT = 6  # the disc covers 2% of the field
INTERMEDIATE_ITERATION_WEIGHT = 0.3


def compute_anchor_loss(masks: Tensor, views: TrainingView) -> Tensor:
    """Return the cross-entropy between the masks of every iteration and the zones."""
    if masks.shape[-1] != len(ZONES):
        raise ValueError(
            f"Anchors need `slots` = {len(ZONES)}, not {masks.shape[-1]}; use --no-anchors."
        )
    targets = views.zone_fractions.float()[:, None].expand_as(masks)
    weights = ~targets.isnan() * views.field_fractions[:, None, :, None]
    weights = weights * torch.where(torch.arange(len(ZONES)) == DISC, DISC_WEIGHT, 1).to(weights)
    losses = F.binary_cross_entropy(
        masks.clamp(1e-6, 1 - 1e-6), targets.nan_to_num(), weights, reduction="none"
    )
    iteration_losses = losses.sum(-1).mean((0, 2))
    return iteration_losses[-1] + INTERMEDIATE_ITERATION_WEIGHT * iteration_losses[:-1].sum()


def compute_reconstruction_loss(colours: Tensor, views: TrainingView) -> Tensor:
    """Return the squared error of `colours`, (views, tokens, 3), inside the field of view."""
    return ((colours - views.colours).square().sum(-1) * views.field_fractions).mean()


def compute_smoothness_loss(masks: Tensor, grid: TokenGrid) -> Tensor:
    """Return the squared difference between the final masks of adjacent tokens."""
    cells = masks[:, -1, grid.nearest]
    vertical, horizontal = (cells.diff(dim=axis).square().sum(-1).mean() for axis in (1, 2))
    return vertical + horizontal


def compute_homology_loss(attention: Tensor) -> Tensor:
    """Return the negative log of each slot's attention to the same slot of the other eye.

    `attention` is (items, 2, heads, slots, slots).
    """
    return -attention.mean(2).diagonal(0, -2, -1).log().mean()


def compute_sparsity_loss(powered_activations: Tensor) -> Tensor:
    """Return the mean token activation, so that healthy retina has little evidence."""
    return (powered_activations + POOLING_EPSILON).pow(1 / POOLING_EXPONENT).mean()
