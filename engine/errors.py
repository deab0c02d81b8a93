"""The errors that a user can act on."""

from engine.codes import InputProblem
from engine.messages import INPUT_PROBLEM_TEXTS


class Refusal(ValueError):
    """Input that cannot be used. The message is one line, written for the user."""


class InputError(Refusal):
    """One file, frame or panel cannot be analysed. The rest of the case may be."""

    def __init__(self, code: InputProblem, **parameters: object) -> None:
        super().__init__(INPUT_PROBLEM_TEXTS[code].format(**parameters))
        self.code = code


class MultiplePatientsError(Refusal):
    """The headers of one case's files name different patients."""
