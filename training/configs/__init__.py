"""The shipped training configuration of each model, and the settings of each data source."""

import tomllib
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from engine.errors import Refusal
from training.configs.schema import (
    HmsTrainingConfig,
    SailTrainingConfig,
    SlotsTrainingConfig,
    SourceConfig,
    TrainingConfig,
)

CONFIG_DIRECTORY = Path(__file__).parent


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise Refusal(f"{path}: cannot read this TOML file ({error}).") from None


def _merge_tables(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = base | overrides
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge_tables(base[key], value)
    return merged


def load_training_config[T: TrainingConfig](
    schema: type[T], overrides_path: Path | None = None
) -> T:
    """Return the shipped configuration, with each key that the TOML at `overrides_path` sets."""
    path = CONFIG_DIRECTORY / f"{schema.model_name}.toml"
    values = _merge_tables(_read_toml(path), _read_toml(overrides_path) if overrides_path else {})
    try:
        return schema.model_validate(values)
    except ValidationError as errors:
        error = errors.errors()[0]
        key = ".".join(map(str, error["loc"]))
        raise Refusal(f"{overrides_path or path}: invalid `{key}`: {error['msg']}.") from None


SAIL = load_training_config(SailTrainingConfig)
HMS = load_training_config(HmsTrainingConfig)
SLOTS = load_training_config(SlotsTrainingConfig)

_DEFAULT_SOURCE = SourceConfig()
_SOURCES: dict[Hashable, SourceConfig] = {
    name: SourceConfig(**values)
    for name, values in _read_toml(CONFIG_DIRECTORY / "sources.toml").items()
}


def get_source_config(name: Hashable) -> SourceConfig:
    """Return the settings of the source `name`, or the defaults if sources.toml lacks it."""
    return _SOURCES.get(name, _DEFAULT_SOURCE)
