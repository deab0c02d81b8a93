"""The sectors of a constructed circle scan."""

from dataclasses import replace

import numpy as np
import pytest

from engine.case import Spacing
from engine.io.heidelberg import SCANNER
from engine.rnfl import compute_angles
from tests.support.constructed_scans import (
    COLUMNS,
    ROWS,
    build_analysis,
    build_layers,
    build_scan_analysis,
    build_slice,
)
from tests.support.stored_results import read_result_json
from viewer import load, save
from viewer.figures.recipe import CaseView, FigureRecipe
from viewer.figures.rendering import render_figure
from viewer.figures.resolved_view import ResolvedView

EXPECTED_SECTORS = {"T": 32, "TS": 72, "NS": 32, "N": 32, "NI": 32, "TI": 32}


def build_circle(eye="OD", direction="right", scanner=SCANNER, uncertain=np.s_[:0]):
    """Its RNFL is 32 µm thick, and 72 µm from 45 to 90 degrees after its start."""
    layers, angles = build_layers(), compute_angles(COLUMNS)
    layers.lines[0, (angles > 45) & (angles < 90)] -= 10 / ROWS
    geometry = {"pattern": "circle", "column_direction": direction, "lines": np.zeros((1, 4))}
    slices = [build_slice(layers, uncertain=uncertain)]
    circle = build_scan_analysis(slices, Spacing(4), eye, **geometry)
    return replace(circle, scan=replace(circle.scan, scanner=scanner))


@pytest.mark.parametrize(("eye", "direction"), [("OD", "right"), ("OS", "left")])
def test_a_spectralis_circle_with_a_temporal_start_has_sectors(eye, direction):
    profile = build_circle(eye, direction).rnfl
    assert (profile.global_mean, profile.sectors) == (37, EXPECTED_SECTORS)


@pytest.mark.parametrize(
    "change", [{"eye": None}, {"eye": "OS"}, {"direction": None}, {"scanner": "Acme"}]
)
def test_no_sector_is_named_if_the_orientation_is_in_doubt(change):
    profile = build_circle(**change).rnfl
    assert (profile.global_mean, profile.sectors) == (37, None)


def test_an_unsure_sector_leaves_out_its_mean_and_the_global_mean():
    profile = build_circle(uncertain=np.s_[16:32]).rnfl
    assert (profile.global_mean, profile.sectors) == (None, EXPECTED_SECTORS | {"TS": None})


def test_the_profile_is_saved_and_drawn(tmp_path):
    save(build_analysis(build_circle()), tmp_path, figures=False)
    record = read_result_json(tmp_path)["scans"][0]["rnfl"]
    assert (record["sectors"], len(record["profile"])) == (EXPECTED_SECTORS, COLUMNS)
    recipe = FigureRecipe(kind="scan", cases=[CaseView()])
    figure = render_figure(recipe, [ResolvedView(load(tmp_path), CaseView())], "svg", 300).decode()
    assert ">TS<" in figure
    assert ">72<" in figure
