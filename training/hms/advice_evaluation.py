"""The advice that SAIL and HMS give together: by diagnosis, under perturbation, and on samples."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from PIL import Image, ImageOps
from rich.progress import track

from engine.hms.result import NEOVASCULAR_STAGES
from engine.predictions import NORMAL
from engine.triage import TriageLevel, get_level
from engine.triage_rules import list_diagnoses
from training.data.images import read_grayscale
from training.data.tables import sample_groups
from training.metrics import bootstrap_mean
from training.model_card import TableRows
from training.scan_evaluation import ScanEvaluation

REFUSED = "refused"
OUTCOMES = (*(level.name.lower() for level in TriageLevel), REFUSED)
JPEG_QUALITY, GAMMA, CROP_FRACTION = 50, 1.4, 0.08


def _format_outcome(level: TriageLevel | None) -> str:
    return REFUSED if level is None else level.name.lower()


def _add_outcomes(scans: pd.DataFrame) -> pd.DataFrame:
    outcomes = [_format_outcome(record and record.level) for record in scans["record"]]
    return scans.assign(outcome=outcomes)


def tabulate_advice_rates(evaluation: ScanEvaluation) -> TableRows:
    scans = _add_outcomes(evaluation.all_scans)
    measures = {  # title -> the scans, and the advice that is counted
        "normal, routine (higher is better)": (scans[NORMAL] == 1, "routine"),
        "diseased, routine (lower)": (scans[NORMAL] == 0, "routine"),
        "drusen, urgent (lower)": (scans["amd_stage"] == "drusen", "urgent"),
        "neovascularisation, urgent (higher)": (scans["amd_stage"] == "mnv", "urgent"),
        "suspected neovascularisation, urgent (higher)": (
            scans["amd_stage"] == "suspected_mnv",
            "urgent",
        ),
    }
    return [
        {"source": source, "scans and advice": title, "scans": len(group)}
        | {"share": bootstrap_mean(group["outcome"] == outcome, group["patient"])}
        for title, (mask, outcome) in measures.items()
        for source, group in scans[mask].groupby("source")
    ]


def tabulate_advice_counts(evaluation: ScanEvaluation) -> TableRows:
    scans = _add_outcomes(evaluation.all_scans)
    return [
        {"source": source, "diagnosis": diagnosis, "scans": len(group)}
        | {outcome: int((group["outcome"] == outcome).sum()) for outcome in OUTCOMES}
        for (source, diagnosis), group in scans.groupby(["source", "diagnosis"])
    ]


def _crop_margins(image: Image.Image) -> Image.Image:
    x, y = (round(CROP_FRACTION / 2 * side) for side in image.size)
    return ImageOps.crop(image, (x, y, x, y))


# Title -> the change to the image, and the suffix of the file that the engine then reads.
PERTURBATIONS: dict[str, tuple[Callable[[Image.Image], Image.Image], str]] = {
    "half size": (lambda image: image.reduce(2), ".png"),
    "mirrored": (ImageOps.mirror, ".png"),
    f"JPEG {JPEG_QUALITY}": (Image.Image.copy, ".jpg"),
    f"gamma {GAMMA}": (
        lambda image: image.point(lambda v: round(255 * (v / 255) ** GAMMA)),
        ".png",
    ),
    f"{CROP_FRACTION:.0%} crop": (_crop_margins, ".png"),
}


def _advise_perturbed(evaluation: ScanEvaluation, image_path: Path) -> dict[str, str]:
    image, outcomes = Image.fromarray(read_grayscale(image_path)), {}
    with TemporaryDirectory() as directory:
        for title, (perturb, suffix) in PERTURBATIONS.items():
            path = Path(directory, f"scan{suffix}")
            perturb(image).save(path, quality=JPEG_QUALITY, compress_level=0)
            analysis = evaluation.analyze_path(path)
            outcomes[title] = _format_outcome(analysis.advice.level if analysis else None)
    return outcomes


def tabulate_stability(evaluation: ScanEvaluation, scan_count: int) -> TableRows:
    """Perturb a simple random sample of `scan_count` validation scans, whatever the split."""
    rows = evaluation.read_scans("val")
    scans = _add_outcomes(evaluation.add_records(sample_groups(rows, "split", scan_count)))
    images = track(scans["image"], "Perturbing scans")
    outcomes = pd.DataFrame(
        [_advise_perturbed(evaluation, evaluation.data_directory / image) for image in images],
        scans.index,
    )
    is_changed = outcomes.ne(scans["outcome"], axis=0)
    is_changed["mean"] = is_changed.mean(axis=1)
    return [
        {"source": source, "scans": len(group)}
        | {
            str(title): bootstrap_mean(column[group.index], group["patient"])
            for title, column in is_changed.items()
        }
        for source, group in (("all", scans), *scans.groupby("source"))
    ]


def _judge_sample(evaluation: ScanEvaluation, path: Path, expected: str) -> dict[str, Any]:
    analysis = evaluation.analyze_path(path)
    diagnoses = list_diagnoses(analysis.scans[0]) if analysis else []
    level = analysis.advice.level if analysis else None
    if expected == NORMAL:
        is_correct = level == TriageLevel.ROUTINE
    else:
        accepted = NEOVASCULAR_STAGES if expected in NEOVASCULAR_STAGES else (expected,)
        is_correct = level == get_level(expected) and any(name in diagnoses for name in accepted)
    return {
        "expected": expected,
        "found": " ".join(diagnoses) or None,
        "advice": _format_outcome(level),
        "missed": "no" if is_correct else "yes",
    }


def tabulate_samples(evaluation: ScanEvaluation, diagnoses_by_path: dict[str, str]) -> TableRows:
    """Judge those of the paths, relative to the data directory, that exist."""
    return [
        {"file": name} | _judge_sample(evaluation, path, expected)
        for name, expected in diagnoses_by_path.items()
        if (path := evaluation.data_directory / name).exists()
    ]
