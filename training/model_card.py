"""Renders a model's card as Markdown, and adds evaluation tables to it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from engine.cards import Card
from engine.storage.atomic import write_atomically
from engine.weights import load_card, save_card

type TableRows = list[dict[str, Any]]


class EvaluationTable(NamedTuple):
    """One entry of a card's `figures`. The field names are its keys."""

    title: str
    method: str
    rows: TableRows


def _format_cell(value: object) -> str:
    match value:
        case None:
            return "–"
        case [float(estimate), float(low), float(high)]:
            return f"{estimate:.3f} ({low:.3f}–{high:.3f})"
        case float():
            return f"{value:.3g}"
    return str(value)


def format_markdown_table(rows: TableRows) -> str:
    body = (map(_format_cell, row.values()) for row in rows)
    lines = [list(rows[0]), ["---"] * len(rows[0]), *body]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def format_figures(figures: list[dict[str, Any]]) -> str:
    return "\n\n".join(
        f"### {figure['title']}\n\n{figure['method']}\n\n{format_markdown_table(figure['rows'])}"
        for figure in figures
    )


def format_card(card: Card) -> str:
    settings = [{"setting": key, "value": value} for key, value in asdict(card.config).items()]
    findings = [
        {"finding": name, **calibration.model_dump(), "threshold": card.thresholds[name]}
        for name, calibration in card.calibration.items()
    ]
    sections = [
        f"# {card.name}, weights `{card.hash}`",
        card.use,
        "## Configuration",
        format_markdown_table(settings),
        "Calibration and thresholds were fitted on the validation split.",
        format_markdown_table(findings),
        "## Data",
        format_markdown_table(card.data),
        "## Commands",
        "\n".join(["```sh", *card.commands, "```"]),
    ]
    if figures := format_figures(card.figures):
        sections += ["## Test figures", "Brackets are 95% bootstrap intervals.", figures]
    return "\n\n".join(sections) + "\n"


def write_card_markdown(weights_directory: Path, model_name: str) -> None:
    markdown = format_card(load_card(weights_directory, model_name))
    write_atomically(weights_directory, {f"{model_name}.md": markdown.encode()})


def save_figures(weights_directory: Path, model_name: str, figures: list[dict[str, Any]]) -> None:
    card = load_card(weights_directory, model_name).model_copy(update={"figures": figures})
    save_card(weights_directory, model_name, card)
    write_card_markdown(weights_directory, model_name)


def report_evaluation(
    weights_directory: Path, model_name: str, split: str, tables: list[EvaluationTable]
) -> None:
    """Print the non-empty `tables`. If `split` is "test", also write them into the card."""
    figures = [table._asdict() for table in tables if table.rows]
    print(format_figures(figures))
    if split == "test":
        save_figures(weights_directory, model_name, figures)
