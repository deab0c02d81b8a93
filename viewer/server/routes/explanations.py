"""Routes that compute one slice's relevance map, or its deletion and insertion curves."""

from collections.abc import Generator
from dataclasses import astuple
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt

from engine import Refusal
from engine.models import get_sail
from engine.predictions import FloatMap
from engine.preprocessing.bscan import preprocess_bscan
from engine.sail.result import SailResult
from viewer.server.events import CurvesEvent, MapEvent
from viewer.server.inference_executor import run_inference
from viewer.server.relevance_maps import compute_relevance_map
from viewer.server.routes.dependencies import CurrentSession
from viewer.server.routes.router import create_streaming_router
from viewer.server.routes.validation import ScanRequest, get_item
from viewer.server.serializers.scans import serialize_map
from viewer.server.sessions import BrowserSession

router = create_streaming_router("/explanations")


class ExplanationRequest(ScanRequest):
    slice_index: NonNegativeInt
    finding: str
    method: str


class ExplainedSlice(NamedTuple):
    pixels: NDArray[np.uint8]
    result: SailResult
    relevance: FloatMap


def _explain_slice(session: BrowserSession, request: ExplanationRequest) -> ExplainedSlice:
    analysis = session.get_cached_analysis(request.token).analysis
    scan_analysis = get_item(analysis.scans, request.scan_index, "scanIndex")
    result = get_item(scan_analysis.slices, request.slice_index, "sliceIndex").sail
    if analysis.models["sail"] != get_sail().card.hash:
        raise Refusal("This result was saved by other weights than those that would test it.")
    relevance = compute_relevance_map(
        scan_analysis, request.slice_index, request.finding, request.method
    )
    return ExplainedSlice(scan_analysis.scan.pixels[request.slice_index], result, relevance)


@router.post("/map")
def get_relevance_map(request: ExplanationRequest, session: CurrentSession) -> Generator[MapEvent]:
    _, result, relevance = _explain_slice(session, request)
    yield MapEvent(serialize_map(result, request.finding, relevance))


@router.post("/curves")
def get_faithfulness_curves(
    request: ExplanationRequest, session: CurrentSession
) -> Generator[CurvesEvent]:
    from engine.sail import faithfulness  # deferred: it slows the server's start

    pixels, result, relevance = _explain_slice(session, request)
    sail = get_sail()
    image = preprocess_bscan(pixels, sail.config.size)
    # Each forward pass is queued separately, so that other sessions can interleave.
    predict = partial(run_inference, partial(sail.predict_probability, request.finding))
    yield CurvesEvent(
        [
            {
                "x": faithfulness.PIXEL_FRACTIONS,
                "y": curve,
                "area": faithfulness.compute_curve_area(curve),
            }
            for ranking in (relevance, faithfulness.create_random_map(result.grid))
            for curve in astuple(faithfulness.compute_curves(predict, image, ranking))
        ]
    )
