"""Quality flags: a code for logic, and a sentence for people."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self

from engine.codes import FlagCode
from engine.messages import FLAG_TEXTS


class Flag(str):
    """The sentence for `code`. It is a string, so that it can be printed and stored as it is."""

    code: FlagCode
    parameters: dict[str, object]

    def __new__(cls, code: FlagCode, **parameters: object) -> Self:
        flag = super().__new__(cls, FLAG_TEXTS[code].format(**parameters))
        flag.code, flag.parameters = code, parameters
        return flag

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), self.code, **self.parameters), ()

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls(FlagCode.STORED, text=text)


def has_flag(flags: Iterable[Flag], *codes: FlagCode) -> bool:
    return any(flag.code in codes for flag in flags)
