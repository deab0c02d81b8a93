"""A `CaseView` applied to an `Analysis`, with defaults filled in and selections validated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from engine.analysis import Analysis
from engine.errors import Refusal
from engine.pairing import PhotoAnalysis
from engine.predictions import FloatMap, Prediction
from engine.scan_analysis import ScanAnalysis
from engine.slots.result import PairResult
from engine.volume import SliceResult, VolumePrediction
from viewer.figures.recipe import CaseView
from viewer.presentation import overlays
from viewer.presentation.text import WORDING, get_eye_title, get_wording, select_leading_finding

# The `method`s that select HMS's Grad-CAM and its map of the AMD stage. All others are SAIL's.
HMS_METHODS = HMS_METHOD, STAGE_METHOD = "hms", "amd_stage"
METHOD_TITLES: dict[str, str] = {
    **WORDING["methods"],
    HMS_METHOD: "HMS Grad-CAM",
    STAGE_METHOD: "AMD stage",
}


def select_item[Item](items: Sequence[Item], index: int, item_name: str) -> Item:
    """Return `items[index]`, or raise a `Refusal` that names `item_name`."""
    if not items:
        raise Refusal(f"This case has no {item_name} to draw.")
    if index >= len(items):
        raise Refusal(f"This case has no {item_name} {index} to draw.")
    return items[index]


def get_method_title(method: str) -> str:
    """Return the title of a stored method, or of a library CAM written as "method|layer"."""
    return METHOD_TITLES.get(method, method.replace("|", " on the "))


def _rank_scan(scan: ScanAnalysis) -> tuple[bool, float]:
    predictions = scan.sail.findings.values()
    return max(
        ((prediction.positive, prediction.probability) for prediction in predictions),
        default=(False, 0),
    )


@dataclass(frozen=True)
class ResolvedView:
    """Properties resolve lazily, and raise `Refusal` if `analysis` lacks what `view` selects."""

    analysis: Analysis
    view: CaseView
    external_map: FloatMap | None = None  # the map of `view.method`, if `analysis` lacks it

    @property
    def author_lines(self) -> list[str]:
        """The label and diagnosis, if entered. The prefix distinguishes it from model output."""
        lines = [self.view.label] if self.view.label else []
        if self.view.diagnosis:
            lines.append(f"Author's diagnosis: {self.view.diagnosis}")
        return lines

    @cached_property
    def scan(self) -> ScanAnalysis:
        """The selected scan; by default the first with the leading finding."""
        scans = self.analysis.scans
        if self.view.scan is None and scans:
            return max(scans, key=_rank_scan)
        return select_item(scans, self.view.scan or 0, "scan")

    def _get_predictions(self, method: str) -> Mapping[str, Prediction]:
        return self.scan.hms.findings if method in HMS_METHODS else self.scan.sail.findings

    @cached_property
    def finding(self) -> str | None:
        """The selected finding; by default the leading one. None for an unassessed scan."""
        name, predictions = self.view.finding, self._get_predictions(self.view.method)
        if self.view.method == STAGE_METHOD:
            name = "amd"
        if name and name not in predictions:
            available = ", ".join(predictions) or "none"
            raise Refusal(f"This scan has no finding {name!r}. It has: {available}.")
        return name or (select_leading_finding(predictions) if predictions else None)

    @property
    def finding_title(self) -> str:
        return get_wording("findings", self.finding or "")["title"]

    def get_prediction(self, method: str) -> Prediction | None:
        """Return the whole-scan prediction for `finding` by the model that `method` explains."""
        return self._get_predictions(method).get(self.finding or "")

    @property
    def slice_count(self) -> int:
        return len(self.scan.slices)

    @cached_property
    def slice_index(self) -> int:
        """The selected slice; by default the finding's peak, or else the middle slice."""
        prediction, index = self.get_prediction(self.view.method), self.view.slice
        if index is None:
            index = self.slice_count // 2
            if isinstance(prediction, VolumePrediction):
                index = prediction.peak_index
            if self.view.method == STAGE_METHOD and self.scan.amd_stage_index is not None:
                index = self.scan.amd_stage_index
        return select_item(range(self.slice_count), index, "slice")

    @property
    def slice_result(self) -> SliceResult:
        return self.scan.slices[self.slice_index]

    @property
    def slice_title(self) -> str:
        eye_title = get_eye_title(self.scan.scan.eye)
        slice_number = self.slice_index + 1
        if self.slice_count == 1:
            return eye_title
        return f"{eye_title}, slice {slice_number} of {self.slice_count}"

    def get_relevance(self, method: str) -> FloatMap | None:
        """Return SAIL's map of the slice by `method`, or None if it is unavailable."""
        prediction = self.slice_result.sail.findings.get(self.finding or "")
        fallback = self.external_map if method == self.view.method else None
        return prediction.maps.get(method, fallback) if prediction else None

    def quantize_map(self, method: str) -> NDArray[np.uint8] | None:
        """Return the slice's map by `method` as palette levels, or None if it is unavailable."""
        sail, hms = self.slice_result
        finding = self.finding or ""
        if method == STAGE_METHOD:
            return overlays.quantize_stage_evidence(hms.amd_stage)
        if method == HMS_METHOD:
            prediction = hms.findings.get(finding)
            return overlays.quantize_gradcam(prediction.evidence, hms.scale) if prediction else None
        relevance = self.get_relevance(method)
        return None if relevance is None else overlays.quantize_sail_map(sail, finding, relevance)

    def compute_shares(self, method: str) -> dict[str, float] | None:
        """Return each structure's share of SAIL's map by `method`, or None if it is unavailable."""
        relevance = self.get_relevance(method)
        if relevance is None:
            return None
        if method == "evidence":
            attribution = self.scan.sail.attribute_evidence(self.finding or "")
        else:
            attribution = self.slice_result.sail.attribute_map(relevance)
        return {structure: attribution.shares[structure] for structure in self.area_shares}

    @cached_property
    def area_shares(self) -> dict[str, float]:
        """The share of the image of each structure that the scan has."""
        return {name: area for name, area in self.scan.sail.areas.shares.items() if area}

    @property
    def displayed_shares(self) -> dict[str, float] | None:
        """The shares to chart. None for a negative finding, unless `view.bars` is set."""
        prediction = self.get_prediction(self.view.method)
        if prediction and (prediction.positive or self.view.bars):
            return self.compute_shares(self.view.method)
        return None

    @cached_property
    def photos(self) -> list[PhotoAnalysis]:
        """The selected photographs; by default the pair, or else the first two."""
        pair, photos = self.analysis.pair, self.analysis.photos
        default_indices = pair.photos if pair else range(2 if len(photos) > 1 else 1)
        indices = self.view.photos or default_indices
        return [select_item(photos, index, "photograph") for index in indices]

    @property
    def pair(self) -> PairResult | None:
        """The bilateral result, if `photos` are the analysed pair."""
        pair = self.analysis.pair
        return pair.reading if pair and self.view.photos in ((), pair.photos) else None

    @property
    def pair_finding(self) -> str:
        assert self.pair
        if self.view.finding and self.view.finding not in self.pair.findings:
            raise Refusal(f"This pair has no finding {self.view.finding!r}.")
        return self.view.finding or select_leading_finding(self.pair.diseases)

    @property
    def pair_finding_title(self) -> str:
        return get_wording("pair_findings", self.pair_finding)["title"]
