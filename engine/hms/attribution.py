"""Integrated gradients (Sundararajan et al., 2017) of the AMD stager's logits.

The stager's head reads two embeddings, and each is the mean of an encoder's cells. The gradient is
integrated from zero embeddings to the scan's, and then applied to each cell as a linear layer is.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

NODE_COUNT = 32  # of the Gauss-Legendre quadrature


def integrate_gradients(
    compute_logits: Callable[[Tensor], Tensor], features: Tensor, contrasts: Tensor
) -> Tensor:
    """Return each cell's contribution to a weighted sum of logits, (batch, rows, columns).

    `compute_logits` maps embeddings, (count, width), to (count, outputs). `features` is
    (batch, width, rows, columns), and `contrasts` weights the logits, (batch, outputs).
    """
    nodes, weights = torch.from_numpy(np.stack(np.polynomial.legendre.leggauss(NODE_COUNT)))
    # The path is at t ** 2, because a cosine similarity changes fastest near a zero embedding.
    t = (nodes + 1) / 2
    positions, weights = (t**2).to(features), (weights * t).to(features)
    path = positions[:, None, None] * features.mean((2, 3))
    with torch.inference_mode(False), torch.enable_grad():
        path = path.clone().requires_grad_()  # autograd rejects tensors of inference mode
        logits = compute_logits(path.flatten(0, 1)).unflatten(0, (NODE_COUNT, -1))
        (gradients,) = torch.autograd.grad((logits * contrasts.clone()).sum(), path)
    slopes = torch.einsum("n,nbw->bw", weights, gradients)
    return torch.einsum("bw,bwrc->brc", slopes, features) / features[0, 0].numel()
