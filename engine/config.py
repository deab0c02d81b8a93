"""The base class of the models' configurations."""

from typing import Any, Self

from pydantic import ConfigDict


class Config:
    """For a frozen dataclass whose field names are keys of a card."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(**{k: tuple(v) if isinstance(v, list) else v for k, v in values.items()})
