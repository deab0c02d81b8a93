"""Command: pretrain the slots."""

from pathlib import Path

from training import cli
from training.configs import SLOTS
from training.slots.stages import pretrain_slots


def run_command(
    data: Path,
    marks: Path,
    run: Path,
    epochs: cli.EpochsOption = SLOTS.pretrain.epochs,
    rate: float = SLOTS.pretrain.learning_rate,
    batch: int = SLOTS.pretrain.batch_size,
    anchors: bool = SLOTS.pretrain.use_anchors,
    bank: cli.BankOption = None,
    config: cli.NetworkOption = None,
) -> None:
    """Train on DATA and the zone maps MARKS, into the directory RUN. Run it again to resume."""
    stage = SLOTS.pretrain.apply_overrides(
        epochs=epochs, learning_rate=rate, batch_size=batch, use_anchors=anchors
    )
    pretrain_slots(
        data,
        run,
        stage,
        cli.format_command_line("training.slots.pretrain"),
        zones_path=marks,
        bank_path=bank,
        network_values=SLOTS.network | cli.read_network_overrides(config),
    )


if __name__ == "__main__":
    cli.run_cli(run_command)
