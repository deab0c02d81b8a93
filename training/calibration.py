"""Calibration, thresholds and temperatures, for any model."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, logit
from sklearn.linear_model import LogisticRegression

from engine.cards import Calibration
from engine.predictions import NORMAL, StagePrediction
from engine.triage_rules import BORDERLINE_ODDS_RATIO

FULL_CELL_SIZE = 30  # the cases of one source and class from which more add no weight
MIN_SPECIFICITY = 0.9  # of `select_f1_threshold`
SCREENING_SENSITIVITY, SCREENING_SPECIFICITY = 0.95, 0.95
HEALTHY_SPECIFICITY = 0.98  # among normal cases, each of which has to pass every finding
UNSATURATED_FRACTION = 0.8  # of the diseased scans, whose peak lies within the evidence scale
HEALTHY_PEAK_FRACTION = 0.25  # of that scale, which the same share of healthy scans stays under

type Values = NDArray[np.float64]


class CalibrationFields(TypedDict):
    """The fields of a `Card` that calibration sets."""

    calibration: dict[str, Calibration]
    thresholds: dict[str, float]


class ScoredCases(NamedTuple):
    """The cases for which one finding's label is known."""

    finding: str
    logits: Values  # calibrated
    labels: Values
    weights: Values
    is_healthy: NDArray[np.bool_]

    def compute_soft_decisions(self, thresholds: Values) -> Values:
        """Return (thresholds, cases). Soft decisions keep one case from setting a threshold."""
        return np.asarray(expit(2 * (self.logits - logit(thresholds)[:, None])))

    def find_min_threshold(
        self, mask: NDArray[np.bool_], specificity: float, odds_ratio: float = 1
    ) -> float:
        """Return the probability that `specificity` of `mask` stay under, by `odds_ratio`."""
        if not mask.any():
            return 0
        quantile = compute_quantile(self.logits[mask], specificity, self.weights[mask])
        return float(expit(quantile + np.log(odds_ratio)))


def compute_quantile(values: Values, fraction: float, weights: Values) -> float:
    return float(np.quantile(values, fraction, weights=weights, method="inverted_cdf"))


def compute_balanced_weights(rows: pd.DataFrame, column: str) -> Values:
    """Return weights of mean 1 that balance the sources of `rows` within each class of `column`.

    A cell, the cases of one source and class, counts as its size, up to `FULL_CELL_SIZE`. A class's
    prevalence is its mean over the sources. A source with one class cannot show that the model
    tells classes apart, so it has no part in the prevalence, and counts no more than an average
    cell. The weights are all 1 for a single source.
    """
    labels = rows[column]
    sources = rows["source"].fillna("") if "source" in rows else pd.Series("", rows.index)
    counts = labels.groupby([sources, labels]).size().unstack(fill_value=0)
    is_mixed = (counts > 0).sum(axis=1) > 1
    masses, reference = counts.clip(upper=FULL_CELL_SIZE).astype(float), counts.sum().to_frame().T
    if is_mixed.any() and counts[is_mixed].sum().all():
        average_masses = masses[is_mixed].replace(0, np.nan).mean()
        masses[~is_mixed] = masses[~is_mixed].clip(upper=average_masses, axis=1)
        reference = counts[is_mixed]
    prevalences = reference.div(reference.sum(axis=1), axis=0).mean()
    weights = len(rows) * prevalences * masses / masses.sum() / counts
    return weights.to_numpy(float)[
        counts.index.get_indexer(pd.Index(sources)), counts.columns.get_indexer(pd.Index(labels))
    ]


def fit_platt_scaling(logits: Values, labels: Values, weights: Values | float = 1) -> Calibration:
    """Fit with Platt's soft targets, which keep a small sample from implying certainty."""
    positive_count, negative_count = labels.sum(), (1 - labels).sum()
    targets = np.where(
        labels == 1, (positive_count + 1) / (positive_count + 2), 1 / (negative_count + 2)
    )
    model = LogisticRegression(alpha=1e-4).fit(
        np.tile(logits, 2)[:, None],
        np.repeat([1, 0], len(labels)),
        np.r_[weights * targets, weights * (1 - targets)],
    )
    return Calibration(slope=float(model.coef_[0, 0]), intercept=float(model.intercept_[0]))


def select_screening_threshold(cases: ScoredCases) -> float:
    """Return the highest probability from 0.05 to 0.5 that reaches `SCREENING_SENSITIVITY`.

    A disease's is then raised, up to 0.5, to reach `SCREENING_SPECIFICITY` and
    `HEALTHY_SPECIFICITY`. Any positive disease overrides "normal", which therefore needs neither.
    """
    candidates, is_positive = np.arange(5, 51) / 100, cases.labels == 1
    decisions = cases.compute_soft_decisions(candidates)[:, is_positive]
    sensitivities = np.average(decisions, 1, cases.weights[is_positive])
    threshold = candidates[sensitivities >= SCREENING_SENSITIVITY].max(initial=candidates[0])
    if cases.finding != NORMAL:
        threshold = max(
            threshold,
            cases.find_min_threshold(~is_positive, SCREENING_SPECIFICITY),
            # A probability just under a threshold asks for review, so it is not routine either.
            cases.find_min_threshold(cases.is_healthy, HEALTHY_SPECIFICITY, BORDERLINE_ODDS_RATIO),
        )
    return float(candidates[candidates >= threshold].min(initial=candidates[-1]))


