"""One patient's images, validated and ready for the models."""

from dataclasses import asdict, astuple, dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engine.codes import InputProblem
from engine.errors import InputError, Refusal
from engine.omissions import UNKNOWN_ORIGIN, Omission, Origin
from engine.preprocessing.field_of_view import FieldOfView

Eye = Literal["OD", "OS"]
EyeSource = Literal["user", "header", "name", "anatomy"]
Direction = Literal["right", "left", "down", "up"]  # as in a fundus photograph
Pattern = Literal["line", "circle", "raster", "radial", "uneven"]

MIN_SIDE = 64
SPACING_TOLERANCE = 0.01  # relative; the user may have rounded the file's own value
PLAUSIBLE_UM = {"axial": (0.5, 50), "lateral": (1, 200), "slice": (1, 2000)}


@dataclass(frozen=True)
class Spacing:
    """Micrometres between rows, columns and slices; None where unknown."""

    axial: float | None = None
    lateral: float | None = None
    slice: float | None = None

    def __post_init__(self) -> None:
        for (name, (low, high)), value in zip(PLAUSIBLE_UM.items(), astuple(self), strict=True):
            if value is not None and not low <= value <= high:
                raise Refusal(f"The {name} spacing must be from {low} to {high} micrometres.")

    def __or__(self, other: Spacing) -> Spacing:
        """Return a copy whose `None` fields are filled from `other`."""
        return Spacing(*(a or b for a, b in zip(astuple(self), astuple(other), strict=True)))


UNKNOWN_SPACING = Spacing()


