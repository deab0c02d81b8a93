"""Logins, isolation between users, and the features that each access policy enables."""

import socket

import pytest
from typer.testing import CliRunner

from app import cli
from tests.support.server import ApiClient, read_events, run_server
from viewer.server.credentials import add_user

ANNA, BEN = ("anna", "a long password"), ("ben", "another pass phrase")
MAP_FIELDS = {"scanIndex": 0, "sliceIndex": 0, "finding": "dme", "method": "evidence"}
AUDIT_ROUTES = [f"audit/{name}" for name in ("tables", "csv", "diagnosis")]
WORKLIST_ROUTES = [
    f"worklist/{name}" for name in ("open", "upload", "thumbnails", "cohort", "case")
]


@pytest.fixture(scope="module")
def local_url():
    with run_server() as url:
        yield url


@pytest.fixture(scope="module")
def worklist_root(tmp_path_factory):
    return tmp_path_factory.mktemp("worklist_root")


@pytest.fixture(scope="module")
def users_file(worklist_root):
    path = worklist_root / "users"
    for name, password in (ANNA, BEN):
        command = ["add-user", name, "--users", str(path)]
        assert CliRunner().invoke(cli, command, input=f"{password}\n" * 2).exit_code == 0
        (worklist_root / name).mkdir()
    return path


@pytest.fixture(scope="module")
def login_url(users_file, worklist_root):
    with run_server(users_file=users_file, worklist_root=worklist_root) as url:
        yield url


@pytest.fixture
def scan_path(write_image, oedema):
    return write_image("oedema_OD.png", oedema)


def test_a_host_beyond_localhost_is_refused_without_a_login(monkeypatch):
    monkeypatch.setattr("viewer.server.application.start_server", pytest.fail)
    result = CliRunner().invoke(cli, ["--host", "0.0.0.0"])
    assert result.exit_code == 2
    assert "--users FILE" in result.stderr


def test_the_api_returns_401_without_a_login(login_url, scan_path):
    for client in (ApiClient(login_url), ApiClient(login_url, ("anna", BEN[1]))):
        assert client.post_files(scan_path).status_code == 401
        assert {client.post(route).status_code for route in ("audit/csv", "examples/list")} == {401}


def test_a_removed_login_stops_working_immediately(login_url, users_file):
    original_text = users_file.read_text()
    add_user(users_file, "cleo", ANNA[1])
    cleo = ApiClient(login_url, ("cleo", ANNA[1]))
    assert cleo.call("examples/list")["kind"] == "examples"
    users_file.write_text(original_text)
    assert cleo.post("examples/list").status_code == 401


def test_a_new_password_or_a_readded_login_ends_old_sessions(login_url, users_file):
    original_text = users_file.read_text()
    for remove_first in (False, True):
        add_user(users_file, "dora", ANNA[1])
        dora = ApiClient(login_url, ("dora", ANNA[1]))
        assert dora.call("examples/list")["kind"] == "examples"
        if remove_first:
            users_file.write_text(original_text)
        add_user(users_file, "dora", ANNA[1] if remove_first else BEN[1])
        assert dora.post("examples/list").status_code == 401


def test_failed_logins_are_rate_limited_for_that_name_only(login_url, users_file):
    add_user(users_file, "emil", ANNA[1])
    http = ApiClient(login_url).http
    status_codes = [
        http.post("login", data={"username": "emil", "password": password}).status_code
        for password in [*["wrong"] * 5, ANNA[1]]
    ]
    assert status_codes == [*[401] * 5, 429]
    assert ApiClient(login_url, BEN).call("examples/list")["kind"] == "examples"


def test_one_user_cannot_fetch_anothers_case_or_worklist(login_url, worklist_root, scan_path):
    (case_directory := worklist_root / "anna/clinic/case").mkdir(parents=True)
    scan_path.copy_into(case_directory)
    anna = ApiClient(login_url, ANNA)
    map_request = {"token": anna.upload(scan_path)["token"], **MAP_FIELDS}
    worklist = anna.call("worklist/open", source="clinic")
    case_request = {"worklistToken": worklist["worklistToken"], "index": 0}
    assert anna.call("explanations/map", **map_request)["kind"] == "map"
    assert anna.call("worklist/case", **case_request)["kind"] == "case"

    ben = ApiClient(login_url, BEN, session_id=anna.session_id)
    assert "no longer holds" in ben.call("explanations/map", **map_request)["message"]
    assert "no longer holds" in ben.call("worklist/case", **case_request)["message"]
    table = f"case,file\nhers,../anna/clinic/case/{scan_path.name}\n"
    (worklist_root / "ben/table.csv").write_text(table)
    (worklist_root / "ben/linked/case").mkdir(parents=True)
    (worklist_root / "ben/linked/case/scan.png").symlink_to(case_directory / scan_path.name)
    for source in ("../anna/clinic", str(worklist_root / "anna/clinic"), "table.csv", "linked"):
        assert "your own folder" in ben.call("worklist/open", source=source)["message"]


def test_an_error_shows_no_server_path(login_url, worklist_root):
    (worklist_root / "anna/gone.csv").write_text("case,file\na,absent.png\n")
    anna = ApiClient(login_url, ANNA)
    assert anna.call("worklist/open", source="absent.csv")["message"].startswith("absent.csv: ")
    response = anna.post("worklist/open", source="gone.csv")
    assert read_events(response)[0]["rows"][0]["refusal"] == "absent.png: there is no such file."
    assert str(worklist_root) not in response.text


def test_a_login_without_a_worklist_root_has_no_worklist(users_file):
    with run_server(users_file=users_file) as url:
        anna = ApiClient(url, ANNA)
        assert anna.call("audit/tables")["kind"] == "auditTables"
        assert {anna.post(route).status_code for route in WORKLIST_ROUTES} == {404}


def test_the_demo_has_no_audit_log_and_no_worklist(audit_log_path, local_url, scan_path):
    routes = AUDIT_ROUTES + WORKLIST_ROUTES
    with run_server(is_demo=True) as url:
        client = ApiClient(url)
        assert client.upload(scan_path)["advice"]["level"] == "soon"
        assert {client.post(route).status_code for route in routes} == {404}
    assert not audit_log_path.exists()
    assert {ApiClient(local_url).post(route).status_code for route in routes} == {200, 422}


def test_gradios_upload_and_file_routes_are_disabled(local_url, scan_path):
    http = ApiClient(local_url).http
    assert (
        http.post("gradio_api/upload", files={"files": scan_path.read_bytes()}).status_code == 403
    )
    assert http.get(f"gradio_api/file={scan_path}").status_code == 403


@pytest.mark.parametrize("route", ["audit/csv", "session/close"])
@pytest.mark.parametrize(
    ("header", "status_code"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"X-Session-Id": "short"}, 403),
        ({"Host": "elsewhere.test"}, 400),
    ],
)
def test_a_request_from_another_site_is_rejected(local_url, route, header, status_code):
    client = ApiClient(local_url)
    client.http.headers.update(header)
    assert client.post(route).status_code == status_code


def test_the_server_starts_with_a_proxy_in_its_environment(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent_proxy, monkeypatch.context() as patch:
        patch.setenv("http_proxy", f"http://127.0.0.1:{silent_proxy.getsockname()[1]}")
        patch.setenv("no_proxy", "")
        with run_server() as url:
            patch.undo()
            assert ApiClient(url).call("examples/list")["kind"] == "examples"
