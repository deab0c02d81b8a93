"""What the user supplied and no model analysed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Self

from engine.codes import InputProblem
from engine.errors import InputError, Refusal


@dataclass(frozen=True)
class Origin:
    """The file that an image came from. Its `name` is for messages, and never for a result."""

    input: int = 0  # the index of the given path
    name: str = field(default="The picture", repr=False)
    in_directory: bool = False


UNKNOWN_ORIGIN = Origin()


@dataclass(frozen=True)
class Omission:
    """One entry of `not_analysed`."""

    origin: Origin
    code: InputProblem
    message: str  # a sentence that names no file
    cause: str = field(default="", compare=False)  # the end of `message`, for a refusal

    @classmethod
    def from_error(cls, origin: Origin, error: InputError, subject: str = "A file") -> Self:
        message = f"{subject} in input {origin.input} was skipped: {error}"
        return cls(origin, error.code, message, str(error))


def check_inputs_were_used(omissions: Sequence[Omission], used_origins: Iterable[Origin]) -> None:
    """Raise `Refusal` if nothing is usable, or if a file that the user named gave nothing."""
    used = set(used_origins)
    unused = [omission for omission in omissions if omission.origin not in used]
    unused.sort(
        key=lambda one: (not one.code.may_show_retina, one.code == InputProblem.UNRECOGNISED_PANEL)
    )
    for omission in unused:
        is_tolerated = used and omission.code == InputProblem.METADATA
        if not omission.origin.in_directory and not is_tolerated:
            raise Refusal(f"{omission.origin.name}: {omission.cause}")
    if unused and not used:
        directory = PurePath(unused[0].origin.name).parent
        raise Refusal(f"{describe_empty_directory(directory)} {unused[0].message}")


def describe_empty_directory(directory: PurePath) -> str:
    return f"{directory}: no usable B-scan or photograph in this folder."
