"""Command: write a feature bank."""

from pathlib import Path

from training import cli
from training.configs import SLOTS
from training.slots.feature_bank import write_feature_bank


def run_command(
    data: Path,
    marks: Path,
    out: Path,
    views: int = SLOTS.bank.views_per_pair,
    strangers: int = SLOTS.bank.unpaired_count,
    config: cli.NetworkOption = None,
) -> None:
    """Write VIEWS of each pair in DATA, and STRANGERS items of two unpaired views, to OUT."""
    bank_config = SLOTS.bank.apply_overrides(views_per_pair=views, unpaired_count=strangers)
    network_values = SLOTS.network | cli.read_network_overrides(config)
    write_feature_bank(data, out, bank_config, marks, network_values)


if __name__ == "__main__":
    cli.run_cli(run_command)
