"""Turns the bytes of an upload into input files, and those into one case or several."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath, PurePosixPath
from typing import IO

from natsort import natsorted

from engine import Case
from engine.errors import MultiplePatientsError
from engine.io import read_files
from engine.io.discovery import ArchiveExtractor, InputFile, list_uploaded_files
from engine.io.format_detection import is_metadata_name
from engine.io.limits import MEGABYTE, CaseLimitError, check_case_limits, check_limits
from engine.io.patient_grouping import count_apparent_patients, propose_cases
from engine.storage.scratch import create_scratch_directory


@contextmanager
def extract_upload(
    manifest: Sequence[tuple[str, int]], body: IO[bytes]
) -> Iterator[list[InputFile]]:
    """Split `body` by the (name, size) pairs of `manifest`, close it, and expand any zip.

    The files exist until the context exits, and none is stored under its own name.
    """
    check_limits(files=len(manifest))
    for name, size in manifest:
        check_case_limits(name, megabytes=size / MEGABYTE)
    check_limits(upload_megabytes=sum(size for _, size in manifest) / MEGABYTE)
    with create_scratch_directory() as directory:
        uploads = []
        for index, (name, size) in enumerate(manifest):
            path = directory / str(index)
            with path.open("wb") as file:
                file.writelines(
                    body.read(min(MEGABYTE, size - offset)) for offset in range(0, size, MEGABYTE)
                )
            uploads.append((path, PurePosixPath(name)))
        body.close()
        yield ArchiveExtractor(directory).expand_files(list_uploaded_files(uploads))


def read_single_patient(files: list[InputFile]) -> Case | None:
    """Return None if a directory or zip among `files` seems to hold several patients."""
    names = [
        file.name for file in files if file.origin.in_directory and not is_metadata_name(file.name)
    ]
    try:
        case = read_files(files)
    except (MultiplePatientsError, CaseLimitError) as error:
        if len(names) > 1 and (
            isinstance(error, MultiplePatientsError) or count_apparent_patients(names) > 1
        ):
            return None
        raise
    names = [PurePath(image.origin.name) for image in case.pictures if image.origin.in_directory]
    return None if count_apparent_patients(names) > 1 and not case.is_identified else case


def propose_upload_cases(files: list[InputFile]) -> dict[PurePath, tuple[str, str]]:
    """Map each file's name to its grouping entry and a proposed case name. Skip metadata."""
    return propose_cases(file.name for file in files if not is_metadata_name(file.name))


@dataclass(frozen=True)
class UploadedCases:
    """A batch's `CaseSource` for uploaded files."""

    cases: dict[str, list[InputFile]]

    def get_truth(self, name: str) -> str:
        return ""

    def list_files(self, name: str) -> list[InputFile]:
        return self.cases[name]


def group_uploaded_files(files: list[InputFile], case_names: Mapping[str, str]) -> UploadedCases:
    """`case_names` maps grouping entries to cases. An entry with a blank name is skipped."""
    entries_by_name = {name: entry for name, (entry, _) in propose_upload_cases(files).items()}
    cases = defaultdict(list)
    for file in files:
        if file.name in entries_by_name:
            entries = {entries_by_name[file.name]}
        else:  # metadata, such as an XML export's description, belongs with its sibling files
            entries = {
                entry for name, entry in entries_by_name.items() if name.parent == file.name.parent
            }
        for case_name in {case_names.get(entry, "").strip() for entry in entries} - {""}:
            cases[case_name].append(file)
    return UploadedCases(dict(natsorted(cases.items())))
