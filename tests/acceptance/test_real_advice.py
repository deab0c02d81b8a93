"""The advice for published scans and photographs."""

import pytest

from engine import analyze, read_case
from engine.triage import TriageLevel
from tests.support.inspection import list_codes

OVERSTAGED = pytest.mark.xfail(reason="the shipped weights predict too high a stage", strict=True)


@pytest.mark.parametrize(
    ("name", "expected_level", "expected_phrase"),
    [
        ("bscans/no_2215432_2.jpg", TriageLevel.ROUTINE, "none of the findings"),
        pytest.param(
            "bscans/amd_1592162_2.jpg", TriageLevel.NON_URGENT, "drusen", marks=OVERSTAGED
        ),
        ("bscans/amd_1346060_2.jpg", TriageLevel.URGENT, "neovascularisation"),
        ("bscans/dme_2919465_1.jpg", TriageLevel.SOON, "photograph"),
        ("bscans/vid_2551689_2.jpg", TriageLevel.SOON, "vitreomacular"),
        pytest.param("large_photo", TriageLevel.SOON, "severe", marks=OVERSTAGED),
    ],
)
def test_a_published_file_gets_the_advice_for_its_diagnosis(
    data, name, expected_level, expected_phrase
):
    advice = analyze(read_case(data / "samples" / name)).advice
    assert advice.level == expected_level
    assert expected_phrase in " ".join(advice.reasons).lower()


def test_system_files_leave_a_case_routine_and_a_damaged_scan_does_not(data, tmp_path):
    scan_path = (data / "samples/both_eyes_no_dr/1223_OD_o_1.jpg").copy_into(tmp_path)
    for name in ("Thumbs.db", ".DS_Store", "._a.png", "notes.txt"):
        (tmp_path / name).write_bytes(b"\0\5CANARY")
    analysis = analyze(read_case(tmp_path))
    assert list_codes(analysis.not_analysed) == ["metadata"] * 4
    assert analysis.advice.action == "routine"
    (tmp_path / "OS.jpg").write_bytes(scan_path.read_bytes()[:9000])
    advice = analyze(read_case(tmp_path)).advice
    assert advice.action == "review"
    assert advice.reasons == ("Something that may show a retina was not analysed.",)
