"""`analyze` on a volume, against a loop of eager fp32 and pytorch-grad-cam."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pytorch_grad_cam
import torch
import typer
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import Tensor, nn

from engine import Case, analyze, read_case
from engine.models import get_hms, get_sail
from engine.preprocessing.bscan import preprocess_bscan
from engine.weights import SHIPPED_DIRECTORY
from training.benchmarks.hms import load_eager_networks
from training.benchmarks.timing import measure_milliseconds, print_timings


class ParentCamAdapter(nn.Sequential):
    """Adapts HMS's parent to pytorch-grad-cam, which expects only logits."""

    def forward(self, pixels: Tensor) -> Tensor:
        return self[0](pixels).logits


def benchmark_volume(
    volume: Path,
    every: Annotated[int, typer.Option(help="Time the eager loop on every n-th slice.")] = 1,
) -> None:
    """Print the times and their ratios. `analyze` is also timed on a tenth of the slices."""
    (scan,), sail, hms = read_case(volume).scans, get_sail(), get_hms()
    subsampled_scan, timed_slices = replace(scan, pixels=scan.pixels[::10]), scan.pixels[::every]
    network = copy.deepcopy(sail.network).requires_grad_().to(hms.device)
    parent = load_eager_networks(hms, SHIPPED_DIRECTORY).parent.requires_grad_()

    def time_cam_loop(
        model: nn.Module, layer: nn.Module, size: tuple[int, int], finding_count: int
    ) -> float:
        cam = pytorch_grad_cam.GradCAM(model, [layer])
        inputs = (
            torch.from_numpy(preprocess_bscan(pixels, size))[None, None] for pixels in timed_slices
        )
        targets = [[ClassifierOutputTarget(index)] for index in range(finding_count)]
        elapsed = measure_milliseconds(
            lambda: [cam(batch, target) for batch in inputs for target in targets]
        )
        return elapsed * len(scan.pixels) / len(timed_slices)

    analyze(Case((subsampled_scan,)))  # warm-up
    ours, subsampled = "ours", "ours, a tenth"
    sail_loop, full_loop = "loop, SAIL", "loop, SAIL and HMS"
    milliseconds = {
        ours: measure_milliseconds(lambda: analyze(Case((scan,)))),
        subsampled: measure_milliseconds(lambda: analyze(Case((subsampled_scan,)))),
        sail_loop: time_cam_loop(
            network, network.fusion, sail.config.size, len(sail.config.findings)
        ),
    }
    milliseconds[full_loop] = milliseconds[sail_loop] + time_cam_loop(
        ParentCamAdapter(parent), parent.features, hms.config.scan_size, len(hms.config.findings)
    )
    print_timings(milliseconds, (full_loop, ours), (sail_loop, ours), (ours, subsampled))
