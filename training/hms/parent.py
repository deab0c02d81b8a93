"""Command: train HMS's parent."""

from pathlib import Path
from typing import Annotated

import typer

from training import cli
from training.configs import HMS
from training.hms.stages import train_parent


def run_command(
    data: Path,
    marks: Path,
    run: Path,
    epochs: cli.EpochsOption = HMS.parent.epochs,
    rate: float = HMS.parent.learning_rate,
    batch: int = HMS.parent.batch_size,
    frozen: cli.FrozenStagesOption = HMS.parent.frozen_stage_count,
    start: cli.StartOption = None,
    coactivation: Annotated[
        float, typer.Option(help="The weight of the penalty on predicting both AMD and DR.")
    ] = HMS.parent.coactivation,
    without: Annotated[list[str] | None, typer.Option(help="A source to exclude.")] = None,
    disguises: Annotated[
        bool, typer.Option(help="Randomise the scanner style, and simulate lesions.")
    ] = HMS.parent.augment_appearance,
    config: cli.NetworkOption = None,
) -> None:
    """Train on DATA and the layer masks MARKS, into the directory RUN. Run it again to resume."""
    stage = HMS.parent.apply_overrides(
        epochs=epochs,
        learning_rate=rate,
        batch_size=batch,
        frozen_stage_count=frozen,
        coactivation=coactivation,
        excluded_sources=without,
        augment_appearance=disguises,
    )
    train_parent(
        data,
        run,
        stage,
        cli.format_command_line("training.hms.parent"),
        masks_path=marks,
        start=start,
        network_values=({} if start else HMS.network) | cli.read_network_overrides(config),
    )


if __name__ == "__main__":
    cli.run_cli(run_command)
