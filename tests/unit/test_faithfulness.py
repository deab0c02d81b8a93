"""The order in which the faithfulness curves remove pixels."""

import numpy as np

from engine.sail.faithfulness import create_random_map, rank_pixels

SHAPE = (192, 128)


def compute_neighbor_agreement(mask):
    return (mask[1:] == mask[:-1]).mean()


def test_relevant_pixels_rank_first_and_opposing_pixels_last():
    relevance = np.zeros(SHAPE, np.float32)
    relevance[100:110, :20], relevance[:10, :20] = 1e-9, -1e-9
    ranks, fraction = rank_pixels(relevance, SHAPE), 200 / relevance.size
    assert ranks[relevance > 0].max() < fraction
    assert ranks[relevance < 0].min() > 1 - 1.001 * fraction


def test_ties_are_removed_in_reproducible_regions_and_not_from_the_top_row_down():
    relevance = np.zeros(SHAPE, np.float32)
    removed = rank_pixels(relevance, SHAPE) < 0.5
    assert all(0.3 < quarter.mean() < 0.7 for quarter in np.split(removed, 4))
    assert compute_neighbor_agreement(removed) > 0.9
    assert (removed == (rank_pixels(relevance, SHAPE) < 0.5)).all()


def test_random_maps_are_smooth_and_differ_by_seed():
    first, second = (rank_pixels(create_random_map(SHAPE, seed), SHAPE) < 0.5 for seed in (0, 1))
    assert compute_neighbor_agreement(first) > 0.9
    assert 0.35 < (first == second).mean() < 0.65
