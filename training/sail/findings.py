"""Command: SAIL's stage II."""

from pathlib import Path

from training import cli
from training.configs import SAIL
from training.sail.stages import train_findings


def run_command(
    data: Path,
    start: Path,
    run: Path,
    epochs: cli.EpochsOption = SAIL.findings.epochs,
    rate: float = SAIL.findings.learning_rate,
    batch: int = SAIL.findings.batch_size,
) -> None:
    """Train the findings on DATA from the run START, into RUN. Run it again to resume."""
    stage = SAIL.findings.apply_overrides(epochs=epochs, learning_rate=rate, batch_size=batch)
    train_findings(data, run, stage, cli.format_command_line("training.sail.findings"), start=start)


if __name__ == "__main__":
    cli.run_cli(run_command)
