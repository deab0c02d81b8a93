"""Size limits. Each is checked from file sizes and headers, before any pixel is decoded."""

from contextvars import ContextVar
from dataclasses import dataclass

from engine.codes import InputProblem
from engine.errors import InputError, Refusal

DESCRIPTIONS = {
    "megabytes": "the file is larger than the limit of {} MB.",
    "unpacked_megabytes": "it unpacks to more than the limit of {} MB.",
    "upload_megabytes": "the files together are larger than the limit of {} MB.",
    "inflated_megabytes": "it inflates to more than the limit of {} MB. Export it uncompressed.",
    "compression_ratio": "it unpacks to more than the limit of {} times its size.",
    "megapixels": "the picture is larger than the limit of {} megapixels.",
    "slices": "more than the limit of {} slices.",
    "case_megapixels": "over the limit of {} megapixels a patient.",
    "files": "more than the limit of {} files for one patient.",
    "pictures": "more than the limit of {} scans and photographs for one patient.",
}
MEGABYTE = 2**20
SMALL_UNPACKED_BYTES = 64 * MEGABYTE  # below this, any compression ratio is harmless


@dataclass(frozen=True)
class Limits:
    megabytes: int = 2048  # of a file
    unpacked_megabytes: int = 4096  # of all the zips of a case
    upload_megabytes: int = 4096
    inflated_megabytes: int = 512  # of a deflated DICOM file, which pydicom inflates in memory
    compression_ratio: int = 50  # speckle keeps a real scan's under 10
    megapixels: int = 64  # of an image or a slice
    slices: int = 2048  # of a file, and of a volume
    case_megapixels: int = 1024
    files: int = 4096  # of a case
    pictures: int = 256  # of a case; a volume is one


DEFAULT_LIMITS = Limits()
active_limits = ContextVar("limits", default=DEFAULT_LIMITS)


class CaseLimitError(Refusal):
    """A case as a whole exceeds a limit."""


def create_limit_error(limit: str) -> InputError:
    description = DESCRIPTIONS[limit].format(getattr(active_limits.get(), limit))
    return InputError(InputProblem.OVER_LIMIT, description=description)


def check_limits(**amounts: float) -> None:
    """Raise `InputError` for any of one file's `amounts` that exceeds the limit of that name."""
    for limit, amount in amounts.items():
        if amount > getattr(active_limits.get(), limit):
            raise create_limit_error(limit)


def check_case_limits(name: object, **amounts: float) -> None:
    """Refuse the whole case. `name` is the input at which the limit was exceeded."""
    try:
        check_limits(**amounts)
    except InputError as error:
        raise CaseLimitError(f"{name}: {error}") from None


def check_dimensions(slice_count: int, rows: int, columns: int) -> int:
    """Check one file's dimensions, and return its pixel count."""
    megapixels = rows * columns / 1e6
    check_limits(
        megapixels=megapixels, slices=slice_count, case_megapixels=slice_count * megapixels
    )
    return slice_count * rows * columns


def check_compression_ratio(packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > SMALL_UNPACKED_BYTES:
        check_limits(compression_ratio=unpacked_bytes / packed_bytes)
