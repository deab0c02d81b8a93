"""Reading and writing the checkpoint in a run directory."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from engine.errors import Refusal
from training.configs.schema import NetworkValues
from training.history import History, HistoryEntry, migrate_commands

CHECKPOINT_STEM = "latest"


class Checkpoint(NamedTuple):
    config: NetworkValues
    tensors: dict[str, Tensor]
    history: History
    step_count: int = 0  # optimiser steps completed in the last stage


def get_checkpoint_path(run_directory: Path) -> Path:
    return run_directory / f"{CHECKPOINT_STEM}.ckpt"


def encode_metadata(config: NetworkValues, history: History) -> dict[str, Any]:
    """Return the entries that we add to a Lightning checkpoint. They pickle no class."""
    return {"config": config, "history": [record._asdict() for record in history]}


def load_checkpoint(run_directory: Path) -> Checkpoint:
    path = get_checkpoint_path(run_directory)
    if not path.is_file():
        raise Refusal(f"{run_directory}: not a run directory; it has no {path.name}.")
    stored = torch.load(path, map_location="cpu", weights_only=True)
    if "history" in stored:
        history = [HistoryEntry(**record) for record in stored["history"]]
    else:
        history = migrate_commands(stored["commands"])
    tensors = {
        name.removeprefix("network."): tensor for name, tensor in stored["state_dict"].items()
    }
    return Checkpoint(stored["config"], tensors, history, stored.get("global_step", 0))


def save_initial_checkpoint(
    config: NetworkValues, tensors: dict[str, Tensor], run_directory: Path
) -> None:
    """Write a run with no history or optimiser state, which a stage can start from."""
    run_directory.mkdir(exist_ok=True)
    stored = encode_metadata(config, []) | {"state_dict": tensors}
    torch.save(stored, get_checkpoint_path(run_directory))


def load_matching_tensors(network: nn.Module, tensors: dict[str, Tensor]) -> None:
    """Load the `tensors` whose name and shape match `network`, and leave its others unchanged."""
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    matching = {
        name: tensor for name, tensor in tensors.items() if shapes.get(name) == tensor.shape
    }
    network.load_state_dict(matching, strict=False)
