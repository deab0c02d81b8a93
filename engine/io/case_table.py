"""Read a table as people save one; and a table of cases into each case's files."""

import csv
import io
import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

import charset_normalizer

from engine.case import Eye
from engine.errors import Refusal
from engine.io.discovery import InputFile, list_input_files
from engine.io.laterality import parse_eye_word

MAX_MEGABYTES = 50  # of a table, and of a workbook once unpacked
MAX_COLUMNS = 256  # of a workbook that are read
EXCEL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

NumberedRows = list[tuple[int, list[str]]]  # each with its line number


@dataclass(frozen=True)
class CaseRow:
    line: int
    file: str
    eye: str = ""
    truth: str = ""


@dataclass(frozen=True)
class CaseTable:
    path: Path  # the table, or the directory that it lists
    cases: dict[str, list[CaseRow]]

    def get_truth(self, name: str) -> str:
        return ", ".join(dict.fromkeys(row.truth for row in self.cases[name] if row.truth))

    def list_inputs(self, name: str) -> list[tuple[Path, Eye | None]]:
        """Paths are absolute, so that no result depends on how `path` was typed."""
        inputs, table_path = [], Path(os.path.abspath(self.path))  # noqa: PTH100, keeps links
        for row in self.cases[name]:
            location, eye = f"{self.path}, line {row.line}", parse_eye_word(row.eye)
            if not row.file:
                raise Refusal(f"{location}: the file is missing.")
            if row.eye and not eye:
                raise Refusal(f"{location}: {row.eye!r} is not an eye. Write OD, OS or nothing.")
            if table_path.is_dir():
                inputs.append((table_path / row.file, eye))
            else:
                inputs.append((table_path.parent / row.file.replace("\\", "/"), eye))
        return inputs

    def list_files(self, name: str) -> list[InputFile]:
        return list_input_files(self.list_inputs(name))


def _read_worksheets(path: Path) -> Iterator[NumberedRows]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MEGABYTES * 2**20:
                raise Refusal(f"the workbook unpacks to more than {MAX_MEGABYTES} MB.")
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()
                yield [
                    (
                        line,
                        ["" if cell is None else str(cell).strip() for cell in cells[:MAX_COLUMNS]],
                    )
                    for line, cells in enumerate(sheet.values, 1)
                    if cells
                ]
    except Refusal:
        raise
    except Exception:  # openpyxl reports damage as almost any exception
        raise Refusal("not a readable .xlsx workbook.") from None


def _split_records(text: str, separator: str) -> tuple[NumberedRows, int | None]:
    """Return the records of `text`, and the line of the first with an unclosed quote."""
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records: NumberedRows = []
    start, unclosed_line = 0, None
    try:
        for cells in reader:
            record_lines = lines[start : reader.line_num]
            if not unclosed_line and _has_unclosed_quote(record_lines, cells, separator):
                unclosed_line = start + 1
            records.append((start + 1, [cell.strip() for cell in cells]))
            start = reader.line_num
    except csv.Error:  # the cell outgrew the module's limit
        return records, unclosed_line or start + 1
    return records, unclosed_line


def _has_unclosed_quote(lines: list[str], cells: list[str], separator: str) -> bool:
    """A note may span `lines`, if its quote is closed and no inner line looks like a row."""
    if len(lines) < 2:
        return False
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    inner_lines = [line for cell in cells for line in cell.splitlines()[1:]]
    row_pattern = re.compile(rf"{separator}(?! )")  # prose puts a space after its commas
    return any(len(row_pattern.findall(line)) >= max(len(cells) - 2, 1) for line in inner_lines)


def _read_text_records(path: Path) -> Iterator[tuple[NumberedRows, int | None]]:
    match = charset_normalizer.from_path(path, cp_isolation=EXCEL_ENCODINGS, threshold=1).best()
    if match is None:
        raise Refusal("not UTF-8, UTF-16 or Windows-1252 text. Save it as 'CSV UTF-8'.")
    return (_split_records(str(match), separator) for separator in ",;\t")


def _find_header_and_rows(
    path: Path, headers: list[set[str]], normalize_title: Callable[[str], str]
) -> NumberedRows:
    """Return the header and its rows, from the first sheet or separator that gives a header."""
    if path.suffix.lower() == ".xls":
        raise Refusal("an old Excel workbook. Save it as .xlsx or as 'CSV UTF-8'.")
    is_workbook = path.suffix.lower() == ".xlsx"
    candidates = (
        zip(_read_worksheets(path), repeat(None)) if is_workbook else _read_text_records(path)
    )
    for rows, unclosed_line in candidates:
        for start, (_, cells) in enumerate(rows):
            if any(map(set(map(normalize_title, cells)).issuperset, headers)):
                if unclosed_line:
                    raise Refusal(f"line {unclosed_line} opens a quote that it does not close.")
                return [row for row in rows[start:] if any(row[1])]
    expected = ", or ".join(" and ".join(map(repr, sorted(header))) for header in headers)
    raise Refusal(f"no header row with the columns {expected}.")


def read_rows(
    path: Path, headers: list[set[str]], normalize_title: Callable[[str], str]
) -> list[tuple[int, dict[str, str]]]:
    """Return each row with its line number, keyed by the normalised column titles.

    The titles must include one set of `headers`. A title that normalises to "" is ignored.
    """
    try:
        if path.stat().st_size > MAX_MEGABYTES * 2**20:
            raise Refusal(f"the table is larger than the limit of {MAX_MEGABYTES} MB.")
        (_, titles), *rows = _find_header_and_rows(path, headers, normalize_title)
        header = list(map(normalize_title, titles))
        for title, count in Counter(filter(None, header)).items():
            if count > 1:
                raise Refusal(f"the header has {title!r} twice.")
        for line, cells in rows:
            if any(cells[len(header) :]):
                raise Refusal(f"line {line} has more cells than the header.")
        if not rows:
            raise Refusal("the table has no cases.")
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror}.") from None
    except Refusal as error:
        raise Refusal(f"{path}: {error}") from None
    return [
        (line, dict(zip(header, chain(cells, repeat("")), strict=False))) for line, cells in rows
    ]


def _normalize_title(title: str) -> str:
    return title.lower() if title.lower() in ("case", "file", "eye", "truth") else ""


def read_table(path: Path) -> CaseTable:
    cases: dict[str, list[CaseRow]] = {}
    for line, row in read_rows(path, [{"case", "file"}], _normalize_title):
        if not row.get("case"):
            raise Refusal(f"{path}: line {line} names no case.")
        entry = CaseRow(line, *(row.get(column, "") for column in ("file", "eye", "truth")))
        cases.setdefault(row["case"], []).append(entry)
    return CaseTable(path, cases)
