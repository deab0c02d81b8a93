"""DICOM tags that change what is analysed or stored."""

import numpy as np
import pytest

from engine import analyze, read_case
from tests.support.commands import run_cli
from tests.support.exports import make_sequence, write_dicom
from tests.support.inspection import list_codes
from viewer import load


def test_a_raster_of_the_optic_disc_gets_no_macular_finding_or_grid(tmp_path, oedema):
    region = make_sequence(CodeValue="81016008", CodeMeaning="Optic nerve head")
    path = write_dicom(tmp_path / "a", np.stack([oedema] * 3), AnatomicRegionSequence=region)
    assert run_cli("analyze", path, "--out", tmp_path, "--spacing-um", "4,7,100").exit_code == 0
    analysis = load(tmp_path)
    (scan,) = analysis.scans
    assert (scan.sail.findings, scan.thickness.extent) == ({}, None)
    assert analysis.advice.action == "review"


def test_a_colour_frame_is_analysed_as_a_photograph_or_listed(tmp_path, stack, left_eye, right_eye):
    write_dicom(tmp_path / "op", np.stack([left_eye, right_eye]), photometric="RGB", Modality="OP")
    thickness_map = np.dstack(np.broadcast_arrays(*np.ogrid[:250, :250], 200)).astype(np.uint8)
    write_dicom(tmp_path / "map", thickness_map[None], photometric="RGB", SeriesInstanceUID="1.2.3")
    write_dicom(tmp_path / "scan", stack[:1], SeriesInstanceUID="1.2.3")
    analysis = analyze(read_case(tmp_path))
    assert (len(analysis.photos), len(analysis.scans)) == (2, 1)
    assert list_codes(analysis.not_analysed) == ["not_a_photograph"]


@pytest.mark.parametrize("options", [[], ["--confirm-region"], ["--region", "0,0,900,496"]])
def test_pixels_with_burned_in_text_are_stored_only_after_confirmation(tmp_path, oedema, options):
    path = write_dicom(tmp_path / "a", oedema[None], BurnedInAnnotation="YES")
    assert run_cli("analyze", path, "--out", tmp_path, *options).exit_code == 0
    analysis = load(tmp_path)
    assert analysis.advice.urgency == "soon"
    expected = oedema if options else np.zeros_like(oedema)
    assert np.array_equal(analysis.scans[0].scan.pixels[0], expected)
    assert any("burned into" in warning for warning in analysis.warnings) != bool(options)
