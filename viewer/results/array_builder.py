"""Convert an `Analysis` to the content of maps.npz."""

import numpy as np
from numpy.typing import ArrayLike

from engine.analysis import Analysis
from engine.hms.result import AmdStaging
from engine.pairing import PhotoAnalysis
from engine.scan_analysis import ScanAnalysis
from engine.slots.result import OUTSIDE
from engine.thickness import RETINA
from engine.volume import SliceResult
from viewer.results.array_archive import ImageArrays, ResultArrays
from viewer.results.mask_encoding import encode_logits


def _collect_slice_values(result: SliceResult, height: int, width: int) -> dict[str, ArrayLike]:
    sail = result.sail
    values: dict[str, ArrayLike] = {
        "layers": sail.layers.render_mask(height, width),
        "lines": sail.layers.lines,
        "unsure": sail.uncertain_columns,
        "usable": sail.is_scan,
    }
    if lesions := sail.layers.lesions:
        values["lesions"] = np.asarray(sail.layers.render_lesions(height, width))
        values |= {"srf_top": lesions.srf_top, "bruch": lesions.bruch, "hole": lesions.hole}
    for name, prediction in sail.findings.items():
        values[f"probability_{name}"] = prediction.probability
        values |= {f"{method}_{name}": relevance for method, relevance in prediction.maps.items()}
    for name, screening in result.hms.findings.items():
        values[f"hms_probability_{name}"] = screening.probability
        values[f"hms_evidence_{name}"] = screening.evidence
    return values


def _build_stage_arrays(scan_analysis: ScanAnalysis) -> ImageArrays:
    """A slice that has no stage gets zeros and an empty name."""
    deciding = scan_analysis.hms.amd_stage
    if not deciding or deciding.evidence is None:
        return {}
    blank = AmdStaging(
        dict.fromkeys(deciding.probabilities, 0), np.zeros_like(deciding.evidence), ""
    )
    stagings = [result.hms.amd_stage or blank for result in scan_analysis.slices]
    return {
        "amd_stage_evidence": np.array([one.evidence for one in stagings]),
        "amd_stage_mapped": np.array([one.mapped for one in stagings]),
        "amd_stage_bias": np.array([one.bias for one in stagings], float),
        "amd_stage_probabilities": np.array([[*one.probabilities.values()] for one in stagings]),
    }


def _build_scan_arrays(scan_analysis: ScanAnalysis) -> ImageArrays:
    scan, results = scan_analysis.scan, scan_analysis.slices
    slice_values = [_collect_slice_values(result, *scan.pixels.shape[1:]) for result in results]
    arrays = {name: np.array([values[name] for values in slice_values]) for name in slice_values[0]}
    arrays["pixels"] = scan.pixels
    arrays["thickness"] = scan_analysis.thickness.maps[RETINA]
    arrays["fluid"], arrays["fluid_edge_logits"] = encode_logits(
        np.stack([result.sail.layers.fluid for result in results])
    )
    if "hole" in arrays:
        arrays["hole"], arrays["hole_edge_logits"] = encode_logits(arrays["hole"])
    arrays |= _build_stage_arrays(scan_analysis)
    if scan.geometry.localiser is not None:
        arrays["localiser"] = scan.geometry.localiser
    if scan.geometry.lines is not None:
        arrays["localiser_lines"] = scan.geometry.lines
    return arrays


def _build_photo_arrays(photo_analysis: PhotoAnalysis) -> ImageArrays:
    field, labels = photo_analysis.photo.field, photo_analysis.reading.labels
    return {
        "slots": field.labels_to_file(labels, OUTSIDE),
        "region_slots": labels,
        "dr_evidence": photo_analysis.grading.evidence,
        "pixels": field.pixels,
    }


def build_arrays(analysis: Analysis) -> ResultArrays:
    arrays: ResultArrays = {}
    for index, scan in enumerate(analysis.scans):
        arrays[f"scan{index}"] = _build_scan_arrays(scan)
    for index, photo in enumerate(analysis.photos):
        arrays[f"photo{index}"] = _build_photo_arrays(photo)
    for index, localiser in enumerate(analysis.localisers):
        arrays[f"localiser{index}"] = {"pixels": localiser.pixels}
    if pair := analysis.pair:
        for name, prediction in pair.reading.findings.items():
            for index, evidence in zip(pair.photos, prediction.evidence, strict=True):
                arrays[f"photo{index}"][f"evidence_{name}"] = evidence
    return arrays
