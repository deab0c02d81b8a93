"""Runs all the stages of one model in one directory, and resumes after an interruption."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from engine.errors import Refusal
from engine.weights import check_weights_replaceable
from training.concurrency import create_once
from training.configs.schema import StageConfig, TrainingConfig
from training.trainer import is_stage_complete

CONFIG_FILE_NAME = "training_config.json"


@dataclass(frozen=True)
class Pipeline:
    data_directory: Path
    run_directory: Path  # holds one subdirectory or file for each stage
    weights_directory: Path
    command: str

    def prepare_directory(self, config: TrainingConfig) -> None:
        """Record `config` in `run_directory`, or check that it equals the recorded one.

        With another configuration, completed stages would be skipped although they are stale.
        """
        if not self.data_directory.is_dir():
            raise Refusal(f"{self.data_directory}: the data directory does not exist.")
        check_weights_replaceable(self.weights_directory, config.model_name)
        self.run_directory.mkdir(parents=True, exist_ok=True)
        encoded = config.model_dump_json(indent=1, exclude={"finetune", "evaluation"}).encode()
        path = self.run_directory / CONFIG_FILE_NAME
        create_once(path, lambda temporary_path: temporary_path.write_bytes(encoded))
        if path.read_bytes() != encoded:
            raise Refusal(
                f"{self.run_directory}: this run has another configuration, recorded in "
                f"{CONFIG_FILE_NAME}. Resume it with that configuration, or use a new directory."
            )

    def create_file(self, name: str, write: Callable[[Path, Path], None]) -> Path:
        """Call `write(data_directory, output_path)` unless the file `name` exists."""
        return create_once(self.run_directory / name, lambda path: write(self.data_directory, path))

    def train_stage(
        self, name: str, train: Callable[..., None], config: StageConfig, **inputs: object
    ) -> Path:
        """Call `train` with `inputs` unless the stage is complete. Return its run directory."""
        stage_directory = self.run_directory / name
        if not is_stage_complete(stage_directory, config):
            train(self.data_directory, stage_directory, config, self.command, **inputs)
        return stage_directory
