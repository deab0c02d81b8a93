"""The models in use. Each is loaded once, when first needed, because its imports take seconds."""

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cards import Card
from engine.errors import Refusal
from engine.weights import MODEL_NAMES, SHIPPED_DIRECTORY, load_card, report_mismatch

if TYPE_CHECKING:
    import torch

    from engine.hms.model import Hms
    from engine.sail.model import Sail
    from engine.slots.model import Slots

type ModelLoader[Model] = Callable[[Path, torch.device | None], Model]

_directories = dict.fromkeys(MODEL_NAMES, SHIPPED_DIRECTORY)
_device: torch.device | None = None  # None selects the best


def use_weights(folder: str | Path | None) -> None:
    """Use the models in `folder` instead of the shipped ones from now on. None restores those."""
    directories = dict.fromkeys(MODEL_NAMES, SHIPPED_DIRECTORY)
    if folder is not None:
        directory = Path(folder).resolve()
        models = [model for model in MODEL_NAMES if any(directory.glob(f"{model}.*"))]
        if not models:
            raise Refusal(f"{directory}: no weights here. Give the folder that `train` wrote.")
        for model in models:
            load_card(directory, model)
            directories[model] = directory
    _directories.update(directories)


def use_device(name: str | None) -> None:
    """Run the models on `name`: cpu, mps, cuda or cuda:N. None or auto selects the best."""
    global _device
    if name is None or name == "auto":
        _device = None
    else:
        from engine.device import parse_device

        _device = parse_device(name)


def get_selected_device() -> torch.device:
    from engine.device import select_best_device

    return _device or select_best_device()


def get_weights_directory(model: str) -> Path:
    return _directories[model]


def get_card(model: str) -> Card:
    return load_card(_directories[model], model)


def _cache_model[Model](model: str) -> Callable[[ModelLoader[Model]], Callable[[], Model]]:
    """Turn a loader into a thread-safe getter, for the selected directory and device."""

    def decorate_loader(load_model: ModelLoader[Model]) -> Callable[[], Model]:
        lock, load_cached = threading.Lock(), cache(load_model)

        def get_model() -> Model:
            with lock, report_mismatch(_directories[model], model):
                return load_cached(_directories[model], _device)

        return get_model

    return decorate_loader


@_cache_model("sail")
def get_sail(directory: Path, device: torch.device | None) -> Sail:
    from engine.sail.model import Sail

    return Sail.load(directory, device)


@_cache_model("hms")
def get_hms(directory: Path, device: torch.device | None) -> Hms:
    from engine.hms.model import Hms

    return Hms.load(directory, device)


@_cache_model("slots")
def loaded_slots(directory: Path, device: torch.device | None) -> Slots:
    """Return Anatomy-Slot. The first call on a machine downloads its backbone."""
    from engine.slots.model import Slots

    return Slots.load(directory, device)


def needs_backbone_download() -> bool:
    try:
        load_card(_directories["slots"], "slots").config.fetch_backbone(download=False)
    except Refusal:
        return True
    return False
