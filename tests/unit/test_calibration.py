"""Calibration, thresholds and evidence scales, with the sources balanced."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from engine.triage_rules import BORDERLINE_ODDS_RATIO
from training.calibration import (
    calibrate_findings,
    compute_balanced_weights,
    create_identity_calibration,
    fit_evidence_scale,
)


def create_cell(source, label, count, mean_logit, seed=0):
    logits = np.random.default_rng(seed).normal(mean_logit, 1, count)
    return pd.DataFrame({"source": source, "erm": label, "normal": 1 - label, "logit": logits})


def fit_decision(*cells):
    """Return a function from raw logits to whether the finding is positive."""
    rows = pd.concat(cells, ignore_index=True)
    fitted = calibrate_findings(rows["logit"].to_frame("erm"), rows)
    scaling, threshold = fitted["calibration"]["erm"], fitted["thresholds"]["erm"]
    return lambda logits: expit(scaling.slope * logits + scaling.intercept) >= threshold


def test_a_single_source_is_not_reweighted():
    rows = pd.concat([create_cell("a", 0, 200, 0), create_cell("a", 1, 5, 0)], ignore_index=True)
    assert compute_balanced_weights(rows, "erm") == pytest.approx(1)
    assert compute_balanced_weights(rows.drop(columns="source"), "erm") == pytest.approx(1)


def test_a_large_source_weighs_as_much_as_a_small_one():
    sizes = {"large": 900, "small": 40}
    cells = [create_cell(name, label, size, 0) for name, size in sizes.items() for label in (0, 1)]
    rows = pd.concat(cells, ignore_index=True)
    totals = pd.Series(compute_balanced_weights(rows, "erm")).groupby(rows["source"]).sum()
    assert totals["large"] == pytest.approx(totals["small"])


def test_a_source_of_easy_positives_does_not_cost_another_its_sensitivity():
    positives = create_cell("mixed", 1, 30, 2, seed=1)
    is_positive = fit_decision(
        create_cell("mixed", 0, 200, -3), positives, create_cell("easy", 1, 2000, 8)
    )
    assert is_positive(positives["logit"]).mean() >= 0.9


def test_a_rare_finding_gets_a_screening_sensitivity():
    is_positive = fit_decision(create_cell("a", 0, 600, -2), create_cell("a", 1, 12, 1.5, seed=1))
    assert is_positive(create_cell("a", 1, 2000, 1.5, seed=2)["logit"]).mean() >= 0.85
    assert is_positive(create_cell("a", 0, 2000, -2, seed=3)["logit"]).mean() <= 0.03


def test_a_weak_finding_is_not_positive_in_many_healthy_scans():
    negatives = create_cell("a", 0, 600, 0)
    is_positive = fit_decision(negatives, create_cell("a", 1, 60, 1.5, seed=1))
    assert 0 < is_positive(negatives["logit"]).mean() <= 0.02


def test_a_finding_without_labels_stays_uncalibrated():
    rows = create_cell("a", 0, 10, 0)
    logits = pd.DataFrame({"erm": rows["logit"], "csr": rows["logit"]})
    assert calibrate_findings(logits, rows) == create_identity_calibration(["erm", "csr"])


@pytest.mark.parametrize(("healthy_peak", "expected"), [(0.1, 8), (3, 12)])
def test_the_evidence_scale_spans_diseased_maps_and_keeps_healthy_ones_quiet(
    healthy_peak, expected
):
    rows = pd.concat([create_cell("a", 1, 9, 0), create_cell("a", 0, 9, 0)], ignore_index=True)
    peaks = pd.DataFrame({"erm": [*range(1, 10), *[healthy_peak] * 9]})
    assert fit_evidence_scale(peaks, rows, create_identity_calibration(["erm"])) == expected


def test_normal_scans_are_not_borderline_for_a_finding_with_a_low_threshold():
    rng = np.random.default_rng(0)
    labels = np.r_[np.zeros(400), np.ones(30)]
    # A third of the positives score like the negatives, which pulls the threshold to its floor.
    logits = np.r_[rng.normal(-4, 0.02, 410), rng.normal(2, 1, 20)]
    rows = pd.DataFrame({"erm": labels, "normal": 1 - labels})
    fitted = calibrate_findings(pd.DataFrame({"erm": logits}), rows)
    scaling, threshold = fitted["calibration"]["erm"], fitted["thresholds"]["erm"]
    normal_odds = np.exp(scaling.slope * logits[:400] + scaling.intercept)
    assert (BORDERLINE_ODDS_RATIO * normal_odds < threshold / (1 - threshold)).mean() >= 0.98
