"""Who may visit the page, and what each may reach."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from engine.errors import Refusal
from engine.io.limits import DEFAULT_LIMITS, Limits
from viewer.server import credentials

LOOPBACK = ("127.0.0.1", "localhost", "::1", "[::1]")


class Allowance(NamedTuple):
    reading: Limits
    pictures: int  # of a case on the page
    slices: int
    visits: int  # that the server remembers
    questions: int  # that it works on at once


TRUSTED = Allowance(DEFAULT_LIMITS, pictures=32, slices=1024, visits=64, questions=32)
DEMO = Allowance(
    Limits(
        megabytes=64,
        unpacked_megabytes=64,
        upload_megabytes=64,
        inflated_megabytes=64,
        megapixels=25,
        slices=64,
        case_megapixels=64,
        files=80,
        pictures=4,
    ),
    pictures=4,
    slices=64,
    visits=32,
    questions=8,
)


@dataclass(frozen=True)
class Access:
    """There is no such thing as one that is open to a network, has no login and is no demo."""

    host: str = "127.0.0.1"
    users: Path | None = None  # the file of logins
    folders: Path | None = None  # holds a folder for each login to open worklists in
    demo: bool = False

    def __post_init__(self) -> None:
        if self.private and self.host not in LOOPBACK:
            raise Refusal(
                f"--host {self.host} would let other computers in. Give --users FILE for a login "
                "(`retinalens add-user` writes the file), or --public-demo."
            )
        if self.folders and (self.demo or not self.users):
            raise Refusal("--folders needs --users, and cannot go with --public-demo.")
        if self.folders and not self.folders.is_dir():
            raise Refusal(f"{self.folders}: there is no such folder.")
        if self.users and not credentials.read(self.users):
            raise Refusal(f"{self.users}: no logins. `retinalens add-user` adds one.")

    @property
    def private(self) -> bool:
        """Every visitor is at this computer."""
        return not self.users and not self.demo

    @property
    def worklists(self) -> bool:
        return self.private or bool(self.folders)

    @property
    def allowance(self) -> Allowance:
        return DEMO if self.demo else TRUSTED

    def home(self, user: str | None) -> Path | None:
        """The only folder that `user` may open worklists in; None if they may open any."""
        return (self.folders / str(user)).resolve() if self.folders else None
