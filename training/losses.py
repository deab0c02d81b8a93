"""The loss functions that the models share."""

import torch
from torch import Tensor
from torch.nn import functional as F

LABEL_SMOOTHING = 0.01


def compute_finding_loss(
    logits: Tensor,
    labels: Tensor,
    positive_weights: Tensor | float = 1,
    finding_weights: Tensor | float = 1,
) -> Tensor:
    """Return the multi-label cross-entropy of (..., findings) tensors. NaN labels are ignored.

    `positive_weights` scales each finding's positive labels, and `finding_weights` all its labels.
    """
    targets = labels.nan_to_num() * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / 4
    weights = ~labels.isnan() * finding_weights * (1 + (positive_weights - 1) * labels.nan_to_num())
    return 2 * F.binary_cross_entropy_with_logits(logits, targets, weights)


def compute_staging_loss(logits: Tensor, candidates: Tensor) -> Tensor:
    """Return the partial-label cross-entropy of (batch, stages) tensors.

    `candidates` is 1 for each stage that the label allows. A row with none is ignored.
    """
    is_candidate, log_probabilities = candidates == 1, logits.log_softmax(1)
    log_likelihood = log_probabilities.masked_fill(~is_candidate, -1e4).logsumexp(1)
    smoothed = torch.lerp(log_likelihood, log_probabilities.mean(1), 5 * LABEL_SMOOTHING)
    return -(smoothed * is_candidate.any(1)).mean()
