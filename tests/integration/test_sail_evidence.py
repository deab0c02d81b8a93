"""SAIL's evidence maps, class activation maps and faithfulness curves."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.special import expit

from engine.anatomy import LAYERS
from engine.layers import resize_map
from engine.preprocessing.bscan import preprocess_bscan
from engine.sail.faithfulness import compute_curve_area, compute_sail_curves, create_random_map
from engine.sail.library_cams import CAM_CLASS_NAMES, TARGET_LAYERS, compute_library_cam
from engine.sail.maps import compute_maps

LIBRARY_METHODS = {"gradcam": "Grad-CAM", "gradcam_pp": "Grad-CAM++", "hirescam": "HiResCAM"}


@pytest.fixture(scope="module")
def oedema_result(sail, oedema):
    return sail.predict(oedema)


@pytest.fixture(scope="module")
def evidence_curves(sail, oedema, oedema_result):
    return compute_sail_curves(sail, oedema, "dme", oedema_result.findings["dme"].evidence)


@pytest.fixture(scope="module")
def random_curves(sail, oedema, oedema_result):
    random_map = create_random_map(oedema_result.findings["dme"].evidence.shape)
    return compute_sail_curves(sail, oedema, "dme", random_map)


def test_the_evidence_map_and_bias_sum_to_the_logit(oedema_result):
    for finding in oedema_result.findings.values():
        logit = finding.evidence.sum(dtype=float) + finding.bias
        assert expit(logit) == pytest.approx(finding.probability, abs=1e-6)


def test_layer_shares_match_those_of_the_full_size_mask(oedema, oedema_result):
    evidence = oedema_result.findings["dme"].evidence
    resized = Image.fromarray(evidence.clip(0)).resize(oedema.shape[::-1], Image.Resampling.NEAREST)
    mask = oedema_result.layers.render_mask(*oedema.shape)
    totals = np.bincount(mask.ravel(), np.ravel(resized), len(LAYERS))
    shares = oedema_result.attribute_map(evidence).layers
    assert list(shares.values()) == pytest.approx(totals / totals.sum(), abs=0.02)
    assert set(oedema_result.attribute_map(-abs(evidence)).layers.values()) == {0}


@pytest.mark.parametrize("method", LIBRARY_METHODS)
def test_each_cam_matches_pytorch_grad_cam(sail, oedema, method):
    inputs = torch.from_numpy(preprocess_bscan(oedema, sail.config.size))[None, None]
    maps = compute_maps(sail.network.head, sail.network.run_trunk(inputs).fused[0])[method].numpy()
    assert maps.max() > 0
    for name, cam in zip(sail.config.findings, maps, strict=True):
        expected = compute_library_cam(sail, oedema, name, LIBRARY_METHODS[method], "fusion")
        resized = resize_map(cam - cam.min(), expected.shape)
        actual = (resized - resized.min()) / (np.ptp(resized) or 1)
        np.testing.assert_allclose(actual, expected, atol=2e-3)


@pytest.mark.parametrize(
    ("method", "target_layer"), [*zip(CAM_CLASS_NAMES, TARGET_LAYERS * 2, strict=True)]
)
def test_a_library_cam_leaves_no_hook_on_the_shared_model(sail, oedema, method, target_layer):
    cam = compute_library_cam(sail, oedema, "dme", method, target_layer)
    assert cam.shape == sail.config.size
    assert cam.max() == pytest.approx(1, abs=1e-3)
    assert not any(module._forward_hooks for module in sail.network.modules())


def test_the_curves_meet_at_the_probability_of_the_whole_scan(oedema_result, evidence_curves):
    probability = pytest.approx(oedema_result.findings["dme"].probability, abs=1e-3)
    assert evidence_curves.deletion[0] == evidence_curves.insertion[-1] == probability


@pytest.mark.xfail(reason="the shipped weights lose to a smooth random map", strict=True)
def test_the_insertion_area_exceeds_a_random_maps(evidence_curves, random_curves):
    random_area = compute_curve_area(random_curves.insertion)
    assert compute_curve_area(evidence_curves.insertion) > random_area


@pytest.mark.xfail(reason="the shipped weights still detect oedema after blurring", strict=True)
def test_the_deletion_area_is_below_a_random_maps(evidence_curves, random_curves):
    assert compute_curve_area(evidence_curves.deletion) < compute_curve_area(random_curves.deletion)
