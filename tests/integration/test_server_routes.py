"""Each API route's events, and its errors for an invalid request."""

import base64
import io
import zipfile

import pytest

from tests.support.exports import write_dicom
from tests.support.server import ApiClient, read_events, run_server
from viewer.server.page import STATIC_DIRECTORY

MAP_FIELDS = {"scanIndex": 0, "sliceIndex": 0, "finding": "dme", "method": "evidence"}


@pytest.fixture(scope="module")
def url():
    with run_server() as url:
        yield url


@pytest.fixture
def client(url, caplog):
    yield ApiClient(url)
    assert not [record for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture
def case(client):
    return client.call("examples/open", index=0)


@pytest.mark.parametrize(
    ("route", "body", "location"),
    [
        ("examples/open", {}, "body"),
        ("examples/open", {"index": -1}, "index"),
        ("examples/open", {"index": 0, "colour": "red"}, "colour"),
        ("corrections/scan-eye", {"token": "a", "eye": "OD"}, "scanIndex"),
        ("corrections/scan-eye", {"token": "a", "scanIndex": 0, "eye": "left"}, "eye"),
        ("corrections/region", {"token": "a", "scanIndex": 0, "region": [0, 0, 9]}, "region.3"),
        ("corrections/fovea", {"token": "a", "scanIndex": 0, "fovea": [0.5, 2]}, "fovea.1"),
        ("figures/preview", {"recipe": {"kind": "scan"}}, "recipe.cases"),
        ("worklist/open", {"source": "a\0b"}, "source"),
        ("worklist/thumbnails", {"worklistToken": "a", "indices": [0] * 65}, "indices"),
        ("cases/upload", {}, "body"),
        ("cases/upload", {"files": []}, "files"),
        ("cases/upload", {"files": [["a.png", -1]]}, "files.0.1"),
        ("cases/upload", {"files": [["", 1]]}, "files.0.0"),
        ("worklist/upload", {"files": [["a.png", 0]]}, "grouping"),
    ],
)
def test_an_invalid_body_returns_422_and_names_the_field(client, route, body, location):
    response = client.post(route, **body)
    assert response.status_code == 422
    assert response.json()["detail"].startswith(f"Invalid request: {location}: ")


def test_a_value_that_the_case_lacks_is_named_in_the_error(client, case):
    subject_key = case["scans"][0]["subject"]["key"]
    for route, fields, expected in [
        ("explanations/map", MAP_FIELDS | {"scanIndex": 1}, "Invalid scanIndex 1"),
        ("explanations/map", MAP_FIELDS | {"sliceIndex": 7}, "Invalid sliceIndex 7"),
        ("explanations/map", MAP_FIELDS | {"finding": "flu"}, "Invalid finding 'flu'"),
        ("explanations/curves", MAP_FIELDS | {"method": "a|b"}, "Invalid method 'a|b'"),
        ("corrections/photo-eye", {"photoIndex": 0, "eye": "OD"}, "Invalid photoIndex 0"),
        ("corrections/pair", {"rightPhotoIndex": 0}, "needs 2 photographs"),
        ("corrections/spacing", {"scanIndex": 0, "spacing": [1e6, None, None]}, "axial spacing"),
        ("audit/diagnosis", {"subjectKey": "a", "diagnosis": "dme"}, "Invalid subjectKey 'a'"),
        ("audit/diagnosis", {"subjectKey": subject_key, "diagnosis": "Mr X"}, "Invalid diagnosis"),
    ]:
        assert expected in client.call(route, token=case["token"], **fields)["message"]
    assert "Invalid index 1" in client.call("examples/open", index=1)["message"]


def test_an_unexpected_exception_is_logged_and_not_sent(url, monkeypatch, caplog):
    monkeypatch.setattr("viewer.server.routes.examples.read_case", lambda _: {}["secret"])
    event = ApiClient(url).call("examples/open", index=0)
    assert event["kind"] == "error"
    assert "secret" not in event["message"]
    assert "KeyError: 'secret'" in caplog.text


def test_no_api_route_shadows_a_script(client):
    names = [path.relative_to(STATIC_DIRECTORY) for path in STATIC_DIRECTORY.rglob("*.js")]
    assert {client.http.get(f"retinalens/{name.as_posix()}").status_code for name in names} == {200}


def test_closing_a_session_discards_its_case(client, case):
    assert client.call("corrections/privacy", token=case["token"])["kind"] == "case"
    assert client.post("session/close").status_code == 204
    assert "no longer holds" in client.call("corrections/privacy", token=case["token"])["message"]


def test_scan_corrections_accumulate_and_resend_only_changed_slices(client, case):
    def correct_scan(name, **fields):
        event = client.call(f"corrections/{name}", token=case["token"], scanIndex=0, **fields)
        return event["scans"][0]

    assert correct_scan("scan-eye", eye="OS")["slices"] is None
    scan = correct_scan("spacing", spacing=[3.9, 11.5, None])
    assert (scan["eye"], scan["spacing"]["axial"], scan["spacing"]["lateral"]) == ("OS", 3.9, 11.5)
    scan = correct_scan("region", region=[100, 0, 800, 450])
    assert (scan["size"], len(scan["slices"])) == ([700, 450], 1)
    assert correct_scan("scan-eye", eye=None)["eye"] is None


def test_a_volume_streams_its_progress_and_its_fovea_can_be_moved(client, tmp_path, stack):
    *progress, case = read_events(client.post_files(write_dicom(tmp_path / "volume", stack)))
    assert (progress[-1]["completed"], progress[-1]["total"]) == (6, 6)
    assert [event for event in progress if event["previewSlice"]] == progress[:1]
    target = {"token": case["token"], "scanIndex": 0}
    client.call("corrections/spacing", **target, spacing=[7.8, 20, 250])
    (scan,) = client.call("corrections/fovea", **target, fovea=[0.25, 0.75])["scans"]
    assert scan["measurements"]["enFace"]["etdrs"]["fovea"] == [0.25, 0.75]


def test_a_spacing_that_overrides_the_header_is_reported_until_cleared(client, tmp_path, oedema):
    case = client.upload(write_dicom(tmp_path / "scan", oedema[None], PixelSpacing=[0.004, 0.012]))

    def get_warnings(*spacing):
        fields = {"token": case["token"], "scanIndex": 0, "spacing": spacing}
        return client.call("corrections/spacing", **fields)["warnings"]

    template = "Input 0 states its own axial spacing of 4 µm. Yours, {} µm, was used."
    assert get_warnings(8, 12, None) == [template.format(8)]
    assert get_warnings(6, None, None) == [template.format(6)]
    assert get_warnings(None, None, None) == []


def test_the_eyes_of_photographs_can_be_corrected(client, write_image, left_eye, right_eye):
    case = client.upload(write_image("first.jpg", left_eye), write_image("second.jpg", right_eye))

    def correct_eyes(name, **fields):
        event = client.call(f"corrections/{name}", token=case["token"], **fields)
        return {photo["imageUrl"]: photo["eye"] for photo in event["fundus"]["photos"]}

    first_url, second_url = (photo["imageUrl"] for photo in case["fundus"]["photos"])
    eyes = correct_eyes("pair", rightPhotoIndex=1)
    assert eyes == {first_url: "OS", second_url: "OD"}
    first_index = list(eyes).index(first_url)
    assert correct_eyes("photo-eye", photoIndex=first_index, eye="OD")[first_url] == "OD"


def test_maps_and_curves_are_computed_on_demand(client, case):
    request = {"token": case["token"], **MAP_FIELDS}
    stored_map = case["scans"][0]["slices"][0]["maps"]["dme"]["evidence"]
    assert client.call("explanations/map", **request)["map"] == stored_map
    cam = client.call("explanations/map", **request | {"method": "Layer-CAM|fusion"})["map"]
    assert cam["levels"] != stored_map["levels"]
    curves = client.call("explanations/curves", **request)["curves"]
    assert [len(curve["x"]) == len(curve["y"]) for curve in curves] == [True] * 4


def test_a_figure_is_previewed_and_zipped_with_its_result(client, case):
    recipe = {"kind": "scan", "cases": [{"result": case["token"], "method": "Layer-CAM|fusion"}]}
    assert client.call("figures/preview", recipe=recipe)["imageUrl"].startswith("data:image/png")
    *chunks, completion = read_events(client.post("figures/zip", recipe=recipe))
    content = b"".join(base64.b64decode(chunk["base64"]) for chunk in chunks)
    assert completion["filename"] == "retinalens-scan.zip"
    expected = {"scan.png", "scan.json", "results/case-1/result.json", "results/case-1/map.npy"}
    assert expected <= set(zipfile.ZipFile(io.BytesIO(content)).namelist())


def test_a_diagnosis_is_toggled_in_the_audit_log(audit_log_path, client, case):
    subject_key = case["scans"][0]["subject"]["key"]
    request = {"token": case["token"], "subjectKey": subject_key, "diagnosis": "erm"}
    assert client.call("audit/diagnosis", **request)["diagnoses"] == ["erm"]
    assert client.call("examples/open", index=0)["clinicianDiagnoses"] == {subject_key: ["erm"]}
    assert "erm" in client.call("audit/csv")["text"].splitlines()[-1].split(",")
    assert client.call("audit/tables")["tables"][0][0] == "Advice"


def test_an_uploaded_worklist_can_be_browsed(client, write_image, tmp_path, oedema, healthy):
    (empty_path := tmp_path / "c.png").touch()
    paths = write_image("a.png", oedema), write_image("b.png", healthy), empty_path
    grouping = [(path.name, path.stem) for path in paths]
    events = read_events(client.post_files(*paths, route="worklist/upload", grouping=grouping))
    rows = [row for event in events for row in event["rows"]]
    assert [row.get("level") for row in rows] == ["soon", "review", None]
    assert ["DME" in row["positiveFindings"] for row in rows] == [True, False, False]
    worklist = {"worklistToken": events[-1]["worklistToken"]}

    urls = client.call("worklist/thumbnails", **worklist, indices=[0, 1, 2])["urls"]
    assert [bool(url) for url in urls] == [True, True, False]
    assert client.call("worklist/cohort", **worklist, indices=[0, 1, 2])["tables"]
    case = client.call("worklist/case", **worklist, index=0)
    assert "saved result" in client.call("corrections/privacy", token=case["token"])["message"]
    assert client.call("worklist/case", **worklist, index=2)["message"] == rows[2]["refusal"]
    assert "Invalid index 3" in client.call("worklist/case", **worklist, index=3)["message"]
    recipe = {"kind": "scan", "cases": [{"result": "first"}]}
    assert "Invalid result" in client.call("figures/preview", **worklist, recipe=recipe)["message"]
