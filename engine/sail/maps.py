"""Compute every map of every finding from the fused features, with no backward pass.

The head is two layers on each cell, so a finding's gradient there is its readout, times the hidden
units that are active, times the hidden weights. The CAMs are pytorch-grad-cam's, unscaled.
"""

import torch
from torch import Tensor

from engine.sail.network import EvidenceHead
from engine.sail.result import METHODS

GRADCAM_PP_EPSILON = 1e-6  # as in pytorch-grad-cam


@torch.inference_mode()
def compute_maps(head: EvidenceHead, fused: Tensor, cams: bool = True) -> dict[str, Tensor]:
    """From `fused`, (channels, rows, columns), return (findings, rows, columns) by method."""
    cells = fused.flatten(1).T
    readout = head.readout.weight * head.pooling  # (findings, hidden)
    hidden = head.hidden(cells).relu_()
    evidence = readout @ hidden.T
    if not cams:
        return {"evidence": evidence.view(-1, *fused.shape[1:])}
    active = hidden.sign_()
    hirescam = evidence - (readout * head.hidden.bias) @ active.T

    jacobians = readout.T[:, :, None] * head.hidden.weight[:, None]  # (hidden, findings, channels)
    gradcam = torch.tensordot(active.mean(0), jacobians, 1) @ cells.T

    # Grad-CAM++, equation 19: sum g^3 / (2 g^2 + g^3 sum(A) + epsilon) over positive gradients.
    totals = cells.sum(0).repeat(len(readout))
    weights = torch.zeros_like(totals)
    for chunk in active.split(2048):  # small enough to stay in the CPU cache
        gradient = (chunk @ jacobians.flatten(1)).relu_()
        square = gradient.square()
        cube = gradient.mul_(square)
        weights += cube.div_(square.mul_(2).addcmul_(cube, totals).add_(GRADCAM_PP_EPSILON)).sum(0)
    gradcam_pp = weights.view(len(readout), -1) @ cells.T

    maps = (evidence, gradcam.relu_(), gradcam_pp.relu_(), hirescam.relu_())
    return {name: m.view(-1, *fused.shape[1:]) for name, m in zip(METHODS, maps, strict=True)}
