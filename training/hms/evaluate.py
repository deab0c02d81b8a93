"""Command: evaluate HMS's weights."""

from pathlib import Path
from typing import Annotated

import typer

from engine.weights import SHIPPED_DIRECTORY
from training import cli
from training.configs import HMS
from training.hms.evaluation import evaluate_weights
from training.table_selection import SkipOption, TableOption

OtherRunOption = Annotated[
    list[Path] | None, typer.Option(help="Another run of the parent, to compare.")
]


def run_command(
    data: Path,
    weights: Path = SHIPPED_DIRECTORY,
    split: str = "val",
    other: OtherRunOption = None,
    table: TableOption = None,
    skip: SkipOption = None,
) -> None:
    """Print the metrics for one split of DATA. Those for `test` also go into the card."""
    evaluate_weights(data, weights, split, HMS.evaluation, other or [], table, skip)


if __name__ == "__main__":
    cli.run_cli(run_command)
