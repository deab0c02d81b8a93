"""Every stage of every model, for a few steps on a small subset of the real data."""

import json

import pandas as pd
import pytest
import timm
import torch

from engine.hms.model import Hms
from engine.sail.model import Sail
from engine.slots.model import Slots
from tests.support.short_training import run_training_command, shorten_training
from training.checkpoints import load_checkpoint
from training.configs import SAIL
from training.trainer import SeedSampler


@pytest.fixture(scope="module")
def subset(data, tmp_path_factory):
    """A data directory with a few training and validation rows of each kind."""
    directory = tmp_path_factory.mktemp("data")
    for name in ("oct", "fundus"):
        (directory / name).symlink_to((data / name).resolve())

    def copy_rows(name, group_columns, rows_per_group, required_images=()):
        rows = pd.read_csv(data / f"{name}.csv").query("split != 'test'")
        ranks = rows.groupby(["split", *group_columns], dropna=False).cumcount()
        rows = rows[(ranks < rows_per_group) | rows.isin(required_images).any(axis=1)]
        rows.to_csv(directory / f"{name}.csv", index=False)
        return rows

    scans = copy_rows("oct_scans", ["source", "diagnosis"], 1)
    copy_rows("oct_layers", ["source"], 2)
    copy_rows("fundus_anatomy", ["source"], 1)
    pairs = copy_rows("fundus_pairs", ["normal", "glaucoma"], 1)
    bridge_patients = scans["patient"][scans["diagnosis"].str.endswith("PDR")]
    copy_rows(
        "fundus_photos", ["source", "dr_grade"], 1, [*pairs["od"], *pairs["os"], *bridge_patients]
    )
    return directory


@pytest.fixture(autouse=True)
def use_short_offline_training(monkeypatch):
    """Also replace the ImageNet weights with random ones, so that nothing is downloaded."""
    create_model = timm.create_model
    shorten_training(monkeypatch)
    monkeypatch.setattr(
        timm,
        "create_model",
        lambda name, pretrained=False, **options: create_model(name, **options),
    )


@pytest.fixture
def run_with_interruption(subset, tmp_path, monkeypatch):
    """A function that runs a model's command, interrupts a stage, and runs the command again.

    It checks that the second run repeats no earlier work, and returns the weights directory.
    """

    def run_model_command(model_name, overrides, interrupted_stage):
        run_directory, overrides_path = tmp_path / "run", tmp_path / "overrides.toml"
        overrides_path.write_text(overrides)
        arguments = subset, run_directory, "--training-config", overrides_path, "--no-evaluate"
        iterate_seeds = SeedSampler.__iter__

        def fail_in_stage(sampler):
            if sampler.module.trainer.checkpoint_callback.dirpath.endswith(interrupted_stage):
                raise InterruptedError
            return iterate_seeds(sampler)

        with monkeypatch.context() as patch:
            patch.setattr(SeedSampler, "__iter__", fail_in_stage)
            with pytest.raises(InterruptedError):
                run_training_command(model_name, *arguments)
        assert not (run_directory / "weights").exists()
        outputs = [
            path for path in run_directory.rglob("*") if path.suffix in (".ckpt", ".npz", ".pt")
        ]
        modification_times = [path.stat().st_mtime_ns for path in outputs]
        assert outputs

        assert run_training_command(model_name, *arguments) == 0
        assert [path.stat().st_mtime_ns for path in outputs] == modification_times
        return run_directory / "weights"

    return run_model_command


