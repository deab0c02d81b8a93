"""Converts a manifest to a data directory that the training stages can read."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from PIL import Image

from engine import Photo, Refusal, Scan
from training.concurrency import map_parallel
from training.data.tables import TABLE_NAMES
from training.finetune.manifest import LabelManifest

IMAGE_WIDTH, MIN_IMAGE_HEIGHT = 448, 128
# The stages read these columns even if the manifest lacks them.
COMMON_COLUMNS = ("image", "split", "source")
TABLE_COLUMNS = {"oct_scans": ("normal",), "fundus_photos": ("eye", "keywords", "dr_grade")}


def _copy_row_images(
    manifest: LabelManifest, line: int, expected_type: type[Scan | Photo], output_directory: Path
) -> list[str]:
    """Write only the pixels, named by their hash. Of a volume, write the middle slice."""
    try:
        images = manifest.read_row_case(line).pictures
    except Refusal as cause:
        raise manifest.create_error(cause, line) from None
    file_names = []
    for image in images:
        if not isinstance(image, expected_type):
            expected = "an OCT scan" if expected_type is Scan else "a fundus photograph"
            raise manifest.create_error(f"this must be {expected}.", line)
        pixels = (
            image.pixels[len(image.pixels) // 2] if isinstance(image, Scan) else image.field.pixels
        )
        file_name = f"{hashlib.sha256(pixels.tobytes()).hexdigest()[:24]}.png"
        height = max(round(IMAGE_WIDTH * pixels.shape[0] / pixels.shape[1]), MIN_IMAGE_HEIGHT)
        resized = Image.fromarray(pixels).resize((IMAGE_WIDTH, height))
        resized.save(output_directory / file_name, compress_level=1)
        file_names.append(file_name)
    return file_names


def write_data_directory(
    manifest: LabelManifest, table_name: str, label_columns: Sequence[str], output_directory: Path
) -> None:
    """Write the rows to `table_name`, with patients and sources pseudonymised."""
    output_directory.mkdir(exist_ok=True)
    image_type, rows = Scan if table_name == "oct_scans" else Photo, manifest.rows
    copied = map_parallel(
        lambda line: _copy_row_images(manifest, line, image_type, output_directory),
        list(rows.index),
        "Reading",
    )
    file_names = pd.Series(copied, rows.index)
    manifest.check_no_leakage(file_names.explode(), lambda _: "one picture")
    rows = rows[["split", "source", *label_columns]].assign(
        patient=pd.factorize(rows["patient"])[0],
        source=[f"source {code + 1}" for code in pd.factorize(rows["source"])[0]],
    )
    tables = dict.fromkeys(TABLE_NAMES, pd.DataFrame())
    if table_name == "fundus_pairs":
        tables[table_name] = rows.assign(od=file_names.str[0], os=file_names.str[1])
        photos = rows.assign(image=file_names).explode("image").drop_duplicates("image")
        tables["fundus_photos"] = photos[list(COMMON_COLUMNS)]
    else:
        tables[table_name] = rows.assign(image=file_names.str[0])
    for name, table in tables.items():
        columns = dict.fromkeys([*table, *COMMON_COLUMNS, *TABLE_COLUMNS.get(name, ())])
        table.reindex(columns=list(columns)).to_csv(output_directory / f"{name}.csv", index=False)
