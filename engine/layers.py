"""The layer segmentation of one B-scan."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.anatomy import EZ, FLUID, IRF, NO_LESION, OS_RPE, PED, SRF, VITREOUS


@dataclass(frozen=True)
class LesionSegmentation:
    """The lesions that displace layers. Depths are as in `Layers.lines`."""

    srf_top: NDArray[np.float32]  # (columns,): subretinal fluid spans from here to the RPE's top
    bruch: NDArray[np.float32]  # (columns,): a detachment spans from the RPE's underside to here
    hole: NDArray[np.float32]  # (rows, columns): the logit of a full-thickness hole's cavity


@dataclass(frozen=True)
class Layers:
    """Depths are fractions of the image height, so one result serves any resolution."""

    lines: NDArray[np.float32]  # (bands - 1, columns): the top of each band but the first
    fluid: NDArray[np.float32]  # (rows, columns): the logit; intraretinal only, given `lesions`
    confidence: NDArray[np.float32]  # (columns,): how well the lines fit the pixelwise softmax
    foreign: NDArray[np.float32]  # (columns,): the fraction that is no part of a B-scan
    # None if the weights were trained without lesion classes.
    lesions: LesionSegmentation | None = field(default=None, kw_only=True)
    # (columns,): those that show the optic disc or a blank margin. None if that is unknown.
    lacks_retina: NDArray[np.bool_] | None = field(default=None, kw_only=True)

    def render_hole(self, height: int, width: int) -> NDArray[np.bool_]:
        if self.lesions is None:
            return np.zeros((height, width), bool)
        return resize_map(self.lesions.hole, (height, width)) > 0

    def render_lesions(self, height: int, width: int) -> NDArray[np.uint8] | None:
        """Return `NO_LESION`, `IRF`, `SRF` or `PED` for each pixel; None without `lesions`."""
        if self.lesions is None:
            return None
        surface, rpe_top, rpe_bottom = self.lines[[0, EZ, OS_RPE]]
        lines = np.stack([surface, self.lesions.srf_top, rpe_top, rpe_bottom, self.lesions.bruch])
        values = np.array([NO_LESION, IRF, SRF, NO_LESION, PED, NO_LESION], np.uint8)
        mask = values[_rasterize_depths(lines, height, width)]
        mask[(mask == IRF) & (resize_map(self.fluid, (height, width)) <= 0)] = NO_LESION
        is_hole, is_subretinal = self.render_hole(height, width), mask == SRF
        # A column's subretinal space is one cavity, so a hole leaves no sliver of fluid in it.
        mask[is_hole | (is_subretinal & (is_subretinal & is_hole).any(0))] = NO_LESION
        return mask

    def render_mask(self, height: int, width: int) -> NDArray[np.uint8]:
        """Return indices into `anatomy.LAYERS`, (height, width).

        Both kinds of fluid are `FLUID`, a detachment is `BELOW_RPE`, and a hole is `VITREOUS`.
        """
        mask = _rasterize_depths(self.lines, height, width)
        if (lesions := self.render_lesions(height, width)) is None:
            retina = (mask > 0) & (mask < len(self.lines))
            mask[retina & (resize_map(self.fluid, (height, width)) > 0)] = FLUID
        else:
            mask[(lesions == IRF) | (lesions == SRF)] = FLUID
            mask[self.render_hole(height, width)] = VITREOUS
        return mask


def _rasterize_depths(depths: NDArray[np.float32], height: int, width: int) -> NDArray[np.uint8]:
    return rasterize_lines(resize_map(depths, (len(depths), width)) * height, height)


def resize_map(values: NDArray[np.float32], shape: tuple[int, int]) -> NDArray[np.float32]:
    return np.asarray(cv2.resize(values, shape[::-1], interpolation=cv2.INTER_LINEAR), np.float32)


def rasterize_lines(lines: NDArray[np.floating], height: int) -> NDArray[np.uint8]:
    """Return how many of `lines`, (lines, columns) in rows, lie above each pixel's centre."""
    start_rows = np.rint(lines).clip(0, height).astype(np.int32)
    rows = np.arange(height, dtype=np.int32)[:, None]
    mask = np.zeros((height, lines.shape[1]), np.uint8)
    for start_row in start_rows:
        mask += (rows >= start_row).view(np.uint8)
    return mask
