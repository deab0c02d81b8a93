"""Routes that preview a figure and export it as a zip archive."""

import base64
from collections.abc import Generator

from engine import Analysis, Refusal
from engine.messages import WITHHELD_NOTE
from engine.privacy import has_unconfirmed_pixels
from viewer.figures.recipe import CaseView, FigureRecipe
from viewer.figures.rendering import render_figure
from viewer.figures.resolved_view import HMS_METHODS, ResolvedView
from viewer.server.events import PreviewEvent, ZipChunkEvent, ZipCompleteEvent
from viewer.server.figure_archive import build_figure_archive
from viewer.server.relevance_maps import compute_relevance_map
from viewer.server.routes.dependencies import CurrentSession
from viewer.server.routes.router import create_streaming_router
from viewer.server.routes.validation import ApiRequest, get_item
from viewer.server.serializers.encoding import encode_data_url
from viewer.server.sessions import BrowserSession, CachedAnalysis
from viewer.server.worklist_loading import load_entry

PREVIEW_DPI_BY_WIDTH = {"single": 170, "double": 130}
ZIP_CHUNK_BYTES = 2**22

router = create_streaming_router("/figures")


class FigureRequest(ApiRequest):
    """Each view's `result` is a case's token, or with `worklist_token` a worklist index."""

    recipe: FigureRecipe
    worklist_token: str | None = None


def _load_source(
    session: BrowserSession, worklist_token: str | None, result: str
) -> CachedAnalysis:
    if not worklist_token:
        return session.get_cached_analysis(result)
    entries = session.get_worklist(worklist_token).entries
    try:
        index = int(result)
    except ValueError:
        raise Refusal(f"Invalid result {result!r}; expected a worklist index.") from None
    return load_entry(get_item(entries, index, "result"))


def _resolve_view(recipe: FigureRecipe, view: CaseView, analysis: Analysis) -> ResolvedView:
    """Resolve `view`, and compute its relevance map if `analysis` does not store it."""
    resolved = ResolvedView(analysis, view)
    shows_sail_map = recipe.kind in ("scan", "volume") and view.method not in HMS_METHODS
    if shows_sail_map and resolved.finding and resolved.get_relevance(view.method) is None:
        relevance = compute_relevance_map(
            resolved.scan, resolved.slice_index, resolved.finding, view.method
        )
        return ResolvedView(analysis, view, relevance)
    return resolved


def _resolve_cases(
    session: BrowserSession, request: FigureRequest
) -> tuple[list[CachedAnalysis], list[ResolvedView]]:
    recipe, max_case_count = request.recipe, session.policy.limits.max_case_images
    if len(recipe.cases) > max_case_count:
        raise Refusal(f"A figure here holds up to {max_case_count} cases.")
    sources = [_load_source(session, request.worklist_token, view.result) for view in recipe.cases]
    if any(
        has_unconfirmed_pixels(source.analysis) and not source.result_directory
        for source in sources
    ):
        raise Refusal(WITHHELD_NOTE)
    return sources, [
        _resolve_view(recipe, view, source.analysis)
        for view, source in zip(recipe.cases, sources, strict=True)
    ]


@router.post("/preview")
def preview_figure(request: FigureRequest, session: CurrentSession) -> Generator[PreviewEvent]:
    _, views = _resolve_cases(session, request)
    image = render_figure(request.recipe, views, "png", PREVIEW_DPI_BY_WIDTH[request.recipe.width])
    yield PreviewEvent(encode_data_url("png", image))


@router.post("/zip")
def export_figure_zip(
    request: FigureRequest, session: CurrentSession
) -> Generator[ZipChunkEvent | ZipCompleteEvent]:
    archive = build_figure_archive(request.recipe, *_resolve_cases(session, request))
    for offset in range(0, len(archive), ZIP_CHUNK_BYTES):
        yield ZipChunkEvent(base64.b64encode(archive[offset : offset + ZIP_CHUNK_BYTES]).decode())
    yield ZipCompleteEvent(f"retinalens-{request.recipe.kind}.zip")
