"""The schema of a figure recipe. Field names are stored in users' JSON files."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from engine.errors import Refusal

MAX_CASES = 12
MAX_RECIPE_KILOBYTES = 256
MIN_WINDOW_SIZE = 0.01
GRID_KINDS = ("methods", "slots")

UnitFloat = Annotated[float, Field(ge=0, le=1)]
Index = Annotated[int, Field(ge=0)]
ShortText = Annotated[str, Field(max_length=200)]
Window = tuple[UnitFloat, UnitFloat, UnitFloat, UnitFloat]  # left, top, right, bottom
FileFormat = Literal["png", "tiff", "svg", "pdf"]
LineMode = Literal["all", "retina", "none"]

FULL_WINDOW: Window = (0, 0, 1, 1)


class ArrowAnnotation(BaseModel, extra="forbid", frozen=True):
    """An arrow from `start` to `end` with `text` at its tail. Text only if `start == end`."""

    start: tuple[UnitFloat, UnitFloat]
    end: tuple[UnitFloat, UnitFloat]
    text: Annotated[str, Field(max_length=40)] = ""
    side: Literal[0, 1] = 0  # which of two photographs is annotated


class CaseView(BaseModel, extra="forbid", frozen=True):
    """Display settings for one case. `ResolvedView` gives unset selections the page's defaults."""

    result: str = "."  # the result directory, relative to the recipe's
    label: ShortText = ""
    diagnosis: ShortText = ""  # entered by the author
    scan: Index | None = None
    slice: Index | None = None
    finding: str | None = None
    method: ShortText = "evidence"
    map: str | None = None  # an .npy file, for a `method` that the result does not store
    window: Window = FULL_WINDOW
    opacity: UnitFloat = 0.7
    contrast: Annotated[float, Field(ge=0.5, le=3)] = 1
    lines: LineMode = "all"
    bars: bool = False  # show layer shares for a negative finding too
    part: str = "retina"  # the key of `Thickness.maps` to display
    photos: Annotated[tuple[Index, ...], Field(max_length=2)] = ()
    side: Literal[0, 1] = 0  # the photograph whose `slot` is the attention query
    slot: Index = 0
    red_free: bool = False
    marks: Annotated[tuple[ArrowAnnotation, ...], Field(max_length=40)] = ()

    @model_validator(mode="after")
    def _check_window_size(self) -> Self:
        left, top, right, bottom = self.window
        if min(right - left, bottom - top) < MIN_WINDOW_SIZE:
            raise ValueError(
                f"`window` {self.window} must be at least {MIN_WINDOW_SIZE} wide and high"
            )
        return self


class FigureRecipe(BaseModel, extra="forbid", frozen=True):
    format: Literal[1] = 1
    kind: Literal["scan", "volume", "eyes", "methods", "slots", "report"]
    cases: Annotated[tuple[CaseView, ...], Field(min_length=1, max_length=MAX_CASES)]
    type: FileFormat = "png"
    dpi: Literal[300, 600] = 300
    width: Literal["single", "double"] = "double"
    theme: Literal["light", "dark"] = "light"
    methods: Annotated[tuple[str, ...], Field(min_length=1, max_length=5)] = (
        "evidence",
        "gradcam",
        "gradcam_pp",
        "hirescam",
        "hms",
    )
    slots: Annotated[tuple[Index, ...], Field(max_length=8)] = (0, 1, 2, 3)

    @model_validator(mode="after")
    def _check_case_count(self) -> Self:
        if len(self.cases) > 1 and self.kind not in GRID_KINDS:
            raise ValueError(f"`kind` {self.kind!r} takes one case; got {len(self.cases)}")
        return self


def parse_recipe(json_text: str | bytes) -> FigureRecipe:
    """Raise `Refusal`, naming the first invalid field, if `json_text` is not a valid recipe."""
    try:
        return FigureRecipe.model_validate_json(json_text)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])) or "The recipe"
        raise Refusal(f"{location}: {first_error['msg']}.") from None


def read_recipe(path: Path) -> FigureRecipe:
    if path.stat().st_size > MAX_RECIPE_KILOBYTES * 2**10:
        raise Refusal(f"{path}: a recipe is at most {MAX_RECIPE_KILOBYTES} kB.")
    try:
        return parse_recipe(path.read_text("utf-8-sig", "replace"))
    except Refusal as error:
        raise Refusal(f"{path}: {error}") from None
