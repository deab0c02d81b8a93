"""The image files of a data directory."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from engine.preprocessing.field_of_view import FieldOfView

type GrayImage = NDArray[np.uint8]  # (rows, columns)


def read_grayscale(path: Path) -> GrayImage:
    with Image.open(path) as image:
        return np.array(image.convert("L"))


def read_fundus_field(path: Path) -> FieldOfView:
    with Image.open(path) as image:
        return FieldOfView.from_pixels(np.asarray(image.convert("RGB")))
