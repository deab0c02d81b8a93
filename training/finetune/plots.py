"""ROC and reliability plots: a panel for each model's finding, and a series for each source."""

import io
from collections.abc import Callable
from math import ceil

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score, roc_curve

from engine.models import get_card
from engine.storage.ownership import SIGNATURE
from training.metrics import assign_bins

MAX_COLUMN_COUNT, PANEL_INCHES = 4, 3.2
# Only the largest sources are plotted, one in each colour.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")

type SeriesPlotter = Callable[[Axes, pd.DataFrame, str, str, float], None]


def _plot_roc(axes: Axes, rows: pd.DataFrame, label: str, colour: str, threshold: float) -> None:
    is_positive, probabilities = rows["truth"] == 1, rows["probability"]
    if 0 < is_positive.mean() < 1:
        label = f"{label}, AUROC {roc_auc_score(is_positive, probabilities):.3f}"
        axes.plot(*roc_curve(is_positive, probabilities)[:2], color=colour, label=label)
        predicted = probabilities >= threshold
        axes.plot(predicted[~is_positive].mean(), predicted[is_positive].mean(), "o", color=colour)
    axes.set(xlabel="1 - specificity (dot: at the threshold)", ylabel="Sensitivity")


def _plot_reliability(axes: Axes, rows: pd.DataFrame, label: str, colour: str, _: float) -> None:
    bins = rows[["probability", "truth"]].astype(float).groupby(assign_bins(rows["probability"]))
    means, sizes = bins.mean(), 8 + 200 * bins.size() / len(rows)
    axes.scatter(means["probability"], means["truth"], sizes, colour, alpha=0.7)
    axes.plot([], [], color=colour, label=label)  # a marker in the legend would resemble a bin
    axes.set(xlabel="Probability (dot's area: cases)", ylabel="Share with the finding")


PLOTTERS: dict[str, SeriesPlotter] = {"roc.png": _plot_roc, "reliability.png": _plot_reliability}


def _render_plot(predictions: pd.DataFrame, plot_series: SeriesPlotter) -> bytes:
    panels = list(predictions.groupby(["model", "finding"]))
    colours = dict(zip(predictions["source"].value_counts().index, COLOURS, strict=False))
    column_count, row_count = (
        min(len(panels), MAX_COLUMN_COUNT),
        ceil(len(panels) / MAX_COLUMN_COUNT),
    )
    size = PANEL_INCHES * column_count, PANEL_INCHES * row_count + 0.3
    figure = Figure(size, layout="constrained")
    for position, ((model_name, finding), panel) in enumerate(panels, 1):
        card = get_card(str(model_name))
        axes = figure.add_subplot(row_count, column_count, position)
        axes.plot([0, 1], [0, 1], ":", color="#bbbbbb")
        for source, colour in colours.items():
            if len(rows := panel[panel["source"] == source]):
                label = f"{source[:16].lstrip('_')} ({len(rows)})"
                plot_series(axes, rows, label, colour, card.thresholds[str(finding)])
        axes.set(title=f"{card.name}: {finding}", aspect=1)
        axes.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.05))
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False, fontsize=7)
    figure.supxlabel("For research use. Not a medical device.", fontsize=7)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=200, metadata={"Software": SIGNATURE})
    return buffer.getvalue()


def render_plots(predictions: pd.DataFrame) -> dict[str, bytes]:
    """Return each PNG file by its name, or nothing if `predictions` is empty."""
    if predictions.empty:
        return {}
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        return {name: _render_plot(predictions, plotter) for name, plotter in PLOTTERS.items()}
