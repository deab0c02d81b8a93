"""Command: evaluate SAIL and HMS together, which analyses each scan once for both cards."""

from pathlib import Path

from engine.weights import SHIPPED_DIRECTORY
from training import cli
from training.configs import HMS, SAIL
from training.hms import evaluation as hms_evaluation
from training.hms.evaluate import OtherRunOption
from training.sail import evaluation as sail_evaluation
from training.scan_evaluation import ScanEvaluation
from training.table_selection import SkipOption, TableOption, report_tables


def run_command(
    data: Path,
    weights: Path = SHIPPED_DIRECTORY,
    split: str = "val",
    other: OtherRunOption = None,
    table: TableOption = None,
    skip: SkipOption = None,
) -> None:
    """Print the metrics for one split of DATA. Those for `test` also go into the cards."""
    evaluation = ScanEvaluation(data, weights, split)
    definitions = {
        "sail": sail_evaluation.define_tables(evaluation, SAIL.evaluation),
        "hms": hms_evaluation.define_tables(evaluation, HMS.evaluation, other or []),
    }
    report_tables(weights, split, definitions, table, skip)


if __name__ == "__main__":
    cli.run_cli(run_command)
