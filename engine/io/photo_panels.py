"""Find the fundus photographs in a colour image, and separate them from its grey content."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from engine.case import MIN_SIDE, Region
from engine.io.bscan_panels import find_unread_regions, shows_layers
from engine.io.bscan_region import find_region
from engine.io.decoded_image import DecodedImage
from engine.io.device_marks import has_circle_overlay, has_normative_chart
from engine.preprocessing.field_of_view import FieldOfView

PHOTO_SIDE = 1000  # a large photograph is reduced, but neither side to less than this
SEARCH_SIDE = 512
MIN_PHOTO_FRACTION = 0.12  # of the image's longer side
MAX_PHOTO_ASPECT, MIN_PHOTO_FILL = 1.6, 0.6
MAX_WAIST = 0.8  # the narrowest chord between two touching photographs, over their diameters


def _find_tinted_pixels(rgb: NDArray[np.uint8]) -> NDArray[np.bool_]:
    red, green, blue = cv2.split(rgb)
    value = np.maximum(np.maximum(red, green), blue)
    return value - np.minimum(np.minimum(red, green), blue) > 4 + value // 16


def _measure_colour(image: Image.Image) -> tuple[float, float]:
    """Return the strongly coloured fraction of `image`, and the tinted fraction of its lit part."""
    sample = np.asarray(image.resize((64, 64), Image.Resampling.NEAREST).convert("RGB"))
    lit = (sample.max(-1) > 6) & (sample.min(-1) < 250)
    return (np.ptp(sample, axis=-1) > 40).mean(), _find_tinted_pixels(sample)[lit].sum() / max(
        lit.sum(), 1
    )


def _is_photograph(image: Image.Image) -> bool:
    """Lines over a scan or a faint tint leave it a scan. A hazy fundus is a photograph."""
    strong, tinted = _measure_colour(image)
    if strong <= 0.15 and tinted <= 0.5:
        return False
    if tinted > 0.85:
        return True
    strong, tinted = _measure_colour(image.crop(find_region(np.asarray(image.convert("L")))))
    return strong > 0.05 or tinted > 0.1


def _split_at_waists(mask: NDArray[np.uint8], left: int = 0, top: int = 0) -> list[Region]:
    """Return a bounding box for each touching disc in `mask`, whose corner is `left`, `top`."""
    x, y, width, height = cv2.boundingRect(mask)
    mask, left, top = mask[y : y + height, x : x + width], left + x, top + y
    for axis in (0, 1):
        chords = mask.sum(axis, int)
        before, after = np.maximum.accumulate(chords), np.maximum.accumulate(chords[::-1])[::-1]
        offsets = np.arange(len(chords))
        is_round = np.minimum(offsets / before, offsets[::-1] / after) > 1 / MAX_PHOTO_ASPECT
        is_large = np.minimum(before, after) > chords.max() / 3
        waists = np.where(is_round & is_large, chords / np.minimum(before, after), 1)
        if waists.min() < MAX_WAIST:
            cut = int(np.median(np.flatnonzero(waists == waists.min())))
            first, second = map(np.ascontiguousarray, np.split(mask, [cut], 1 - axis))
            corner = (left, top + cut) if axis else (left + cut, top)
            return _split_at_waists(first, left, top) + _split_at_waists(second, *corner)
    is_disc = max(mask.shape) < MAX_PHOTO_ASPECT * min(mask.shape) and mask.mean() > MIN_PHOTO_FILL
    return [Region(left, top, left + width, top + height)] if is_disc else []


def _find_photo_regions(sample: NDArray[np.uint8]) -> list[Region]:
    """Return the bounding box of each large, round, coloured area of the RGB `sample`."""
    tinted = _find_tinted_pixels(sample)
    corners = sample[[0, 0, -1, -1], [0, -1, 0, -1]]
    if np.ptp(corners, axis=0).max() <= 4:  # a slide's background may itself be coloured
        tinted &= abs(sample - corners[0].astype(np.int16)).max(-1) > 8
    mask = cv2.morphologyEx(tinted.view(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    min_side, regions = MIN_PHOTO_FRACTION * max(mask.shape), []
    for contour in contours:
        if cv2.contourArea(contour) > min_side**2 / 2:
            filled = cv2.drawContours(np.zeros_like(mask), [contour], 0, (1,), cv2.FILLED)
            regions += _split_at_waists(np.asarray(filled, np.uint8))
    return sorted(region for region in regions if max(region.shape) >= min_side)


def _extract_field(
    image: Image.Image, shape: tuple[int, int], region: Region | None = None
) -> FieldOfView:
    """`shape` and `region` are in the file's pixels; `image` may have been decoded smaller."""
    region = region or Region.from_shape(shape)
    panel = image.crop(region.scale_by(image.width / shape[1], image.height / shape[0]))
    panel = panel.convert("RGB").reduce(max(min(panel.size) // PHOTO_SIDE, 1))
    field = FieldOfView.from_pixels(np.asarray(panel), region.shape)
    left, top, right, bottom = (edge + region[i % 2] for i, edge in enumerate(field.region))
    return replace(field, region=(left, top, right, bottom), shape=shape)


def _erase_regions(grey: Image.Image, regions: list[Region]) -> NDArray[np.uint8]:
    pixels = np.array(grey)
    for region in regions:
        region.crop_array(pixels)[:] = pixels[region.top, region.left]
    return pixels


def separate_colour_panels(
    image: Image.Image,
    shape: tuple[int, int] | None = None,
    decode_grey: Callable[[], Image.Image] | None = None,
) -> list[DecodedImage]:
    """Return each photograph in `image`, then its grey remainder if that shows anything.

    If `image` was decoded smaller than the file's `shape`, `decode_grey` returns it at full size.
    """
    if image.mode in ("L", "1"):
        return [DecodedImage(np.asarray(image.convert("L")))]
    shape, image = shape or (image.height, image.width), image.convert("RGB")
    sample = np.asarray(image.reduce(-(-max(image.size) // SEARCH_SIDE)))
    scale = shape[1] / sample.shape[1], shape[0] / sample.shape[0]
    regions = [region.scale_by(*scale) for region in _find_photo_regions(sample)]
    regions = [region for region in regions if min(region.shape) >= MIN_SIDE]

    def erase_photos(grey: Image.Image) -> NDArray[np.uint8]:
        ratio = grey.width / shape[1], grey.height / shape[0]
        return _erase_regions(grey, [region.scale_by(*ratio) for region in regions])

    grey = image.convert("L")
    search_grey = grey.reduce(max(max(grey.size) // (2 * SEARCH_SIDE), 1))
    has_bscan = bool(regions) and shows_layers(erase_photos(search_grey))
    if len(regions) <= 1 and not has_bscan and _is_photograph(image):
        fields = [_extract_field(image, shape)]
        bounds = Region(*(round(edge) for edge in fields[0].region))
        regions = [bounds.intersect_with(Region.from_shape(shape))]
    else:
        fields = [_extract_field(image, shape, region) for region in regions]
    photos = [DecodedImage(field) for field in fields]
    if photos and not has_bscan and not find_unread_regions(erase_photos(search_grey), []):
        return photos
    remainder = DecodedImage(erase_photos(decode_grey() if decode_grey else grey))
    if has_normative_chart(sample):
        return [replace(remainder, is_report=True)]
    return [*photos, replace(remainder, pattern="circle" if has_circle_overlay(sample) else None)]