def test_sail_stage_commands_train_resume_and_export(subset, tmp_path):
    config_path, layers, findings = (tmp_path / name for name in ("net.json", "layers", "findings"))
    network = {"size": [96, 128], "grid": [48, 64], "findings": ["amd", "erm"]}
    config_path.write_text(json.dumps(network))
    for epochs in (1, 2):
        options = "--epochs", epochs, "--config", config_path
        assert run_training_command("sail.layers", subset, layers, *options) == 0
    assert load_checkpoint(layers).step_count == 4
    assert len(pd.read_csv(layers / "logs/version_1/metrics.csv")) == 1
    assert run_training_command("sail.findings", subset, layers, findings, "--epochs", 1) == 0
    assert run_training_command("sail.export", subset, findings, "--out", tmp_path) == 0

    card = Sail.load(tmp_path).card
    assert list(card.thresholds) == ["amd", "erm"]
    assert len(card.commands) == 3
    expected = SAIL.findings.apply_overrides(epochs=1).model_dump()
    assert load_checkpoint(findings).history[-1].hyperparameters == expected


def test_one_command_trains_sail_and_resumes(run_with_interruption):
    overrides = """
        network = { size = [96, 128], grid = [48, 64], lesions = true }
        layers.epochs = 1
        findings.epochs = 1
        refined = [{ epochs = 1, learning_rate = 1e-4, batch_size = 2 }]
    """
    card = Sail.load(run_with_interruption("sail", overrides, "findings")).card
    assert (card.config.size, card.config.lesions) == ((96, 128), True)
    assert [command.split()[2] for command in card.commands] == ["training.sail"]


def test_one_command_trains_hms_on_another_backbone_and_resumes(
    run_with_interruption, monkeypatch, healthy
):
    monkeypatch.setattr("training.hms.bridge.STEP_COUNT", 2)
    monkeypatch.setattr("training.hms.bridge_validation.FOLD_COUNT", 2)
    monkeypatch.setattr("training.hms.bridge_validation.VIEWS_PER_SCAN", 2)
    overrides = """
        network = { backbone = "resnet18", scan_size = [96, 128], photo_size = 96 }
        parent.epochs = 1
        penalised = { epochs = 1, coactivation = 0.1 }
        amd.epochs = 1
        dr.epochs = 1
    """
    hms = Hms.load(run_with_interruption("hms", overrides, "amd"))
    assert hms.predict(healthy).findings["dme"].evidence.shape == (3, 4)
    assert hms.card.bridge["scans"] > 0


def test_one_command_trains_slots_on_a_local_backbone_and_resumes(
    run_with_interruption, subset, tmp_path, monkeypatch
):
    name, backbone_path = "vit_tiny_patch16_224", tmp_path / "backbone.pth"
    tensors = timm.create_model(name, num_classes=0).state_dict()
    # RETFound's checkpoint has this structure.
    torch.save({"model": tensors | {"decoder_pred.bias": torch.zeros(3)}}, backbone_path)
    monkeypatch.setattr("engine.slots.quality.list_flags", lambda *_: ())  # untrained checks
    backbone = f"backbone = '{name}', backbone_file = '{backbone_path}', size = 128"
    overrides = f"""
        network = {{ {backbone}, stem = 10, findings = ["normal", "glaucoma"] }}
        teacher = {{ step_count = 4, network = {{ {backbone} }} }}
        bank.unpaired_count = 4
        pretrain.epochs = 1
        frozen.epochs = 1
        findings.epochs = 1
    """
    slots = Slots.load(run_with_interruption("slots", overrides, "findings"))
    assert list(slots.card.thresholds) == ["normal", "glaucoma"]
    assert slots.card.anchored
    assert "disc" not in slots.slot_names  # no slot reaches the Dice that a name requires
    class_token = slots.network.backbone.vit.cls_token.float().cpu()
    assert torch.allclose(class_token, tensors["cls_token"], atol=1e-7)

    # Without --bank, the stage command augments every view and runs the stem itself.
    run_directory = tmp_path / "run"
    paths = run_directory / "zones.npz", run_directory / "pretrain", tmp_path / "online"
    assert run_training_command("slots.findings", subset, *paths, "--epochs", 1) == 0
    assert load_checkpoint(tmp_path / "online").step_count == 2
