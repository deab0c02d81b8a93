"""A copy of the SAIL network, optimised for inference on one device."""

import copy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from engine.device import get_reduced_dtype, select_best_device, send_to_device
from engine.optimization import optimize_for_inference
from engine.sail.network import SailNetwork, TrunkOutput


class OptimizedSail:
    """The U-Net runs at reduced precision; the fusion and the head in float32."""

    def __init__(self, network: SailNetwork, device: torch.device | None = None) -> None:
        self.device = device or select_best_device()
        self.dtype = get_reduced_dtype(self.device)
        self.network = copy.deepcopy(network).eval().requires_grad_(False).to(self.device)
        for module in (self.network.encoder, self.network.decoder, self.network.layer_head):
            optimize_for_inference(module, self.dtype)
        self.head = self.network.head

    def _create_batch(self, inputs: NDArray[np.float32]) -> Tensor:
        # Adding the channel axis last gives channels-last strides, which every layer keeps.
        return send_to_device(torch.from_numpy(inputs), self.device, self.dtype)[..., None].permute(
            0, 3, 1, 2
        )

    @torch.inference_mode()
    def run_trunk(self, inputs: NDArray[np.float32]) -> TrunkOutput:
        """`inputs` are preprocessed scans, (batch, rows, columns)."""
        return self.network.run_trunk(self._create_batch(inputs))

    @torch.inference_mode()
    def predict_probabilities(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """(batch, rows, columns) -> (batch, findings)."""
        logits: Tensor = self.network(self._create_batch(inputs))
        return logits.sigmoid().cpu().numpy()
