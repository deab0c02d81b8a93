"""HMS with the shipped weights: routing, the bridge's gate, calibration and Grad-CAM."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import pytorch_grad_cam
import torch
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from scipy.special import expit

from engine.hms.config import HmsConfig
from engine.hms.model import Hms
from engine.hms.network import HmsNetworks
from engine.layers import resize_map
from engine.optimization import optimize_for_inference, restore_network
from engine.preprocessing.field_of_view import FieldOfView
from engine.weights import SHIPPED_DIRECTORY, Weights, load_weights
from training.benchmarks.volume import ParentCamAdapter


@pytest.fixture(scope="module")
def eager_networks(hms):
    """The shipped networks in float32, without inference optimisations."""
    tensors = load_weights(SHIPPED_DIRECTORY, "hms").tensors
    return restore_network(lambda: HmsNetworks(hms.config), tensors)


def override_card(hms, **fields):
    """Return a copy of `hms` that shares its networks and has other card `fields`."""
    model = copy.copy(hms)
    model.card = hms.card.model_copy(update=fields)
    return model


def get_positive_names(result):
    """Return the positive findings, including "normal"."""
    return {name for name, finding in result.findings.items() if finding.positive}


def test_oedema_is_routed_to_the_bridge_and_no_other_stager_runs(hms, oedema, healthy):
    calls = []
    hooks = [
        getattr(hms, name).register_forward_hook(lambda *_, name=name: calls.append(name))
        for name in ("parent", "amd", "dr", "bridge")
    ]
    healthy_result, oedema_result = hms.predict(healthy), hms.predict(oedema)
    for hook in hooks:
        hook.remove()
    assert calls == ["parent", "parent", "bridge"]
    assert get_positive_names(healthy_result) <= {"normal"}
    assert (healthy_result.amd_stage, healthy_result.dr_stage) == (None, None)
    assert get_positive_names(oedema_result) == {"dr", "dme"}
    assert oedema_result.amd_stage is None
    assert (oedema_result.dr_stage.stage, oedema_result.dr_stage.deferred) == (None, True)


def test_the_shipped_bridge_is_no_better_than_chance_and_defers_every_scan(hms, oedema):
    accuracy, lower_bound, upper_bound = hms.card.bridge["balanced accuracy"]
    assert lower_bound <= accuracy <= upper_bound
    assert lower_bound <= 0.5
    assert hms.card.gate is None
    most_similar = replace(hms.predict(oedema).dr_stage, similarity=1.0)
    assert (most_similar.stage, most_similar.deferred) == (None, True)


@pytest.mark.parametrize(
    ("gate_offset", "expected"), [(-0.01, ("npdr", False)), (0.01, (None, True))]
)
def test_a_gate_accepts_only_a_scan_whose_similarity_reaches_it(hms, oedema, gate_offset, expected):
    gate = hms.predict(oedema).dr_stage.similarity + gate_offset
    prediction = override_card(hms, gate=gate).predict(oedema).dr_stage
    assert (prediction.stage, prediction.deferred) == expected


def test_the_amd_stage_map_sums_to_the_stagers_log_odds(hms, eager_networks, oedema, healthy):
    stages, temperature = hms.config.amd_stages, hms.card.temperatures["amd"]
    scans = torch.cat([hms.prepare_scan(oedema), hms.prepare_scan(healthy)])
    stagings = hms.stage_amd(scans, hms.parent(scans).features)
    parent, stager, zeros = (
        eager_networks.parent,
        eager_networks.amd,
        torch.zeros(1, hms.parent.width),
    )
    (baseline,), _ = stager.classify_embeddings(stager.own.head(zeros), zeros, parent.head(zeros))
    scans = scans.float().cpu()
    expected = (stager(scans, parent(scans))[0] / temperature).softmax(1).tolist()
    for staging, probabilities in zip(stagings, expected, strict=True):
        assert list(staging.probabilities.values()) == pytest.approx(probabilities, abs=0.03)
        log_odds = np.log(staging.probabilities[staging.mapped] / staging.probabilities[stages[0]])
        assert staging.evidence.sum() + staging.bias == pytest.approx(log_odds, abs=1e-4)
        # The bias holds nothing of the scan, so the map accounts for all that the scan changes.
        contrast = float(baseline[stages.index(staging.mapped)] - baseline[0]) / temperature
        assert staging.bias == pytest.approx(contrast, abs=0.01)


def test_a_batch_stages_only_its_routed_slices_each_as_if_alone(hms, healthy):
    slices = np.stack([healthy, healthy[::-1], np.roll(healthy, 40, 0)])
    lowest, middle, _ = sorted(r.findings["amd"].probability for r in hms.predict_slices(slices))
    model = override_card(hms, thresholds=hms.card.thresholds | {"amd": (lowest + middle) / 2})
    results = model.predict_slices(slices)
    assert [bool(r.amd_stage) for r in results] == [r.findings["amd"].positive for r in results]
    assert sum(bool(result.amd_stage) for result in results) == 2
    for pixels, result in zip(slices, results, strict=True):
        if result.amd_stage:
            scan = hms.prepare_scan(pixels)
            (alone,) = hms.stage_amd(scan, hms.parent(scan).features)
            assert result.amd_stage.probabilities == pytest.approx(alone.probabilities, abs=0.02)


def test_normal_is_never_positive_together_with_a_disease(hms, oedema):
    model = override_card(hms, thresholds=hms.card.thresholds | {"normal": 0})
    assert get_positive_names(model.predict(oedema)) == {"dr", "dme"}


def test_the_optimized_parent_matches_eager_float32(hms, eager_networks, oedema):
    logits = eager_networks.parent(hms.prepare_scan(oedema).float().cpu()).logits[0].tolist()
    for logit, (name, finding) in zip(logits, hms.predict(oedema).findings.items(), strict=True):
        calibration = hms.card.calibration[name]
        expected = expit(calibration.slope * logit + calibration.intercept)
        assert finding.probability == pytest.approx(expected, abs=0.03)


def test_the_optimized_dr_stager_matches_eager_float32(hms, eager_networks, left_eye):
    field = FieldOfView.from_pixels(left_eye)
    logits = eager_networks.dr(hms.prepare_photo(field).float().cpu()).logits[0]
    expected = (logits / hms.card.temperatures["dr"]).softmax(0).tolist()
    assert list(hms.grade_photo(field).probabilities.values()) == pytest.approx(expected, abs=0.03)


def test_the_parents_evidence_map_matches_pytorch_grad_cam(hms, eager_networks, oedema):
    parent = copy.deepcopy(eager_networks.parent).requires_grad_()
    cam = pytorch_grad_cam.GradCAM(ParentCamAdapter(parent), [parent.features])
    target = ClassifierOutputTarget(hms.config.findings.index("dme"))
    (expected,) = cam(hms.prepare_scan(oedema).float().cpu(), [target])
    actual = resize_map(hms.predict(oedema).findings["dme"].evidence.clip(0), expected.shape)
    assert np.abs(actual / actual.max() - expected).max() < 0.06


@pytest.mark.parametrize("backbone", ["resnet18", "resnet34", "convnext_tiny", "efficientnet_b0"])
def test_another_backbone_and_five_amd_stages_need_only_a_card(hms, healthy, backbone):
    stages = ["early", "intermediate", "atrophy", "mnv", "fibrosis"]
    config = HmsConfig.from_json(
        {"backbone": backbone, "amd_stages": stages, "scan_size": [64, 64]}
    )
    networks = HmsNetworks(config)
    thresholds = dict.fromkeys(hms.config.findings, 0)
    card = hms.card.model_copy(update={"config": config, "thresholds": thresholds})
    result = Hms(Weights(networks.state_dict(), card)).predict(healthy)
    assert list(result.amd_stage.probabilities) == stages

    encoder, inputs = networks.parent.encoder, torch.randn(4, 1, 64, 64)
    with torch.no_grad():
        encoder(inputs)  # updates the running statistics that batch-norm folding uses
        optimized = copy.deepcopy(encoder.eval())
        optimize_for_inference(optimized, torch.float32)
        torch.testing.assert_close(optimized(inputs), encoder(inputs), atol=1e-3, rtol=1e-3)


@pytest.mark.xfail(reason="the shipped weights predict too high a stage", strict=True)
def test_the_built_in_healthy_photograph_has_no_retinopathy(hms, left_eye):
    assert hms.grade_photo(FieldOfView.from_pixels(left_eye)).stage == "none"
