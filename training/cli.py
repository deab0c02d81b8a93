"""The options and error handling that the training commands share.

Typer derives each flag from a parameter name, so the parameter names of a command are public.
"""

import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from engine.errors import Refusal
from training.configs.schema import NetworkValues

NetworkOption = Annotated[
    Path | None, typer.Option(help="A JSON file that overrides the network's configuration.")
]
TrainingConfigOption = Annotated[
    Path | None, typer.Option(help="A TOML file that overrides the shipped configuration.")
]
WeightsOutputOption = Annotated[
    Path | None,
    typer.Option(help="Where to write the weights.", show_default="RUN_DIRECTORY/weights"),
]
EvaluateOption = Annotated[bool, typer.Option(help="Add the test split's figures to the card.")]
StartOption = Annotated[Path | None, typer.Option(help="A run to initialise the network from.")]
EpochsOption = Annotated[int, typer.Option(min=1, help="Epochs of 100 steps.")]
FrozenStagesOption = Annotated[
    int, typer.Option(min=0, help="How many of EfficientNet's first stages to freeze.")
]
BankOption = Annotated[Path | None, typer.Option(help="Sample from this output of `bank`.")]


def read_network_overrides(path: Path | None) -> NetworkValues:
    return json.loads(path.read_bytes()) if path else {}


def format_command_line(module_name: str) -> str:
    """Return the running command, for the model card."""
    return shlex.join(["python", "-m", module_name, *sys.argv[1:]])


def run_cli(command: Callable[..., None]) -> None:
    """Run `command` with Typer. A `Refusal` prints one line and exits with status 2."""
    try:
        typer.run(command)
    except Refusal as error:
        print(error, file=sys.stderr)
        sys.exit(2)