class Region(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def from_shape(cls, shape: tuple[int, ...]) -> Self:
        """Return the whole of an array whose `shape` ends in rows and columns."""
        return cls(0, 0, shape[-1], shape[-2])

    @property
    def shape(self) -> tuple[int, int]:
        return max(self.bottom - self.top, 0), max(self.right - self.left, 0)

    def translate_by(self, x: int, y: int) -> Region:
        return Region(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def scale_by(self, x: float, y: float) -> Region:
        return Region(*(round(edge * by) for edge, by in zip(self, (x, y, x, y), strict=True)))

    def intersect_with(self, other: Region) -> Region:
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Region(left, top, min(self.right, other.right), min(self.bottom, other.bottom))

    def crop_array[Value: np.generic](self, pixels: NDArray[Value]) -> NDArray[Value]:
        """Return a view of this region of `pixels`, (..., rows, columns)."""
        return pixels[..., self.top : self.bottom, self.left : self.right]


@dataclass(frozen=True)
class Crop:
    """Where a scan lies in the images that it was cropped from."""

    source_shape: tuple[int, ...]  # slices, rows and columns
    region: Region
    inverted: bool = False
    panel: Region | None = None  # the area in which `region` was found; None if the user drew it
    source_pixels: NDArray[np.uint8] | None = None  # may show a name, so no result stores them


@dataclass(frozen=True)
class ScanGeometry:
    """How a scan's slices lie on the retina."""

    pattern: Pattern | None = None  # None if the file does not state it
    column_direction: Direction | None = "right"  # devices display horizontal scans this way
    slice_direction: Direction | None = None
    localiser: NDArray[np.uint8] | None = None  # (rows, columns)
    # (slices, 4): x and y of each slice's start and end, as fractions of the localiser's size.
    # A circle's end is its centre.
    lines: NDArray[np.float64] | None = None
    is_on_disc: bool = False  # the header names the optic nerve head
    is_pattern_inferred: bool = False  # from the anatomy, so the user's slice spacing overrides it


def _check_pixels(grey: NDArray[np.uint8], shape: tuple[int, ...], may_be_withheld: bool) -> None:
    rows, columns = shape
    if min(rows, columns) < MIN_SIDE:
        raise InputError(InputProblem.TOO_SMALL, width=columns, height=rows, minimum=MIN_SIDE)
    if not may_be_withheld and (not grey.size or grey.min() == grey.max()):
        raise InputError(InputProblem.BLANK)


@dataclass(frozen=True)
class Scan:
    pixels: NDArray[np.uint8]  # (slices, rows, columns); a B-scan is a volume of one slice
    eye: Eye | None = None
    eye_source: EyeSource | None = None
    spacing: Spacing = UNKNOWN_SPACING
    origin: Origin = UNKNOWN_ORIGIN
    scanner: str | None = None  # make and model, if the file states them
    geometry: ScanGeometry = ScanGeometry()
    source_crop: Crop | None = None
    header_spacing: Spacing = UNKNOWN_SPACING  # the user's overrides it
    fovea: tuple[float, float] | None = None  # the user's, as fractions of the columns and slices
    may_show_identity: bool = False  # burned in, says the header; so the pixels are never stored

    def __post_init__(self) -> None:
        if self.pixels.dtype != np.uint8 or self.pixels.ndim != 3:
            raise Refusal("expected 8-bit pixels of shape (slices, rows, columns).")
        _check_pixels(self.pixels, self.pixels.shape[1:], self.may_show_identity)

    @property
    def pattern(self) -> Pattern:
        return self.geometry.pattern or ("raster" if len(self.pixels) > 1 else "line")

    @property
    def crop(self) -> Crop:
        shape = self.pixels.shape
        return self.source_crop or Crop(shape, Region.from_shape(shape), source_pixels=self.pixels)

    def get_source_pixels(self) -> NDArray[np.uint8]:
        if (pixels := self.crop.source_pixels) is None:
            raise Refusal("A saved result holds only its region. Open its files instead.")
        return pixels

    def with_spacing(self, user_spacing: Spacing) -> Self:
        """Return a copy with `user_spacing`, and the header's wherever that has none."""
        scan, spacing = self, user_spacing | self.header_spacing
        if user_spacing.slice and self.geometry.is_pattern_inferred:
            geometry = replace(self.geometry, pattern=None, is_pattern_inferred=False)
            scan = replace(self, geometry=geometry)
        is_raster = scan.pattern == "raster"
        return replace(scan, spacing=spacing if is_raster else replace(spacing, slice=None))

    def describe_spacing_conflicts(self) -> list[str]:
        """Return a warning for each axis on which `spacing` overrides `header_spacing`."""
        used = asdict(self.spacing)
        return [
            f"Input {self.origin.input} states its own {axis} spacing of {stated:g} µm. "
            f"Yours, {used[axis]:g} µm, was used."
            for axis, stated in asdict(self.header_spacing).items()
            if stated and used[axis] and abs(used[axis] - stated) > SPACING_TOLERANCE * stated
        ]

    def with_crop(self, region: Region, inverted: bool, panel: Region | None = None) -> Self:
        """Return a copy that holds `region` of the same source images."""
        source = self.get_source_pixels()
        _, height, width = source.shape
        if (
            not all(region.shape)
            or region.intersect_with(Region.from_shape(source.shape)) != region
        ):
            raise InputError(InputProblem.INVALID_REGION, width=width, height=height)
        pixels = ~region.crop_array(source) if inverted else region.crop_array(source)
        crop = Crop(source.shape, region, inverted, panel, source)
        return replace(self, pixels=pixels, source_crop=crop, fovea=None)


@dataclass(frozen=True)
class Localiser:
    """A grey fundus image. It is displayed, and no model analyses it."""

    pixels: NDArray[np.uint8]  # (rows, columns)
    eye: Eye | None = None
    eye_source: EyeSource | None = None
    origin: Origin = UNKNOWN_ORIGIN
    may_show_identity: bool = False


@dataclass(frozen=True)
class Photo:
    """A colour fundus photograph. Only its field of view is kept, never any text around it."""

    field: FieldOfView
    eye: Eye | None = None
    eye_source: EyeSource | None = None
    origin: Origin = UNKNOWN_ORIGIN
    scanner: str | None = None
    may_show_identity: bool = False

    def __post_init__(self) -> None:
        green = self.field.pixels[::4, ::4, 1][self.field.inside[::4, ::4]]
        _check_pixels(green, self.field.shape, self.may_show_identity)


@dataclass(frozen=True)
class Case:
    pictures: tuple[Scan | Photo, ...]
    omissions: tuple[Omission, ...] = ()
    warnings: tuple[str, ...] = ()
    localisers: tuple[Localiser, ...] = ()  # those that belong to no scan
    is_identified: bool = False  # every header names a patient, and all name the same one

    def __post_init__(self) -> None:
        if not self.pictures and not self.localisers:
            raise Refusal("There is no B-scan or photograph to read.")

    @property
    def scans(self) -> tuple[Scan, ...]:
        return tuple(picture for picture in self.pictures if isinstance(picture, Scan))

    @property
    def photos(self) -> tuple[Photo, ...]:
        return tuple(picture for picture in self.pictures if isinstance(picture, Photo))
