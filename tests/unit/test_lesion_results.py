"""Lesions and the AMD stage in saved results and figures."""

import json

import numpy as np
import pytest

from engine.anatomy import IRF, PED, SRF
from engine.case import Spacing
from tests.support.constructed_scans import (
    build_analysis,
    build_layers,
    build_scan_analysis,
    build_slice,
)
from tests.support.stored_results import (
    read_result_arrays,
    read_result_json,
    unpack_version_0_6_0_result,
)
from viewer import load, save
from viewer.figures.caption import build_caption
from viewer.figures.recipe import CaseView, FigureRecipe
from viewer.figures.rendering import render_figure
from viewer.figures.resolved_view import ResolvedView
from viewer.results.batch_summary import summarize_result
from viewer.results.cohort_statistics import build_cohort_tables
from viewer.results.loader import read_document

LEVEL_STAGES = (0.32, 0.35, 0.33)


@pytest.fixture(scope="module")
def analysis():
    """A raster whose last two slices have every lesion, and one such B-scan."""
    layers = build_layers((70, 10, 5), (90, 20, 10), (30, 30, 30), np.s_[5:15])
    diseased = [
        build_slice(layers, [np.s_[115:135, 35:55]], stages=stages)
        for stages in (LEVEL_STAGES, (0.1, 0.1, 0.8))
    ]
    volume = build_scan_analysis([build_slice(build_layers()), *diseased], Spacing(4, 50, 1000))
    return build_analysis(volume, build_scan_analysis(diseased[:1]))


@pytest.fixture(scope="module")
def directory(analysis, tmp_path_factory):
    save(analysis, path := tmp_path_factory.mktemp("lesions"), figures=False)
    return path


def test_a_result_with_lesions_is_saved_again_byte_for_byte(directory, tmp_path):
    save(load(directory), tmp_path, figures=False)
    for name in ("result.json", "maps.npz"):
        assert (tmp_path / name).read_bytes() == (directory / name).read_bytes()


def test_the_stored_measurements_are_those_of_the_stored_mask(directory):
    volume, line = read_result_json(directory)["scans"]
    arrays = read_result_arrays(directory)
    mask = arrays["scan1_lesions"]
    assert (mask.shape, mask.dtype) == (arrays["scan1_layers"].shape, np.uint8)
    areas = [lesion["area"] for lesion in line["lesions"].values()]
    assert areas == [(mask == value).sum() for value in (IRF, SRF, PED)] == [50, 200, 900]
    volumes = volume["lesions"]["ped"]["volume_nl"]
    assert (volumes["overall"], volumes["6mm"]) == (360, None)
    assert line["sail"]["findings"]["amd"]["lesions"] == {"irf": 0, "srf": 0, "ped": 1}


def test_an_indeterminate_stage_is_stored_with_its_map(directory):
    stage = read_result_json(directory)["scans"][0]["hms"]["amd_stage"]
    assert (stage["stage"], stage["indeterminate"], stage["slice"]) == (None, True, 1)
    evidence = read_result_arrays(directory)["scan0_amd_stage_evidence"]
    assert evidence[:, 0, 0] == pytest.approx([0, 0.33, 0.8])
    assert summarize_result(read_document(directory))["amd_stage"] == "indeterminate"


def test_a_cohort_gives_the_mean_share_of_each_lesion(directory):
    *_, (_, _, (row,)) = build_cohort_tables([directory])
    assert (row["Scans"], row["IRF"], row["PED/drusen"]) == (2, "0%", "100%")


def test_an_older_result_keeps_its_stage_and_has_no_lesions(tmp_path):
    directory = unpack_version_0_6_0_result(tmp_path)
    content = read_result_json(directory)
    probabilities = dict(zip(("drusen", "suspected_mnv", "mnv"), LEVEL_STAGES, strict=True))
    stage = {"stage": "suspected_mnv", "probabilities": probabilities}
    content["scans"][0]["hms"]["amd_stage"] = stage
    (directory / "result.json").write_text(json.dumps(content))
    (scan,) = load(directory).scans
    assert (scan.hms.amd_stage.stage, scan.amd_stage_index) == ("suspected_mnv", None)
    assert scan.lesions is scan.sail.attribute_evidence("dme").lesions is None


def test_a_volume_figure_shows_lesions_and_the_map_of_the_stage(directory):
    view = CaseView(scan=0, method="amd_stage")
    recipe, views = FigureRecipe(kind="volume", cases=[view]), [ResolvedView(load(directory), view)]
    figure = render_figure(recipe, views, "svg", 300).decode()
    expected_texts = ("slice 2 of 3", "PED 120 µm high, 0.18 mm²", "Bruch", ">360<", "against")
    assert [text for text in expected_texts if text not in figure] == []
    caption = build_caption(recipe, views)
    assert "Stage indeterminate." in caption
    assert "Segmentation: IRF 20 nL, up to 20 µm high." in caption
