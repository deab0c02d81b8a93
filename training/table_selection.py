"""Computes the evaluation tables that a command selects, and merges them into the card."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from engine.errors import Refusal
from engine.weights import load_card
from training.model_card import EvaluationTable, TableRows, format_figures, save_figures

TableOption = Annotated[
    list[str] | None, typer.Option(help="Compute only this table. Repeat it for several.")
]
SkipOption = Annotated[list[str] | None, typer.Option(help="Compute every table but this one.")]


class TableDefinition(NamedTuple):
    name: str  # for --table and --skip
    title: str
    method: str
    tabulate: Callable[[], TableRows]


def report_tables(
    weights_directory: Path,
    split: str,
    definitions_by_model: dict[str, list[TableDefinition]],
    selected: Sequence[str] | None = None,
    skipped: Sequence[str] | None = None,
) -> None:
    """Print each table. If `split` is "test", also write it into its model's card.

    The card keeps its stored version of a table that is not selected, or has no rows.
    """
    names = [table.name for tables in definitions_by_model.values() for table in tables]
    for name in (*(selected or ()), *(skipped or ())):
        if name not in names:
            raise Refusal(f"Invalid table {name!r}; expected one of {', '.join(names)}.")
    pending = set(selected or names).difference(skipped or ())
    cards = {name: load_card(weights_directory, name) for name in definitions_by_model}
    for model_name, definitions in definitions_by_model.items():
        figures = {figure["title"]: figure for figure in cards[model_name].figures}
        for name, title, method, tabulate in definitions:
            if name not in pending or not (rows := tabulate()):
                continue
            figures[title] = EvaluationTable(title, method, rows)._asdict()
            print(format_figures([figures[title]]), end="\n\n", flush=True)
            if split == "test":
                ordered = [figures[table.title] for table in definitions if table.title in figures]
                save_figures(weights_directory, model_name, ordered)
