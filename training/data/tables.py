"""The CSV tables of a data directory."""

from pathlib import Path
from typing import Any

import pandas as pd

from training.configs import get_source_config

SPLITS = ("train", "val", "test")
TABLE_NAMES = ("oct_scans", "oct_layers", "fundus_photos", "fundus_pairs", "fundus_anatomy")
OPTIONAL_TABLE_NAMES = ("oct_lesions",)
# Read as strings even if every cell is empty.
TEXT_COLUMNS = ("image", "source", "split", "eye", "keywords", "dr_grade")


def read_table(data_directory: Path, name: str, *splits: str) -> pd.DataFrame:
    """Return the rows of `splits` in `name`.csv, split by split. An unknown label is NaN."""
    path = data_directory / f"{name}.csv"
    if name in OPTIONAL_TABLE_NAMES and not path.exists():
        return pd.DataFrame(columns=["image", "source", "split"])
    rows = pd.read_csv(path, dtype=dict.fromkeys(TEXT_COLUMNS, "str"), low_memory=False)
    return pd.concat([rows[rows["split"] == split] for split in splits], ignore_index=True)


def sample_groups(rows: pd.DataFrame, column: str, count: int) -> pd.DataFrame:
    """Return a seeded sample of at most `count` of `rows` for each value of `column`."""
    return rows.sample(frac=1, random_state=0).groupby(column).head(count)


def get_source_setting(rows: pd.DataFrame, name: str) -> pd.Series:
    """Return the `SourceConfig` field `name` for the source of each of `rows`."""
    values = [getattr(get_source_config(source), name) for source in rows["source"]]
    return pd.Series(values, rows.index, type(getattr(get_source_config(None), name)))


def summarize_sources(data_directory: Path, *table_names: str) -> list[dict[str, Any]]:
    """Return a card's `data`: the credit of each source, and its row count in each split."""
    rows = pd.concat([read_table(data_directory, name, *SPLITS) for name in table_names])
    return [
        {"source": source, "credit": get_source_config(source).credit}
        | {split: int((group["split"] == split).sum()) for split in SPLITS}
        for source, group in rows.groupby("source")
    ]
