"""Convert one scan of a saved result back to a `ScanAnalysis`.

Stored measurements take precedence over recomputed ones. They are equal for a current result, but
the fluid logits of an older one are only approximated by `migration`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import override

import numpy as np
from numpy.typing import NDArray

from engine.attribution import Attribution
from engine.case import Crop, Region, Scan, ScanGeometry, Spacing
from engine.codes import FlagCode
from engine.layers import Layers, LesionSegmentation
from engine.omissions import Origin
from engine.predictions import FloatMap
from engine.quality_flags import Flag
from engine.sail.result import METHODS, SailPrediction, SailResult
from engine.scan_analysis import ScanAnalysis
from engine.volume import SailVolumeResult, SliceResult, VolumePrediction
from viewer.results.array_archive import ImageArrays
from viewer.results.hms_restoration import restore_hms
from viewer.results.mask_encoding import decode_logits
from viewer.results.schema import SailFindingRecord, SailRecord, ScanRecord

NO_SAIL_FINDINGS = SailRecord(
    findings={}, layer_areas={}, structure_areas=None, flags=[], evidence_scale=1
)


def _restore_attribution(record: SailFindingRecord) -> Attribution:
    return Attribution(record.layers, record.structures, record.unsure_share, record.overlying)


def _restore_areas(record: SailRecord) -> Attribution:
    return Attribution(record.layer_areas, record.structure_areas, 0)


@dataclass(frozen=True)
class StoredLayers(Layers):
    stored_mask: NDArray[np.uint8]  # (rows, columns) of the scan

    @override
    def render_mask(self, height: int, width: int) -> NDArray[np.uint8]:
        if self.stored_mask.shape == (height, width):
            return self.stored_mask.copy()
        return super().render_mask(height, width)


@dataclass(frozen=True)
class StoredSailResult(SailResult):
    """The result of a single B-scan, whose layer shares and areas are those of `record`."""

    record: SailRecord = field(kw_only=True)

    @override
    def attribute_map(self, relevance: FloatMap | None = None) -> Attribution:
        if relevance is None:
            return _restore_areas(self.record)
        for name, prediction in self.findings.items():
            if relevance is prediction.evidence:
                return _restore_attribution(self.record.findings[name])
        return super().attribute_map(relevance)


def _restore_scan_image(record: ScanRecord, arrays: ImageArrays) -> Scan:
    pixels, fovea = arrays["pixels"], record.thickness.fovea
    slice_count, _, column_count = pixels.shape
    user_fovea = None
    if fovea and fovea.source == "user":
        user_fovea = (fovea.column + 0.5) / column_count, (fovea.slice + 0.5) / slice_count
    spacing = Spacing(**dict(record.spacing_um))
    geometry = ScanGeometry(
        record.pattern,
        record.directions.columns,
        record.directions.slices,
        arrays.get("localiser"),
        arrays.get("localiser_lines"),
        record.on_disc,
    )
    source_shape = record.slices, record.height, record.width
    return Scan(
        pixels,
        eye=record.eye,
        eye_source=record.eye_source,
        spacing=spacing,
        origin=Origin(record.input),
        scanner=record.scanner,
        geometry=geometry,
        source_crop=Crop(source_shape, Region(*record.region), record.inverted),
        header_spacing=spacing,
        fovea=user_fovea,
        may_show_identity=record.pixels_withheld,
    )


def _restore_layers(arrays: ImageArrays) -> Iterator[Layers]:
    fluid = decode_logits(arrays["fluid"], arrays["fluid_edge_logits"])
    lesions: Sequence[LesionSegmentation | None] = [None] * len(fluid)
    if "lesions" in arrays:
        holes = decode_logits(arrays["hole"], arrays["hole_edge_logits"])
        lesions = list(
            map(LesionSegmentation, arrays["srf_top"], arrays["bruch"], holes, strict=True)
        )
    for index, uncertain_columns in enumerate(arrays["unsure"]):
        yield StoredLayers(
            lines=arrays["lines"][index],
            fluid=fluid[index],
            confidence=(~uncertain_columns).astype(np.float32),
            foreign=np.zeros(len(uncertain_columns), np.float32),
            lesions=lesions[index],
            stored_mask=arrays["layers"][index],
        )


def _restore_sail_slice(
    record: ScanRecord, arrays: ImageArrays, index: int, layers: Layers
) -> SailResult:
    sail = record.sail or NO_SAIL_FINDINGS
    findings = {
        name: SailPrediction(
            float(arrays[f"probability_{name}"][index]),
            finding.threshold,
            finding.bias,
            maps={
                method: arrays[f"{method}_{name}"][index]
                for method in METHODS
                if f"{method}_{name}" in arrays
            },
        )
        for name, finding in sail.findings.items()
    }
    uncertain_columns, is_scan = arrays["unsure"][index], bool(arrays["usable"][index])
    flags = _restore_flags(record) if is_scan else (Flag(FlagCode.NO_LAYERS),)
    return SailResult(findings, layers, uncertain_columns, flags, sail.evidence_scale, is_scan)


def _restore_flags(record: ScanRecord) -> tuple[Flag, ...]:
    return tuple(map(Flag.from_text, record.quality_flags))


def _restore_sail_volume(record: ScanRecord, slices: list[SailResult]) -> SailVolumeResult:
    sail = record.sail or NO_SAIL_FINDINGS
    findings = {
        name: VolumePrediction(
            **finding.get_prediction_fields(),
            slice_index=finding.slice,
            peak_index=finding.peak_slice,
        )
        for name, finding in sail.findings.items()
    }
    shares = {name: _restore_attribution(finding) for name, finding in sail.findings.items()}
    areas = _restore_areas(sail) if record.sail else slices[0].areas
    return SailVolumeResult(findings, _restore_flags(record), sail.evidence_scale, areas, shares)


def restore_scan(record: ScanRecord, arrays: ImageArrays) -> ScanAnalysis:
    sail_slices = [
        _restore_sail_slice(record, arrays, index, layers)
        for index, layers in enumerate(_restore_layers(arrays))
    ]
    scan = _restore_scan_image(record, arrays)
    hms, hms_slices = restore_hms(record.hms, arrays, record.slices)
    if record.slices == 1:
        (sail,) = sail_slices
        if record.sail:
            sail = StoredSailResult(**vars(sail), record=record.sail)
        return ScanAnalysis(scan, sail, hms, (SliceResult(sail, hms),))

    slices = tuple(map(SliceResult, sail_slices, hms_slices, strict=True))
    volume = ScanAnalysis(scan, _restore_sail_volume(record, sail_slices), hms, slices)
    if record.thickness.fluid_nl is not None:
        # Fill the cached property. A copy with another spacing has a new `thickness`.
        vars(volume.thickness)["fluid_nl"] = record.thickness.fluid_nl
    return volume
