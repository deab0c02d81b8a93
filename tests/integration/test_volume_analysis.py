"""A volume's findings and stored result."""

import numpy as np
import pytest
from scipy.special import expit

from engine import Case, Scan, analyze
from engine.analysis import iterate_analysis
from engine.codes import ReasonCode
from engine.predictions import get_positive_findings
from engine.volume import STRONG_PROBABILITY
from tests.support.anonymity import analyze_and_check_anonymity
from tests.support.commands import run_cli
from tests.support.exports import compose_export, write_dicom
from tests.support.inspection import list_reason_codes

# Cropping to the cysts raises the `oedema` fixture's probability above `STRONG_PROBABILITY`.
FOVEAL_CROP = np.s_[80:420, 250:650]


def analyze_slices(*slices):
    return analyze(Case((Scan(np.stack(slices)),)))


def test_a_strong_finding_on_non_adjacent_slices_is_a_reason_for_review(healthy, oedema):
    analysis = analyze_slices(*(pixels[FOVEAL_CROP] for pixels in (oedema, healthy, oedema)))
    (scan,) = analysis.scans
    assert scan.slices[0].sail.findings["dme"].probability >= STRONG_PROBABILITY
    assert not get_positive_findings(scan.sail.findings)
    assert "dme" in scan.isolated_findings
    assert analysis.advice.action == "review"
    assert ReasonCode.ISOLATED in list_reason_codes(analysis)


def test_a_weak_finding_on_non_adjacent_slices_is_not_reported(healthy, oedema):
    analysis = analyze_slices(oedema, healthy, oedema)
    (scan,) = analysis.scans
    finding = scan.slices[0].sail.findings["dme"]
    assert finding.threshold <= finding.probability < STRONG_PROBABILITY
    assert not get_positive_findings(scan.sail.findings)
    assert not scan.isolated_findings
    assert ReasonCode.ISOLATED not in list_reason_codes(analysis)


def test_two_positive_slices_separated_only_by_a_blink_give_a_finding(healthy, oedema):
    blink = np.random.default_rng(0).integers(0, 30, oedema.shape, np.uint8)
    (scan,) = analyze_slices(healthy, oedema, blink, oedema).scans
    assert get_positive_findings(scan.sail.findings) == ["dme"]
    assert "No retinal layers were found in 1 of the 4 slices." in scan.flags


def test_the_middle_slice_is_analysed_first(stack):
    assert list(next(iterate_analysis(Case((Scan(stack),)))).slices) == [3]


def test_a_stored_volume_contains_only_its_region_and_no_identity(
    tmp_path, audit_log_path, oedema, healthy
):
    frames, regions = zip(
        *(compose_export(scan, band=80, background=255) for scan in (healthy, oedema, oedema)),
        strict=True,
    )
    path = write_dicom(tmp_path / "CANARY.dcm", np.stack(frames), ImageLaterality="R")
    document, maps = analyze_and_check_anonymity(tmp_path / "out", path, "--spacing-um", "4,7,100")
    (scan,) = document["scans"]
    assert (scan["slices"], scan["height"], scan["region"]) == (3, 576, list(regions[0]))
    assert maps["scan0_layers"].shape == maps["scan0_pixels"].shape == (3, 496, 900)
    dme = scan["sail"]["findings"]["dme"]
    evidence = maps["scan0_evidence_dme"][dme["slice"]]
    assert expit(evidence.sum() + dme["bias"]) == pytest.approx(dme["probability"], abs=1e-4)
    voxel_count = (maps["scan0_layers"] == 9).sum()  # the stored label of fluid
    assert scan["thickness"]["fluid_nl"] == pytest.approx(voxel_count * 4 * 7 * 100 / 1e6, rel=0.05)
    assert voxel_count > 1000
    assert b"CANARY" not in audit_log_path.read_bytes()


@pytest.mark.parametrize("spacing", ["0.0039,0.0117", "3,9,11,2", "4", "4,nan", "4,-11"])
def test_an_invalid_spacing_is_refused(write_image, tmp_path, oedema, spacing):
    path = write_image("a.png", oedema)
    result = run_cli("analyze", path, "--spacing-um", spacing, "--out", tmp_path)
    assert result.exit_code == 2
    assert "spacing" in result.stderr
