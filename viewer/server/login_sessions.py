"""Login sessions: their creation, expiry and the limit on failed attempts."""

import secrets
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from viewer.server import credentials

SESSION_LIFETIME_SECONDS = 12 * 3600
MAX_SESSION_COUNT = 4096
ATTEMPT_WINDOW_SECONDS = 300
# Within the window. The first is the lowest, so that one address cannot lock a user out.
MAX_ATTEMPTS_PER_NAME_AND_ADDRESS, MAX_ATTEMPTS_PER_NAME, MAX_ATTEMPTS_PER_ADDRESS = 5, 20, 50


class LoginSession(NamedTuple):
    user: str
    credential: credentials.Credential  # as at login; a new password has another salt and hash
    expiry_time: float


class LoginAttempt(NamedTuple):
    name: str
    address: str
    time: float


class LoginSessions:
    """Used only on the event loop."""

    def __init__(self, users_file: Path) -> None:
        self.users_file = users_file
        self._sessions: dict[str, LoginSession] = {}
        self._attempts: deque[LoginAttempt] = deque()

    def register_attempt(self, name: str, address: str) -> bool:
        """Count an attempt before its password is checked. Return False if over the limit."""
        now = time.monotonic()
        while self._attempts and self._attempts[0].time < now - ATTEMPT_WINDOW_SECONDS:
            self._attempts.popleft()
        by_name = [attempt for attempt in self._attempts if attempt.name == name]
        is_allowed = (
            len(by_name) < MAX_ATTEMPTS_PER_NAME
            and sum(one.address == address for one in by_name) < MAX_ATTEMPTS_PER_NAME_AND_ADDRESS
            and sum(one.address == address for one in self._attempts) < MAX_ATTEMPTS_PER_ADDRESS
        )
        if is_allowed:
            self._attempts.append(LoginAttempt(name, address, now))
        return is_allowed

    def start_session(self, user: str, address: str, credential: credentials.Credential) -> str:
        """Return the token of a new session."""
        self._attempts = deque(one for one in self._attempts if one[:2] != (user, address))
        if len(self._sessions) >= MAX_SESSION_COUNT:
            del self._sessions[next(iter(self._sessions))]
        token, expiry_time = secrets.token_urlsafe(32), time.time() + SESSION_LIFETIME_SECONDS
        self._sessions[token] = LoginSession(user, credential, expiry_time)
        return token

    def end_session(self, token: str) -> None:
        self._sessions.pop(token, None)

    def expire_sessions(self) -> None:
        """End each session that is too old, or whose login was removed or given a new password."""
        current, now = credentials.read(self.users_file), time.time()
        self._sessions = {
            token: session
            for token, session in self._sessions.items()
            if session.expiry_time > now and current.get(session.user) == session.credential
        }

    def get_user(self, token: str) -> str | None:
        self.expire_sessions()
        return session.user if (session := self._sessions.get(token)) else None
