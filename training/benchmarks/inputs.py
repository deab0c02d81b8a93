"""Measure panel detection and the check of photographs' names on the validation split."""

import itertools
import random
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from PIL import Image

from engine import Refusal, Region, analyze, read_case
from engine.laterality import EyeEvidence, decide_eyes
from engine.models import loaded_slots
from training.configs import SLOTS
from training.data.images import GrayImage
from training.data.tables import read_table

BACKGROUNDS, GAPS = (255, 128, 0), (0, 4, 10, 20, 40)
MIN_OVERLAP = 0.6  # intersection over union of a detected region and its panel


def join_panels(
    first: GrayImage, second: GrayImage, is_stacked: bool, background: int, gap: int
) -> tuple[GrayImage, list[Region]]:
    """Return one image of both panels, with `gap` between and around them; and their regions."""
    x, y = (0, len(first) + gap) if is_stacked else (first.shape[1] + gap, 0)
    regions = [
        Region.from_shape(first.shape).translate_by(gap, gap),
        Region.from_shape(second.shape).translate_by(gap + x, gap + y),
    ]
    _, _, width, height = np.max(regions, 0) + gap
    image = np.full((height, width), background, np.uint8)
    for region, panel in zip(regions, (first, second), strict=True):
        region.crop_array(image)[:] = panel
    return image, regions


def _compute_overlap(first: Region, second: Region) -> float:
    shared, *areas = (
        np.prod(region.shape) for region in (first.intersect_with(second), first, second)
    )
    return float(shared / (sum(areas) - shared))


def _read_original(data: Path, row: pd.Series) -> GrayImage:
    return np.asarray(Image.open(data / row.image).convert("L").resize((row.width, row.height)))


def measure_panels(data: Path, scans: pd.DataFrame, path: Path, seed: int) -> Counter[str]:
    """Join a normal and a diseased scan, in random order, for every layout: 60 images."""
    rng, counts = random.Random(seed), Counter[str]()
    groups = scans[scans.normal == 1], scans[(scans.amd == 1) | (scans.dme == 1)]
    for is_stacked, background, gap, _ in itertools.product(
        (False, True), BACKGROUNDS, GAPS, range(2)
    ):
        rows = [group.iloc[rng.randrange(len(group))] for group in rng.sample(groups, 2)]
        first, second = (_read_original(data, row) for row in rows)
        image, regions = join_panels(first, second, is_stacked, background, gap)
        Image.fromarray(image).save(path)
        analysis = analyze(read_case(path))
        detected = [result.scan.crop.region for result in analysis.scans]
        overlaps = [
            max(_compute_overlap(panel, region) for region in detected) for panel in regions
        ]
        counts["images"] += 1
        counts["two scans"] += len(detected) == 2
        counts["both regions right"] += len(detected) == 2 and min(overlaps) > MIN_OVERLAP
        counts["routine"] += analysis.advice.action == "routine"
        counts["referred"] += analysis.advice.action == "refer"
    return counts


def measure_single_scans(data: Path, scans: pd.DataFrame, path: Path) -> Counter[str]:
    """Read each scan as stored, and at its original size."""
    counts = Counter[str]()
    for _, row in scans.iterrows():
        Image.fromarray(_read_original(data, row)).save(path, compress_level=0)
        for case in (read_case(data / row.image), read_case(path)):
            counts["images"] += 1
            counts["split"] += len(case.pictures) > 1
            counts["with an unread panel"] += bool(case.omissions)
    return counts


def measure_pairs(data: Path, pairs: pd.DataFrame) -> Counter[str]:
    counts = Counter[str]()
    for _, row in pairs.iterrows():
        try:
            cases = [read_case(data / image) for image in (row.od, row.os)]
            right, left = (
                loaded_slots().predict(case.photos[0].field).right_eye_probability for case in cases
            )
        except Refusal:
            counts["refused"] += 1
            continue
        true_names = decide_eyes(
            [EyeEvidence("OD", "name", right), EyeEvidence("OS", "name", left)]
        )
        swapped = decide_eyes([EyeEvidence("OS", "name", right), EyeEvidence("OD", "name", left)])
        counts["pairs"] += 1
        counts["true names questioned"] += any(decision.doubt for decision in true_names)
        counts["swapped names paired backwards"] += [decision.eye for decision in swapped] == [
            "OS",
            "OD",
        ]
        counts["photographs split"] += sum(len(case.pictures) > 1 for case in cases)
        counts["with an unread panel"] += sum(bool(case.omissions) for case in cases)
    return counts


def benchmark_inputs(data: Path, seed: int = 0) -> None:
    """Print the counts for the validation split of DATA."""
    scans = read_table(data, "oct_scans", "val")
    pairs = read_table(data, "fundus_pairs", "val")
    pairs = pairs[pairs["source"] == (source := SLOTS.evaluation.laterality_source)]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "image.png"
        print("Two panels:", dict(measure_panels(data, scans, path, seed)), flush=True)
        print("One panel:", dict(measure_single_scans(data, scans, path)), flush=True)
    print(f"{source.upper()} pairs:", dict(measure_pairs(data, pairs)))


if __name__ == "__main__":
    typer.run(benchmark_inputs)
