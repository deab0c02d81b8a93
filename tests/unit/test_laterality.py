"""Choosing the eye from the user's argument, the header, the file name and the anatomy."""

from pathlib import Path

import pytest

from engine import read_case
from engine.io.laterality import parse_eye_from_name
from engine.laterality import EyeEvidence, decide_eyes


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("OD", "2049_OD_o_3 94_right scan-R 12od RE_macula patientOD RightEye OD/1 Anna_L_Berg_OD"),
        ("OS", "2049_OI_o_1 x_os.v2 LEFT scan_L_003 LE-1 left/7"),
        (None, "photos wood_1 re-scan Le_Van Anna_L_Berg OD_vs_OS 3f9r2e R/scan bright"),
    ],
)
def test_only_an_unambiguous_file_name_gives_an_eye(expected, names):
    eyes = {name: parse_eye_from_name(Path(f"{name}.png")) for name in names.split()}
    assert eyes == dict.fromkeys(names.split(), expected)


def test_the_users_eye_overrides_the_file_name_with_a_warning(write_image, oedema):
    case = read_case(od=write_image("scan_OS.png", oedema))
    assert (case.scans[0].eye, case.scans[0].eye_source) == ("OD", "user")
    assert case.warnings == ("Input 0 was given as OD; its name says OS.",)


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ([("OD", "name", 0.99), ("OS", "name", 0.6)], ["OD", "OS"]),
        ([("OD", "header", 0.2), ("OS", "header", 0.8)], [None, None]),
        ([("OD", "name", 0.99), ("OS", "name", 0.99)], [None, None]),
        ([(None, None, 0.99), (None, None, 0.99)], [None, None]),
        ([("OD", "name", 0.99), ("OD", "name", 0.99)], ["OD", "OD"]),
        ([(None, None, 0.999), (None, None, 0.55)], ["OD", "OS"]),
        ([("OS", "user", 0.99), ("OD", "user", 0.01)], ["OS", "OD"]),
        ([("OD", "header", 0.01)], [None]),
    ],
)
def test_only_the_users_eye_overrides_the_anatomy(evidence, expected):
    decisions = decide_eyes([EyeEvidence(*fields) for fields in evidence])
    assert [decision.eye for decision in decisions] == expected
