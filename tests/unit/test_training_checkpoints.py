"""Resuming, and the files of version 0.6.0.

That version's own `fit` and view classes wrote the two files in `VERSION_0_6_DIRECTORY`.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from engine import Refusal
from tests.support.short_training import shorten_training, train_linear_stage
from training.checkpoints import load_checkpoint
from training.configs import SAIL
from training.configs.schema import ParentStageConfig, StageConfig
from training.history import get_coactivation, get_excluded_sources, get_hyperparameter_values
from training.pipeline import Pipeline
from training.slots.feature_bank import FeatureBank
from training.trainer import SeedSampler

VERSION_0_6_DIRECTORY = Path(__file__).parents[1] / "fixtures/version_0_6_0/training"
TWO_EPOCHS = StageConfig(epochs=2, learning_rate=1e-2, batch_size=2)


@pytest.fixture(autouse=True)
def use_short_epochs(monkeypatch):
    shorten_training(monkeypatch)


@pytest.fixture
def pipeline(tmp_path):
    return Pipeline(tmp_path, tmp_path / "run", tmp_path / "weights", "command")


def test_hyperparameters_come_from_the_checkpoint_not_from_its_command(tmp_path):
    config = ParentStageConfig(
        epochs=1, learning_rate=1e-3, batch_size=2, coactivation=0.3, excluded_sources=("a",)
    )
    train_linear_stage(None, tmp_path, config, "train --coactivation 9 --without b")
    history = load_checkpoint(tmp_path).history
    assert get_coactivation(history) == 0.3
    assert get_excluded_sources(history) == {"a"}


def test_a_version_0_6_checkpoint_loads_with_its_hyperparameters():
    checkpoint = load_checkpoint(VERSION_0_6_DIRECTORY)
    assert checkpoint.config == {"width": 2}
    assert checkpoint.tensors["weight"].shape == (1, 2)
    assert get_coactivation(checkpoint.history) == 0.2
    assert get_excluded_sources(checkpoint.history) == {"unam", "kermany"}
    assert get_hyperparameter_values(checkpoint.history, "augment_appearance") == [False, True]


@pytest.mark.filterwarnings("ignore:The dirpath has changed")
def test_a_version_0_6_run_resumes(tmp_path):
    shutil.copy(VERSION_0_6_DIRECTORY / "latest.ckpt", tmp_path)
    train_linear_stage(None, tmp_path, TWO_EPOCHS, "command")
    assert load_checkpoint(tmp_path).step_count == 4
    assert len((tmp_path / "logs/version_0/metrics.csv").read_text().splitlines()[1:]) == 1


@pytest.mark.parametrize(("is_paired", "first_value"), [(True, 0), (False, 10)])
def test_a_version_0_6_feature_bank_loads(is_paired, first_value):
    bank = FeatureBank(VERSION_0_6_DIRECTORY / "bank.pt", pair_probability=float(is_paired))
    item = bank.sample_item(np.random.default_rng(0))
    views = item.views
    tensors = views.pixels, views.field_fractions, views.colours, views.zone_fractions
    values = [tensor.max().item() for tensor in (*tensors, views.labels, views.checks, item.labels)]
    assert item.is_paired is is_paired
    assert values == list(range(first_value, first_value + 7))


def test_an_interrupted_stage_resumes_to_the_same_weights(pipeline, monkeypatch):
    iterate_seeds = SeedSampler.__iter__

    def fail_in_second_epoch(sampler):
        if sampler.module.current_epoch == 1:
            raise InterruptedError
        return iterate_seeds(sampler)

    with monkeypatch.context() as patch:
        patch.setattr(SeedSampler, "__iter__", fail_in_second_epoch)
        with pytest.raises(InterruptedError):
            pipeline.train_stage("resumed", train_linear_stage, TWO_EPOCHS)
    assert load_checkpoint(pipeline.run_directory / "resumed").step_count == 2
    resumed, uninterrupted = (
        load_checkpoint(pipeline.train_stage(name, train_linear_stage, TWO_EPOCHS))
        for name in ("resumed", "uninterrupted")
    )
    assert torch.equal(resumed.tensors["weight"], uninterrupted.tensors["weight"])


def test_a_complete_stage_is_skipped(pipeline):
    pipeline.train_stage("stage", train_linear_stage, TWO_EPOCHS)
    pipeline.train_stage("stage", lambda *_: pytest.fail("trained twice"), TWO_EPOCHS)


def test_a_run_refuses_to_resume_with_another_configuration(pipeline):
    pipeline.prepare_directory(SAIL)
    pipeline.prepare_directory(SAIL)
    with pytest.raises(Refusal, match="another configuration"):
        pipeline.prepare_directory(SAIL.apply_overrides(layers=TWO_EPOCHS))


def test_foreign_files_in_the_weights_directory_are_refused_before_training(pipeline):
    pipeline.weights_directory.mkdir()
    (pipeline.weights_directory / "sail.md").write_text("my notes")
    with pytest.raises(Refusal, match=r"sail\.md"):
        pipeline.prepare_directory(SAIL)
    assert not pipeline.run_directory.exists()
