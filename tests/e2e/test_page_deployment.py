"""The page with logins, as the public demo, and behind a reverse proxy."""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.browser import get_button, wait_for_layer_bars
from tests.support.server import choose_files, run_server
from viewer.server.credentials import add_user

LOGIN = ("anna", "a long password")
NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; client_max_body_size 0;
  {temporary_paths}
  server {{ listen 127.0.0.1:{port}; location {prefix} {{ proxy_pass {upstream}; {header} }} }}
}}"""


@pytest.fixture(scope="module")
def login_server_url(tmp_path_factory):
    directory = tmp_path_factory.mktemp("homes")
    add_user(directory / "users", *LOGIN)
    (directory / LOGIN[0]).mkdir()
    with run_server(users_file=directory / "users", worklist_root=directory) as url:
        yield url


def analyze_oedema(page, oedema_path):
    choose_files(page, oedema_path)
    expect(page.locator("#advice-title")).to_have_text("Refer soon")


def log_out(page):
    get_button(page, "Log out").click()
    expect(page.locator("input[type=password]")).to_be_visible()


def test_a_user_can_log_in_analyse_and_log_out(visitor, login_server_url, oedema_path):
    page = visitor(login_server_url, login=LOGIN)
    analyze_oedema(page, oedema_path)
    log_out(page)


def test_the_demo_offers_no_audit_or_worklist(audit_log_path, visitor, oedema_path):
    with run_server(is_demo=True) as url:
        page = visitor(url)
        analyze_oedema(page, oedema_path)
        for name in ("Audit", "Worklist", "ERM"):
            expect(get_button(page, name, exact=True)).to_have_count(0)
    assert not audit_log_path.exists()


@pytest.mark.parametrize(
    ("prefix", "header"),
    [("/eyes/lens/", ""), ("/", "proxy_set_header Host lens.internal;")],
    ids=["sub-path", "rewritten-host"],
)
def test_the_page_works_behind_nginx(
    visitor, login_server_url, oedema_path, tmp_path, prefix, header
):
    nginx_path = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not nginx_path:
        pytest.skip("needs nginx")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    modules = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "nginx.conf").write_text(
        NGINX_CONFIGURATION.format(
            temporary_paths=" ".join(f"{module}_temp_path {module};" for module in modules),
            port=port,
            prefix=prefix,
            upstream=login_server_url,
            header=header,
        )
    )
    with ExitStack() as stack:
        command = [nginx_path, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        process = stack.enter_context(subprocess.Popen(command))
        stack.callback(process.kill)
        while not (tmp_path / "nginx.pid").exists():
            assert process.poll() is None
        proxy_url = f"http://localhost:{port}{prefix}"
        page = visitor(proxy_url, login=LOGIN)
        analyze_oedema(page, oedema_path)
        wait_for_layer_bars(page)
        log_out(page)
        assert all(url.startswith((proxy_url, "data:", "blob:")) for url in page.request_urls)
