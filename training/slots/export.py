"""Command: export an Anatomy-Slot run."""

from pathlib import Path

from engine.weights import SHIPPED_DIRECTORY, save_weights
from training import cli
from training.slots.calibration import create_calibrated_weights


def run_command(data: Path, run: Path, out: Path = SHIPPED_DIRECTORY) -> None:
    """Calibrate RUN on DATA's validation split, and write slots.safetensors and slots.json."""
    command = cli.format_command_line("training.slots.export")
    save_weights(out, "slots", create_calibrated_weights(data, run, command))


if __name__ == "__main__":
    cli.run_cli(run_command)
