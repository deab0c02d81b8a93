"""Figures, captions and numbers rendered from a saved result."""

import csv
import io
import json
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from PIL import Image

from engine import Case, Photo, Refusal, Scan, analyze, read_case
from engine.preprocessing.field_of_view import FieldOfView
from tests.support import exports
from tests.support.commands import run_cli
from viewer import load, save
from viewer.figures.recipe import GRID_KINDS, parse_recipe
from viewer.figures.render_context import THEMES, apply_style
from viewer.figures.rendering import build_layout
from viewer.figures.resolved_view import ResolvedView
from viewer.results.document_builder import build_document
from viewer.results.figure_export import export_figure
from viewer.server.serializers.case import serialize_case

LONG_MARKUP_TEXT = "=$x^2$ <b>" + "W" * 90


@pytest.fixture(scope="module")
def analysis(tmp_path_factory, oedema, healthy, left_eye, right_eye):
    """A B-scan, a three-slice volume and a pair of photographs."""
    volume_path = exports.write_vol(
        tmp_path_factory.mktemp("input") / "a.vol",
        np.stack([healthy, oedema, oedema]),
        exports.make_raster_lines(3),
    )
    photos = [Photo(FieldOfView.from_pixels(pixels)) for pixels in (right_eye, left_eye)]
    return analyze(Case((Scan(oedema[None], "OD"), *read_case(volume_path).scans, *photos)))


@pytest.fixture(scope="module")
def result_directory(tmp_path_factory, analysis):
    directory = tmp_path_factory.mktemp("result")
    save(analysis, directory, figures=False)
    return directory


def make_recipe(kind, view=None, case_count=1, **options):
    return parse_recipe(json.dumps({"kind": kind, "cases": [view or {}] * case_count, **options}))


def flatten_json(value, path=""):
    """Return every leaf of `value`, keyed by its dotted path."""
    if not isinstance(value, dict | list):
        return {path: value}
    leaves = {}
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        leaves |= flatten_json(child, f"{path}.{key}")
    return leaves


def measure_drawn_text(figure):
    """Draw `figure`, and return (string, bounding box) for each visible text."""
    drawn_texts, original_draw = [], Text.draw

    def record_draw(text, renderer):
        drawn_texts.append(text)
        original_draw(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record_draw)
        FigureCanvasAgg(figure).draw()
    return [
        (text.get_text(), Text.get_window_extent(text).padded(-1.5))
        for text in drawn_texts
        if text.get_text() and text.get_visible()
    ]


def test_a_saved_result_loads_with_the_same_values(analysis, result_directory):
    loaded = load(result_directory)
    expected = flatten_json(build_document(analysis).model_dump(mode="json"))
    actual = flatten_json(build_document(loaded).model_dump(mode="json"))
    fluid_key = ".scans.1.thickness.fluid_nl"
    assert actual.pop(fluid_key) == pytest.approx(expected.pop(fluid_key), rel=0.03)
    assert actual == pytest.approx(expected, abs=0.01)
    assert np.array_equal(loaded.scans[1].scan.pixels, analysis.scans[1].scan.pixels)


def test_a_result_without_hms_fields_loads_and_renders(result_directory, tmp_path):
    document = json.loads((result_directory / "result.json").read_text())
    scan_keys = ("input", "eye", "eye_source", "slices", "height", "width", "region", "spacing_um")
    scan = document["scans"][0]
    document["scans"] = [{key: scan[key] for key in (*scan_keys, "sail")} | {"hms": None}]
    document["photos"] = [photo | {"dr_stage": None} for photo in document["photos"]]
    for key in ("localisers", "anchored", "pairing"):
        del document[key]
    (tmp_path / "result.json").write_text(json.dumps(document | {"advice": None}))
    newer_names = ("scan1", "hms_", "usable", "thickness", "dr_evidence")
    with np.load(result_directory / "maps.npz") as maps:
        arrays = {key: maps[key] for key in maps if not any(name in key for name in newer_names)}
    np.savez(tmp_path / "maps.npz", **arrays)

    payload = serialize_case(load(tmp_path))
    assert (payload["advice"]["level"], payload["scans"][0]["primaryFinding"]) == ("review", "dme")
    assert payload["fundus"]["photos"][0]["grade"]["outcome"] == "Not graded"
    svg = export_figure(make_recipe("report", type="svg"), tmp_path)[".svg"]
    assert svg.count(b"Not graded") == 2


def test_a_newer_or_damaged_result_is_refused(result_directory, tmp_path):
    json_text = (result_directory / "result.json").read_text()
    for content, expected_message in (
        (json_text, "damaged"),  # maps.npz is missing
        (json_text[:99], "no readable"),
        ('{"format": 2}', "newer"),
    ):
        (tmp_path / "result.json").write_text(content)
        with pytest.raises(Refusal, match=expected_message):
            load(tmp_path)


