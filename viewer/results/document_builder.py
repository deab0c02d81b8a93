"""Convert an `Analysis` to the content of result.json."""

from dataclasses import asdict
from typing import TypedDict

from engine.analysis import Analysis
from engine.case import Eye, EyeSource, Localiser, Photo, Scan
from engine.lesions import Lesions
from engine.omissions import Omission
from engine.pairing import PhotoAnalysis, PhotoPair
from engine.predictions import Prediction
from engine.rnfl import RnflProfile
from engine.sail.result import SailResult
from engine.scan_analysis import ScanAnalysis
from engine.thickness import Thickness, compute_mean, list_rounded_values
from engine.triage import Advice
from engine.volume import SailVolumeResult, VolumePrediction, count_agreeing_slices
from viewer.presentation.text import WORDING
from viewer.results import schema


class _ImageFields(TypedDict):
    input: int
    eye: Eye | None
    eye_source: EyeSource | None
    pixels_withheld: bool


def _get_image_fields(image: Scan | Photo | Localiser) -> _ImageFields:
    return {
        "input": image.origin.input,
        "eye": image.eye,
        "eye_source": image.eye_source,
        "pixels_withheld": image.may_show_identity,
    }


def _build_finding(prediction: Prediction) -> schema.FindingRecord:
    return schema.FindingRecord.model_validate(prediction, from_attributes=True)


def _build_sail(sail: SailResult | SailVolumeResult) -> schema.SailRecord:
    findings = {}
    for name, prediction in sail.findings.items():
        slice_index = peak_index = 0
        if isinstance(prediction, VolumePrediction):
            slice_index, peak_index = prediction.slice_index, prediction.peak_index
        attribution = sail.attribute_evidence(name)
        findings[name] = schema.SailFindingRecord(
            **dict(_build_finding(prediction)),
            layers=attribution.layers,
            top_layers=list(sail.top_layers(name)),
            lesions=attribution.lesions,
            structures=attribution.structures,
            overlying=attribution.overlying,
            unsure_share=attribution.uncertain_share,
            slice=slice_index,
            peak_slice=peak_index,
        )
    return schema.SailRecord(
        findings=findings,
        layer_areas=sail.areas.layers,
        structure_areas=sail.areas.structures,
        flags=list(sail.flags),
        evidence_scale=sail.scale,
    )


def _build_hms(scan_analysis: ScanAnalysis) -> schema.HmsRecord:
    hms = scan_analysis.hms
    amd_stage = dr_stage = None
    if staging := hms.amd_stage:
        amd_stage = schema.AmdStageRecord(
            stage=staging.stage,
            probabilities=staging.probabilities,
            indeterminate=staging.stage is None,
            mapped=staging.mapped,
            slice=scan_analysis.amd_stage_index,
            bias=staging.bias,
            evidence_scale=staging.scale,
        )
    if hms.dr_stage:
        dr_stage = schema.BridgeStageRecord.model_validate(hms.dr_stage, from_attributes=True)
    return schema.HmsRecord(
        findings={name: _build_finding(prediction) for name, prediction in hms.findings.items()},
        amd_stage=amd_stage,
        dr_stage=dr_stage,
        amd_stages=list(hms.amd_stages),
        evidence_scale=hms.scale,
    )


def _build_thickness(thickness: Thickness) -> schema.ThicknessRecord:
    record = schema.ThicknessRecord(
        spans=WORDING["retina"],
        unit=thickness.unit,
        means={part: compute_mean(values) for part, values in thickness.maps.items()},
    )
    if not thickness.extent:
        return record
    (column_fraction, slice_fraction), source = thickness.fovea
    slice_count, _, column_count = thickness.scan.pixels.shape
    sectors = thickness.etdrs()
    return schema.ThicknessRecord(
        **record.model_dump(exclude_unset=True),
        central_subfield=sectors["central"],
        etdrs=sectors,
        fovea=schema.FoveaRecord(
            slice=slice_fraction * slice_count - 0.5,
            column=column_fraction * column_count - 0.5,
            source=source,
        ),
        fluid_nl=thickness.fluid_nl,
    )


def _build_lesions(lesions: Lesions) -> dict[str, schema.LesionRecord]:
    return {
        name: schema.LesionRecord(**asdict(measurement), slice=measurement.slice_index)
        for name, measurement in lesions.measurements.items()
    }


def _build_rnfl(profile: RnflProfile) -> schema.RnflRecord:
    return schema.RnflRecord(**vars(profile), profile=list_rounded_values(profile.values))


