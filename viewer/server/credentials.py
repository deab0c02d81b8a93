"""The file of logins: a line each of name, salt and scrypt hash, between colons."""

import hashlib
import hmac
import re
import secrets
from pathlib import Path

from engine.errors import Refusal

NAME = r"[a-z0-9][a-z0-9_.-]{0,63}"  # it also names the user's folder
MIN_PASSWORD = 10

Credential = tuple[str, str]  # the salt and the hash


def _hash(password: str, salt: str) -> str:
    secret = password.encode()
    return hashlib.scrypt(secret, salt=salt.encode(), n=2**14, r=8, p=5, dklen=32).hex()


def read(file: Path) -> dict[str, Credential]:
    logins = {}
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
        if parts := re.fullmatch(rf"({NAME}):(\w+):([0-9a-f]{{64}})", line.strip()):
            logins[parts[1]] = parts[2], parts[3]
        elif line.strip():
            raise Refusal(f"{file}, line {number}: not a login that `retinalens add-user` wrote.")
    return logins


def add(file: Path, name: str, password: str) -> None:
    """A name that is there already gets the new password: its last line stands."""
    if not re.fullmatch(NAME, name):
        raise Refusal(f"{name!r}: a name has only small letters, digits, '.', '_' and '-'.")
    if len(password) < MIN_PASSWORD:
        raise Refusal(f"A password needs at least {MIN_PASSWORD} characters.")
    file.touch(0o600)
    read(file)  # nothing is added to some other file
    salt, start = secrets.token_hex(16), "\n" * (file.read_bytes()[-1:] not in b"\n")
    with file.open("a", encoding="utf-8") as lines:
        lines.write(f"{start}{name}:{salt}:{_hash(password, salt)}\n")


def verify(file: Path, name: str, password: str) -> Credential | None:
    """Return the credential that `password` matches. It takes as long for an unknown `name`."""
    salt, hashed = read(file).get(name, ("", ""))
    return (salt, hashed) if hmac.compare_digest(_hash(password, salt), hashed) else None
