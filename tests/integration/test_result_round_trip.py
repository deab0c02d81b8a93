"""`save(load(x))` equals `x`."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest

from engine import Case, Scan, Spacing, analyze, read_case
from engine.analysis import replace_scan
from engine.case import Localiser, ScanGeometry
from engine.scan_analysis import aggregate_slices
from engine.volume import SliceResult
from tests.support.exports import compose_export, make_raster_lines, write_vol
from tests.support.stored_results import (
    assert_result_is_preserved,
    read_result_arrays,
    read_result_json,
)
from viewer import load, save


@pytest.fixture
def check_round_trip(tmp_path):
    def check_analysis(analysis):
        """Assert that both files are reproduced byte for byte, and return result.json's content."""
        original, copy = tmp_path / "original", tmp_path / "copy"
        save(analysis, original, figures=False)
        loaded = load(original)
        save(loaded, copy, figures=False)
        assert_result_is_preserved(original, copy)
        for name in ("result.json", "maps.npz"):
            assert (copy / name).read_bytes() == (original / name).read_bytes()
        assert loaded.advice == analysis.advice
        return read_result_json(original)

    return check_analysis


@pytest.fixture(scope="module")
def volume(tmp_path_factory, oedema, healthy):
    """A raster with a spacing, a localiser and one blank slice."""
    frames = np.stack([healthy, oedema, oedema, np.zeros_like(oedema)])
    path = write_vol(tmp_path_factory.mktemp("volume") / "a.vol", frames, make_raster_lines(4))
    return analyze(read_case(path))


def test_a_cropped_and_inverted_bscan_is_preserved(check_round_trip, write_image, oedema):
    export, region = compose_export(~oedema, band=100, border=30, background=90)
    content = check_round_trip(analyze(read_case(write_image("a_OD.png", export))))
    (scan,) = content["scans"]
    assert (scan["inverted"], scan["height"], scan["width"]) == (True, *export.shape)
    assert scan["region"] == pytest.approx(region, abs=3)
    assert scan["sail"]["findings"]["dme"]["layers"]["fluid"] > 0


def test_a_volume_with_a_spacing_is_preserved(check_round_trip, volume):
    content = check_round_trip(volume)
    assert content["scans"][0]["thickness"]["fluid_nl"] > 0
    assert [omission["code"] for omission in content["not_analysed"]] == ["blank"]


def test_a_fovea_that_the_user_moved_is_preserved(check_round_trip, volume):
    (scan,) = volume.scans
    moved = replace(scan, scan=replace(scan.scan, fovea=(0.413, 0.37)))
    content = check_round_trip(replace_scan(volume, scan, moved))
    assert content["scans"][0]["thickness"]["fovea"]["source"] == "user"


def test_a_circle_scan_is_preserved_with_its_flags(check_round_trip, healthy):
    faint_pixels = (healthy // 6)[None]
    scan = Scan(faint_pixels, "OS", "header", geometry=ScanGeometry("circle"))
    (record,) = check_round_trip(analyze(Case((scan,))))["scans"]
    assert (record["pattern"], record["sail"]) == ("circle", None)
    assert record["quality_flags"]


def test_a_pair_of_photographs_is_preserved(check_round_trip, write_image, left_eye, right_eye):
    padded = np.pad(left_eye[40:], ((0, 0), (200, 0), (0, 0)))
    paths = [write_image("a.png", right_eye[::2, ::2]), write_image("b.png", padded)]
    assert check_round_trip(analyze(read_case(paths)))["pair"]["photos"] == [0, 1]


def test_omissions_and_case_warnings_are_preserved(check_round_trip, write_image, tmp_path, oedema):
    write_image("in/a.png", oedema)
    (tmp_path / "in/b.png").touch()
    case = read_case(tmp_path / "in")
    warning = "Scan 0: a warning about the case that resembles a flag."
    localiser = Localiser(np.eye(100, dtype=np.uint8), "OS", "header")
    content = check_round_trip(analyze(replace(case, warnings=(warning,), localisers=(localiser,))))
    codes = [omission["code"] for omission in content["not_analysed"]]
    assert codes == ["empty", "unmatched_localiser"]
    assert content["case_warnings"] == [warning]
    assert "not_analysed" in content["advice"]["reason_codes"]


def test_a_result_with_withheld_pixels_is_preserved(check_round_trip, tmp_path, oedema):
    scan = Scan(oedema[None], spacing=Spacing(4, 10), scanner="Acme", may_show_identity=True)
    (record,) = check_round_trip(analyze(Case((scan,))))["scans"]
    assert (record["pixels_withheld"], record["scanner"]) == (True, "Acme")
    assert not read_result_arrays(tmp_path / "copy")["scan0_pixels"].any()


def test_a_loaded_volume_gives_each_slice_its_original_layer_shares(volume, tmp_path):
    save(volume, tmp_path, figures=False)
    expected_shares, shares = (
        [result.sail.attribute_evidence("dme").layers for result in analysis.scans[0].slices]
        for analysis in (volume, load(tmp_path))
    )
    assert shares == expected_shares


def test_the_fluid_logits_add_under_two_percent_to_a_volume(volume, tmp_path):
    save(volume, tmp_path, figures=False)
    with zipfile.ZipFile(tmp_path / "maps.npz") as archive:
        sizes = {entry.filename: entry.compress_size for entry in archive.infolist()}
    fluid_size = sizes["scan0_fluid.npy"] + sizes["scan0_fluid_edge_logits.npy"]
    assert fluid_size < 0.02 * sum(sizes.values())


def test_a_volume_without_fluid_logits_keeps_its_stored_measurements(volume, tmp_path):
    original, (scan,) = tmp_path / "original", volume.scans
    slices = tuple(  # a release that stored no logits had no lesion classes
        SliceResult(replace(sail, layers=replace(sail.layers, lesions=None)), hms)
        for sail, hms in scan.slices
    )
    save(replace_scan(volume, scan, aggregate_slices(scan.scan, slices)), original, figures=False)
    arrays = read_result_arrays(original)
    del arrays["scan0_fluid"], arrays["scan0_fluid_edge_logits"]
    np.savez(original / "maps.npz", **arrays)
    save(load(original), tmp_path / "copy", figures=False)
    assert_result_is_preserved(original, tmp_path / "copy")