@pytest.mark.parametrize("width", ["single", "double"])
@pytest.mark.parametrize("kind", ["scan", "volume", "eyes", "methods", "slots", "report"])
def test_no_text_overlaps_or_is_clipped(analysis, kind, width):
    view = {"scan": 1, "label": LONG_MARKUP_TEXT, "diagnosis": LONG_MARKUP_TEXT}
    view["marks"] = [{"start": [0.99, 0.7], "end": [0.5, 0.5], "text": "A cyst"}]
    recipe = make_recipe(kind, view, 2 if kind in GRID_KINDS else 1, width=width)
    with apply_style(THEMES["light"]):
        layout = build_layout(recipe, [ResolvedView(analysis, case) for case in recipe.cases])
        figure = layout.create_figure(THEMES["light"], is_vector=False)
        figure.set_dpi(200)
        boxes = measure_drawn_text(figure)
    clipped = [
        text
        for text, box in boxes
        if not all(figure.bbox.contains(*corner) for corner in box.corners())
    ]
    overlapping = [
        (text, other_text)
        for (text, box), (other_text, other_box) in combinations(boxes, 2)
        if box.overlaps(other_box)
    ]
    assert len(boxes) > 15
    assert clipped == []
    assert overlapping == []


def test_a_single_column_tiff_is_89_mm_wide_at_the_requested_dpi(result_directory):
    recipe = make_recipe("scan", type="tiff", dpi=600, width="single")
    image = Image.open(io.BytesIO(export_figure(recipe, result_directory)[".tiff"]))
    assert image.width / 600 * 25.4 == pytest.approx(89, abs=0.1)
    assert image.info["dpi"] == (600, 600)


def test_an_svg_has_editable_text_and_the_full_resolution_scan(result_directory):
    recipe = make_recipe("scan", {"scan": 0, "label": "$a$ <b>"}, type="svg")
    svg = export_figure(recipe, result_directory)[".svg"].decode()
    assert ">$a$ &lt;b&gt;</text>" in svg
    assert 'width="900" height="496"' in svg


def test_a_pdf_report_is_one_a4_page_with_an_embedded_font(result_directory):
    pdf = export_figure(make_recipe("report", type="pdf"), result_directory)[".pdf"]
    assert b"/Count 1" in pdf
    assert b"/MediaBox [ 0 0 595.2" in pdf
    assert b"/FontFile2" in pdf


@pytest.fixture(scope="module")
def volume_export(result_directory):
    view = {"scan": 1, "label": LONG_MARKUP_TEXT, "diagnosis": "Vein occlusion", "contrast": 1.5}
    return export_figure(make_recipe("volume", view), result_directory)


def test_the_caption_attributes_diagnoses_and_states_the_processing(volume_export):
    caption = volume_export[".caption.txt"].decode()
    expected_stretch = 6000 / (496 * 3.87) / (900 / 496)
    assert "Author's diagnosis: Vein" in caption
    assert "Model (SAIL): Diabetic" in caption
    assert f"{expected_stretch:.1f}-fold" in caption
    assert "1.50" in caption


def test_the_numbers_match_the_analysis_and_escape_formulas(analysis, volume_export):
    rows = list(csv.DictReader(volume_export[".numbers.csv"].decode().splitlines()))
    assert {row["label"] for row in rows} == {f"'{LONG_MARKUP_TEXT}"}
    values = {(row["quantity"], row["of"]): row["value"] for row in rows}
    expected = analysis.scans[1].sail.findings["dme"].probability
    assert float(values["SAIL probability", "dme"]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("json_text", "expected_message"),
    [
        ("{", "Invalid JSON"),
        ('{"kind": "scan", "cases": [{"zoom": 2}]}', "cases.0.zoom"),
        ('{"kind": "scan", "cases": [{"scan": 7}]}', "no scan 7"),
        ('{"kind": "scan", "cases": [{"finding": "glaucoma"}]}', "no finding 'glaucoma'"),
        ('{"kind": "volume", "cases": [{"scan": 0}]}', "no volume"),
        ('{"kind": "volume", "cases": [{"scan": 1, "part": "iris"}]}', "Invalid `part` 'iris'"),
        ('{"kind": "methods", "cases": [{}], "methods": ["lime"]}', "`methods` entry 'lime'"),
        ('{"kind": "scan", "cases": [{"result": "missing"}]}', "no readable result.json"),
    ],
)
def test_an_invalid_recipe_is_refused_with_its_cause(result_directory, json_text, expected_message):
    recipe_path = result_directory / "recipe.json"
    recipe_path.write_text(json_text)
    result = run_cli("figure", recipe_path)
    assert result.exit_code == 2
    assert expected_message in result.stderr
