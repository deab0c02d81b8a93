"""Command: plot diseased validation scans with their lines and lesions, for visual inspection."""

from itertools import batched
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from engine.anatomy import EZ, IRF, OS_RPE, PED, SRF
from engine.predictions import NORMAL
from engine.sail.model import Sail
from engine.sail.result import SailResult
from engine.weights import SHIPPED_DIRECTORY
from training import cli
from training.data.images import GrayImage, read_grayscale
from training.data.tables import read_table

ROW_COUNT, COLUMN_COUNT = 5, 4  # of one sheet
MARGIN = 0.06  # of a scan's height, shown above and below the retina
LESION_COLORS = {IRF: "deepskyblue", SRF: "magenta", PED: "yellow"}
LEGEND = (
    "Green: retinal surface and RPE (orange where uncertain). Red, dashed: Bruch's membrane. Blue: "
    "intraretinal fluid. Magenta: subretinal fluid. Yellow: detachment or drusen. White: hole."
)


def _plot_scan(axes: Axes, pixels: GrayImage, result: SailResult) -> None:
    layers, extent = result.layers, (0, 1, 1, 0)
    axes.imshow(pixels, cmap="gray", extent=extent, aspect="auto")
    x = (np.arange(len(result.uncertain_columns)) + 0.5) / len(result.uncertain_columns)
    for line in layers.lines[[0, EZ, OS_RPE]]:
        axes.plot(x, line, color="orange", linewidth=0.6)
        axes.plot(x, np.where(result.uncertain_columns, np.nan, line), color="lime", linewidth=0.6)
    bottom = layers.lines[-1]
    if layers.lesions:
        bottom, lesions = layers.lesions.bruch, layers.render_lesions(*pixels.shape)
        axes.plot(x, bottom, color="red", linewidth=0.8, linestyle="--")
        masks = {color: lesions == value for value, color in LESION_COLORS.items()}
        for color, mask in (masks | {"white": layers.render_hole(*pixels.shape)}).items():
            if np.any(mask):
                axes.contour(mask, [0.5], colors=color, linewidths=0.9, extent=(0, 1, 0, 1))
    axes.set_ylim(min(bottom.max() + 2 * MARGIN, 1), max(layers.lines[0].min() - MARGIN, 0))
    axes.set_axis_off()


def run_command(
    data: Path, out: Path, weights: Path = SHIPPED_DIRECTORY, count: int = 40, seed: int = 0
) -> None:
    """Plot COUNT diseased scans, evenly from each source's diagnoses, 20 to an image.

    The images are named as OUT, with -1, -2 and so on before its suffix.
    """
    sail, rows = Sail.load(weights), read_table(data, "oct_scans", "val")
    rows = rows[rows[NORMAL] == 0].sample(frac=1, random_state=seed)
    ranks = rows.groupby(["source", "diagnosis"], dropna=False).cumcount()
    rows = rows.loc[ranks.nsmallest(count).index].sort_values(["source", "diagnosis"])
    sheets = batched(enumerate(rows.to_dict("records"), 1), ROW_COUNT * COLUMN_COUNT, strict=False)
    for sheet_number, scans in enumerate(sheets, 1):
        figure = Figure((5 * COLUMN_COUNT, 3.2 * ROW_COUNT), layout="constrained")
        figure.suptitle(LEGEND)
        for index, (number, row) in enumerate(scans, 1):
            pixels = read_grayscale(data / row["image"])
            axes = figure.add_subplot(ROW_COUNT, COLUMN_COUNT, index)
            _plot_scan(axes, pixels, sail.predict_slices(pixels[None], cams=False)[0])
            axes.set_title(f"{number}. {row['image']}: {row['diagnosis']}", fontsize=9, pad=2)
        figure.savefig(path := out.with_stem(f"{out.stem}-{sheet_number}"))
        print(path)


if __name__ == "__main__":
    cli.run_cli(run_command)
