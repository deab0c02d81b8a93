"""SAIL's loss functions."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from engine.anatomy import BELOW_RPE, GCL_IPL, INL, ONL, OS_RPE, RNFL
from engine.sail.network import FLUID_LOGIT, FOREIGN
from training.data.bscans import COARSE, EXACT, UNLABELLED
from training.losses import compute_finding_loss

# A class of precision `COARSE` stands for any of these.
COARSE_CLASSES = {
    GCL_IPL: range(RNFL, INL),
    ONL: range(INL, BELOW_RPE),
    INL: range(RNFL, OS_RPE),
}
FLUID_WEIGHT, FLUID_DICE_WEIGHT = 2.0, 0.25

# The weights of the evidence regulariser, per logit of evidence.
LOCATION_WEIGHT = 0.08  # keeps evidence on the retina, and on the finding's sign
SPARSITY_WEIGHT = 0.012  # suppresses diffuse evidence below `SPARSITY_SCALE` per cell
PEAK_WEIGHT = 0.03  # spreads evidence over a lesion instead of concentrating it in one cell
SPARSITY_SCALE = 0.004


def _compute_dice_losses(probabilities: Tensor, targets: Tensor) -> Tensor:
    """(batch, classes, rows, columns) -> (classes,)."""
    intersection = (probabilities * targets).sum((0, 2, 3))
    return 1 - (2 * intersection + 50) / ((probabilities + targets).sum((0, 2, 3)) + 50)


def compute_class_loss(logits: Tensor, bands: Tensor, precision: Tensor) -> Tensor:
    """Return Dice plus cross-entropy (the paper's stage I), on the classes that each pixel allows.

    `logits` is (batch, channels, rows, columns), and the targets are (batch, rows, columns).
    """
    classes = torch.arange(FLUID_LOGIT, device=bands.device)[:, None, None]
    is_exact = ((precision == EXACT) & (bands != UNLABELLED))[:, None]
    targets = (bands[:, None] == classes) & is_exact
    allowed = targets | ~is_exact
    for band, group in COARSE_CLASSES.items():
        is_coarse = ((precision == COARSE) & (bands == band))[:, None]
        allowed &= ~is_coarse | ((classes >= group.start) & (classes < group.stop))
    log_probabilities = logits[:, :FLUID_LOGIT].float().log_softmax(1)
    cross_entropy = -log_probabilities.masked_fill(~allowed, -1e4).logsumexp(1).mean()
    dice_losses = _compute_dice_losses(log_probabilities.exp() * is_exact, targets)
    return cross_entropy + (dice_losses * (classes.flatten() != FOREIGN)).mean()


def compute_fluid_loss(logits: Tensor, fluid_mask: Tensor) -> Tensor:
    """`fluid_mask` has the input's size, to which inference also interpolates the logits."""
    fluid_mask = fluid_mask[:, None]
    fluid_logits = F.interpolate(
        logits[:, FLUID_LOGIT:].float(), fluid_mask.shape[2:], mode="bilinear"
    )
    is_known, targets = fluid_mask != UNLABELLED, (fluid_mask == 1).float()
    cross_entropy = F.binary_cross_entropy_with_logits(fluid_logits, targets, is_known.float())
    dice_loss = _compute_dice_losses(fluid_logits.sigmoid() * is_known, targets)[0]
    return FLUID_WEIGHT * cross_entropy + FLUID_DICE_WEIGHT * dice_loss


def compute_auxiliary_loss(semantic_features: Tensor, labels: Tensor) -> Tensor:
    """Train one channel of `semantic_features`, (batch, channels, *grid), for each finding.

    Average pooling dilutes a thin membrane; log-sum-exp pooling gives it a usable gradient.
    """
    cells = 2 * semantic_features[:, : labels.shape[1]].float().flatten(2)
    pooled = cells.logsumexp(2) - math.log(cells.shape[2])
    return compute_finding_loss(pooled - 3, labels[:, : pooled.shape[1]])


def compute_evidence_loss(evidence: Tensor, outside: Tensor, off_sign: Tensor) -> Tensor:
    """Regularise `evidence`, (batch, findings, *grid), with the weights of `EvidencePenalties`."""
    magnitude = evidence.abs()
    loss = LOCATION_WEIGHT * (magnitude * outside + evidence.relu() * off_sign)
    loss += PEAK_WEIGHT * magnitude.square()
    loss += SPARSITY_WEIGHT * SPARSITY_SCALE * (magnitude / SPARSITY_SCALE).log1p()
    return loss.sum((1, 2, 3)).mean()
