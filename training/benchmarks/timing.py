"""Interleaved timing, and its report."""

import statistics
import time
from collections.abc import Callable, Mapping

import torch

from engine.device import get_reduced_dtype, select_best_device
from training.model_card import format_markdown_table

type Workload = Callable[[], object]


def measure_milliseconds(workload: Workload) -> float:
    start = time.perf_counter()
    workload()
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return 1000 * (time.perf_counter() - start)


def measure_medians(workloads: Mapping[str, Workload], round_count: int) -> dict[str, float]:
    """Return median milliseconds. Interleaving spreads background load over all `workloads`."""
    samples: dict[str, list[float]] = {name: [] for name in workloads}
    for _ in range(round_count):
        for name, workload in workloads.items():
            workload()  # warms the caches
            samples[name].append(measure_milliseconds(workload))
    return {name: statistics.median(times) for name, times in samples.items()}


def print_timings(milliseconds: dict[str, float], *ratios: tuple[str, str]) -> None:
    """Print `milliseconds`, and the ratio of each (numerator, denominator) pair of its keys."""
    device = select_best_device()
    time_rows = [{"job": name, "ms": round(value)} for name, value in milliseconds.items()]
    ratio_rows = [
        {"ratio": f"{numerator} / {denominator}"}
        | {"times": milliseconds[numerator] / milliseconds[denominator]}
        for numerator, denominator in ratios
    ]
    print(f"{device}, {get_reduced_dtype(device)}, {torch.get_num_threads()} threads")
    print("", format_markdown_table(time_rows), "", format_markdown_table(ratio_rows), sep="\n")
