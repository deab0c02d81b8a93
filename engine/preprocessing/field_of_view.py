"""Locate a fundus photograph's field of view, and crop to the square that holds it."""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np
from numpy.typing import NDArray

MAX_SIDE = 1344  # pixels kept; the model uses fewer, and the rest are for zooming
SEARCH_SIDE, DETAIL_SIDE = 256, 128
LOG_OFFSET = 8  # added before a logarithm, so that the noise of the darkest levels stays small
MIN_FIELD_FRACTION = 0.03  # of the image; with only smaller areas, the whole image is used


def resize_square[Pixels: np.generic](square: NDArray[Pixels], side: int) -> NDArray[Pixels]:
    # Averaging blurs an image that shrinks only a little, and lesions are a few pixels wide.
    flags = cv2.INTER_AREA if len(square) > 1.3 * side else cv2.INTER_CUBIC
    return cast(NDArray[Pixels], cv2.resize(square, (side, side), interpolation=flags))  # type: ignore[arg-type]


def _find_outline(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Return the hull of what differs from the border's colour, (points, 2), in pixel edges."""
    height, width = pixels.shape[:2]
    scale = min(SEARCH_SIDE / max(height, width), 1)
    size = (max(round(width * scale), 8), max(round(height * scale), 8))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.int16)
    border = np.median(small[[1, 1, -2, -2], [1, -2, 1, -2]], axis=0)
    if np.ptp(border) > 25:  # the corners are retina: the image was cropped from inside a field
        border[:] = 0
    difference = abs(small - border).max(-1)
    lit = difference > np.clip(0.08 * np.percentile(difference, 98), 4, 12)
    # Opening separates the field from burned-in text, and from most of the camera's notch.
    lit = cv2.morphologyEx(lit.view(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(contours, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < MIN_FIELD_FRACTION * lit.size:
        return np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    points = (cv2.convexHull(largest)[:, 0] + 0.5) * [width / size[0], height / size[1]]
    return points.astype(np.float32)


@dataclass(frozen=True)
class FieldOfView:
    """The square around a photograph's field of view. It may extend past the image's edges."""

    pixels: NDArray[np.uint8]  # (side, side, 3), black outside the field
    inside: NDArray[np.bool_]  # (side, side)
    region: tuple[float, float, float, float]  # left, top, right, bottom, in the file's pixels
    shape: tuple[int, int]  # the file's rows and columns

    @classmethod
    def from_pixels(cls, pixels: NDArray[np.uint8], shape: tuple[int, int] | None = None) -> Self:
        """`pixels` is RGB, and may have been decoded smaller than the file's `shape`."""
        height, width = pixels.shape[:2]
        outline = _find_outline(pixels)
        (x, y), radius = cv2.minEnclosingCircle(outline)
        # Crop on whole pixels, so that a photograph of ordinary size is never resampled here.
        side = max(round(2 * radius), 8)
        if abs(side - max(height, width)) < 0.03 * side:
            side = max(height, width)
        left, top = round(x - side / 2), round(y - side / 2)
        shift = np.array([[1, 0, -left], [0, 1, -top]], np.float32)
        square = np.asarray(cv2.warpAffine(pixels, shift, (side, side), flags=cv2.INTER_NEAREST))
        square = resize_square(square, MAX_SIDE) if side > MAX_SIDE else square

        inside = np.zeros(square.shape[:2], np.uint8)
        corners = ((outline - [left, top]) * len(square) / side - 0.5) * 16
        cv2.fillConvexPoly(inside, np.rint(corners).astype(np.int32), (1,), shift=4)
        shape = shape or (height, width)
        x_scale, y_scale = shape[1] / width, shape[0] / height
        region = (left * x_scale, top * y_scale, (left + side) * x_scale, (top + side) * y_scale)
        masked = np.asarray(cv2.bitwise_and(square, square, mask=inside), np.uint8)
        return cls(masked, inside.view(np.bool_), region, shape)

    def compute_vessel_detail(self) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Return the local darkness at a vessel's width, and the mask that excludes the rim."""
        green = resize_square(np.ascontiguousarray(self.pixels[..., 1]), DETAIL_SIDE)
        log_green = np.log(green + np.float32(LOG_OFFSET))
        fine, coarse = (cv2.GaussianBlur(log_green, (0, 0), sigma) for sigma in (1, 2.5))
        inside = resize_square(self.inside.view(np.uint8), DETAIL_SIDE)
        return np.asarray(coarse - fine), cv2.erode(inside, np.ones((17, 17), np.uint8)) > 0

    def _compute_file_transform(self, side: int) -> NDArray[np.float64]:
        """Return the affine map from the pixels of a square of `side` to the file's."""
        left, top, right, bottom = self.region
        x_scale, y_scale = (right - left) / side, (bottom - top) / side
        return np.array(
            [[x_scale, 0, left + (x_scale - 1) / 2], [0, y_scale, top + (y_scale - 1) / 2]]
        )

    def labels_to_file(self, labels: NDArray[np.uint8], outside: int) -> NDArray[np.uint8]:
        """Warp `labels` from the square to the whole image, at the file's size."""
        transform, size = self._compute_file_transform(len(labels)), self.shape[::-1]
        warped = cv2.warpAffine(labels, transform, size, None, cv2.INTER_NEAREST, 0, (outside,))
        return np.asarray(warped, np.uint8)

    def labels_from_file(
        self, labels: NDArray[np.uint8], side: int, outside: int
    ) -> NDArray[np.uint8]:
        """The inverse of `labels_to_file`."""
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(
                labels, self._compute_file_transform(side), (side, side), None, flags, 0, (outside,)
            ),
            np.uint8,
        )

    def values_from_file(self, values: NDArray[np.float32], side: int) -> NDArray[np.float32]:
        """Warp `values` from the whole image to a square of `side`."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(values, self._compute_file_transform(side), (side, side), flags=flags)
        )
