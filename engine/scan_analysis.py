"""Run one scan, of one slice or many, through SAIL and HMS."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from engine import volume
from engine.case import Photo, Scan
from engine.codes import FlagCode, InputProblem
from engine.errors import InputError
from engine.hms.result import HmsResult
from engine.lesions import Lesions
from engine.predictions import get_positive_findings
from engine.quality_flags import Flag
from engine.rnfl import RnflProfile, measure_rnfl, pad_circle, remove_circle_padding
from engine.sail.result import SailResult
from engine.thickness import Thickness
from engine.volume import SailVolumeResult, SliceResult

if TYPE_CHECKING:
    from engine.hms.model import Hms
    from engine.sail.model import Sail

MIN_RADIAL_SLICE_COUNT = 4
PATTERN_FLAGS = {
    "circle": FlagCode.CIRCLE_SCAN,
    "radial": FlagCode.RADIAL_SCAN,
    "uneven": FlagCode.UNEVEN_SLICES,
}


def _is_macular(scan: Scan) -> bool:
    return scan.pattern != "circle" and not scan.geometry.is_on_disc


@dataclass(frozen=True)
class ScanAnalysis:
    scan: Scan
    sail: SailResult | SailVolumeResult  # of the whole scan; a scan of the disc has no findings
    hms: HmsResult
    slices: tuple[SliceResult, ...] = field(repr=False)

    @property
    def is_assessed(self) -> bool:
        return _is_macular(self.scan)

    @cached_property
    def thickness(self) -> Thickness:
        return Thickness(self.scan, [result.sail for result in self.slices])

    @cached_property
    def lesions(self) -> Lesions | None:
        """None if the weights have no lesion classes, or the scan is not of the macula."""
        return Lesions(self.thickness) if self.slices[0].sail.layers.lesions else None

    @cached_property
    def rnfl(self) -> RnflProfile | None:
        return measure_rnfl(self.thickness) if self.scan.pattern == "circle" else None

    @property
    def has_fluid(self) -> bool | None:
        """Whether intraretinal or subretinal fluid is present; None without `lesions`."""
        if self.lesions is None:
            return None
        return self.lesions.is_present("irf") or self.lesions.is_present("srf")

    @property
    def amd_stage_index(self) -> int | None:
        """The slice that has the scan's AMD stage and its map; None without such a map."""
        if not (staging := self.hms.amd_stage) or staging.evidence is None:
            return None
        return [result.hms.amd_stage is staging for result in self.slices].index(True)

    @property
    def isolated_findings(self) -> dict[str, int]:
        """Strong findings that too few slices share, with the strongest slice of each."""
        positive = [
            *get_positive_findings(self.sail.findings),
            *get_positive_findings(self.hms.findings),
        ]
        return volume.find_isolated_findings(self.slices, positive) if len(self.slices) > 1 else {}

    @property
    def flags(self) -> list[Flag]:
        scan = self.scan
        codes = [PATTERN_FLAGS[scan.pattern]] if scan.pattern in PATTERN_FLAGS else []
        if scan.geometry.is_on_disc and scan.pattern != "circle":
            codes.append(FlagCode.ON_DISC)
        if scan.crop.inverted:
            codes.append(FlagCode.INVERTED)
        return [*map(Flag, codes), *self.sail.flags]


@dataclass(frozen=True)
class AnalysisProgress:
    picture: Scan | Photo
    slices: dict[int, SliceResult] = field(default_factory=dict)  # empty once `picture` is done


def _remove_findings(result: SliceResult) -> SliceResult:
    hms = replace(result.hms, findings={}, amd_stage=None, dr_stage=None)
    layers = replace(result.sail.layers, fluid=-abs(result.sail.layers.fluid), lesions=None)
    return SliceResult(replace(result.sail, findings={}, layers=layers), hms)


def aggregate_slices(scan: Scan, slices: tuple[SliceResult, ...]) -> ScanAnalysis:
    if not _is_macular(scan):
        slices = tuple(map(_remove_findings, slices))
    if len(slices) == 1:
        return ScanAnalysis(scan, *slices[0], slices)
    sail, hms = volume.aggregate_sail_results(slices), volume.aggregate_hms_results(slices)
    analysis = ScanAnalysis(scan, sail, hms, slices)
    is_pattern_unknown = not scan.geometry.pattern and not scan.spacing.slice
    if (
        is_pattern_unknown
        and len(slices) >= MIN_RADIAL_SLICE_COUNT
        and analysis.thickness.is_radial
    ):
        geometry = replace(scan.geometry, pattern="radial", is_pattern_inferred=True)
        return replace(analysis, scan=replace(scan, geometry=geometry))
    return analysis


def _predict_sail(scan: Scan, pixels: NDArray[np.uint8], sail: Sail) -> list[SailResult]:
    if scan.pattern == "circle":
        return list(map(remove_circle_padding, sail.predict_slices(pad_circle(pixels), cams=False)))
    return sail.predict_slices(pixels, cams=len(scan.pixels) == 1)


def _predict_batches(scan: Scan, sail: Sail, hms: Hms) -> Iterator[dict[int, SliceResult]]:
    """Yield the middle slice first, and alone. Batches halve until they fit the device's memory."""
    import torch

    from engine.device import get_batch_size

    slice_count, batch_size = len(scan.pixels), get_batch_size(sail.optimized.device)
    pending = sorted(range(slice_count), key=lambda index: abs(index - slice_count // 2))
    while indices := pending[: batch_size if len(pending) < slice_count else 1]:
        pixels = scan.pixels[indices]
        try:
            results = _predict_sail(scan, pixels, sail), hms.predict_slices(pixels)
        except torch.OutOfMemoryError:
            if not (batch_size := len(indices) // 2):
                raise
        else:
            del pending[: len(indices)]
            yield dict(zip(indices, map(SliceResult, *results, strict=True), strict=True))


def analyze_scan(
    scan: Scan, sail: Sail, hms: Hms
) -> Generator[AnalysisProgress, None, ScanAnalysis]:
    """Yield progress after each batch. Raise `InputError` if most slices show no retina."""
    slice_count, unusable_count = len(scan.pixels), 0
    results: dict[int, SliceResult] = {}
    for batch in _predict_batches(scan, sail, hms):
        results |= batch
        unusable_count += sum(not result.sail.is_scan for result in batch.values())
        if 2 * unusable_count > slice_count:
            break
        yield AnalysisProgress(scan, batch)
    else:
        return aggregate_slices(scan, tuple(results[index] for index in range(slice_count)))
    crop = scan.crop
    if crop.panel and (crop.inverted or crop.region != crop.panel):  # the crop may be the cause
        return (yield from analyze_scan(scan.with_crop(crop.panel, inverted=False), sail, hms))
    raise InputError(InputProblem.NOT_A_BSCAN)
