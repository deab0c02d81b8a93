"""Command: compare the RNFL profiles of circle scans with the device's own boundaries."""

from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from engine import Refusal, analyze, read_case, use_weights
from engine.io.heidelberg_vol import VOL_FORMAT
from engine.layers import resize_map
from engine.predictions import FloatMap
from engine.rnfl import RnflProfile, average_sectors
from training import cli

ILM_INDEX, RNFL_INDEX = 0, 2  # of the boundaries in a .vol file


class RnflComparison(NamedTuple):
    """Differences are ours minus the device's, in micrometres, where both have a value."""

    device_mean: float
    column_differences: FloatMap
    sector_differences: dict[str, float]


def read_device_profile(path: Path, column_count: int) -> FloatMap:
    """Return the RNFL thickness in micrometres, NaN where the device drew no boundary."""
    volume = VOL_FORMAT.parse_file(path)
    rows = np.array(volume.bscans[0].layer_segmentations, np.float32)
    if len(rows) <= RNFL_INDEX:
        raise Refusal(f"{path}: the file has no RNFL boundary.")
    rows[rows > volume.size_y] = np.nan
    thickness = (rows[RNFL_INDEX] - rows[ILM_INDEX]) * np.float32(1000 * volume.scale_y)
    return resize_map(thickness[None], (1, column_count))[0]


def compare_with_device(profile: RnflProfile, path: Path) -> RnflComparison:
    device_values = read_device_profile(path, len(profile.values))
    differences = profile.values - device_values
    sectors = average_sectors(differences) if profile.sectors else {}
    return RnflComparison(
        float(np.nanmean(device_values)),
        differences[np.isfinite(differences)],
        {name: difference for name, difference in sectors.items() if difference is not None},
    )


def benchmark_rnfl(
    files: Annotated[list[Path], typer.Argument(help="Heidelberg .vol files of circle scans.")],
    weights: Annotated[Path | None, typer.Option(help="Other than the shipped weights.")] = None,
) -> None:
    """Print each scan's differences from the device, in micrometres."""
    use_weights(weights)
    for path in files:
        try:
            profile = analyze(read_case(path)).scans[0].rnfl
            if profile is None or profile.global_mean is None:
                raise Refusal("no circle scan whose layers are certain.")
            device_mean, columns, sectors = compare_with_device(profile, path)
        except Refusal as error:
            print(f"{path.name}: not compared: {error}")
            continue
        print(
            f"{path.name}: global {profile.global_mean:.1f} against {device_mean:.1f}; "
            f"mean absolute difference in a column {abs(columns).mean():.1f};",
            ", ".join(f"{name} {difference:+.1f}" for name, difference in sectors.items()),
        )


if __name__ == "__main__":
    cli.run_cli(benchmark_rnfl)
