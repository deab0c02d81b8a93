"""Load and save a model's weights with the card that describes them."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, overload

from pydantic import ValidationError

import assets
from engine.cards import CARD_FORMAT, CARD_TYPES, Card, HmsCard, SailCard, SlotsCard, migrate_card
from engine.errors import Refusal
from engine.storage.atomic import check_replaceable, write_atomically

if TYPE_CHECKING:  # a card is read without torch, which takes seconds to import
    from torch import Tensor

SHIPPED_DIRECTORY = assets.DIRECTORY / "weights"
MODEL_NAMES = tuple(CARD_TYPES)
WEIGHTS_SUFFIXES = (".safetensors", ".json", ".md")
REMEDY = "Reinstall RetinaLens, or train the model as docs/training.md describes."


@dataclass(frozen=True)
class Weights[CardType: Card]:
    tensors: dict[str, Tensor]
    card: CardType


def _compute_hash(packed: bytes) -> str:
    return hashlib.sha256(packed).hexdigest()[:16]


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise Refusal(f"{path}: the model's weights are missing. {REMEDY}") from None


@overload
def load_card(directory: Path, model: Literal["sail"]) -> SailCard: ...
@overload
def load_card(directory: Path, model: Literal["hms"]) -> HmsCard: ...
@overload
def load_card(directory: Path, model: Literal["slots"]) -> SlotsCard: ...
@overload
def load_card(directory: Path, model: str) -> Card: ...
def load_card(directory: Path, model: str) -> Card:
    path = directory / f"{model}.json"
    try:
        document = json.loads(_read_file(path))
        if document["format"] > CARD_FORMAT:
            raise Refusal(f"{path}: these weights need a newer RetinaLens.")
        return CARD_TYPES[model].model_validate(migrate_card(model, document))
    except ValidationError as errors:
        error = errors.errors()[0]
        detail = f"{'.'.join(map(str, error['loc'])) or 'card'}: {error['msg']}"
        raise Refusal(f"{path}: not a model's card ({detail}). {REMEDY}") from None
    except json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError:
        raise Refusal(f"{path}: not a model's card. {REMEDY}") from None


@overload
def load_weights(directory: Path, model: Literal["sail"]) -> Weights[SailCard]: ...
@overload
def load_weights(directory: Path, model: Literal["hms"]) -> Weights[HmsCard]: ...
@overload
def load_weights(directory: Path, model: Literal["slots"]) -> Weights[SlotsCard]: ...
@overload
def load_weights(directory: Path, model: str) -> Weights[Card]: ...
def load_weights(directory: Path, model: str) -> Weights[Card]:
    import safetensors.torch

    path = directory / f"{model}.safetensors"
    card, packed = load_card(directory, model), _read_file(path)
    if _compute_hash(packed) != card.hash:
        raise Refusal(f"{path}: not the weights of its card. {REMEDY}")
    return Weights(safetensors.torch.load(packed), card)


@contextmanager
def report_mismatch(directory: Path, model: str) -> Iterator[None]:
    """Turn any failure to build `model` from its card and tensors into a one-line `Refusal`."""
    try:
        yield
    except Refusal:
        raise
    except (RuntimeError, LookupError, TypeError, ValueError, AssertionError) as error:
        if type(error).__name__ in ("OutOfMemoryError", "AcceleratorError"):
            raise
        message = f"{directory / model}.json: the weights do not fit this card. {REMEDY}"
        raise Refusal(message) from error


def check_weights_replaceable(directory: Path, model: str) -> None:
    """Raise `Refusal` unless any files of `model` in `directory` belong to one of our cards."""

    def is_own(path: Path) -> bool:
        try:
            card = load_card(directory, model)
        except Refusal:
            return False
        if path.suffix == ".safetensors":
            return _compute_hash(path.read_bytes()) == card.hash
        return card.hash.encode() in path.read_bytes()

    for suffix in WEIGHTS_SUFFIXES:
        check_replaceable(directory / f"{model}{suffix}", is_own)


def _encode_card(card: Card) -> bytes:
    return (json.dumps(card.model_dump(), indent=1) + "\n").encode()


def save_card(directory: Path, model: str, card: Card) -> None:
    write_atomically(directory, {f"{model}.json": _encode_card(card)})


def save_packed_weights(directory: Path, model: str, packed: bytes, card: Card) -> None:
    """`packed` is the content of a safetensors file."""
    check_weights_replaceable(directory, model)
    encoded_card = _encode_card(card.model_copy(update={"hash": _compute_hash(packed)}))
    write_atomically(directory, {f"{model}.safetensors": packed, f"{model}.json": encoded_card})
    (directory / f"{model}.md").unlink(missing_ok=True)  # it describes the replaced weights


def save_weights(directory: Path, model: str, weights: Weights[Card]) -> None:
    """Save floating-point tensors as fp16."""
    import safetensors.torch

    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous()
        for name, tensor in weights.tensors.items()
    }
    save_packed_weights(directory, model, safetensors.torch.save(tensors), weights.card)
