"""A compact encoding of fluid or hole logits that reproduces their mask at every resolution.

A mask is the sign of the bilinearly interpolated logits. Only the logits next to a change of sign
can affect it, so the signs and those logits suffice.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

NEIGHBOURHOOD = np.ones((3, 3), np.uint8)


def _find_edges(signs: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return the cells of `signs`, (slices, rows, columns), with a neighbour of the other sign."""
    gradients = (
        cv2.morphologyEx(plane.astype(np.uint8), cv2.MORPH_GRADIENT, NEIGHBOURHOOD)
        for plane in signs
    )
    return np.stack([gradient > 0 for gradient in gradients])


def encode_logits(logits: NDArray[np.float32]) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """Return the signs of `logits`, (slices, rows, columns), and the edge logits, (edges,)."""
    signs = logits > 0
    return signs, logits[_find_edges(signs)]


def decode_logits(
    signs: NDArray[np.bool_], edge_logits: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Invert `encode_logits`. Each logit away from an edge becomes 1 or -1."""
    logits = np.where(signs, np.float32(1), np.float32(-1))
    logits[_find_edges(signs)] = edge_logits
    return logits
