"""Every input is analysed or listed in `not_analysed`."""

import csv
import json
import random
import zipfile
from pathlib import Path

import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from engine import analyze, read_case
from engine.codes import InputProblem, ReasonCode
from engine.triage import TriageReason
from tests.support.commands import run_cli
from tests.support.inspection import list_codes, list_reason_codes
from viewer import load

EXTRA_FILE_NAMES = ("x.png", "x.dcm", "IM0001", "x.pdf", "x.zip", "x.heic", "x.fda")
EXTRA_FILE_KINDS = (
    "truncated",
    "corrupt",
    "noise",
    "file_link",
    "broken_link",
    "directory_link",
    "parent_link",
    "zip",
)


def add_extra_file(rng, case_directory, scan_path):
    """Add one damaged, linked or unsupported file that could contain the scan at `scan_path`."""
    content, path = scan_path.read_bytes(), case_directory / rng.choice(EXTRA_FILE_NAMES)
    match rng.choice(EXTRA_FILE_KINDS):
        case "truncated":
            path.write_bytes(content[: rng.randrange(len(content))])
        case "corrupt":
            start = rng.randrange(200)
            path.write_bytes(content[:start] + rng.randbytes(8) + content[start + 8 :])
        case "noise":
            path.write_bytes(rng.choice([b"", b"PK\3\4", b"%PDF", b"CMDb"]) + rng.randbytes(999))
        case "file_link":
            path.symlink_to(scan_path)
        case "broken_link":
            path.symlink_to(case_directory / "absent")
        case "directory_link":
            path.symlink_to(scan_path.parent)
        case "parent_link":
            path.symlink_to(case_directory.parent)
        case "zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("a.png", content[: rng.choice([None, 999])])


@settings(max_examples=40)
@given(st.integers())
def test_an_added_file_is_always_analysed_or_listed(tmp_path_factory, healthy, oedema, seed):
    case_directory = tmp_path_factory.mktemp("case")
    oedema_path = tmp_path_factory.mktemp("outside") / "oedema.png"
    Image.fromarray(healthy).save(case_directory / "healthy.png", compress_level=1)
    Image.fromarray(oedema).save(oedema_path, compress_level=1)
    add_extra_file(random.Random(seed), case_directory, oedema_path)
    analysis = analyze(read_case(case_directory))
    assert len(analysis.scans) + len(analysis.not_analysed) == 2
    is_referred = analysis.advice.action == "refer"
    assert is_referred or ReasonCode.NOT_ANALYSED in list_reason_codes(analysis)


def test_an_unreadable_subdirectory_is_listed_in_every_output(
    write_image, tmp_path, healthy, monkeypatch
):
    write_image("in/anna/OD.png", healthy)
    write_image("in/anna/locked/OS.png", healthy)
    list_directory = Path.iterdir

    def deny_access(directory):  # file modes do not restrict root
        if directory.name == "locked":
            raise PermissionError
        return list_directory(directory)

    monkeypatch.setattr(Path, "iterdir", deny_access)
    result = run_cli("batch", tmp_path / "in", "--out", tmp_path / "out", "--no-figures")
    assert result.exit_code == 0
    (row,) = csv.DictReader((tmp_path / "out/summary.csv").read_text().splitlines())
    (entry,) = json.loads((tmp_path / "out/anna/result.json").read_text())["not_analysed"]
    assert (entry["input"], entry["code"]) == (0, "permission_denied")
    assert TriageReason("unknown", ReasonCode.NOT_ANALYSED).text in row["reasons"]
    assert row["not_analysed"] == entry["message"]
    recipe = {"kind": "report", "type": "svg", "cases": [{"result": "out/anna"}]}
    (tmp_path / "report.json").write_text(json.dumps(recipe))
    run_cli("figure", tmp_path / "report.json")
    assert "permission to read it was denied" in (tmp_path / "report.svg").read_text()
    assert load(tmp_path / "out/anna").skipped == [entry["message"]]


def test_earlier_results_in_the_input_directory_are_listed_and_are_no_triage_reason(
    write_image, tmp_path, healthy
):
    write_image("a.png", healthy)
    for _ in range(2):
        assert run_cli("analyze", tmp_path, "--out", tmp_path).exit_code == 0
    analysis = load(tmp_path)
    assert len(analysis.scans) == 1
    assert TriageReason("unknown", ReasonCode.NOT_ANALYSED).text not in analysis.advice.reasons
    assert list_codes(analysis.not_analysed) == ["earlier_result"] * 3


def test_an_unrelated_image_among_slices_is_listed_and_leaves_one_volume(
    write_image, tmp_path, stack
):
    for index, pixels in enumerate([*stack, skimage.data.camera()[:248, :300], *stack]):
        write_image(f"{index}.png", pixels)
    analysis = analyze(read_case(tmp_path))
    assert [len(scan.slices) for scan in analysis.scans] == [12]
    assert InputProblem.NOT_A_BSCAN in list_codes(analysis.not_analysed)
