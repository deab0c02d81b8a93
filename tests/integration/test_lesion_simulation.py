import numpy as np
import pytest

from engine.anatomy import ONL
from engine.sail.bands import ORDERED_CLASSES
from training.augmentation.lesion_simulator import LesionSimulator
from training.augmentation.lesions import LESION_WEIGHTS
from training.augmentation.off_centre import simulate_off_centre_slice
from training.data.bscans import BAND_CHANNEL, LESION_CHANNEL, BscanSample, stack_masks


@pytest.fixture(scope="module")
def sample(sail, healthy):
    bands = sail.predict(healthy).layers.render_mask(*healthy.shape)
    return BscanSample(
        healthy, stack_masks(bands, np.zeros_like(bands)), {"normal": 1}, "synthetic"
    )


@pytest.mark.parametrize("add_lesion", LESION_WEIGHTS)
@pytest.mark.parametrize("seed", range(3))
def test_a_synthetic_lesion_keeps_the_layers_in_order(sample, add_lesion, seed):
    original_pixels = sample.pixels.copy()
    simulator = LesionSimulator(sample, np.random.default_rng(seed))
    add_lesion(simulator)
    bands = simulator.sample.masks[..., BAND_CHANNEL].astype(int)
    layered_columns = bands[:, np.isin(bands, ORDERED_CLASSES).all(0)]
    positions = np.vectorize(ORDERED_CLASSES.index)(layered_columns)
    assert (np.diff(positions, axis=0) >= 0).all(0).mean() > 0.95
    assert simulator.sample.masks[..., LESION_CHANNEL].any()
    assert np.array_equal(sample.pixels, original_pixels)


@pytest.mark.parametrize("seed", range(4))
def test_an_off_centre_slice_has_no_foveal_pit_and_no_lesion(sample, seed):
    def measure_pit(scan):
        boundaries, _ = scan.find_boundaries()
        inner_thickness = boundaries[ONL - 1] - boundaries[0]
        return inner_thickness.min() / np.median(inner_thickness)

    off_centre = simulate_off_centre_slice(sample, np.random.default_rng(seed))
    assert measure_pit(sample) < 0.4 < measure_pit(off_centre)
    assert off_centre.is_normal
    assert not off_centre.masks[..., LESION_CHANNEL].any()
