"""The ETDRS grid and fovea detection, on analytic thickness maps."""

from dataclasses import replace

import numpy as np
import pytest

from engine import Scan, Spacing
from engine.case import ScanGeometry
from engine.thickness import Thickness


@pytest.fixture(scope="module")
def make_thickness(sail, healthy):
    """A factory for the `Thickness` of a 6 mm square raster with an axial spacing of 4 µm.

    `thickness_um` and `is_uncertain` are functions of x and y, in mm from the raster's centre.
    """
    template = sail.predict(healthy)
    x, y = np.meshgrid(np.linspace(-3, 3, 129)[:-1] + 3 / 128, np.linspace(-3, 3, 62)[:-1] + 3 / 61)
    pixels = np.broadcast_to(healthy[:250, :600], (61, 250, 600))

    def build_thickness(thickness_um, eye="OD", slice_direction="up", is_uncertain=None):
        lines = (0.2 + np.linspace(0, 1, 8)[:, None, None] * thickness_um(x, y) / 1000).astype("f4")
        uncertain_mask = is_uncertain(x, y) if is_uncertain else np.zeros(x.shape, bool)
        results = [
            replace(
                template,
                layers=replace(template.layers, lines=lines[:, index]),
                uncertain_columns=columns,
            )
            for index, columns in enumerate(uncertain_mask)
        ]
        geometry = ScanGeometry(slice_direction=slice_direction)
        scan = Scan(pixels, eye, spacing=Spacing(4, 10, 6000 / 61), geometry=geometry)
        return Thickness(scan, results)

    return build_thickness


def evaluate_plane(x, y):
    return 300 + 20 * x + 5 * y


def evaluate_offset_pit(x, y):
    return 300 - 220 * np.exp(-((x - 1.5) ** 2 + (y + 0.6) ** 2) / 0.25)


def test_nasal_is_right_in_a_right_eye_and_left_in_a_left_eye(make_thickness):
    right = make_thickness(evaluate_plane).etdrs()
    left = make_thickness(evaluate_plane, "OS", "down").etdrs()
    assert right["central"] == pytest.approx(300, abs=0.5)
    assert right["outer_nasal"] == left["outer_temporal"] == pytest.approx(342, abs=1)
    assert right["outer_superior"] == left["outer_inferior"] == pytest.approx(310.5, abs=1)


def test_sectors_are_named_by_position_if_eye_and_direction_are_unknown(make_thickness):
    assert {"inner_right", "inner_last"} <= set(make_thickness(evaluate_plane, None, None).etdrs())


def test_the_grid_is_centred_on_the_pit_and_omits_uncertain_or_unscanned_sectors(make_thickness):
    thickness = make_thickness(evaluate_offset_pit, is_uncertain=lambda x, y: x < 0)
    position, source = thickness.fovea
    assert position == pytest.approx((0.75, 0.4), abs=0.01)
    assert source == "pit"
    sectors = thickness.etdrs()
    assert sectors["central"] == pytest.approx(161, abs=3)
    assert (sectors["outer_nasal"], sectors["outer_temporal"]) == (None, None)


def test_the_grid_is_centred_on_the_scan_if_there_is_no_pit(make_thickness):
    assert make_thickness(lambda x, y: np.full_like(x, 300)).fovea == ((0.5, 0.5), "centre")
