"""Convert the content of result.json and maps.npz back to an `Analysis`."""

import numpy as np

from engine.analysis import Analysis
from engine.case import Localiser, Photo
from engine.hms.result import DrGrading
from engine.omissions import Omission, Origin
from engine.pairing import PhotoAnalysis, PhotoPair
from engine.preprocessing.field_of_view import FieldOfView
from engine.quality_flags import Flag
from engine.slots.result import PairPrediction, PairResult, PhotoResult
from engine.triage import Advice, TriageReason
from viewer.results.array_archive import ImageArrays, ResultArrays
from viewer.results.scan_restoration import restore_scan
from viewer.results.schema import (
    AdviceRecord,
    LocaliserRecord,
    PairRecord,
    PhotoRecord,
    ResultDocument,
)


def restore_field_of_view(record: PhotoRecord, arrays: ImageArrays) -> FieldOfView:
    pixels = arrays["pixels"]
    return FieldOfView(pixels, pixels.any(-1), record.region, (record.height, record.width))


def _restore_photo(record: PhotoRecord, arrays: ImageArrays) -> PhotoAnalysis:
    photo = Photo(
        restore_field_of_view(record, arrays),
        record.eye,
        record.eye_source,
        Origin(record.input),
        may_show_identity=record.pixels_withheld,
    )
    stage, flags = record.dr_stage, tuple(map(Flag.from_text, record.flags))
    result = PhotoResult(
        arrays["region_slots"],
        record.right_eye_probability,
        flags,
        slot_features=None,
        shows_retina=not stage.deferred,
    )
    grading = DrGrading(
        stage.probabilities,
        arrays["dr_evidence"],
        stage.mapped,
        stage.evidence_scale,
        stage.deferred,
    )
    return PhotoAnalysis(photo, result, grading, flags)


def _restore_pair(record: PairRecord, arrays: ResultArrays) -> PhotoPair:
    photo_arrays = [arrays[f"photo{index}"] for index in record.photos]
    findings = {
        name: PairPrediction(
            **finding.get_prediction_fields(),
            slots=np.array([finding.od_slots, finding.os_slots], np.float32),
            evidence=np.array([maps[f"evidence_{name}"] for maps in photo_arrays]),
            scale=finding.evidence_scale,
        )
        for name, finding in record.findings.items()
    }
    attention = np.array([record.od_to_os, record.os_to_od], np.float32)
    asymmetry = np.array(record.asymmetry, np.float32)
    result = PairResult(findings, attention, asymmetry, record.attention_gain)
    return PhotoPair(record.photos, result)


def _restore_localiser(record: LocaliserRecord, arrays: ImageArrays) -> Localiser:
    origin = Origin(record.input)
    return Localiser(
        arrays["pixels"], record.eye, record.eye_source, origin, record.pixels_withheld
    )


def _restore_advice(record: AdviceRecord) -> Advice:
    reasons = map(TriageReason.from_finding, record.reason_scopes, record.reason_codes, strict=True)
    levels = {scope: triage.level for scope, triage in record.eyes.items()}
    return Advice(record.level, tuple(record.reasons), levels, tuple(reasons))


def restore_analysis(document: ResultDocument, arrays: ResultArrays) -> Analysis:
    return Analysis(
        scans=tuple(
            restore_scan(record, arrays[f"scan{index}"])
            for index, record in enumerate(document.scans or ())
        ),
        models=document.models,
        warnings=tuple(document.case_warnings),
        omissions=tuple(
            Omission(Origin(record.input), record.code, record.message)
            for record in document.not_analysed
        ),
        photos=tuple(
            _restore_photo(record, arrays[f"photo{index}"])
            for index, record in enumerate(document.photos or ())
        ),
        slots=tuple(document.slots or ()),
        anchored=document.anchored,
        pair=_restore_pair(document.pair, arrays) if document.pair else None,
        pairing=tuple(document.pairing),
        localisers=tuple(
            _restore_localiser(record, arrays[f"localiser{index}"])
            for index, record in enumerate(document.localisers or ())
        ),
        saved_advice=_restore_advice(document.advice),
    )
