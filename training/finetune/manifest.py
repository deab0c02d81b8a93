"""A site's table of labelled images, validated before any training or evaluation."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from engine import Case, Refusal
from engine.io import read_files
from engine.io.case_table import read_rows
from engine.io.discovery import list_input_files

UNKNOWN_CELLS = ("", "na", "n/a", "nan")
LABEL_VALUES = (
    dict.fromkeys(UNKNOWN_CELLS, np.nan)
    | dict.fromkeys(("1", "1.0", "1,0", "yes", "y", "true"), 1.0)
    | dict.fromkeys(("0", "0.0", "0,0", "no", "n", "false"), 0.0)
)
SPLIT_VALUES = (
    dict.fromkeys(("train", "training"), "train")
    | dict.fromkeys(("val", "valid", "validation"), "val")
    | dict.fromkeys(("test", "testing"), "test")
)
CLASS_NAME_PATTERN = r"[a-z][a-z0-9_]{0,39}"  # a finding's or stage's name becomes a result key
IMAGE_COLUMN_SETS = (("od", "os"), ("image",), ("file",))  # in order of precedence
RESERVED_COLUMNS = ("patient", "split", "source", "eye", "amd_stage", "dr_grade")
DEFAULT_SOURCE = "own"
ANONYMOUS_PREFIX = "#"  # of the generated identifier of a row without a patient


def normalize_name(text: str) -> str:
    """Return the canonical form of a name or label: "Suspected MNV" becomes `suspected_mnv`."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", text).casefold().strip())


def _normalize_header(header: str) -> str:
    name = normalize_name(header)
    return "patient" if name in ("patient_id", "patientid") else name


def _normalize_patient_id(text: str) -> str:
    """Undo what a spreadsheet does to an identifier: dropped zeros, ".0", digit grouping."""
    text = re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", text)
    if re.fullmatch(r"\d{1,3}([,. '\u00a0\u202f]\d{3})+", text):
        text = re.sub(r"\D", "", text)
    tokens = re.findall(r"\d+|[^\W\d_]+", normalize_name(text))
    return "-".join(token.lstrip("0") or "0" for token in tokens)


