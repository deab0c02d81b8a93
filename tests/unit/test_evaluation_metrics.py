"""The metrics of the cards, against libraries and hand-computed values."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from engine.layers import Layers, LesionSegmentation
from training.metrics import (
    bootstrap_mean,
    bootstrap_sensitivity,
    compute_auroc,
    compute_balanced_accuracy,
)
from training.sail.segmentation_evaluation import (
    compare_lesions,
    measure_evidence_near_lesions,
    tabulate_lesion_dice,
)

HEIGHT, WIDTH = 100, 20


def test_auroc_and_balanced_accuracy_match_scikit_learn_with_tied_scores():
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.3
    scores = (labels + rng.normal(size=200)).round()
    assert compute_auroc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))
    expected = balanced_accuracy_score(labels, scores > 0)
    assert compute_balanced_accuracy(labels, scores > 0) == pytest.approx(expected)


def test_repeated_scans_of_a_patient_do_not_narrow_an_interval():
    values, patients = pd.Series(np.arange(20.0)), pd.Series(range(20))
    repeated = bootstrap_mean(values.repeat(9), patients.repeat(9))
    assert repeated == bootstrap_mean(values, patients)
    assert repeated[1] < repeated[0] < repeated[2]


def test_sensitivity_is_measured_at_the_requested_specificity():
    scores = pd.Series([*range(100), 95.5, 96, 96.5, 200])  # 97 negatives are at most 96
    labels = pd.Series([0] * 100 + [1] * 4)
    assert bootstrap_sensitivity(scores, labels, pd.Series(range(104)), 0.97)[0] == 0.5


def create_layers(bruch_row):
    """Return flat layers with subretinal fluid in rows 50 to 60, and the RPE in 60 to 70."""
    depths = np.array([10, 15, 20, 25, 30, 40, 60, 70, 50, bruch_row], np.float32) / HEIGHT
    lines, nothing = depths[:, None].repeat(WIDTH, 1), np.full((HEIGHT, WIDTH), -9, np.float32)
    lesions = LesionSegmentation(lines[8], lines[9], nothing)
    return Layers(lines[:8], nothing, lines[0], lines[0], lesions=lesions)


def create_reference(detachment_height):
    values, heights = [0, 2, 6, 3, 5], [10, 40, 10, 10, detachment_height]
    column = np.r_[np.repeat(values, heights), [4] * (30 - detachment_height)]
    return column.astype(np.uint8)[:, None].repeat(WIDTH, 1)


def test_lesion_dice_is_pooled_over_pixels_and_counts_false_lesions():
    scans = [
        compare_lesions(create_layers(bruch_row), create_reference(height))
        | {"source": "a", "patient": height, "irf": False, "srf": True, "ped": height > 0}
        for bruch_row, height in ((80, 20), (80, 0))
    ]
    assert [scan["bruch_error"] for scan in scans] == pytest.approx([10, 10])
    dice = {row["lesion"]: row["Dice"][0] for row in tabulate_lesion_dice(pd.DataFrame(scans))}
    assert dice == {"srf": 1, "ped": 0.5}


def test_only_positive_evidence_within_ten_rows_counts_as_near_a_lesion():
    evidence = np.zeros((HEIGHT, WIDTH), np.float32)
    evidence[39], evidence[40], evidence[55] = 1, 3, -5  # the lesion starts at row 50
    shares = measure_evidence_near_lesions(evidence, create_reference(0))
    assert shares == pytest.approx({"evidence_near": 0.75, "area_near": 0.3})
