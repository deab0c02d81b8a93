"""What the server holds for one visitor. All of it is in memory."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from engine import Analysis, Refusal
from viewer.results.worklist import Entry
from viewer.server.access import Access

HELD = 5  # saved cases: the one on screen, its neighbours, and two side by side
UNDONE = "That could not be done. The server's log says why."
LAPSED = "The server no longer holds this case. Open it again."

Question = dict[str, Any]
Answer = dict[str, Any]


class Held(NamedTuple):
    analysis: Analysis
    folder: Path | None = None  # where it was saved, if it was reopened


@dataclass
class Visit:
    access: Access
    user: str | None
    cases: dict[str, Held] = field(default_factory=dict, repr=False)  # by the browser's token
    worklist: tuple[str, list[Entry]] = field(default=("", []), repr=False)  # with its token

    def hold(self, token: str, held: Held) -> None:
        others = [pair for pair in self.cases.items() if pair[0] != token]
        self.cases = dict([*others, (token, held)][-HELD:])

    def held(self, token: str) -> Held:
        if token not in self.cases:
            raise Refusal(LAPSED)
        return self.cases[token]

    def entries(self, token: str) -> list[Entry]:
        if token != self.worklist[0]:
            raise Refusal("The server no longer holds this worklist. Open it again.")
        return self.worklist[1]


def answer(kind: str, **content: Any) -> Answer:
    return {"kind": kind, **content}
