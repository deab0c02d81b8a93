"""Read files, directories and zips into a `Case`."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path, PurePath

from engine.case import UNKNOWN_SPACING, Case, Eye, Region, Spacing
from engine.errors import InputError, MultiplePatientsError
from engine.io.decoded_image import DecodedImage, DecodedPart, SkippedPart
from engine.io.discovery import ArchiveExtractor, InputFile, is_heyex_xml, list_input_files
from engine.io.format_detection import count_pixels, decode_file
from engine.io.limits import check_case_limits
from engine.io.series_assembly import CaseBuilder
from engine.io.slice_grouping import SourcedImage
from engine.omissions import Omission
from engine.storage.scratch import create_scratch_directory

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


def _list_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]


def _check_pixel_count(files: Sequence[InputFile]) -> None:
    """Refuse a case that is too large before anything is decoded. A decoder checks one file."""
    if len(files) < 2:
        return
    pixel_count = 0
    for file in files:
        pixel_count += 0 if file.error else count_pixels(file.path)
        check_case_limits(file.name, case_megapixels=pixel_count / 1e6)


def _decode_files(files: Sequence[InputFile]) -> Iterator[tuple[InputFile, DecodedPart]]:
    """Decode each file once: by itself, or through the HEYEX XML file that describes it."""
    pending = dict(enumerate(files))
    for index, file in enumerate(files):
        if not file.error and is_heyex_xml(file.path):
            from engine.io.heidelberg_xml import decode_export

            siblings = {
                other.name.name.casefold(): other_index
                for other_index, other in pending.items()
                if other.name.parent == file.name.parent
            }
            del pending[index]
            paths = {name: files[other_index].path for name, other_index in siblings.items()}
            for name, part in decode_export(file.path, paths):
                yield pending.pop(siblings.get(name, index), file), part
    for file in pending.values():
        try:
            if file.error:
                raise file.error
            yield from ((file, part) for part in decode_file(file.path, file.name))
        except InputError as error:
            yield file, SkippedPart("A folder" if file.path.is_dir() else "A file", error)


def _check_patient(
    known_fields: dict[str, tuple[Hashable, PurePath]], file: InputFile, image: DecodedImage
) -> None:
    for key, value in image.patient.items():
        first_value, first_name = known_fields.setdefault(key, (value, file.name))
        if value != first_value:
            raise MultiplePatientsError(
                f"{file.name}: its header names another patient than that of {first_name}. "
                "Give one patient's files at a time."
            )


def read_files(
    files: Iterable[InputFile],
    spacing: Spacing = UNKNOWN_SPACING,
    region: Region | None = None,
    region_confirmed: bool = False,
) -> Case:
    """Read one patient's `files`. The other parameters are those of `read_case`."""
    images, omissions = [], []
    patient_fields: dict[str, tuple[Hashable, PurePath]] = {}
    with create_scratch_directory() as scratch_directory:
        expanded = ArchiveExtractor(scratch_directory).expand_files(files)
        _check_pixel_count(expanded)
        for file, part in _decode_files(expanded):
            if isinstance(part, SkippedPart):
                omissions.append(Omission.from_error(file.origin, part.error, part.subject))
            else:
                _check_patient(patient_fields, file, part)
                images.append(SourcedImage(file, part))
    return CaseBuilder(spacing, region, region_confirmed, omissions).build_case(images)


def read_case(
    paths: Paths = (),
    *,
    od: Paths = (),
    os: Paths = (),
    spacing: Spacing = UNKNOWN_SPACING,
    region: Region | None = None,
    region_confirmed: bool = False,
) -> Case:
    """Read one patient's files and directories, numbered `paths` first, then `od`, then `os`.

    `spacing` overrides the files' own, and `region` the one that is found. `region_confirmed`
    states that no identity is burned into the analysed part of any image.
    """
    groups: tuple[tuple[Paths, Eye | None], ...] = ((paths, None), (od, "OD"), (os, "OS"))
    inputs = ((path, eye) for group, eye in groups for path in _list_paths(group))
    return read_files(list_input_files(inputs), spacing, region, region_confirmed)
