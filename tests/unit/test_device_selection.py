"""Choosing between the CPU and a GPU."""

import pytest
import torch

from engine.device import select_best_device


@pytest.mark.parametrize(
    ("capability", "expected"), [((6, 1), "cpu"), ((8, 9), "cuda"), ((13, 0), "cuda")]
)
def test_a_gpu_is_selected_only_if_pytorch_has_kernels_for_it(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda index: capability)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_86", "compute_120"])
    assert select_best_device().type == expected
