"""Command: evaluate SAIL's weights."""

from pathlib import Path

from engine.weights import SHIPPED_DIRECTORY
from training import cli
from training.configs import SAIL
from training.sail.evaluation import evaluate_weights
from training.table_selection import SkipOption, TableOption


def run_command(
    data: Path,
    weights: Path = SHIPPED_DIRECTORY,
    split: str = "val",
    table: TableOption = None,
    skip: SkipOption = None,
) -> None:
    """Print the metrics for one split of DATA. Those for `test` also go into the card."""
    evaluate_weights(data, weights, split, SAIL.evaluation, table, skip)


if __name__ == "__main__":
    cli.run_cli(run_command)
