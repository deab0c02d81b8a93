"""Command: export three HMS runs."""

from pathlib import Path
from typing import Annotated

import typer

from engine.weights import SHIPPED_DIRECTORY, load_weights, save_weights
from training import cli
from training.checkpoints import get_checkpoint_path
from training.hms.bridge import BridgeLoss
from training.hms.calibration import create_calibrated_weights


def run_command(
    data: Path,
    parent: Path,
    amd: Path,
    dr: Annotated[
        Path, typer.Argument(help="A run, or a directory of weights whose DR stager is kept.")
    ],
    out: Path = SHIPPED_DIRECTORY,
    without_loss: Annotated[
        BridgeLoss | None, typer.Option(help="One of the bridge's losses to exclude.")
    ] = None,
) -> None:
    """Calibrate the runs on DATA's validation split, and write hms.safetensors and hms.json."""
    runs, dr_weights = {"parent": parent, "amd": amd}, None
    if (dr / "hms.json").exists() and not get_checkpoint_path(dr).exists():
        dr_weights = load_weights(dr, "hms")
    else:
        runs["dr"] = dr
    command = cli.format_command_line("training.hms.export")
    save_weights(
        out, "hms", create_calibrated_weights(data, runs, command, without_loss, dr_weights)
    )


if __name__ == "__main__":
    cli.run_cli(run_command)
