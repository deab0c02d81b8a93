"""Command: export a SAIL run."""

from pathlib import Path

from engine.weights import SHIPPED_DIRECTORY, save_weights
from training import cli
from training.sail.calibration import create_calibrated_weights


def run_command(data: Path, run: Path, out: Path = SHIPPED_DIRECTORY) -> None:
    """Calibrate RUN on DATA's validation split, and write sail.safetensors and sail.json."""
    command = cli.format_command_line("training.sail.export")
    save_weights(out, "sail", create_calibrated_weights(data, run, command))


if __name__ == "__main__":
    cli.run_cli(run_command)
