"""Figures, the worklist and `batch`, timed in one run on copies of one B-scan."""

import resource
import shutil
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from engine import read_case
from engine.io.case_table import CaseTable, Row
from engine.models import loaded_hms, loaded_sail
from engine.storage.ownership import RESULT_NAME
from viewer.benchmark.driving import scratch, seconds
from viewer.figures.recipe import Recipe, View
from viewer.results import worklist
from viewer.results.batch import Batch
from viewer.results.figure_export import export

LISTED = 2000


def _batch(scan: Path, out: Path, cases: int) -> None:
    pixels, sail, hms = read_case(scan).scans[0].pixels, loaded_sail(), loaded_hms()
    table = CaseTable(scan, {str(n): [Row(n, scan.name)] for n in range(cases)})
    steps, ours, engine = Batch(table, out, figures=False).run(), 0.0, 0.0
    for done in range(1, cases + 1):
        ours += seconds(partial(next, steps))
        if done % 10 == 0:  # in turns, so that a slow moment falls on both
            engine += 10 * seconds(
                lambda: (sail.read_slices(pixels, True), hms.read_slices(pixels))
            )
        if done in (cases // 10, cases):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(f"batch, {done} cases: {engine / ours:.0%} of the engine's rate; peak RSS {peak}")


def main(scan: Path, cases: Annotated[int, typer.Option(min=100)] = LISTED) -> None:
    """Print the times. It needs about 2 MB of temporary space a case."""
    with scratch() as folder:
        out, listed = folder / "out", folder / "listed"
        _batch(scan, out, cases)
        for kind, rows in (("scan", 1), ("methods", 3), ("report", 1)):
            for ending in ("png", "pdf"):
                recipe = Recipe.model_validate(
                    {"kind": kind, "type": ending, "cases": [View()] * rows}
                )
                taken = min(seconds(partial(export, recipe, out / "0")) for _ in range(2))
                print(f"{kind} figure, {ending}: {taken:.2f} s")
        for number in range(LISTED):
            (listed / str(number)).mkdir(parents=True)
            shutil.copy(out / "0" / RESULT_NAME, listed / str(number))
        taken = seconds(lambda: list(map(worklist.row, worklist.saved_entries(listed))))
        print(f"worklist of {LISTED}: {taken:.2f} s")


if __name__ == "__main__":
    typer.run(main)
