"""Command: SAIL's stage I."""

from pathlib import Path

from training import cli
from training.configs import SAIL
from training.sail.stages import train_layers


def run_command(
    data: Path,
    run: Path,
    epochs: cli.EpochsOption = SAIL.layers.epochs,
    rate: float = SAIL.layers.learning_rate,
    batch: int = SAIL.layers.batch_size,
    config: cli.NetworkOption = None,
) -> None:
    """Train the layer segmentation on DATA, into the directory RUN. Run it again to resume."""
    train_layers(
        data,
        run,
        SAIL.layers.apply_overrides(epochs=epochs, learning_rate=rate, batch_size=batch),
        cli.format_command_line("training.sail.layers"),
        network_values=SAIL.network | cli.read_network_overrides(config),
    )


if __name__ == "__main__":
    cli.run_cli(run_command)
