import numpy as np
import pytest
import torch
from scipy.special import expit

from training.calibration import fit_platt_scaling
from training.losses import compute_finding_loss


def test_an_unknown_label_has_no_gradient():
    logits = torch.zeros(1, 3, requires_grad=True)
    compute_finding_loss(logits, torch.tensor([[1, 0, torch.nan]])).backward()
    assert logits.grad.sign().tolist() == [[-1, 1, 0]]


def test_a_finding_weight_scales_positive_and_negative_labels():
    logits = torch.zeros(2, 2, requires_grad=True)
    labels = torch.tensor([[1.0, 1], [0, 0]])
    compute_finding_loss(logits, labels, finding_weights=torch.tensor([1, 3])).backward()
    assert torch.allclose(logits.grad[:, 1], 3 * logits.grad[:, 0])


def test_platt_scaling_corrects_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, 5000)
    labels = (rng.random(5000) < expit(logits)).astype(float)
    fitted = fit_platt_scaling(2 * logits + 2, labels)
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.5, -1), abs=0.1)
