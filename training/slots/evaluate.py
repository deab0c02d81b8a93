"""Command: evaluate Anatomy-Slot's weights."""

from pathlib import Path
from typing import Annotated

import typer

from engine.weights import SHIPPED_DIRECTORY
from training import cli
from training.configs import SLOTS
from training.slots.evaluation import evaluate_weights


def run_command(
    data: Path,
    weights: Path = SHIPPED_DIRECTORY,
    split: str = "val",
    baseline: Annotated[
        Path | None, typer.Option(help="A run of `findings`, which includes the baseline.")
    ] = None,
    unanchored: Annotated[
        Path | None, typer.Option(help="A run of `pretrain --no-anchors`.")
    ] = None,
    noise: bool = True,
) -> None:
    """Print the metrics for one split of DATA. Those for `test` also go into the card."""
    evaluate_weights(data, weights, split, SLOTS.evaluation, baseline, unanchored, noise)


if __name__ == "__main__":
    cli.run_cli(run_command)
