"""What every format's decoder returns: single images, with the allowed fields of their headers."""

import dataclasses
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from engine.case import PLAUSIBLE_UM, UNKNOWN_SPACING, Eye, Pattern, Spacing
from engine.errors import InputError
from engine.preprocessing.field_of_view import FieldOfView


@dataclass(frozen=True)
class DecodedImage:
    content: NDArray[np.uint8] | FieldOfView  # grey (rows, columns), or a photograph's field
    scanner: str | None = None
    eye: Eye | None = None
    spacing: Spacing = UNKNOWN_SPACING
    # These two are compared between the files of a case, and then dropped.
    patient: dict[str, Hashable] = dataclasses.field(default_factory=dict, repr=False)
    study_date: str | None = dataclasses.field(default=None, repr=False)
    is_localiser: bool = False
    is_raw: bool = False  # straight from the scanner: no border or other panel surrounds it
    is_on_disc: bool = False
    is_report: bool = False  # a device's printed report
    has_burned_in_identity: bool = False

    series: Hashable = None  # images that share one were acquired together
    collection: Hashable = None  # images that share one may form a volume, if they are similar
    number: int = 0  # the image's index in either
    pattern: Pattern | None = None
    position: tuple[float, ...] | None = None  # of its corner, in micrometres
    line: tuple[float, ...] | None = None  # x and y of its start and end; right and down
    is_line_on_localiser: bool = False  # whether `line` is in the localiser's pixels
    localiser_id: Hashable = None  # a localiser's own, or that of a slice's localiser

    @property
    def grey(self) -> NDArray[np.uint8]:
        assert not isinstance(self.content, FieldOfView)
        return self.content


class SkippedPart(NamedTuple):
    """A frame, page or series of a file whose other parts may be usable."""

    subject: str  # starts a sentence, as in "A page"
    error: InputError


DecodedPart = DecodedImage | SkippedPart


def normalize_identity(**fields: object) -> dict[str, Hashable]:
    """Return the known `fields` in comparable form: `Doe^Jane` equals `JANE DOE`."""
    words = {
        key: re.findall(r"[^\W_]+", str(value or "").casefold()) for key, value in fields.items()
    }
    return {
        key: frozenset(found) if key == "name" else "".join(found)
        for key, found in words.items()
        if found
    }


def convert_spacing(*millimetres: SupportsFloat | None) -> Spacing:
    """Convert axial, lateral and slice spacing. A value that no scanner has becomes None."""
    micrometres = (1000 * float(value or 0) for value in millimetres)
    pairs = zip(micrometres, PLAUSIBLE_UM.values(), strict=False)
    return Spacing(*(round(um, 6) if low <= um <= high else None for um, (low, high) in pairs))


def format_scanner_name(*words: object) -> str | None:
    return " ".join(" ".join(map(str, words)).replace("\0", "").split())[:64] or None