def select_f1_threshold(cases: ScoredCases) -> float:
    """Return the probability with the best soft F1 among those that reach `MIN_SPECIFICITY`.

    This suits findings too weak to screen for. Without the specificity, F1 would make such a
    finding positive in half of all eyes.
    """
    candidates = np.arange(10, 51) / 100  # the F1 optimum of a calibrated model is at most 0.5
    if cases.finding != NORMAL:
        min_threshold = cases.find_min_threshold(cases.labels == 0, MIN_SPECIFICITY)
        candidates = candidates[candidates >= min(min_threshold, candidates[-1])]
    decisions = cases.compute_soft_decisions(candidates) * cases.weights
    scores = decisions @ cases.labels / (decisions.sum(1) + cases.weights @ cases.labels)
    return float(candidates[np.argmax(scores)])


def find_healthy_rows(rows: pd.DataFrame) -> NDArray[np.bool_]:
    return (rows[NORMAL] == 1).to_numpy() if NORMAL in rows else np.zeros(len(rows), bool)


def calibrate_findings(
    logits: pd.DataFrame,
    rows: pd.DataFrame,
    select_threshold: Callable[[ScoredCases], float] = select_screening_threshold,
) -> CalibrationFields:
    """Fit each column of `logits` on the `rows` where its label is known, with balanced sources.

    A finding without both positive and negative rows is left uncalibrated.
    """
    fitted = create_identity_calibration(list(logits.columns))
    for name in logits.columns:
        if name not in rows or rows[name].nunique() < 2:
            continue
        known = rows.dropna(subset=name)
        values, labels = logits[name][known.index].to_numpy(float), known[name].to_numpy(float)
        weights = compute_balanced_weights(known, name)
        fitted["calibration"][name] = scaling = fit_platt_scaling(values, labels, weights)
        calibrated = scaling.slope * values + scaling.intercept
        cases = ScoredCases(name, calibrated, labels, weights, find_healthy_rows(known))
        fitted["thresholds"][name] = select_threshold(cases)
    return fitted


def create_identity_calibration(
    findings: Sequence[str], threshold: float = 0.5
) -> CalibrationFields:
    """Return the fields that leave the logits unchanged."""
    return {
        "calibration": {name: Calibration(slope=1, intercept=0) for name in findings},
        "thresholds": dict.fromkeys(findings, threshold),
    }


def fit_temperature(
    stagings: Iterable[StagePrediction], true_stages: Iterable[str], weights: Values | None = None
) -> float:
    """Return the divisor of a stager's logits that maximises the likelihood of `true_stages`."""
    probabilities = pd.DataFrame([staging.probabilities for staging in stagings])
    logits = np.log(probabilities.to_numpy())
    is_true = probabilities.columns.to_numpy() == np.array(list(true_stages))[:, None]
    optimum = minimize_scalar(
        lambda temperature: -np.average(log_softmax(logits / temperature, 1)[is_true], 0, weights),
        bounds=(0.25, 8),
    )
    return float(optimum.x)


def select_evidence_scale(typical_peak: float | np.floating) -> float:
    """Return the upper limit of the evidence colour scale, which a card requires to be positive.

    An undertrained network can have no positive `typical_peak`. It keeps the uncalibrated scale.
    """
    return float(typical_peak) if typical_peak > 0 else 1.0


def fit_evidence_scale(peaks: pd.DataFrame, rows: pd.DataFrame, fitted: CalibrationFields) -> float:
    """Return one scale for all diseases, from the uncalibrated `peaks` of their maps in `rows`.

    Diseases weigh equally. The scale is raised if healthy scans would not look quiet on it.
    """
    slopes = pd.Series({name: scaling.slope for name, scaling in fitted["calibration"].items()})
    peaks = (peaks * slopes).drop(columns=NORMAL, errors="ignore")
    values, weights = [], []
    for name in peaks.columns.intersection(rows.columns):
        if len(positives := rows[rows[name] == 1]):
            values += list(peaks[name][positives.index])
            weights += list(compute_balanced_weights(positives, name) / len(positives))
    if not values:
        return select_evidence_scale(0)
    scale = compute_quantile(np.array(values), UNSATURATED_FRACTION, np.array(weights))
    if (is_healthy := find_healthy_rows(rows)).any():
        healthy_peak = peaks[is_healthy].max(axis=1).quantile(UNSATURATED_FRACTION)
        scale = max(scale, healthy_peak / HEALTHY_PEAK_FRACTION)
    return select_evidence_scale(scale)
