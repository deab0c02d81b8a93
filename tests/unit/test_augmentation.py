import numpy as np
import pytest

from engine.anatomy import FLUID
from engine.layers import rasterize_lines
from engine.preprocessing.field_of_view import FieldOfView
from engine.sail.network import UNLAYERED
from engine.slots import quality
from training.augmentation import fundus
from training.data.bscans import BAND_CHANNEL, UNLABELLED, convert_layer_mask


def test_layers_are_interpolated_through_fluid_and_the_disc_is_unlayered():
    bands = rasterize_lines(np.tile(np.arange(1.0, 9)[:, None] * 6, 60), 64)
    mask = bands.copy()
    mask[16:27, 10:16] = FLUID
    mask[6:48, 40:50] = UNLABELLED
    masks = convert_layer_mask(mask)
    assert np.array_equal(masks[:, :40, BAND_CHANNEL], bands[:, :40])
    assert (masks[6:48, 40:50, BAND_CHANNEL] == UNLAYERED).all()


def test_simulated_dust_is_small_and_mostly_achromatic():
    pixels = np.full((448, 448, 3), (200, 150, 100), np.uint8)
    clean = fundus.FundusSample(pixels, fundus.CIRCULAR_MASK)
    dusty = [fundus.simulate_dust(clean, np.random.default_rng(seed)).pixels for seed in range(8)]
    absorbance = np.log(pixels / np.stack(dusty))
    particles = absorbance[absorbance[..., 1] > 0.03]
    assert 0 < len(particles) < 0.01 * absorbance[..., 1].size
    assert particles[:, 0].mean() == pytest.approx(particles[:, 1].mean(), rel=0.2)


def test_a_simulated_cataract_hides_the_vessels(left_eye):
    clear = fundus.FundusSample.from_field(FieldOfView.from_pixels(left_eye))
    hazy = [fundus.simulate_cataract(clear, np.random.default_rng(seed)) for seed in range(5)]
    fields = [
        FieldOfView.from_pixels(sample.pixels * sample.field_mask[..., None])
        for sample in (clear, *hazy)
    ]
    assert [quality.shows_retina(field) for field in fields] == [True] + [False] * 5
