"""Presence, size and volume of constructed lesions."""

from dataclasses import replace

import numpy as np
import pytest

from engine.case import Spacing
from engine.volume import count_agreeing_slices
from tests.support.constructed_scans import (
    COLUMNS,
    build_layers,
    build_scan_analysis,
    build_slice,
)

HEALTHY = build_slice(build_layers())
RASTER_SPACING = Spacing(4, 50, 200)  # 6.4 mm across the columns, and across 32 slices


def analyze_layers(*layers, **options):
    return build_scan_analysis([build_slice(one) for one in layers], **options)


@pytest.mark.parametrize(
    ("spacing", "expected"),
    [
        (Spacing(), (200, "px2", 10, "px")),
        (Spacing(4), (200, "px2", 40, "um")),
        (Spacing(4, 50), (0.04, "mm2", 40, "um")),
    ],
)
def test_a_size_is_metric_only_if_its_spacing_is_known(spacing, expected):
    measurements = analyze_layers(
        build_layers(ped=(30, 20, 10)), spacing=spacing
    ).lesions.measurements
    ped = measurements["ped"]
    assert (ped.area, ped.area_unit, ped.max_height, ped.height_unit) == expected
    assert [one.present for one in measurements.values()] == [False, False, True]
    assert ped.volume_nl is None


@pytest.mark.parametrize(("lesion", "expected"), [("irf", True), ("srf", True), ("ped", False)])
def test_a_detachment_is_not_fluid(lesion, expected):
    assert analyze_layers(build_layers(**{lesion: (30, 20, 10)})).has_fluid is expected


def test_a_hole_is_not_fluid():
    assert analyze_layers(build_layers(irf=(30, 20, 10), hole=np.s_[30:50])).has_fluid is False


@pytest.mark.parametrize("geometry", [{"pattern": "circle"}, {"is_on_disc": True}])
def test_a_scan_of_the_disc_has_no_macular_lesions(geometry):
    scan = analyze_layers(build_layers(srf=(30, 20, 10)), **geometry)
    assert (scan.lesions, scan.has_fluid) == (None, None)


def test_weights_without_lesion_classes_leave_fluid_unknown():
    scan = analyze_layers(replace(build_layers(irf=(30, 20, 10)), lesions=None))
    assert (scan.lesions, scan.has_fluid) == (None, None)


def test_a_volume_has_fluid_only_if_neighbouring_slices_agree_on_its_position():
    left, right = (build_slice(build_layers(srf=(start, 20, 10))) for start in (10, 90))
    blink = build_slice(build_layers(), is_scan=False)
    assert not build_scan_analysis([HEALTHY, left, HEALTHY, left]).has_fluid
    assert not build_scan_analysis([HEALTHY, left, right]).has_fluid
    assert build_scan_analysis([HEALTHY, left, blink, left]).has_fluid


def test_a_dense_volume_needs_as_long_a_run_for_fluid_as_for_a_finding():
    wet, run_length = build_slice(build_layers(srf=(10, 20, 10))), count_agreeing_slices(80)
    has_fluid = [
        build_scan_analysis([wet] * count + [HEALTHY] * (80 - count)).has_fluid
        for count in (run_length - 1, run_length)
    ]
    assert has_fluid == [False, True]


def test_volumes_are_measured_in_circles_around_the_fovea():
    everywhere = build_layers(ped=(0, COLUMNS, 25))
    scan = analyze_layers(*[everywhere] * 32, spacing=RASTER_SPACING)
    expected = {f"{size}mm": 100 * np.pi * (size / 2) ** 2 for size in (1, 3, 6)}
    volumes = scan.lesions.measurements["ped"].volume_nl
    assert volumes == pytest.approx({"overall": 100 * 6.4**2, **expected}, rel=0.005)


def test_a_circle_that_the_raster_does_not_cover_has_no_volume():
    lesion = build_slice(build_layers(srf=(100, 4, 25)))  # 1.8 to 2 mm right of the centre
    scan = build_scan_analysis([HEALTHY] * 15 + [lesion] * 2 + [HEALTHY] * 15, RASTER_SPACING)
    centred = scan.lesions.measurements["srf"].volume_nl
    assert centred == {"overall": 8, "1mm": 0, "3mm": 0, "6mm": 8}
    moved = replace(scan, scan=replace(scan.scan, fovea=(0.8, 0.5)))
    assert moved.lesions.measurements["srf"].volume_nl == centred | {
        "1mm": 8,
        "3mm": 8,
        "6mm": None,
    }


def test_subretinal_fluid_thickens_the_retina_and_no_layer():
    maps = analyze_layers(build_layers(srf=(30, 20, 10))).thickness.maps
    growth = {part: round(values[0, 40] - values[0, 0]) for part, values in maps.items()}
    assert growth == dict.fromkeys(maps, 0) | {"retina": 10}


def test_a_hole_has_no_thickness_and_no_fluid_volume():
    layers = build_layers(irf=(30, 20, 10), hole=np.s_[30:50])
    thickness = analyze_layers(layers, layers, spacing=RASTER_SPACING).thickness
    in_hole = {part: round(values[0, 40]) for part, values in thickness.maps.items()}
    assert in_hole == dict.fromkeys(in_hole, 0) | {"retina": 24, "os_rpe": 24}
    assert thickness.fluid_nl == 0
