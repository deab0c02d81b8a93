"""Command: predict the layer masks that HMS's lesion simulation needs."""

from pathlib import Path

from engine.weights import SHIPPED_DIRECTORY
from training import cli
from training.hms.stages import write_layer_masks


def run_command(data: Path, out: Path, weights: Path = SHIPPED_DIRECTORY) -> None:
    """Write SAIL's layer masks of DATA's training scans to the .npz file OUT."""
    write_layer_masks(data, out, weights)


if __name__ == "__main__":
    cli.run_cli(run_command)
