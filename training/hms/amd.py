"""Command: train HMS's AMD stager."""

from pathlib import Path

from training import cli
from training.configs import HMS
from training.hms.stages import train_amd_stager


def run_command(
    data: Path,
    marks: Path,
    start: Path,
    run: Path,
    epochs: cli.EpochsOption = HMS.amd.epochs,
    rate: float = HMS.amd.learning_rate,
    batch: int = HMS.amd.batch_size,
    frozen: cli.FrozenStagesOption = HMS.amd.frozen_stage_count,
    stager: cli.StartOption = None,
) -> None:
    """Train on DATA and MARKS from the parent's run START, into RUN. Run it again to resume."""
    stage = HMS.amd.apply_overrides(
        epochs=epochs, learning_rate=rate, batch_size=batch, frozen_stage_count=frozen
    )
    command = cli.format_command_line("training.hms.amd")
    train_amd_stager(data, run, stage, command, masks_path=marks, parent_run=start, start=stager)


if __name__ == "__main__":
    cli.run_cli(run_command)
