"""Choose a file's decoder from its first bytes, and classify what no decoder accepts."""

import re
from importlib import import_module
from pathlib import Path, PurePath
from typing import Protocol, cast

from engine.codes import InputProblem
from engine.errors import InputError, Refusal
from engine.io.decoded_image import DecodedPart
from engine.io.limits import MEGABYTE, check_limits

HEADER_BYTES = 512
# After a preamble; or, with none, from a tag of group 2 or 8.
DICOM_SIGNATURE = re.compile(rb".{128}DICM|[\x02\x08]\x00[\x00-\x18]\x00", re.DOTALL)
DECODER_SIGNATURES = {
    "dicom": DICOM_SIGNATURE,
    "heidelberg_vol": re.compile(rb"HSF-OCT|ep-v"),
    "heidelberg_e2e": re.compile(rb"CMDb|E2EMultipleVolumeFile"),
}
UNSUPPORTED_FORMATS = {
    ".fda": "Topcon's .fda",
    ".fds": "Topcon's .fds",
    ".img": "Zeiss's raw .img",
    ".oct": "Optovue's or Bioptigen's .oct",
    ".sdb": "Heidelberg's .sdb database",
    ".pdf": "A PDF report",
}
METADATA_SUFFIXES = {
    *(".cfg", ".csv", ".dll", ".exe", ".inf", ".ini", ".json", ".lock", ".log", ".md", ".tsv"),
    *(".txt", ".xml", ".yaml", ".yml"),
}
SYSTEM_FILE_NAME = re.compile(r"thumbs\.db|\.ds_store|\._.*|readme|licen[cs]e", re.IGNORECASE)


class Decoder(Protocol):
    """The module of one format. It is imported, with its libraries, only for its own files."""

    def count_pixels(self, path: Path) -> int:
        """Check the file against the limits and return its pixel count, from headers alone."""

    def decode_file(self, path: Path) -> list[DecodedPart]: ...


def read_header(path: Path) -> bytes:
    """Return the first bytes of `path`, once it is known to exist and be within the limit."""
    try:
        if not path.is_file():
            path.lstat()  # tells a denied directory from a missing file
            raise InputError(InputProblem.MISSING)
        check_limits(megabytes=path.stat().st_size / MEGABYTE)
        with path.open("rb") as file:
            return file.read(HEADER_BYTES)
    except PermissionError:
        raise InputError(InputProblem.PERMISSION_DENIED) from None
    except OSError:
        raise InputError(InputProblem.MISSING) from None


def is_metadata_name(name: PurePath) -> bool:
    return name.suffix.lower() in METADATA_SUFFIXES or bool(SYSTEM_FILE_NAME.fullmatch(name.name))


def _select_decoder(path: Path) -> Decoder:
    if not (header := read_header(path)):
        raise InputError(InputProblem.EMPTY)
    names = (name for name, signature in DECODER_SIGNATURES.items() if signature.match(header))
    return cast(Decoder, import_module(f"engine.io.{next(names, 'raster')}"))


def count_pixels(path: Path) -> int:
    """Return 0 for a file that cannot be decoded; `decode_file` reports why."""
    try:
        return _select_decoder(path).count_pixels(path)
    except Exception:
        return 0


def decode_file(path: Path, name: PurePath | None = None) -> list[DecodedPart]:
    """Decode `path`. If it is a temporary copy, `name` is the original's."""
    name = name or path
    try:
        return _select_decoder(path).decode_file(path)
    except InputError as error:
        if error.code in (InputProblem.UNKNOWN_FORMAT, InputProblem.EMPTY):
            if is_metadata_name(name):
                raise InputError(InputProblem.METADATA) from None
            if format_name := UNSUPPORTED_FORMATS.get(name.suffix.lower()):
                raise InputError(InputProblem.UNSUPPORTED_FORMAT, format_name=format_name) from None
        raise
    except Refusal:
        raise
    except Exception:  # decoders report damage as almost any exception, and may quote the file
        raise InputError(InputProblem.DAMAGED) from None
