"""The papers' variants are configurations that run."""

import typing
from dataclasses import replace

import pytest
import timm
import torch

from engine.hms.bridge import merge_dr_stages
from engine.hms.config import HmsConfig
from engine.hms.model import Hms
from engine.hms.network import HmsNetworks
from engine.preprocessing.field_of_view import FieldOfView
from engine.sail.config import SailConfig
from engine.sail.network import SailNetwork
from engine.slots.config import CHECKS, SlotsConfig
from engine.slots.network import SlotsNetwork
from engine.weights import SHIPPED_DIRECTORY, Weights, load_weights
from training.hms import bridge
from training.slots.baseline import BASELINE_KINDS, BaselineNetwork
from training.slots.dataset import SlotsItem, TrainingView
from training.slots.evaluation import UncheckedSlots
from training.slots.module import SlotsModule


@pytest.mark.parametrize(
    ("fusion", "expected_branches"),
    [
        ("encoder", {"semantic"}),
        ("decoder", {"structural"}),
        *(
            (fusion, {"semantic", "structural"})
            for fusion in ("gate", "merge", "multiply", "channel_multiply")
        ),
    ],
)
def test_each_fusion_uses_its_own_features(fusion, expected_branches):
    torch.manual_seed(0)
    network = SailNetwork(SailConfig(fusion=fusion, size=(64, 64), grid=(32, 32)))
    network(torch.randn(2, 1, 64, 64)).sum().backward()
    used_branches = {
        name
        for name in ("semantic", "structural")
        if network.fusion.get_submodule(name).weight.grad is not None
    }
    assert used_branches == expected_branches


@pytest.mark.parametrize("backbone", ["resnet34", "convnext_tiny"])
def test_hms_predicts_with_each_backbone(hms, healthy, backbone):
    config = HmsConfig(backbone=backbone, scan_size=(64, 96))
    thresholds = dict.fromkeys(config.findings, 0)  # routes every scan to the stagers
    card = hms.card.model_copy(update={"config": config, "thresholds": thresholds})
    result = Hms(Weights(HmsNetworks(config).state_dict(), card)).predict(healthy)
    assert sum(result.amd_stage.probabilities.values()) == pytest.approx(1)
    assert result.findings["dme"].evidence.shape == (2, 3)


def test_excluding_any_one_loss_changes_the_bridge(monkeypatch):
    monkeypatch.setattr(bridge, "STEP_COUNT", 3)
    torch.manual_seed(0)
    pairs = bridge.PairedEmbeddings(*torch.randn(2, 40, 16), torch.arange(40), torch.arange(40) % 2)
    head, exclusions = torch.nn.Linear(16, 5), (None, *typing.get_args(bridge.BridgeLoss))
    bridges = [bridge.train_bridge(pairs, head, excluded) for excluded in exclusions]
    assert len({trained.project[0].weight.numpy().tobytes() for trained in bridges}) == 8


def test_the_bridge_transfers_a_stage_to_eyes_that_it_was_not_trained_on():
    torch.manual_seed(0)
    stages, head = torch.arange(200) % 2, torch.nn.Linear(32, 5, bias=False).requires_grad_(False)
    head.weight.zero_()[[1, 4], 0] = torch.tensor([-1.0, 1])
    scans, photos = torch.randn(2, 200, 32)
    scans[:, 10:20] += 3 * stages[:, None]
    photos[:, 0] += 6 * stages - 3
    pairs = bridge.PairedEmbeddings(scans[:150], photos[:150], torch.arange(150), stages[:150])
    trained = bridge.train_bridge(pairs, head)
    predicted = merge_dr_stages(head(trained(scans[150:]))).argmax(1)
    assert (predicted == stages[150:]).float().mean() > 0.9


@pytest.fixture(scope="module")
def tiny_config(tmp_path_factory):
    name, path = "vit_tiny_patch16_224", tmp_path_factory.mktemp("backbone") / "tiny.pth"
    torch.save(timm.create_model(name, num_classes=0).state_dict(), path)
    return SlotsConfig(backbone=name, backbone_file=str(path), size=64, stem=11)


@pytest.mark.parametrize(
    "overrides",
    [
        *({"baseline": kind} for kind in BASELINE_KINDS),
        *({"slots": count} for count in (2, 16)),
        {"bilateral": False},
        {"reconstruction": 0},
    ],
    ids=str,
)
def test_each_ablation_of_anatomy_slot_runs_a_training_step(tiny_config, overrides):
    config = replace(tiny_config, **overrides)
    network = SlotsNetwork(config)
    network.baseline, token_count = BaselineNetwork(config), len(network.backbone.grid.kept)
    shapes = (64, 64, 3), (token_count,), (token_count, 3), (token_count, 8), (8,), (len(CHECKS),)
    views = TrainingView(*(torch.rand(2, 2, *shape) for shape in shapes))
    module = SlotsModule(
        network, None, {"": 1e-3}, [], use_anchors=False, positive_weights=torch.ones(8)
    )
    losses = module.compute_losses(SlotsItem(views, torch.tensor([True, False]), torch.ones(2, 8)))
    sum(losses.values()).backward()
    baseline_parameters = network.baseline.classify.parameters()
    assert all(parameter.grad.isfinite().all() for parameter in baseline_parameters)
    assert (losses["reconstruction"] > 0) == bool(config.reconstruction)
    assert ("baseline_reconstruction" in losses) == (config.baseline == "reconstructing")

    states, contents = torch.rand(1, 2, config.slots, 96), torch.rand(2, 1, 2, config.slots, 256)
    contents[1, :, 0] = contents[0, :, 0]  # only the fellow eye differs
    first_eye_logits = [
        network.comparison.eval()(states, content, torch.tensor([True]))[0][:, 0]
        for content in contents
    ]
    assert torch.equal(*first_eye_logits) != config.bilateral


@pytest.mark.parametrize("centred_count", [0, 192])
def test_only_centred_activations_ignore_an_offset_of_all_tokens(tiny_config, centred_count):
    torch.manual_seed(0)
    network = SlotsNetwork(replace(tiny_config, centred=centred_count)).eval().requires_grad_(False)
    stem_tokens = network.backbone.run_stem(torch.rand(1, 64, 64, 3))
    field_fractions = torch.ones(1, len(network.backbone.grid.kept))
    before = network.encode_image(stem_tokens, field_fractions).activations
    network.backbone.centre += 1
    after = network.encode_image(stem_tokens, field_fractions).activations
    is_unchanged = torch.isclose(before, after, atol=1e-4).all(1)[0]
    assert is_unchanged[:centred_count].all()
    assert is_unchanged[centred_count:].float().mean() < 0.5


def test_slots_with_untrained_checks_are_scored_instead_of_refused(left_eye):
    weights = load_weights(SHIPPED_DIRECTORY, "slots")
    zeroed = {
        name: 0 * tensor for name, tensor in weights.tensors.items() if name.startswith("inspect")
    }
    slots = UncheckedSlots(replace(weights, tensors=weights.tensors | zeroed))
    assert slots.slot_names.index("disc") in slots.predict(FieldOfView.from_pixels(left_eye)).labels
