"""Command: predict the zone maps that anchor the slots."""

from pathlib import Path

from training import cli
from training.configs import SLOTS
from training.slots.pseudo_labels import write_zone_maps


def run_command(data: Path, out: Path, size: int = SLOTS.teacher.network["size"]) -> None:
    """Write zone maps of DATA's training photographs, read at SIZE pixels, to the .npz file OUT."""
    network_values = SLOTS.teacher.network | {"size": size}
    write_zone_maps(data, out, SLOTS.teacher.apply_overrides(network=network_values))


if __name__ == "__main__":
    cli.run_cli(run_command)
