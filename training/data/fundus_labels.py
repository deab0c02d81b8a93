"""The labels of single photographs, derived from their keywords and DR grades."""

from pathlib import Path

import numpy as np
import pandas as pd

from training.data.tables import get_source_setting, read_table

KEYWORD_PATTERNS = {
    "diabetes": r"diabetic|proliferative retinopathy",
    "glaucoma": r"glaucoma",
    "cataract": r"cataract",
    "amd": r"age-related",
    "hypertension": r"hypertensive",
    "myopia": r"myopi",
}
NO_DISEASE_PATTERN = r"normal fundus|lens dust|image|photograph"


def parse_keywords(keywords: pd.Series) -> pd.DataFrame:
    """Return a 0/1 column for each finding, and a row for each non-empty cell of `keywords`."""
    terms = keywords.dropna().str.split("[,;\N{FULLWIDTH COMMA}]").explode()
    labels = pd.DataFrame(
        {name: terms.str.contains(pattern) for name, pattern in KEYWORD_PATTERNS.items()}
    )
    labels["other"] = ~labels.any(axis=1) & ~terms.str.contains(NO_DISEASE_PATTERN)
    labels = labels.groupby(level=0).any()
    return labels.assign(normal=~labels.any(axis=1)).astype(float)


def read_training_photos(data_directory: Path, findings: tuple[str, ...]) -> pd.DataFrame:
    """Return Anatomy-Slot's training photographs, with their anatomy and a column per finding."""
    rows = read_table(data_directory, "fundus_photos", "train")
    rows = rows[~get_source_setting(rows, "is_slots_external_test")]
    labels = parse_keywords(rows["keywords"]).reindex(rows.index)
    is_graded = rows["dr_grade"].notna() & ~get_source_setting(rows, "is_camera_confounded")
    has_retinopathy = (rows["dr_grade"] != "none").astype(float).where(is_graded)
    labels["diabetes"] = labels["diabetes"].fillna(has_retinopathy)
    rows = rows.join(labels.reindex(columns=list(findings), fill_value=np.nan))
    anatomy = read_table(data_directory, "fundus_anatomy", "train")
    return rows.merge(anatomy, "outer", ["image", "source", "split"])


def read_graded_photos(data_directory: Path, split: str, stages: tuple[str, ...]) -> pd.DataFrame:
    """Return the photographs with a DR grade. The column `stage` is its index in `stages`."""
    rows = read_table(data_directory, "fundus_photos", split)
    # An eye with only drusen or myopia has no grade, but is a negative example for DR.
    is_nondiabetic = parse_keywords(rows["keywords"])["diabetes"].reindex(rows.index) == 0
    has_laser_scars = rows["keywords"].str.contains("laser", na=False)
    is_negative = rows["dr_grade"].isna() & is_nondiabetic & ~has_laser_scars
    grades = rows["dr_grade"].mask(is_negative, stages[0])
    rows["stage"] = grades.map({stage: index for index, stage in enumerate(stages)})
    rows = rows[~get_source_setting(rows, "is_camera_confounded")]
    return rows.dropna(subset="stage").astype({"stage": int})
