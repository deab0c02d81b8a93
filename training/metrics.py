"""Evaluation metrics and their bootstrap confidence intervals."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import cohen_kappa_score

from training.model_card import TableRows

RESAMPLE_COUNT = 500
BIN_COUNT = 10

type Statistic = Callable[[NDArray[np.intp]], float]  # a function of row indices


def compute_dice(predicted: NDArray[np.bool_], target: NDArray[np.bool_]) -> float:
    """Return the Dice coefficient, or NaN if `target` is empty."""
    if not target.any():
        return np.nan
    return 2 * (predicted & target).sum() / (predicted.sum() + target.sum())


def compute_auroc(is_positive: NDArray[np.bool_], scores: NDArray[np.floating]) -> float:
    """Return the AUROC, or NaN without both classes. scikit-learn's is too slow to bootstrap."""
    positives, negatives = scores[is_positive], np.sort(scores[~is_positive])
    if not len(positives) or not len(negatives):
        return np.nan
    ranks = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(ranks.mean() / (2 * len(negatives)))


def compute_balanced_accuracy(
    is_positive: NDArray[np.bool_], predictions: NDArray[np.bool_]
) -> float:
    """Return the mean of sensitivity and specificity, or NaN without both classes."""
    return compute_auroc(is_positive, predictions.astype(float))  # the same, for two scores


def bootstrap_interval(statistic: Statistic, groups: pd.Series) -> list[float]:
    """Return [value, low, high]: `statistic` and its 95% interval, resampled by `groups`."""
    codes, names = pd.factorize(groups, use_na_sentinel=False)
    resamples = np.random.default_rng(0).integers(len(names), size=(RESAMPLE_COUNT, len(names)))
    indices = np.arange(len(codes))
    values = [
        statistic(indices.repeat(np.bincount(resample, minlength=len(names))[codes]))
        for resample in resamples
    ]
    estimates = (statistic(indices), *np.nanpercentile(values, (2.5, 97.5)))
    return [round(float(estimate), 3) for estimate in estimates]


def bootstrap_mean(values: pd.Series, groups: pd.Series) -> list[float]:
    numbers = values.to_numpy(float)
    return bootstrap_interval(lambda rows: float(numbers[rows].mean()), groups)


def bootstrap_ratio(
    numerators: pd.Series, denominators: pd.Series, groups: pd.Series
) -> list[float]:
    """Return the ratio of the two sums, with its interval."""
    counts = np.stack([numerators, denominators], 1).astype(float)

    def compute_ratio(rows: NDArray[np.intp]) -> float:
        numerator, denominator = counts[rows].sum(0)
        return float(numerator / denominator) if denominator else np.nan

    return bootstrap_interval(compute_ratio, groups)


def bootstrap_sensitivity(
    probabilities: pd.Series, labels: pd.Series, groups: pd.Series, specificity: float
) -> list[float]:
    """Return the highest sensitivity of a threshold that reaches `specificity`."""
    scores, is_positive = probabilities.to_numpy(float), labels.to_numpy(bool)

    def compute_sensitivity(rows: NDArray[np.intp]) -> float:
        positives, negatives = scores[rows[is_positive[rows]]], scores[rows[~is_positive[rows]]]
        if not len(positives) or not len(negatives):
            return np.nan
        return float(
            (positives > np.quantile(negatives, specificity, method="inverted_cdf")).mean()
        )

    return bootstrap_interval(compute_sensitivity, groups)


def bootstrap_kappa(labels: pd.Series, predictions: pd.Series, groups: pd.Series) -> list[float]:
    """Return the quadratic-weighted kappa of stage indices, with its interval."""
    expected, predicted = labels.to_numpy(int), predictions.to_numpy(int)
    stage_indices = np.arange(max(expected.max(), predicted.max()) + 1)

    def compute_kappa(rows: NDArray[np.intp]) -> float:
        if np.ptp(np.r_[expected[rows], predicted[rows]]) == 0:
            return np.nan
        return float(
            cohen_kappa_score(
                expected[rows], predicted[rows], labels=stage_indices, weights="quadratic"
            )
        )

    return bootstrap_interval(compute_kappa, groups)


def assign_bins(probabilities: NDArray[np.floating] | pd.Series) -> NDArray[np.intp]:
    return (np.asarray(probabilities) * BIN_COUNT).astype(int).clip(0, BIN_COUNT - 1)


def compute_calibration_error(
    probabilities: NDArray[np.floating], labels: NDArray[np.floating]
) -> float:
    """Return the expected calibration error over `BIN_COUNT` equal bins."""
    residuals = np.bincount(assign_bins(probabilities), probabilities - labels)
    return float(abs(residuals).sum() / len(labels))


def compute_detection_metrics(
    probabilities: pd.Series, labels: pd.Series, patients: pd.Series, threshold: float
) -> dict[str, object]:
    """Return one table row. A metric that `labels` leave undefined is `None`."""
    scores, is_positive = probabilities.to_numpy(float), labels.to_numpy(bool)

    def compute_sample_auroc(rows: NDArray[np.intp]) -> float:
        return compute_auroc(is_positive[rows], scores[rows])

    def bootstrap_recall(mask: NDArray[np.bool_]) -> list[float] | None:
        is_correct = (probabilities >= threshold) == is_positive
        return bootstrap_mean(is_correct[mask], patients[mask]) if mask.any() else None

    has_both_classes = 0 < is_positive.mean() < 1
    return {
        "cases": len(is_positive),
        "positive": int(is_positive.sum()),
        "AUROC": bootstrap_interval(compute_sample_auroc, patients) if has_both_classes else None,
        "sensitivity": bootstrap_recall(is_positive),
        "specificity": bootstrap_recall(~is_positive),
        "Brier score": round(float(np.mean((scores - is_positive) ** 2)), 3),
    }


def tabulate_detection(
    probabilities: pd.DataFrame, rows: pd.DataFrame, thresholds: Mapping[str, float]
) -> TableRows:
    """Return the metrics of each finding and source. `probabilities` has the index of `rows`."""
    return [
        {"source": source, "finding": name}
        | compute_detection_metrics(
            probabilities[name][group.index], group[name], group["patient"], threshold
        )
        for name, threshold in thresholds.items()
        for source, group in rows.dropna(subset=name).groupby("source")
    ]
