"""The users file, and the expiry of login sessions."""

import time

import pytest

from engine import Refusal
from viewer.server.credentials import add_user, read_credentials, verify_password
from viewer.server.login_sessions import SESSION_LIFETIME_SECONDS, LoginSessions


def test_a_password_is_stored_only_as_a_hash_and_can_be_changed(tmp_path):
    users_file = tmp_path / "users"
    for password in ("the first password", "the second password"):
        add_user(users_file, "anna", password)
    assert "password" not in users_file.read_text()
    logins = [("anna", "the second password"), ("anna", "the first password"), ("", "")]
    assert [bool(verify_password(users_file, *login)) for login in logins] == [True, False, False]
    with pytest.raises(Refusal, match="small letters"):
        add_user(users_file, "../ben", "the third password")


def test_a_login_session_expires_after_its_lifetime(tmp_path, monkeypatch):
    add_user(users_file := tmp_path / "users", "anna", "a long password")
    sessions, start_time = LoginSessions(users_file), time.time()
    token = sessions.start_session("anna", "127.0.0.1", read_credentials(users_file)["anna"])
    monkeypatch.setattr(time, "time", lambda: start_time + SESSION_LIFETIME_SECONDS - 60)
    assert sessions.get_user(token) == "anna"
    monkeypatch.setattr(time, "time", lambda: start_time + SESSION_LIFETIME_SECONDS + 60)
    assert sessions.get_user(token) is None
