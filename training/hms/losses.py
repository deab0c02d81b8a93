"""The loss functions of HMS's classifiers. Logits and labels are (batch, classes)."""

import torch
from torch import Tensor
from torch.nn import functional as F

FOCAL_GAMMA, FOCAL_LABEL_SMOOTHING = 1.0, 0.02


def compute_focal_loss(logits: Tensor, labels: Tensor, class_weights: Tensor) -> Tensor:
    """Return the paper's class-weighted focal loss, with smoothing. NaN labels are ignored."""
    targets = labels.nan_to_num()
    smoothed = targets * (1 - FOCAL_LABEL_SMOOTHING) + FOCAL_LABEL_SMOOTHING / 2
    cross_entropy = F.binary_cross_entropy_with_logits(logits, smoothed, reduction="none")
    error = (logits.sigmoid() - targets).abs()
    return (class_weights * error**FOCAL_GAMMA * cross_entropy * ~labels.isnan()).mean()


def compute_coactivation_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the mean joint probability of the classes, except where all are labelled positive."""
    return (logits.sigmoid().prod(1) * (labels != 1).any(1)).mean()


def compute_ordinal_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the mean squared error of the expected stage index. `labels` is one-hot."""
    stage_indices = torch.arange(labels.shape[1], device=logits.device)
    return ((logits.softmax(1) - labels) * stage_indices).sum(1).square().mean()
