"""Command: train Anatomy-Slot on the findings."""

from pathlib import Path
from typing import Annotated

import typer

from training import cli
from training.configs import SLOTS
from training.slots.stages import train_findings


def run_command(
    data: Path,
    marks: Path,
    start: Path,
    run: Path,
    epochs: int | None = None,
    rate: float | None = None,
    batch: int | None = None,
    anchors: bool = True,
    frozen: Annotated[bool, typer.Option(help="Freeze the backbone.")] = False,
    keep_slots: Annotated[bool, typer.Option(help="Freeze the backbone and the slots.")] = False,
    baseline: Annotated[bool, typer.Option(help="Also train the no-slot baseline.")] = True,
    bank: cli.BankOption = None,
    config: cli.NetworkOption = None,
) -> None:
    """Train on DATA and the zone maps MARKS from the run START, into RUN. Run it again to resume.

    The defaults are those of the stage `findings` in slots.toml, or with --frozen of `frozen`.
    """
    stage = (SLOTS.frozen if frozen else SLOTS.findings).apply_overrides(
        epochs=epochs,
        learning_rate=rate,
        batch_size=batch,
        use_anchors=anchors,
        freeze_slots=keep_slots,
        train_baseline=baseline,
    )
    train_findings(
        data,
        run,
        stage,
        cli.format_command_line("training.slots.findings"),
        zones_path=marks,
        start=start,
        bank_path=bank,
        network_values=cli.read_network_overrides(config),
    )


if __name__ == "__main__":
    cli.run_cli(run_command)
