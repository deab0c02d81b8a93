"""SAIL's maps against those of HMS's parent, a plain classifier, on the same scans."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rich.progress import track

from engine.anatomy import FLUID
from engine.models import get_hms, get_sail
from training.configs import SAIL
from training.data.images import read_grayscale
from training.data.tables import read_table, sample_groups
from training.metrics import bootstrap_mean
from training.model_card import format_markdown_table
from training.sail.faithfulness_evaluation import (
    explain_with_parent,
    explain_with_sail,
    measure_curves,
)
from training.sail.segmentation_evaluation import compute_relevance_accuracy

METRIC_NAMES = ("RMA", "RRA", "deletion", "insertion")


def _measure_maps(
    pixels: NDArray[np.uint8], finding: str, mask: NDArray[np.uint8] | None
) -> Iterator[dict[str, Any]]:
    """Yield the metrics of each map. If `mask` is `None`, SAIL's segmentation is the retina."""
    sail, hms = get_sail(), get_hms()
    result, own = sail.predict(pixels), explain_with_sail(sail, pixels, finding)
    if mask is None:
        mask = result.layers.render_mask(*pixels.shape)
    for name, explanation in {
        "SAIL, evidence": own,
        "SAIL, Grad-CAM": own._replace(relevance=result.findings[finding].maps["gradcam"]),
        "HMS parent, evidence": explain_with_parent(hms, pixels, finding),
    }.items():
        mass, rank = compute_relevance_accuracy(explanation.relevance, mask)
        accuracies = {"RMA": mass, "RRA": rank}
        yield {"finding": finding, "map": name} | accuracies | measure_curves(explanation)


def benchmark_explanations(
    data: Path, split: str = "val", source: str = SAIL.evaluation.explanation_source
) -> None:
    """Print the means for DATA's segmented scans with fluid, and for AMD and DME of SOURCE."""
    cases: list[tuple[Any, str, NDArray[np.uint8] | None]] = []  # row, finding, mask
    for row in read_table(data, "oct_layers", split).to_dict("records"):
        layer_mask = read_grayscale(data / row["mask"])
        if (layer_mask == FLUID).any():
            cases.append((row, "dme", layer_mask))
    scans = read_table(data, "oct_scans", split)
    for finding in ("amd", "dme"):
        rows = scans[(scans["source"] == source) & (scans[finding] == 1)]
        subset = sample_groups(rows, "source", SAIL.evaluation.curve_scan_count)
        cases += [(row, finding, None) for row in subset.to_dict("records")]
    records = pd.DataFrame(
        {"source": row["source"], "image": row["image"]} | metrics
        for row, finding, mask in track(cases, "Computing curves")
        for metrics in _measure_maps(read_grayscale(data / row["image"]), finding, mask)
    )
    groups = records.groupby(["source", "finding", "map"], sort=False)
    means = [
        {"source": source, "finding": finding, "scans": len(group), "map": name}
        | {metric: bootstrap_mean(group[metric], group["image"]) for metric in METRIC_NAMES}
        for (source, finding, name), group in groups
    ]
    print(format_markdown_table(means))
