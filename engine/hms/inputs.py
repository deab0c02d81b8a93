"""Convert preprocessed images to HMS's input tensors."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from engine.preprocessing.fundus import PreprocessedFundus


def create_scan_tensor(preprocessed: NDArray[np.float32]) -> Tensor:
    """Return (1, rows, columns)."""
    return torch.from_numpy(preprocessed)[None]


def create_photo_tensor(preprocessed: PreprocessedFundus) -> Tensor:
    """Return (3, size, size), centred near zero."""
    return torch.from_numpy(4 * preprocessed.pixels - 1.5).permute(2, 0, 1)
