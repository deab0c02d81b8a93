"""SAIL's maps against pytorch-grad-cam on eager fp32, with one network and one scan."""

import copy
from pathlib import Path

import pytorch_grad_cam
import torch
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

from engine import read_case
from engine.preprocessing.bscan import preprocess_bscan
from engine.sail.maps import compute_maps
from engine.sail.model import Sail
from engine.weights import SHIPPED_DIRECTORY
from training.benchmarks.timing import measure_medians, print_timings
from training.data.synthetic import EXAMPLE_PATH

CAM_METHODS = pytorch_grad_cam.GradCAM, pytorch_grad_cam.GradCAMPlusPlus, pytorch_grad_cam.HiResCAM


def benchmark_sail(
    scan: Path = EXAMPLE_PATH, weights: Path = SHIPPED_DIRECTORY, rounds: int = 9
) -> None:
    """Print the times and their ratios."""
    sail, pixels = Sail.load(weights), read_case(scan).scans[0].pixels[0]
    model, inputs = sail.optimized, preprocess_bscan(pixels, sail.config.size)[None]
    batch = torch.from_numpy(inputs)[None].to(model.device)
    cams = []
    for method in CAM_METHODS:
        network = copy.deepcopy(sail.network).requires_grad_().to(model.device)
        cams.append(method(network, [network.fusion]))
    targets = [[ClassifierOutputTarget(index)] for index in range(len(sail.config.findings))]

    one_cam, all_cams = "pytorch-grad-cam, one map", "pytorch-grad-cam, every CAM"
    forward, maps, analysis = "our forward pass", "our pass and every map", "our whole reading"
    workloads = {
        one_cam: lambda: cams[0](batch, targets[0]),
        all_cams: lambda: [cam(batch, target) for cam in cams for target in targets],
        forward: lambda: model.predict_probabilities(inputs),
        maps: lambda: compute_maps(model.head, model.run_trunk(inputs).fused[0]),
        analysis: lambda: sail.predict(pixels),
    }
    ratios = (one_cam, maps), (all_cams, maps), (maps, forward), (analysis, forward)
    print_timings(measure_medians(workloads, rounds), *ratios)
