"""SAIL with the shipped weights: findings, optimisation, quality flags and loading."""

import copy
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skimage.data
import torch
from scipy.ndimage import gaussian_filter

from engine import Refusal
from engine.anatomy import FLUID
from engine.codes import FlagCode
from engine.optimization import optimize_for_inference
from engine.predictions import get_positive_findings
from engine.preprocessing.bscan import preprocess_bscan
from engine.sail.config import SailConfig
from engine.sail.model import Sail
from engine.sail.network import SailNetwork
from engine.weights import SHIPPED_DIRECTORY
from tests.support.inspection import list_codes


def draw_chest_radiograph():
    y, x = np.mgrid[-1:1:512j, -1:1:512j]
    lungs = ((abs(x) - 0.42) / 0.3) ** 2 + (y / 0.75) ** 2 < 1
    ribs = np.sin(34 * (y - 0.5 * x**2)) > 0.4
    return gaussian_filter((abs(x) < 0.85) * (190.0 - 140 * lungs + 45 * ribs * lungs), 4)


# Each function takes a valid B-scan and returns an image that is not one.
OUT_OF_DISTRIBUTION_IMAGES = {
    "face": lambda scan: skimage.data.astronaut()[30:230, 130:330, 1],
    "photograph": lambda scan: skimage.data.camera(),
    "text": lambda scan: skimage.data.text(),
    "head phantom": lambda scan: skimage.data.shepp_logan_phantom() * 255,
    "red-free fundus": lambda scan: skimage.data.retina()[..., 1],
    "chest radiograph": lambda scan: draw_chest_radiograph(),
    "noise": lambda scan: np.random.default_rng(0).integers(256, size=(496, 512)),
    "empty speckle": lambda scan: np.random.default_rng(0).rayleigh(15, (496, 512)),
    "inverted": lambda scan: 255 - scan,
    "transposed": lambda scan: scan.T,
}


def test_the_example_is_positive_for_oedema_with_evidence_on_its_cysts(sail, oedema):
    result = sail.predict(oedema)
    assert get_positive_findings(result.findings) == ["dme"]
    assert result.layers.render_mask(*oedema.shape)[230, 452] == FLUID
    assert "fluid" in result.top_layers("dme")
    assert result.flags == ()


def test_a_healthy_scan_is_negative_and_has_little_evidence(sail, healthy):
    result = sail.predict(healthy)
    assert get_positive_findings(result.findings) == []
    assert max(finding.evidence.max() for finding in result.findings.values()) < 0.3 * result.scale


def test_the_optimized_network_matches_eager_float32_on_the_cpu(sail, oedema, healthy):
    for pixels in (oedema, healthy):
        inputs = preprocess_bscan(pixels, sail.config.size)[None]
        expected = sail.network(torch.from_numpy(inputs)[None]).sigmoid().numpy()
        assert sail.optimized.predict_probabilities(inputs) == pytest.approx(expected, abs=0.02)


def test_the_papers_configuration_gives_the_same_output_after_batch_norm_folding():
    config = SailConfig(encoder="resnet50", size=(224, 224), grid=(32, 32), channels=8)
    network, inputs = SailNetwork(config), torch.randn(2, 1, 224, 224)
    with torch.no_grad():
        network(inputs)  # updates the running statistics that batch-norm folding uses
        optimized = copy.deepcopy(network.eval())
        optimize_for_inference(optimized, torch.float32)
        torch.testing.assert_close(
            optimized.run_trunk(inputs), network.run_trunk(inputs), atol=1e-3, rtol=1e-3
        )
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in optimized.modules())


def test_threads_that_share_the_model_each_get_their_own_result(sail, oedema, healthy):
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(sail.predict, [oedema, healthy] * 4))
    assert [get_positive_findings(result.findings) for result in results] == [["dme"], []] * 4


@pytest.mark.parametrize("name", OUT_OF_DISTRIBUTION_IMAGES)
def test_an_image_that_is_not_a_bscan_is_refused(sail, oedema, name):
    with pytest.raises(Refusal, match="does not look like a retinal B-scan"):
        sail.predict(OUT_OF_DISTRIBUTION_IMAGES[name](oedema).astype(np.uint8))


def test_low_signal_is_flagged(sail, healthy):
    pixels = healthy * 0.2 + np.random.default_rng(0).normal(30, 12, healthy.shape)
    result = sail.predict(pixels.clip(0, 255).astype(np.uint8))
    assert FlagCode.LOW_SIGNAL in list_codes(result.flags)


def test_a_clipped_retina_is_flagged(sail, oedema):
    assert FlagCode.CLIPPED in list_codes(sail.predict(oedema[185:]).flags)


def test_missing_or_mismatched_weights_are_refused(tmp_path):
    with pytest.raises(Refusal, match=r"missing.*docs/training\.md"):
        Sail.load(tmp_path)
    shutil.copy(SHIPPED_DIRECTORY / "sail.json", tmp_path)
    (tmp_path / "sail.safetensors").write_bytes(b"other")
    with pytest.raises(Refusal, match="not the weights of its card"):
        Sail.load(tmp_path)
