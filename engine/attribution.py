"""How the positive part of a relevance map is shared among layers and lesions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from engine.anatomy import BANDS, LAYERS
from engine.layers import Layers, resize_map
from engine.structures import STRUCTURES, STRUCTURES_BY_LESION, render_structures

# The lesions that lift the retina. The last that a column crosses is the nearest to the retina.
UNDERLYING_LESIONS = ("drusen", "ped", "srf")
# A pixel's zone is 0, or 1 + the index of the lesion under it, or else this.
UNCERTAIN_ZONE = len(UNDERLYING_LESIONS) + 1
RETINAL_LAYERS = BANDS[1:-1]

# Sums of relevance, (zones, layers, structures). Those of a volume's slices add up.
RelevanceSums = NDArray[np.float64]
SUMS_SHAPE = (UNCERTAIN_ZONE + 1, len(LAYERS), len(STRUCTURES))


def label_pixels(
    layers: Layers, uncertain_columns: NDArray[np.bool_], height: int, width: int
) -> NDArray[np.uint16]:
    """Return each pixel's flat index into `SUMS_SHAPE`."""
    structures = render_structures(layers, height, width)
    column_zones = np.zeros(width, np.uint16)
    for zone, lesion in enumerate(UNDERLYING_LESIONS, 1):
        column_zones[(structures == STRUCTURES.index(lesion)).any(0)] = zone
    is_uncertain = resize_map(uncertain_columns[None].astype(np.float32), (1, width))[0] > 0.5
    column_zones[is_uncertain] = UNCERTAIN_ZONE
    # A hole has no layers to be certain of, and its outline does not depend on theirs.
    zones = column_zones * (structures != STRUCTURES.index("hole"))
    return (zones * len(LAYERS) + layers.render_mask(height, width)) * len(STRUCTURES) + structures


def _normalize_sums(names: Iterable[str], sums: NDArray[np.float64]) -> dict[str, float]:
    return dict(zip(names, (sums / (sums.sum() or 1)).tolist(), strict=True))


def rank_shares(shares: dict[str, float]) -> dict[str, float]:
    """Return the three largest of the positive `shares`, in order."""
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)
    return {name: shares[name] for name in ranked[:3] if shares[name] > 0}


@dataclass(frozen=True)
class Attribution:
    """`layers` and `structures` each sum to 1, or are all 0 if the map has no positive part."""

    layers: dict[str, float]  # by `LAYERS`
    structures: dict[str, float] | None  # by `STRUCTURES`; None without lesion classes
    uncertain_share: float  # of the map, in uncertain columns; left out unless it is all of it
    # Of the part in `RETINAL_LAYERS`, the share over each of `UNDERLYING_LESIONS`.
    overlying: dict[str, float] | None = None

    @classmethod
    def from_sums(cls, sums: RelevanceSums, has_lesion_classes: bool) -> Self:
        certain, uncertain = sums[:UNCERTAIN_ZONE], sums[UNCERTAIN_ZONE]
        counted = certain.sum(0) if certain.any() else uncertain
        layers = _normalize_sums(LAYERS, counted.sum(1))
        uncertain_share = float(uncertain.sum() / (sums.sum() or 1))
        if not has_lesion_classes:
            return cls(layers, None, uncertain_share)
        retinal_sums = certain[..., [STRUCTURES.index(layer) for layer in RETINAL_LAYERS]]
        overlying = _normalize_sums(("none", *UNDERLYING_LESIONS), retinal_sums.sum((1, 2)))
        del overlying["none"]
        return cls(layers, _normalize_sums(STRUCTURES, counted.sum(0)), uncertain_share, overlying)

    @property
    def lesions(self) -> dict[str, float] | None:
        if (shares := self.structures) is None:
            return None
        return {
            lesion: sum(shares[structure] for structure in structures)
            for lesion, structures in STRUCTURES_BY_LESION.items()
        }

    @property
    def shares(self) -> dict[str, float]:
        """The finest division that the weights allow."""
        return self.structures or self.layers