def _build_scan(scan_analysis: ScanAnalysis) -> schema.ScanRecord:
    scan = scan_analysis.scan
    slice_count, height, width = scan.crop.source_shape
    usable_count = sum(result.sail.is_scan for result in scan_analysis.slices)
    return schema.ScanRecord(
        **_get_image_fields(scan),
        slices=slice_count,
        height=height,
        width=width,
        region=scan.crop.region,
        inverted=scan.crop.inverted,
        pattern=scan.pattern,
        on_disc=scan.geometry.is_on_disc,
        directions=schema.DirectionsRecord(
            columns=scan.geometry.column_direction, slices=scan.geometry.slice_direction
        ),
        scanner=scan.scanner,
        spacing_um=schema.SpacingRecord(**asdict(scan.spacing)),
        agreeing_slices=count_agreeing_slices(usable_count),
        isolated=scan_analysis.isolated_findings,
        thickness=_build_thickness(scan_analysis.thickness),
        lesions=_build_lesions(scan_analysis.lesions) if scan_analysis.lesions else None,
        rnfl=_build_rnfl(scan_analysis.rnfl) if scan_analysis.rnfl else None,
        quality_flags=list(scan_analysis.sail.flags),
        sail=_build_sail(scan_analysis.sail) if scan_analysis.is_assessed else None,
        hms=_build_hms(scan_analysis) if scan_analysis.is_assessed else None,
    )


def _build_photo(photo_analysis: PhotoAnalysis) -> schema.PhotoRecord:
    field, grading = photo_analysis.photo.field, photo_analysis.grading
    return schema.PhotoRecord(
        **_get_image_fields(photo_analysis.photo),
        right_eye_probability=photo_analysis.reading.right_eye_probability,
        height=field.shape[0],
        width=field.shape[1],
        region=field.region,
        flags=list(photo_analysis.flags),
        dr_stage=schema.PhotoStageRecord(
            stage=grading.stage,
            probabilities=grading.probabilities,
            mapped=grading.mapped,
            deferred=grading.deferred,
            evidence_scale=grading.scale,
        ),
    )


def _build_pair(pair: PhotoPair) -> schema.PairRecord:
    result = pair.reading
    findings = {
        name: schema.PairFindingRecord(
            **dict(_build_finding(prediction)),
            od_slots=prediction.slots[0].tolist(),
            os_slots=prediction.slots[1].tolist(),
            evidence_scale=prediction.scale,
        )
        for name, prediction in result.findings.items()
    }
    return schema.PairRecord(
        photos=pair.photos,
        findings=findings,
        od_to_os=result.attention[0].tolist(),
        os_to_od=result.attention[1].tolist(),
        attention_gain=result.attention_gain,
        asymmetry=result.asymmetry.tolist(),
    )


def _build_omission(omission: Omission) -> schema.OmissionRecord:
    return schema.OmissionRecord(
        input=omission.origin.input,
        code=omission.code,
        message=omission.message,
        may_show_retina=omission.code.may_show_retina,
    )


def _build_advice(advice: Advice) -> schema.AdviceRecord:
    return schema.AdviceRecord(
        **dict(schema.TriageRecord.model_validate(advice, from_attributes=True)),
        reasons=list(advice.reasons),
        reason_codes=[reason.finding or reason.code for reason in advice.coded_reasons],
        reason_scopes=[reason.scope for reason in advice.coded_reasons],
        eyes={
            scope: schema.TriageRecord.model_validate(level, from_attributes=True)
            for scope, level in advice.eyes.items()
        },
    )


def build_document(analysis: Analysis) -> schema.ResultDocument:
    localisers = [
        schema.LocaliserRecord(**_get_image_fields(localiser)) for localiser in analysis.localisers
    ]
    return schema.ResultDocument(
        format=schema.FORMAT_VERSION,
        notice=WORDING["disclaimer"],
        models=analysis.models,
        warnings=analysis.all_warnings,
        case_warnings=list(analysis.warnings),
        skipped=analysis.skipped,
        not_analysed=[_build_omission(omission) for omission in analysis.not_analysed],
        scans=[_build_scan(scan) for scan in analysis.scans] or None,
        photos=[_build_photo(photo) for photo in analysis.photos] or None,
        localisers=localisers or None,
        slots=list(analysis.slots) or None,
        anchored=analysis.anchored,
        pairing=list(analysis.pairing),
        pair=_build_pair(analysis.pair) if analysis.pair else None,
        advice=_build_advice(analysis.advice),
    )