@dataclass(frozen=True)
class LabelManifest:
    path: Path
    rows: pd.DataFrame  # indexed by line number; a column is text until it is parsed
    image_columns: tuple[str, ...]

    @property
    def holds_pairs(self) -> bool:
        return len(self.image_columns) == 2

    def create_error(self, cause: object, line: object = None) -> Refusal:
        location = f"{self.path}, line {line}" if line else self.path
        return Refusal(f"{location}: {cause}")

    def parse_column(self, column: str, values: dict[str, Any], expected: str) -> Self:
        """Map each cell of `column` through `values`. `expected` describes them in the error."""
        if column not in self.rows:
            raise self.create_error(f"there is no column {column!r}.")
        cells = self.rows[column]
        keys = cells.map(normalize_name)
        if len(invalid := cells[~keys.isin(values)]):
            cause = f"{column} is {invalid.iloc[0]!r}, but must be {expected}."
            raise self.create_error(cause, invalid.index[0])
        return replace(self, rows=self.rows.assign(**{column: keys.map(values)}))

    def parse_findings(self, findings: Iterable[str]) -> Self:
        manifest = self
        for name in findings:
            if name in (*RESERVED_COLUMNS, *self.image_columns):
                raise Refusal(f"{name!r} cannot be the name of a finding.")
            manifest = manifest.parse_column(name, LABEL_VALUES, "1, 0, or empty if it is unknown")
        return manifest

    def parse_stages(self, column: str, stages: Sequence[str]) -> Self:
        values: dict[str, str | None] = dict.fromkeys(UNKNOWN_CELLS)
        values |= {stage: stage for stage in stages}
        if column == "dr_grade":  # ICDR numbers its stages, and "npdr" covers three of them
            values |= {str(index): stage for index, stage in enumerate(stages)} | {"npdr": None}
        return self.parse_column(column, values, f"empty, or one of {', '.join(stages)}")

    def assign_splits(
        self, held_out_split: str, main_split: str, fold_count: int, stratify_by: Sequence[str]
    ) -> Self:
        """Hold out one patient in `fold_count`, unless the manifest has a `split` column."""
        if "split" in self.rows:
            return self
        rows = self.rows.assign(split=main_split)
        if len(lines := rows.index[rows["patient"].str.startswith(ANONYMOUS_PREFIX)]):
            cause = "it names no patient, so the rows cannot be split by patient."
            raise self.create_error(cause, lines[0])
        strata = rows.groupby(list(stratify_by), dropna=False).ngroup()
        try:
            with warnings.catch_warnings(action="ignore"):  # a stratum may be smaller than a fold
                splitter = StratifiedGroupKFold(fold_count, shuffle=True, random_state=0)
                _, held_out = next(splitter.split(rows, strata, rows["patient"]))
        except ValueError:
            raise self.create_error("too few patients to split.") from None
        rows.loc[rows.index[held_out], "split"] = held_out_split
        return replace(self, rows=rows)

    def select_splits(self, splits: Sequence[str]) -> Self:
        return replace(self, rows=self.rows[self.rows["split"].isin(splits)])

    def require_values(self, splits: Iterable[str], column: str, values: Sequence[object]) -> None:
        for split in splits:
            present = set(self.rows[column][self.rows["split"] == split])
            for value in values:
                if value not in present:
                    raise self.create_error(f"no row of the {split} split has {column} = {value}.")

    def check_no_leakage(self, keys: pd.Series, describe_key: Callable[[Any], str]) -> None:
        """Raise `Refusal` if one of `keys`, indexed by line number, occurs in two splits."""
        splits = self.rows["split"].reindex(keys.index).to_numpy()
        table = pd.DataFrame({"key": keys.to_numpy(), "split": splits, "line": keys.index})
        table = table.drop_duplicates(["key", "split"])
        for key, group in table[table.duplicated("key", keep=False)].groupby("key", sort=False):
            locations = (f"{row.split} (line {row.line})" for row in group.itertuples())
            raise self.create_error(f"{describe_key(key)} is in {' and in '.join(locations)}.")

    def get_paths(self, line: int) -> list[Path]:
        cells = (str(self.rows[column][line]) for column in self.image_columns)
        return [self.path.parent / cell.replace("\\", "/") for cell in cells]

    def read_row_case(self, line: int) -> Case:
        """Read the image or the pair of `line`, as `analyze` would."""
        eyes: Any = ("OD", "OS") if self.holds_pairs else (None,)
        case = read_files(list_input_files(zip(self.get_paths(line), eyes, strict=True)))
        if len(case.pictures) != len(eyes):
            raise Refusal(f"it holds {len(case.pictures)} scans or photographs, not {len(eyes)}.")
        return case


def read_manifest(path: Path, require_patients: bool) -> LabelManifest:
    """Read and validate a manifest. Fitting needs `require_patients`, to detect leakage."""
    cells = read_rows(
        path, [set(columns) for columns in IMAGE_COLUMN_SETS], normalize_title=_normalize_header
    )
    rows = pd.DataFrame.from_dict(dict(cells), "index")
    image_columns = next(columns for columns in IMAGE_COLUMN_SETS if set(columns) <= set(rows))
    manifest = LabelManifest(path, rows, image_columns)
    if require_patients and "patient" not in rows:
        raise manifest.create_error("there is no column 'patient', to keep each in one split by.")
    for line in rows.index:
        for image_path, column in zip(manifest.get_paths(line), image_columns, strict=True):
            if not rows[column][line] or not image_path.exists():
                raise manifest.create_error(f"there is no file {rows[column][line]!r}.", line)
    patients = rows.get("patient", pd.Series("", rows.index)).map(_normalize_patient_id)
    rows["patient"] = [patient or f"{ANONYMOUS_PREFIX}{line}" for line, patient in patients.items()]
    rows["source"] = rows.get("source", pd.Series("", rows.index)).replace("", DEFAULT_SOURCE)
    if "split" in rows:
        manifest = manifest.parse_column("split", SPLIT_VALUES, "train, val or test")
        manifest.check_no_leakage(rows["patient"], lambda patient: f"patient {patient!r}")
        paths = pd.Series({line: manifest.get_paths(line) for line in rows.index}).explode()
        manifest.check_no_leakage(paths.map(Path.resolve).map(str), str)
    return manifest


def parse_class_names(text: str | None, option: str) -> tuple[str, ...]:
    """Parse the comma-separated value of the command-line `option`."""
    names = tuple(map(normalize_name, text.split(","))) if text else ()
    if len(set(names)) < len(names) or not all(
        re.fullmatch(CLASS_NAME_PATTERN, name) for name in names
    ):
        raise Refusal(f"{option} takes different names of letters and digits, between commas.")
    return names
