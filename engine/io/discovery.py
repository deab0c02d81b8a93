"""List the files that the user's paths stand for, including those in directories and zips."""

import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path, PurePath

from natsort import natsorted

from engine.case import Eye
from engine.codes import InputProblem
from engine.errors import InputError, Refusal
from engine.io.format_detection import read_header
from engine.io.limits import (
    MEGABYTE,
    active_limits,
    check_case_limits,
    check_compression_ratio,
    check_limits,
)
from engine.omissions import Origin, describe_empty_directory
from engine.storage.ownership import RESULT_PROOFS

ENCRYPTED_FLAG = 1
OFFICE_MARKERS = {"[Content_Types].xml", "META-INF/manifest.xml", "Index/Document.iwa"}
OFFICE_MEDIA = re.compile(r"(^|/)(media|embeddings|Pictures|Data)/")


@dataclass(frozen=True)
class InputFile:
    path: Path  # where its content is
    origin: Origin  # what the user calls it
    eye: Eye | None = None  # given by the user
    error: InputError | None = None  # why it cannot be decoded, if discovery already knows

    @property
    def name(self) -> PurePath:
        return PurePath(self.origin.name)


def _walk_directory(
    directory: Path, root: Path, visited: set[Path]
) -> Iterator[tuple[Path, InputProblem | None]]:
    """Yield each file, following links; and each subdirectory that is not entered, with why."""
    visited.add(directory.resolve())
    try:
        children = natsorted(islice(directory.iterdir(), active_limits.get().files + 1), key=str)
    except OSError:
        yield directory, InputProblem.PERMISSION_DENIED
        return
    for child in children:
        if not child.is_dir():
            yield child, None
        elif child.resolve() in visited:
            yield child, InputProblem.DUPLICATE
        elif root.is_relative_to(child.resolve()):
            yield child, InputProblem.LINK_TO_PARENT
        else:
            yield from _walk_directory(child, root, visited)


def is_heyex_xml(path: Path) -> bool:
    with suppress(InputError):
        return b"<HEDX" in read_header(path)
    return False


def _list_referenced_paths(path: Path) -> list[Path]:
    """Return the files that a DICOMDIR or a HEYEX XML file describes."""
    with suppress(Exception):  # decoding the index file reports any damage
        if path.name.upper() == "DICOMDIR":
            from engine.io.dicom import list_referenced_paths

            return list_referenced_paths(path)
        if is_heyex_xml(path):
            from engine.io.heidelberg_xml import list_image_names

            return [path.with_name(name) for name in list_image_names(path)]
    return []


def list_input_files(inputs: Iterable[tuple[Path, Eye | None]]) -> list[InputFile]:
    """List one patient's files. Each of `inputs` has the eye that the user gave for it, if any."""
    files: list[InputFile] = []
    referenced: list[InputFile] = []
    for index, (path, eye) in enumerate(inputs):
        entries: list[tuple[Path, InputProblem | None]] = [(path, None)]
        if path.is_dir():
            entries = list(
                islice(_walk_directory(path, path.resolve(), set()), active_limits.get().files + 1)
            )
        if not entries:
            raise Refusal(describe_empty_directory(path))
        for file, problem in entries:
            error = InputError(problem) if problem else None
            files.append(InputFile(file, Origin(index, str(file), file != path), eye, error))
        referenced += [
            InputFile(file, Origin(index, str(file), in_directory=True), eye)
            for file in _list_referenced_paths(path)
        ]
        check_case_limits(path, files=max(len(files), len(referenced)))
    listed_paths = {file.path.resolve() for file in files} if referenced else set()
    return files + [file for file in referenced if file.path.resolve() not in listed_paths]


def list_uploaded_files(uploads: Iterable[tuple[Path, PurePath]]) -> list[InputFile]:
    """List temporary copies, each given with its original path, relative to what was dropped."""
    indices: dict[str, int] = {}
    return [
        InputFile(
            path,
            Origin(indices.setdefault(name.parts[0], len(indices)), str(name), len(name.parts) > 1),
        )
        for path, name in uploads
    ]


def _is_zip(path: Path) -> bool:
    return read_header(path).startswith(b"PK")


def _classify_file(file: InputFile) -> InputError | None:
    """Return an error if `file` is unreadable, an earlier result, or an office document."""
    try:
        is_zip, is_own = _is_zip(file.path), RESULT_PROOFS.get(file.name.name)
        if is_own and is_own(file.path):
            return InputError(InputProblem.EARLIER_RESULT)
        if is_zip:
            with zipfile.ZipFile(file.path) as archive:
                names = archive.namelist()
            if OFFICE_MARKERS.intersection(names):
                has_media = any(map(OFFICE_MEDIA.search, names))
                return InputError(
                    InputProblem.OFFICE_DOCUMENT if has_media else InputProblem.METADATA
                )
    except InputError as error:
        return error
    except Exception:  # zipfile reports damage as almost any exception
        return InputError(InputProblem.DAMAGED)
    return None


class ArchiveExtractor:
    """Extracts one case's zips into `scratch_directory`, within the case's limits."""

    def __init__(self, scratch_directory: Path) -> None:
        self._paths = (scratch_directory / f"member-{number}" for number in count())
        self._unpacked_bytes = 0

    def _extract_member(
        self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, parent: InputFile
    ) -> InputFile:
        name = parent.name / member.filename.replace("\\", "/").lstrip("/")
        # Never the member's own name as a path, which may lead anywhere.
        file = InputFile(
            next(self._paths), Origin(parent.origin.input, str(name), True), parent.eye
        )
        try:
            with archive.open(member) as packed, file.path.open("wb") as copy:
                shutil.copyfileobj(packed, copy)
        except NotImplementedError:
            return replace(file, error=InputError(InputProblem.UNREADABLE_ARCHIVE))
        except Exception:  # each compression method has errors of its own
            return replace(file, error=InputError(InputProblem.DAMAGED))
        error = _classify_file(file)
        if not error and _is_zip(file.path):
            error = InputError(InputProblem.UNREADABLE_ARCHIVE)
        return replace(file, error=error)

    def _extract_archive(self, file: InputFile) -> list[InputFile]:
        with zipfile.ZipFile(file.path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            size = sum(member.file_size for member in members)
            check_limits(
                files=len(members), unpacked_megabytes=(self._unpacked_bytes + size) / MEGABYTE
            )
            check_compression_ratio(file.path.stat().st_size, size)
            if any(member.flag_bits & ENCRYPTED_FLAG for member in members):
                raise InputError(InputProblem.UNREADABLE_ARCHIVE)
            if not members:
                raise InputError(InputProblem.EMPTY)
            self._unpacked_bytes += size
            ordered = natsorted(members, key=lambda member: member.filename)
            return [self._extract_member(archive, member, file) for member in ordered]

    def expand_files(self, files: Iterable[InputFile]) -> list[InputFile]:
        """Replace each zip by its members, and set `error` on what must not be decoded."""
        expanded: list[InputFile] = []
        for file in files:
            try:
                if error := file.error or _classify_file(file):
                    raise error
                expanded += self._extract_archive(file) if _is_zip(file.path) else [file]
            except InputError as error:
                expanded.append(replace(file, error=error))
            check_case_limits(file.name, files=len(expanded))
        return expanded
