"""Relevance maps that are computed on demand."""

from engine import Refusal
from engine.models import get_sail
from engine.predictions import FloatMap
from engine.sail.library_cams import CAM_CLASS_NAMES, TARGET_LAYERS, compute_library_cam
from engine.sail.result import METHODS
from engine.scan_analysis import ScanAnalysis
from viewer.server.inference_executor import run_inference


def compute_relevance_map(
    scan_analysis: ScanAnalysis, slice_index: int, finding: str, method: str
) -> FloatMap:
    """Return the stored map if there is one. `method` is in `METHODS`, or is "cam|target"."""
    pixels = scan_analysis.scan.pixels[slice_index]
    findings = scan_analysis.slices[slice_index].sail.findings
    if finding not in findings:
        raise Refusal(f"Invalid finding {finding!r}; expected one of {', '.join(findings)}.")
    if method in findings[finding].maps:
        return findings[finding].maps[method]
    if method in METHODS:
        (result,) = run_inference(get_sail().predict_slices, pixels[None], cams=True)
        return result.findings[finding].maps[method]
    cam, _, target = method.partition("|")
    if cam not in CAM_CLASS_NAMES or target not in TARGET_LAYERS:
        raise Refusal(
            f"Invalid method {method!r}; expected one of {', '.join(METHODS)}, or a CAM and a "
            "target layer such as 'Grad-CAM|fusion'."
        )
    return run_inference(compute_library_cam, get_sail(), pixels, finding, cam, target)
