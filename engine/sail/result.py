"""SAIL's result for one B-scan."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import NDArray

from engine.attribution import SUMS_SHAPE, Attribution, RelevanceSums, label_pixels, rank_shares
from engine.layers import Layers, resize_map
from engine.predictions import FloatMap, Prediction
from engine.quality_flags import Flag

METHODS = ("evidence", "gradcam", "gradcam_pp", "hirescam")


@dataclass(frozen=True)
class SailPrediction(Prediction):
    maps: dict[str, FloatMap]  # by method; "evidence" is signed, in logits

    @property
    def evidence(self) -> FloatMap:
        return self.maps["evidence"]


class AttributedEvidence:
    """Evidence that can be split by layer and lesion: a B-scan's, or a whole volume's."""

    def attribute_evidence(self, finding: str) -> Attribution:
        raise NotImplementedError

    def top_layers(self, finding: str) -> dict[str, float]:
        """Return the three layers with the largest shares of `finding`'s evidence, in order."""
        return rank_shares(self.attribute_evidence(finding).layers)


@dataclass(frozen=True)
class SailResult(AttributedEvidence):
    findings: dict[str, SailPrediction]
    layers: Layers
    uncertain_columns: NDArray[np.bool_]  # (columns,) of `layers.lines`
    flags: tuple[Flag, ...]
    scale: float  # the evidence in one cell that is drawn at full strength
    is_scan: bool = True  # if False, no retina was found and the other fields mean nothing

    @property
    def grid(self) -> tuple[int, int]:
        rows, columns = next((f.evidence for f in self.findings.values()), self.layers.fluid).shape
        return rows, columns

    @cached_property
    def _cell_labels(self) -> NDArray[np.uint16]:
        """The flat index into `SUMS_SHAPE` at four points in each cell of `grid`, (4, cells)."""
        rows, columns = self.grid
        labels = label_pixels(self.layers, self.uncertain_columns, 2 * rows, 2 * columns)
        return labels.reshape(rows, 2, columns, 2).transpose(1, 3, 0, 2).reshape(4, -1)

    def sum_relevance(self, relevance: FloatMap | None = None) -> RelevanceSums:
        """Sum the positive part of `relevance`, which is by default uniform."""
        weights = None
        if relevance is not None:
            weights = np.maximum(resize_map(relevance, self.grid), 0, dtype=np.float64).ravel()
        sums = [np.bincount(labels, weights, prod(SUMS_SHAPE)) for labels in self._cell_labels]
        return np.mean(sums, 0).reshape(SUMS_SHAPE)

    def attribute_map(self, relevance: FloatMap | None = None) -> Attribution:
        return Attribution.from_sums(self.sum_relevance(relevance), self.layers.lesions is not None)

    @property
    def areas(self) -> Attribution:
        """The shares of the image, which are what a uniform map would give."""
        return self.attribute_map()

    def attribute_evidence(self, finding: str) -> Attribution:
        return self.attribute_map(self.findings[finding].evidence)
