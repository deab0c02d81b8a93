"""Constructed class maps of a flat retina, and the layer head's logits for them."""

import numpy as np
import torch

from engine.anatomy import BANDS
from engine.layers import rasterize_lines
from engine.sail.network import FLUID_LOGIT

HEIGHT, WIDTH = 96, 60


def create_bands():
    return rasterize_lines(np.tile(24 + 6.0 * np.arange(1, len(BANDS))[:, None], WIDTH), HEIGHT)


def insert_class(classes, value, above, columns, height):
    """In place, insert `height` rows of `value` above the band `above`, raising the retina."""
    row = np.argmax(classes[:, columns.start] == above)
    classes[: row - height, columns] = classes[height:row, columns].copy()
    classes[row - height : row, columns] = value


def encode_logits(classes):
    one_hot = torch.nn.functional.one_hot(torch.tensor(classes).long(), FLUID_LOGIT + 1)
    return 16.0 * one_hot.permute(2, 0, 1) - 8
