"""One fine-tuning job, and the transfer of trained tensors to a network with other classes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from engine.cards import Card
from engine.weights import Weights
from training.checkpoints import load_matching_tensors, save_initial_checkpoint
from training.concurrency import create_once
from training.finetune.tasks import FinetuneTask


@dataclass(frozen=True)
class FinetuneJob[CardType: Card]:
    initial_weights: Weights[CardType]
    task: FinetuneTask
    epochs: int
    work_directory: Path  # deleted when the job succeeds
    command: str

    @property
    def data_directory(self) -> Path:
        return self.work_directory / "data"

    def create_initial_run(self, name: str, config: Any, tensors: dict[str, Tensor]) -> Path:
        """Write a run with the dataclass `config` and `tensors`, and return its directory."""
        save_run = partial(save_initial_checkpoint, asdict(config), tensors)
        return create_once(self.work_directory / f"{name}-start", save_run)


def transfer_tensors(
    network: nn.Module,
    tensors: dict[str, Tensor],
    head_prefixes: tuple[str, ...] = (),
    old_classes: Sequence[str] = (),
    new_classes: Sequence[str] = (),
) -> dict[str, Tensor]:
    """Load the matching `tensors` into `network`, and return its state.

    A tensor under `head_prefixes` has one row per class, and its rows are matched by class name.
    """
    body = {name: tensor for name, tensor in tensors.items() if not name.startswith(head_prefixes)}
    load_matching_tensors(network, body)
    state = network.state_dict()
    for name in state:
        if name.startswith(head_prefixes):
            for label in set(old_classes) & set(new_classes):
                state[name][new_classes.index(label)] = tensors[name][old_classes.index(label)]
    return state
