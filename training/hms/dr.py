"""Command: train HMS's DR stager."""

from pathlib import Path

from training import cli
from training.configs import HMS
from training.hms.stages import train_dr_stager


def run_command(
    data: Path,
    run: Path,
    epochs: cli.EpochsOption = HMS.dr.epochs,
    rate: float = HMS.dr.learning_rate,
    batch: int = HMS.dr.batch_size,
    frozen: cli.FrozenStagesOption = HMS.dr.frozen_stage_count,
    start: cli.StartOption = None,
    config: cli.NetworkOption = None,
) -> None:
    """Train on DATA's fundus_photos.csv, into the directory RUN. Run it again to resume."""
    stage = HMS.dr.apply_overrides(
        epochs=epochs, learning_rate=rate, batch_size=batch, frozen_stage_count=frozen
    )
    network_values = ({} if start else HMS.network) | cli.read_network_overrides(config)
    command = cli.format_command_line("training.hms.dr")
    train_dr_stager(data, run, stage, command, start=start, network_values=network_values)


if __name__ == "__main__":
    cli.run_cli(run_command)
