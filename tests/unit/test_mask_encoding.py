import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from engine.layers import resize_map
from viewer.results.mask_encoding import decode_logits, encode_logits


@pytest.fixture(scope="module")
def logits():
    """Two slices with scattered cysts, and one without fluid."""
    noise = np.random.default_rng(0).normal(size=(3, 384, 256))
    offsets = np.reshape([6, 8, 100], (3, 1, 1))
    return (100 * gaussian_filter(noise, (0, 6, 6)) - offsets).astype(np.float32)


@pytest.mark.parametrize("shape", [(384, 256), (192, 128), (496, 900), (1024, 200), (70, 65)])
def test_decoded_logits_give_the_same_mask_at_any_resolution(logits, shape):
    for original, decoded in zip(logits, decode_logits(*encode_logits(logits)), strict=True):
        assert np.array_equal(resize_map(decoded, shape) > 0, resize_map(original, shape) > 0)


def test_only_the_logits_at_an_edge_are_stored(logits):
    assert 0 < encode_logits(logits)[1].size < 0.05 * logits.size
    assert encode_logits(logits[2:])[1].size == 0
