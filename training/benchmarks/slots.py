"""The analysis of a pair of photographs against eager fp32 and pytorch-grad-cam."""

from pathlib import Path

import numpy as np
import pytorch_grad_cam
import torch
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import Tensor, nn

from engine import read_case
from engine.preprocessing.fundus import preprocess_fundus
from engine.slots.model import Slots
from engine.slots.network import SlotsNetwork
from engine.weights import SHIPPED_DIRECTORY, load_weights
from training.benchmarks.timing import measure_medians, print_timings


class SlotsCamAdapter(nn.Module):
    """Adapts the network to pytorch-grad-cam, which passes one channels-first tensor."""

    def __init__(self, network: SlotsNetwork, field_fractions: Tensor) -> None:
        super().__init__()
        self.network, self.field_fractions = network, field_fractions

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network(pixels.permute(0, 2, 3, 1), self.field_fractions)

    def reshape_tokens(self, tokens: Tensor) -> Tensor:
        """Map (batch, tokens, width) to (batch, width, side, side)."""
        backbone = self.network.backbone
        return tokens[:, backbone.grid.nearest + backbone.prefix].permute(0, 3, 1, 2)


def benchmark_slots(od: Path, os: Path, weights: Path = SHIPPED_DIRECTORY, rounds: int = 5) -> None:
    """Print the times and their ratios for the photographs OD and OS."""
    slots, case = Slots.load(weights), read_case(od=od, os=os)
    network = SlotsNetwork(slots.config).eval().requires_grad_().to(slots.device)
    network.load_own_weights(load_weights(weights, "slots").tensors)
    fields = [photo.field for photo in case.photos]
    eyes = [preprocess_fundus(field.pixels, field.inside, slots.config.size) for field in fields]
    field_fractions = torch.tensor(np.array([slots.grid.pool_pixels(eye.field) for eye in eyes]))
    pixels = torch.tensor(np.array([eye.pixels for eye in eyes])).permute(0, 3, 1, 2)
    adapter = SlotsCamAdapter(network, field_fractions.to(slots.device))
    pixels = pixels.to(slots.device)

    @torch.no_grad()
    def predict_eagerly() -> None:
        adapter(pixels)

    def explain_eagerly() -> None:
        predict_eagerly()
        cam = pytorch_grad_cam.GradCAM(adapter, [network.backbone.vit.norm], adapter.reshape_tokens)
        for index in range(len(slots.config.findings)):
            cam(pixels, [ClassifierOutputTarget(index)])
        cam.activations_and_grads.release()

    def analyze_pair() -> None:
        slots.compare_eyes(slots.predict(fields[0]), slots.predict(fields[1]))

    eager, grad_cam, ours = "eager fp32", "eager fp32 and pytorch-grad-cam", "our whole analysis"
    workloads = {eager: predict_eagerly, grad_cam: explain_eagerly, ours: analyze_pair}
    print_timings(measure_medians(workloads, rounds), (eager, ours), (grad_cam, ours))
