"""List a directory of many patients as a table of cases. Loose files are never joined unasked."""

from collections.abc import Mapping
from pathlib import Path

from natsort import natsorted

from engine.errors import Refusal
from engine.io.case_table import CaseRow, CaseTable, read_table

MAX_ENTRIES = 100_000
DOCUMENT_SUFFIXES = {".csv", ".db", ".ini", ".json", ".log", ".md", ".txt", ".xls", ".xlsx", ".xml"}


def list_directory_cases(
    directory: Path, output_directory: Path | None = None
) -> tuple[list[str], list[str]]:
    """Return the names of the subdirectories, except the output's, and of the loose files."""
    paths = [path for path in directory.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    if len(paths) > MAX_ENTRIES:
        raise Refusal(f"{directory}: more than the limit of {MAX_ENTRIES} cases.")
    resolved_output = output_directory.resolve() if output_directory else None
    if resolved_output == directory.resolve():
        raise Refusal(f"{directory}: the results would be written among the cases' own files.")
    paths = natsorted(paths, key=lambda path: path.name)
    return (
        [
            p.name
            for p in paths
            if p.is_dir() and not (resolved_output and resolved_output.is_relative_to(p.resolve()))
        ],
        [p.name for p in paths if not p.is_dir() and p.suffix.lower() not in DOCUMENT_SUFFIXES],
    )


def build_directory_table(
    directory: Path, grouping: Mapping[str, str] | None = None, output_directory: Path | None = None
) -> CaseTable:
    """A subdirectory is a case. A loose file joins the case that `grouping` names, or its own."""
    subdirectories, loose_files = list_directory_cases(directory, output_directory)
    cases: dict[str, list[CaseRow]] = {}
    for line, name in enumerate([*subdirectories, *loose_files], 1):
        case = (grouping or {}).get(name, name).strip() if line > len(subdirectories) else name
        if case:
            cases.setdefault(case, []).append(CaseRow(line, name))
    if not cases:
        raise Refusal(f"{directory}: there is no case in this folder.")
    return CaseTable(directory, cases)


def read_cohort(path: Path, output_directory: Path | None = None) -> CaseTable:
    return (
        build_directory_table(path, output_directory=output_directory)
        if path.is_dir()
        else read_table(path)
    )
