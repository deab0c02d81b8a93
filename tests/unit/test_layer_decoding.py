"""Decoding SAIL's logits into ordered layer boundaries."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from engine.anatomy import BANDS, BELOW_RPE, EZ, FLUID, INL, IRF, OS_RPE, PED, RNFL, SRF, VITREOUS
from engine.layers import rasterize_lines
from engine.sail import quality
from engine.sail.bands import find_best_rows
from engine.sail.decode import decode_layers
from engine.sail.network import DETACHMENT, FLUID_LOGIT, HOLE, SUBRETINAL, UNLAYERED
from tests.support.layer_logits import HEIGHT, WIDTH, create_bands, encode_logits, insert_class


@given(st.integers(0, 2**31), st.floats(0.01, 60), st.integers(64, 300), st.booleans())
def test_boundaries_never_cross_for_any_logits(seed, logit_scale, height, has_lesions):
    noise = torch.randn(FLUID_LOGIT + 1, 48, 12, generator=torch.Generator().manual_seed(seed))
    layers = decode_layers(noise * logit_scale, has_lesions)
    lines = layers.lines
    if has_lesions:
        lines = np.vstack([lines[:EZ], layers.lesions.srf_top, lines[EZ:], layers.lesions.bruch])
    assert (np.diff(lines, axis=0) >= 0).all()
    mask = layers.render_mask(height, 70)
    for column, is_hole in zip(mask.T, layers.render_hole(height, 70).T, strict=True):
        assert (np.diff(column[(column != FLUID) & ~is_hole].astype(int)) >= 0).all()


@given(st.integers(0, 2**31))
def test_boundaries_have_the_maximum_likelihood_among_ordered_ones(seed):
    scores = torch.randn(4, 1, 6, generator=torch.Generator().manual_seed(seed))

    def compute_likelihood(lines):
        return sum(scores[sum(row >= line for line in lines), 0, row] for row in range(6))

    expected = max(map(compute_likelihood, combinations_with_replacement(range(7), 3)))
    actual = compute_likelihood(find_best_rows(scores.exp())[:, 0].tolist())
    assert torch.isclose(actual, expected, atol=1e-5)


def test_one_hot_logits_are_decoded_exactly_and_confidently():
    expected = rasterize_lines(np.tile(np.arange(1.0, len(BANDS))[:, None] * 5, 16), 64)
    logits = 30.0 * torch.nn.functional.one_hot(torch.tensor(expected).long(), FLUID_LOGIT + 1) - 15
    layers = decode_layers(logits.permute(2, 0, 1), has_lesions=False)
    assert np.array_equal(layers.render_mask(64, 16), expected)
    assert layers.confidence.min() > 0.99
    assert layers.render_lesions(64, 16) is None


def test_the_rpe_passes_over_a_detachment_and_under_subretinal_fluid():
    classes = create_bands()
    insert_class(classes, DETACHMENT, above=BELOW_RPE, columns=slice(5, 20), height=12)
    insert_class(classes, SUBRETINAL, above=OS_RPE, columns=slice(28, 43), height=9)
    layers = decode_layers(encode_logits(classes), has_lesions=True)
    lesions, mask = layers.render_lesions(HEIGHT, WIDTH), layers.render_mask(HEIGHT, WIDTH)
    for column, lesion, lesion_class in ((12, PED, DETACHMENT), (35, SRF, SUBRETINAL)):
        assert np.array_equal(lesions[:, column] == lesion, classes[:, column] == lesion_class)
        assert np.array_equal(mask[:, column] == OS_RPE, classes[:, column] == OS_RPE)
    assert np.ptp(layers.lesions.bruch * HEIGHT) < 0.1
    assert not lesions[:, 50:].any()


def test_a_hole_is_neither_a_layer_nor_fluid():
    classes = create_bands()
    insert_class(classes, HOLE, above=OS_RPE, columns=slice(15, 45), height=8)
    centre = classes[:, 25:35]
    centre[(centre >= RNFL) & (centre < OS_RPE)] = HOLE
    logits = encode_logits(classes)
    logits[FLUID_LOGIT, classes == HOLE] = 5
    layers = decode_layers(logits, has_lesions=True)
    assert (layers.render_mask(HEIGHT, WIDTH)[classes == HOLE] == VITREOUS).all()
    assert not layers.render_lesions(HEIGHT, WIDTH)[classes == HOLE].any()
    assert np.ptp(layers.lines[:OS_RPE, 30] * HEIGHT) < 1
    assert layers.confidence[[20, 30]].min() > 0.8


def test_subretinal_fluid_is_part_of_a_hole_only_where_it_joins_the_cavity():
    classes = create_bands()
    for columns in (slice(5, 35), slice(45, 57)):
        insert_class(classes, SUBRETINAL, above=OS_RPE, columns=columns, height=8)
    centre = classes[:, 15:25]
    centre[((centre >= RNFL) & (centre < OS_RPE)) | (centre == SUBRETINAL)] = HOLE
    layers = decode_layers(encode_logits(classes), True)
    assert not layers.render_lesions(3 * HEIGHT, 3 * WIDTH)[:, :120].any()
    assert (layers.render_lesions(HEIGHT, WIDTH)[:, 50] == SRF).sum() == 8


def test_specks_are_not_reported_as_lesions():
    classes = create_bands()
    insert_class(classes, DETACHMENT, above=BELOW_RPE, columns=slice(5, 20), height=1)
    insert_class(classes, SUBRETINAL, above=OS_RPE, columns=slice(28, 43), height=1)
    logits, row = encode_logits(classes), np.argmax(classes[:, 50] == INL)
    logits[FLUID_LOGIT, row, 50] = 5
    assert not decode_layers(logits, True).render_lesions(HEIGHT, WIDTH).any()
    logits[FLUID_LOGIT, row : row + 6, 50:56] = 5
    assert (decode_layers(logits, True).render_lesions(HEIGHT, WIDTH) == IRF).sum() == 36


@pytest.mark.parametrize(("value", "is_flagged"), [(UNLAYERED, False), (None, True)])
def test_the_disc_is_not_counted_as_uncertain_layers_but_a_disrupted_retina_is(value, is_flagged):
    classes = create_bands()
    logits = encode_logits(classes)
    region = (classes >= RNFL) & (classes < BELOW_RPE) & (np.arange(WIDTH) >= 45)
    logits[:FLUID_LOGIT, region] = -8
    logits[value or slice(RNFL, BELOW_RPE), region] = 8
    layers = decode_layers(logits, has_lesions=True)
    uncertain_columns = quality.find_uncertain_columns(layers)
    assert uncertain_columns[45:].all()
    expected = uncertain_columns.mean() if is_flagged else 0
    assert quality.measure_uncertain_fraction(layers, uncertain_columns) == expected
