"""The stages that trained a network, with the hyperparameters of each."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from training.configs.schema import StageConfig


class HistoryEntry(NamedTuple):
    command: str  # shown in the model card
    hyperparameters: dict[str, Any]  # the fields of the stage's `StageConfig`

    @classmethod
    def from_config(cls, command: str, config: StageConfig) -> Self:
        return cls(command, config.model_dump(mode="json"))


type History = list[HistoryEntry]


def get_hyperparameter_values(history: History, name: str) -> list[Any]:
    """Return the value of `name` in each stage that has it, oldest first."""
    return [record.hyperparameters[name] for record in history if name in record.hyperparameters]


def get_coactivation(history: History) -> float:
    """Return the last non-zero weight of the co-activation penalty in `history`, or 0."""
    return next(filter(None, reversed(get_hyperparameter_values(history, "coactivation"))), 0.0)


def get_excluded_sources(history: History) -> set[str]:
    return set().union(*get_hyperparameter_values(history, "excluded_sources"))


def list_commands(history: History, export_command: str | None = None) -> list[str]:
    """Return the distinct commands of `history`, and then `export_command`."""
    commands = [record.command for record in history]
    if export_command:
        commands.append(export_command)
    return list(dict.fromkeys(commands))


def migrate_commands(commands: Iterable[str]) -> History:
    """Recover the history of a checkpoint or card of version 0.6, which stored only commands.

    Only the hyperparameters that export and evaluation read are recovered.
    """
    history = []
    for command in commands:
        coactivation = re.search(r"--coactivation[ =](\S+)", command)
        hyperparameters = {
            "coactivation": float(coactivation[1]) if coactivation else 0.0,
            "excluded_sources": re.findall(r"--without[ =](\S+)", command),
            "augment_appearance": "--no-disguises" not in command,
            "use_anchors": "--no-anchors" not in command,
        }
        history.append(HistoryEntry(command, hyperparameters))
    return history
