"""The patches that a round field of view can touch. The black corners get no token."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree


@dataclass(frozen=True)
class TokenGrid:
    side: int
    kept: NDArray[np.intp]  # (tokens,): each token's row-major cell index
    nearest: NDArray[np.intp]  # (side, side): the token at each cell, or the closest
    positions: NDArray[np.float32]  # (tokens, 2): x and y from -1 to 1

    def pool_pixels(self, image: NDArray[np.generic]) -> NDArray[np.float32]:
        """(size, size, ...) -> each token's mean, (tokens, ...)."""
        patch, channel_shape = len(image) // self.side, image.shape[2:]
        rows = image.reshape(self.side, patch, -1).astype(np.float32, copy=False).mean(1)
        return rows.reshape(self.side**2, patch, *channel_shape).mean(1)[self.kept]

    def scatter_tokens(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """(..., tokens) -> (..., side, side), with the same sum."""
        cells = np.zeros((*values.shape[:-1], self.side**2), np.float32)
        cells[..., self.kept] = values
        return cells.reshape(*values.shape[:-1], self.side, self.side)


@cache
def build_token_grid(side: int) -> TokenGrid:
    axis = (np.arange(side, dtype=np.float32) + 0.5) * 2 / side - 1
    cells = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    kept = np.flatnonzero(np.hypot(*cells.T) < 1 + 0.25 / side)
    nearest = KDTree(cells[kept]).query(cells)[1].reshape(side, side)
    return TokenGrid(side, kept, nearest, cells[kept].astype(np.float32))
