"""The `input` rows of regressions/expected.csv in the data directory."""

import csv

import pytest
from PIL import Image

from engine import Refusal, analyze, read_case
from tests.support.commands import run_cli


@pytest.mark.parametrize(
    ("name", "patterns", "photo_eyes", "urgency"),
    [
        ("normal_beside_mnv.png", ["line", "line"], [], "urgent"),
        ("severe_photo_beside_normal_scan.jpg", ["line"], ["OD"], "any"),
        ("two_photographs.jpg", [], ["OD", "OS"], None),
        ("touching_photographs.jpg", [], ["OD", "OS"], None),
        ("spokes_then_rings.dcm", ["radial", "circle", "circle"], [], None),
        ("circle_raster.dcm", ["raster", "circle"], [], "soon"),
        ("radial_by_protocol_name.dcm", ["radial"], [], None),
        ("two_line_scans", ["line", "line"], [], "urgent"),
        ("modality_oct.dcm", ["line"], [], None),
    ],
)
def test_a_file_gives_its_scans_and_photographs(data, name, patterns, photo_eyes, urgency):
    analysis = analyze(read_case(data / "regressions" / name))
    assert [result.scan.pattern for result in analysis.scans] == patterns
    assert [result.photo.eye for result in analysis.photos] == photo_eyes
    assert bool(analysis.pair) == (len(photo_eyes) == 2)
    assert not any(omission.code.may_show_retina for omission in analysis.not_analysed)
    if urgency:
        assert analysis.advice.action == "refer"
        assert urgency in ("any", analysis.advice.urgency)


@pytest.mark.parametrize(
    ("name", "eye"),
    [
        ("multi_volume_prefix.e2e", "OD"),
        ("laterality_zero.e2e", None),
        ("accented_id.vol", "OS"),
        ("photo_with_thumbnail.tif", None),
    ],
)
def test_a_file_with_one_unusual_field_is_read(data, name, eye):
    case = read_case(data / "regressions" / name)
    assert [image.eye for image in case.pictures] == [eye]
    assert not any(omission.code.may_show_retina for omission in case.omissions)


def test_a_printed_report_is_refused_in_colour_and_in_grey(data, write_image):
    colour_path = data / "regressions/rnfl_printout.png"
    for path in (colour_path, write_image("grey.png", Image.open(colour_path).convert("L"))):
        with pytest.raises(Refusal, match="printed report"):
            read_case(path)


@pytest.mark.parametrize("name", ["table_cp1252.csv", "table_utf16.csv"])
def test_a_table_from_excel_gives_a_summary_with_a_byte_order_mark(data, tmp_path, name):
    result = run_cli("batch", data / "regressions" / name, "--out", tmp_path, "--no-figures")
    assert result.exit_code == 0
    text = (tmp_path / "summary.csv").read_text("utf-8")
    assert text.startswith("\ufeff")
    assert [row["case"] for row in csv.DictReader(text[1:].splitlines())] == ["Müller"]


def test_an_unclosed_quote_is_refused_with_its_line_number(data, tmp_path):
    result = run_cli("batch", data / "regressions/table_unclosed_quote.csv", "--out", tmp_path)
    assert result.exit_code == 2
    assert "line 2" in result.stderr
