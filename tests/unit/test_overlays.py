"""Heatmap quantization and boundary segments."""

import numpy as np

from engine.slots.result import PairPrediction
from viewer.presentation import overlays, segmentation


def test_upsampling_a_positive_map_adds_no_negative_evidence():
    evidence = np.zeros((2, 24, 24), np.float32)
    evidence[:, 10, 10] = 5
    prediction = PairPrediction(0.9, 0.5, 0, np.zeros((2, 8)), evidence, scale=0.1)
    heatmaps = overlays.quantize_pair_evidence(prediction)
    assert [(levels.min(), levels.max()) for levels in heatmaps] == [(127, 254)] * 2


def test_zero_evidence_is_transparent_and_full_scale_is_opaque():
    alpha = overlays.get_evidence_palette()[:, 3]
    assert alpha[[0, overlays.ZERO_LEVEL, -1]].tolist() == [255, 0, 255]


def test_runs_include_those_at_both_edges():
    mask = np.array([True, False, False, True, True])
    assert segmentation.find_true_runs(mask) == [(0, 1), (3, 5)]
