"""HMS's parent, routing and stagers against the same networks in eager fp32."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from engine import read_case
from engine.hms.model import Hms
from engine.hms.network import HmsNetworks
from engine.optimization import restore_network
from engine.weights import SHIPPED_DIRECTORY, load_weights
from training.benchmarks.timing import Workload, measure_medians, print_timings


def load_eager_networks(hms: Hms, weights_directory: Path) -> HmsNetworks:
    """Return the networks of `hms` without its inference optimisations."""
    tensors = load_weights(weights_directory, "hms").tensors
    return restore_network(lambda: HmsNetworks(hms.config), tensors).to(hms.device)


def _convert_to_fp32(pixels: Tensor) -> Tensor:
    return pixels.to(torch.float32, memory_format=torch.contiguous_format)


def benchmark_hms(files: list[Path], weights: Path = SHIPPED_DIRECTORY, rounds: int = 15) -> None:
    """Print the times and their ratios for each B-scan and photograph among FILES."""
    hms, case = Hms.load(weights), read_case(files)
    eager = load_eager_networks(hms, weights)

    @torch.no_grad()
    def screen_eagerly(prepare_input: Callable[[], Tensor], runs_amd: bool, runs_dr: bool) -> None:
        inputs = _convert_to_fp32(prepare_input())
        parent_output = eager.parent(inputs)
        if runs_amd:
            eager.amd(inputs, parent_output)
        if runs_dr:
            eager.dr.head(eager.bridge(parent_output.embedding))

    @torch.no_grad()
    def grade_eagerly(prepare_input: Callable[[], Tensor]) -> None:
        eager.dr(_convert_to_fp32(prepare_input()))

    routes: dict[str, tuple[Workload, Workload]] = {}  # name -> eager, optimised
    for scan in case.scans:
        pixels = scan.pixels[0]
        result, route = hms.predict(pixels), "parent"
        if runs_amd := bool(result.amd_stage):
            route += " and AMD stager"
        if runs_dr := bool(result.dr_stage):
            route += " and bridge"
        routes[route] = (
            partial(screen_eagerly, partial(hms.prepare_scan, pixels), runs_amd, runs_dr),
            partial(hms.predict, pixels),
        )
    for photo in case.photos:
        routes["DR stager"] = (
            partial(grade_eagerly, partial(hms.prepare_photo, photo.field)),
            partial(hms.grade_photo, photo.field),
        )
    workloads: dict[str, Workload] = {}
    ratios = []
    for route, pair in routes.items():
        ratios.append(names := (f"{route}, eager fp32", f"{route}, ours"))
        workloads |= dict(zip(names, pair, strict=True))
    print_timings(measure_medians(workloads, rounds), *ratios)
