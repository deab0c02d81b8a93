"""The published disc, fovea and vessel annotations of `fundus_anatomy.csv`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.preprocessing.field_of_view import FieldOfView
from training.data.images import read_grayscale

DISC_CHANNEL, FOVEA_CHANNEL, VESSEL_CHANNEL = range(3)
FOVEA_SIGMA = 0.025  # as a fraction of the image width


def read_optional_mask(data_directory: Path, file_name: object) -> NDArray[np.bool_] | None:
    """Return `None` if the table cell `file_name` is empty."""
    return read_grayscale(data_directory / file_name) > 0 if isinstance(file_name, str) else None


def read_anatomy_maps(
    data_directory: Path, row: Any, shape: tuple[int, int]
) -> NDArray[np.float32]:
    """Return disc mask, fovea heatmap and vessel mask as (rows, columns, 3); NaN if missing."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    distance = np.hypot(x - row["fovea_x"], y - row["fovea_y"]) / (FOVEA_SIGMA * shape[1])
    channels = (
        read_optional_mask(data_directory, row["disc"]),
        np.exp(-(distance**2) / 2),
        read_optional_mask(data_directory, row["vessels"]),
    )
    filled = [np.full(shape, np.nan) if channel is None else channel for channel in channels]
    return np.dstack(filled).astype(np.float32)


def get_landmark(field: FieldOfView, row: Any, name: str) -> NDArray[np.float64] | None:
    """Return the "disc" or "fovea" centre on the square of `field`, as x and y in [-1, 1]."""
    if pd.isna(row[f"{name}_x"]):
        return None
    top_left, bottom_right = np.reshape(field.region, (2, 2))
    centre = np.array([row[f"{name}_x"], row[f"{name}_y"]]) + 0.5
    return (centre - top_left) / (bottom_right - top_left) * 2 - 1
