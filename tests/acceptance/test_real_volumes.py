"""Heidelberg's sample files, and the Bonn volume."""

from dataclasses import replace

import numpy as np
import pytest
from eyepy.io.he.vol_reader import HeVolReader
from natsort import natsorted

from engine import Case, Scan, Spacing, analyze, read_case
from engine.predictions import get_positive_findings
from tests.support.anonymity import analyze_and_check_anonymity
from tests.support.inspection import read_single_scan
from training.benchmarks.rnfl import compare_with_device


def test_the_vendors_files_give_their_pattern_eye_spacing_and_thickness(
    data, tmp_path, audit_log_path
):
    document, maps = analyze_and_check_anonymity(tmp_path / "out", data / "samples/vendor")
    circle, line = document["scans"]
    assert (circle["pattern"], circle["sail"], circle["hms"]) == ("circle", None, None)
    assert len(np.unique(maps["scan0_layers"])) >= 9
    assert (line["eye"], line["eye_source"], line["width"]) == ("OD", "header", 768)
    assert line["spacing_um"] == pytest.approx(
        {"axial": 3.872, "lateral": 11.82, "slice": None}, abs=1e-3
    )
    top, bottom = HeVolReader(data / "samples/vendor/spectralis_line.vol").layers[:2, 0]
    device_thickness_um = (bottom - top).reshape(128, -1).mean(1) * 3.872
    assert np.nanmean(abs(maps["scan1_thickness"][0] - device_thickness_um)) < 15
    assert [localiser["eye"] for localiser in document["localisers"]] == ["OD"]
    assert b"CANARY" not in audit_log_path.read_bytes()


def test_the_rnfl_profile_follows_the_devices_own_boundaries(data):
    path = data / "samples/vendor/spectralis_circle.vol"
    profile = analyze(read_case(path)).scans[0].rnfl
    device_mean, column_differences, sector_differences = compare_with_device(profile, path)
    assert profile.global_mean == pytest.approx(device_mean, abs=10)
    assert abs(column_differences).mean() < 12
    expected = dict.fromkeys(("T", "TS", "NS", "N", "NI", "TI"), 0)
    assert sector_differences == pytest.approx(expected, abs=20)
    assert column_differences[0] == pytest.approx(column_differences[-1], abs=6)  # no seam


@pytest.mark.parametrize("name", ["spectralis_infrared", "spectralis_circle.vol"])
def test_an_input_that_no_model_assesses_needs_review(data, tmp_path, name):
    document, _ = analyze_and_check_anonymity(tmp_path / "out", data / "samples/vendor" / name)
    assert document["advice"]["action"] == "review"


def test_the_bonn_volume_has_drusen_and_a_foveal_pit(data):
    volume = read_single_scan(data / "oct/bonn_volume", spacing=Spacing(3.872, 11.182, 29.8))
    assert volume.pixels.shape == (145, 496, 512)
    subsampled = replace(volume, pixels=volume.pixels[::4], spacing=Spacing(3.872, 11.182, 119.2))
    (scan,) = analyze(Case((subsampled,))).scans
    assert get_positive_findings(scan.sail.findings) == ["amd"]
    shares = scan.sail.attribute_evidence("amd").layers
    assert shares["onl"] + shares["ez"] + shares["os_rpe"] + shares["below_rpe"] > 0.8
    (column_fraction, slice_fraction), source = scan.thickness.fovea
    assert 512 * column_fraction == pytest.approx(250, abs=12)
    assert 148 * slice_fraction == pytest.approx(74, abs=5)
    assert source == "pit"


def test_a_short_raster_through_the_fovea_is_not_radial(data):
    paths = natsorted((data / "oct/bonn_volume").iterdir())[65:80]
    assert analyze(read_case(paths)).scans[0].scan.pattern == "raster"


def test_radial_slices_are_recognised_unless_a_slice_spacing_is_given(data):
    volume = read_single_scan(data / "oct/bonn_volume")
    offsets_um, radial_slices = np.linspace(-2100, 2100, 384), []
    for angle in np.arange(6) * np.pi / 6:
        slice_indices = np.rint(72 + offsets_um * np.sin(angle) / 29.8).astype(int)
        columns = np.rint(250 + offsets_um * np.cos(angle) / 11.182).astype(int)
        radial_slices.append(volume.pixels[slice_indices, :, columns].T)
    scan = analyze(Case((Scan(np.array(radial_slices)),))).scans[0].scan
    assert scan.pattern == "radial"
    assert scan.with_spacing(Spacing(4, 11, 30)).pattern == "raster"
