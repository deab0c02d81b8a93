"""Serializes a B-scan or a volume."""

from collections.abc import Container
from dataclasses import asdict
from typing import Literal

import numpy as np

from engine.attribution import Attribution
from engine.case import Region, Scan
from engine.hms.result import AmdStaging
from engine.predictions import FloatMap, get_positive_findings, select_diseases
from engine.sail.result import SailResult
from engine.scan_analysis import ScanAnalysis
from engine.structures import render_structures
from engine.volume import SliceResult, VolumePrediction
from viewer.audit import subjects
from viewer.presentation import hms_text, overlays, segmentation, text
from viewer.server.serializers import Payload
from viewer.server.serializers.encoding import (
    MAX_AUXILIARY_KILOBYTES,
    MAX_BSCAN_KILOBYTES,
    encode_grid,
    encode_image_url,
)
from viewer.server.serializers.measurements import serialize_measurements
from viewer.server.serializers.predictions import (
    serialize_hms_step,
    serialize_prediction,
    serialize_subject,
)

BSCAN_MASK_SIZE, VOLUME_MASK_SIZE = (768, 512), (384, 256)


def _round_shares(attribution: Attribution) -> dict[str, float]:
    return {name: round(share, 4) for name, share in attribution.shares.items() if share}


def serialize_map(result: SailResult, finding: str, relevance: FloatMap) -> Payload:
    return {
        "levels": encode_grid(overlays.quantize_sail_map(result, finding, relevance)),
        "shares": _round_shares(result.attribute_map(relevance)),
    }


def _serialize_stage_map(staging: AmdStaging | None) -> Payload | None:
    levels = overlays.quantize_stage_evidence(staging)
    if staging is None or levels is None:
        return None
    return {"levels": encode_grid(levels), "title": hms_text.format_stage_contrast(staging)}


def serialize_slice(scan: Scan, slice_index: int, result: SliceResult) -> Payload:
    sail, hms = result
    is_volume = len(scan.pixels) > 1
    mask_size = VOLUME_MASK_SIZE if is_volume else BSCAN_MASK_SIZE
    boundaries = segmentation.trace_boundaries(sail) if sail.is_scan else []
    uncertain_runs = np.array(segmentation.find_true_runs(sail.uncertain_columns))
    return {
        "imageUrl": encode_image_url(
            scan.pixels[slice_index], compact=is_volume, max_kilobytes=MAX_BSCAN_KILOBYTES
        ),
        "mask": encode_grid(render_structures(sail.layers, *mask_size)),
        "strokes": [
            {
                "name": boundary.name,
                "confident": boundary.is_confident,
                "points": boundary.points.round(4).tolist(),
            }
            for boundary in boundaries
        ],
        "uncertainRanges": (uncertain_runs / len(sail.uncertain_columns)).tolist(),
        "maps": {
            name: {
                method: serialize_map(sail, name, relevance)
                for method, relevance in finding.maps.items()
            }
            for name, finding in sail.findings.items()
        },
        "hms": {
            name: {"levels": encode_grid(overlays.quantize_gradcam(finding.evidence, hms.scale))}
            for name, finding in hms.findings.items()
        },
        "stageMap": _serialize_stage_map(hms.amd_stage),
    }


def _serialize_finding(
    scan_analysis: ScanAnalysis, model: Literal["sail", "hms"], name: str, sentence: str = ""
) -> Payload:
    slice_probabilities = np.array(
        [
            getattr(result, model).findings[name].probability if result.sail.is_scan else 0.0
            for result in scan_analysis.slices
        ]
    )
    prediction = getattr(scan_analysis, model).findings[name]
    is_volume = isinstance(prediction, VolumePrediction)
    return {
        **serialize_prediction(prediction, text.get_wording("findings", name)["title"], sentence),
        "short": text.get_wording("diagnoses", name)["short"],
        "sliceProbabilities": slice_probabilities.round(3).tolist(),
        "slicePercents": list(map(text.format_probability, slice_probabilities)),
        "peakSliceIndex": prediction.peak_index if is_volume else int(slice_probabilities.argmax()),
    }


def _serialize_hms(scan_analysis: ScanAnalysis) -> Payload:
    result = scan_analysis.hms
    return {
        "findings": {
            name: _serialize_finding(scan_analysis, "hms", name) for name in result.findings
        },
        "primaryFinding": text.select_leading_finding(select_diseases(result.findings)),
        "stages": hms_text.describe_stages(result),
        "stageSliceIndex": scan_analysis.amd_stage_index,
        "route": [serialize_hms_step(*step) for step in hms_text.describe_route(result)],
    }


def _describe_finding(scan_analysis: ScanAnalysis, name: str) -> str:
    """Return SAIL's sentence, unless it reports no findings while HMS has a positive one."""
    sentence = text.describe_scan_evidence(scan_analysis.sail, name)
    hms_positives = get_positive_findings(scan_analysis.hms.findings)
    if sentence != text.NO_FINDINGS_MESSAGE or not hms_positives:
        return sentence
    phrases = [text.get_wording("findings", positive)["phrase"] for positive in hms_positives]
    return f"The second reader finds {text.join_phrases(phrases)}."


def _serialize_crop(scan: Scan) -> Payload:
    """Include the middle source image if the scan was cropped from a larger one."""
    source_pixels, image_url = scan.crop.source_pixels, None
    if source_pixels is None:  # a loaded result stores only the cropped pixels
        source_pixels, region = scan.pixels, Region.from_shape(scan.pixels.shape)
    else:
        region = scan.crop.region
    if source_pixels.shape != scan.pixels.shape:
        image_url = encode_image_url(
            source_pixels[len(source_pixels) // 2],
            compact=True,
            max_kilobytes=MAX_AUXILIARY_KILOBYTES,
        )
    return {"imageUrl": image_url, "size": source_pixels.shape[:0:-1], "region": region}


def serialize_scan(scan_analysis: ScanAnalysis, sent_subject_keys: Container[str]) -> Payload:
    scan, sail = scan_analysis.scan, scan_analysis.sail
    subject = subjects.build_scan_subject(scan_analysis)
    slices = None
    if subject.key not in sent_subject_keys:
        slices = [
            serialize_slice(scan, slice_index, result)
            for slice_index, result in enumerate(scan_analysis.slices)
        ]
    findings = {
        name: _serialize_finding(
            scan_analysis, "sail", name, _describe_finding(scan_analysis, name)
        )
        | {"shares": _round_shares(sail.attribute_evidence(name))}
        for name in sail.findings
    }
    return {
        "eye": scan.eye,
        "eyeSource": scan.eye_source,
        "pattern": scan.pattern,
        "acceptsSliceSpacing": scan.pattern == "raster" or scan.geometry.is_pattern_inferred,
        "size": scan.pixels.shape[:0:-1],
        "spacing": asdict(scan.spacing),
        "fileSpacing": asdict(scan.header_spacing),
        "frame": _serialize_crop(scan),
        "slices": slices,
        "measurements": serialize_measurements(scan_analysis),
        "areas": _round_shares(sail.areas),
        "flags": [
            *hms_text.describe_disagreements(scan_analysis),
            *hms_text.describe_isolated_findings(scan_analysis),
            *scan_analysis.flags,
        ],
        "aggregationRule": text.describe_slice_agreement(len(scan.pixels)),
        "hms": _serialize_hms(scan_analysis) if scan_analysis.hms.findings else None,
        "subject": serialize_subject(subject),
        "primaryFinding": text.select_leading_finding(sail.findings)
        if scan_analysis.is_assessed
        else None,
        "findings": findings,
    }
