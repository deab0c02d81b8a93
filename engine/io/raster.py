"""Decode ordinary image files, including the pages of a TIFF."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from engine.codes import InputProblem
from engine.errors import InputError
from engine.io.decoded_image import DecodedImage, DecodedPart, SkippedPart, format_scanner_name
from engine.io.limits import check_dimensions, create_limit_error
from engine.io.photo_panels import PHOTO_SIDE, separate_colour_panels
from engine.io.pixels import DisplayRange, convert_to_uint8, find_display_range

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "AVIF")
PAGED_FORMATS = ("TIFF", "MPO")
BITS_PER_SAMPLE_TAG, PHOTOMETRIC_TAG, WHITE_IS_ZERO, RGB = 258, 262, 0, 2
PNG_BIT_DEPTH_OFFSET = 24
MIN_THUMBNAIL_CORRELATION = 0.95

Page = Image.Image | NDArray[Any]  # an array if it is deeper than 8 bits


@contextmanager
def _open_image(path: Path) -> Iterator[Image.Image]:
    try:
        # Our own size limit is lower than Pillow's, and damage is reported as an InputError.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            yield image
    except Image.DecompressionBombError:
        raise create_limit_error("megapixels") from None
    except UnidentifiedImageError:
        raise InputError(InputProblem.UNKNOWN_FORMAT) from None


def _list_page_sizes(image: Image.Image) -> list[tuple[int, int]]:
    """Return each page's width and height, once they are known to be within the limits."""
    if image.format not in PAGED_FORMATS and getattr(image, "is_animated", False):
        raise InputError(InputProblem.ANIMATION)
    sizes, pixel_count = [], 0
    while True:
        sizes.append(image.size)
        pixel_count += check_dimensions(1, *image.size)
        check_dimensions(len(sizes), 1, pixel_count // len(sizes))
        try:
            image.seek(len(sizes))
        except EOFError:
            return sizes


def count_pixels(path: Path) -> int:
    with _open_image(path) as image:
        return sum(width * height for width, height in _list_page_sizes(image))


def _read_deep_colour(path: Path, page: Image.Image) -> NDArray[Any] | None:
    """Return 16-bit colour samples, which Pillow would cut to their high byte."""
    if page.format == "PNG":
        with path.open("rb") as file:
            if file.read(PNG_BIT_DEPTH_OFFSET + 1)[-1] != 16:
                return None
        import imagecodecs

        samples = imagecodecs.png_decode(path.read_bytes())
    else:
        tags = getattr(page, "tag_v2", {})
        if tags.get(PHOTOMETRIC_TAG) != RGB or np.max(tags.get(BITS_PER_SAMPLE_TAG, 8)) <= 8:
            return None
        import tifffile

        with tifffile.TiffFile(path) as tiff:
            stored = tiff.pages[page.tell()]
            samples = np.moveaxis(stored.asarray(), stored.axes.index("S"), -1)
    return samples[..., :3] if samples.shape[-1] >= 3 else samples[..., 0]


def _decode_page(path: Path, page: Image.Image) -> Page:
    if page.mode[0] in "IF":
        return np.asarray(ImageOps.exif_transpose(page))
    samples = _read_deep_colour(path, page) if page.mode in ("RGB", "RGBA") else None
    if samples is not None:
        return _apply_orientation(samples, page.getexif().get(ExifTags.Base.Orientation, 1))
    upright = ImageOps.exif_transpose(page)
    if upright.has_transparency_data:
        black = Image.new("RGBA", upright.size, "black")
        return Image.alpha_composite(black, upright.convert("RGBA")).convert("RGB")
    return upright


def _apply_orientation(samples: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Undo an EXIF `orientation`, from 1 to 8."""
    samples = samples.swapaxes(0, 1) if orientation >= 5 else samples
    samples = samples[::-1] if orientation in (3, 4, 7, 8) else samples
    return samples[:, ::-1] if orientation in (2, 3, 6, 7) else samples


def _convert_page(page: Page, display_range: DisplayRange, inverted: bool) -> Image.Image:
    if isinstance(page, Image.Image):
        return page
    return Image.fromarray(convert_to_uint8(page, display_range, inverted))


def _decode_grey(path: Path) -> Image.Image:
    with _open_image(path) as image:
        return ImageOps.exif_transpose(image).convert("L")


def _decode_jpeg(path: Path, image: Image.Image) -> list[DecodedImage]:
    """A photograph is decoded no larger than it is kept; a B-scan always at full size."""
    width, height = image.size
    if image.mode != "L":
        image.draft(None, (PHOTO_SIDE, PHOTO_SIDE))
    is_reduced, upright = image.size != (width, height), ImageOps.exif_transpose(image)
    shape = (height, width) if upright.size == image.size else (width, height)
    return separate_colour_panels(
        upright, shape, partial(_decode_grey, path) if is_reduced else None
    )


def _is_thumbnail(page: Image.Image, largest: Image.Image) -> bool:
    if 2 * max(page.size) > max(largest.size):
        return False
    small, large = (
        np.asarray(one.convert("L").resize((16, 16))).ravel() for one in (page, largest)
    )
    return bool(np.ptp(small) and np.corrcoef(small, large)[0, 1] > MIN_THUMBNAIL_CORRELATION)


def _decode_pages(path: Path, image: Image.Image, page_count: int) -> Iterator[DecodedPart]:
    decoded, inversions = [], []
    for index in range(page_count):
        image.seek(index)
        # Pillow inverts a white-is-zero TIFF at 8 bits, but not at 16.
        inversions.append(getattr(image, "tag_v2", {}).get(PHOTOMETRIC_TAG) == WHITE_IS_ZERO)
        decoded.append(_decode_page(path, image))
    deep_pages = [page for page in decoded if isinstance(page, np.ndarray)]
    display_range = find_display_range(deep_pages) if deep_pages else (0, 255)
    pages = [_convert_page(p, display_range, i) for p, i in zip(decoded, inversions, strict=True)]
    largest_area = max(page.width * page.height for page in pages)
    largest = [page for page in pages if page.width * page.height == largest_area]
    originals = largest[0], largest[len(largest) // 2]
    series = object() if page_count > 1 else None
    for number, page in enumerate(pages):
        if any(_is_thumbnail(page, original) for original in originals):
            yield SkippedPart("A page", InputError(InputProblem.THUMBNAIL))
        else:
            for panel in separate_colour_panels(page):
                yield replace(panel, series=series, number=number)


def decode_file(path: Path) -> list[DecodedPart]:
    with _open_image(path) as image:
        page_count = len(_list_page_sizes(image))
        image.seek(0)
        exif = image.getexif()
        scanner = format_scanner_name(*(exif.get(ExifTags.Base[n], "") for n in ("Make", "Model")))
        is_jpeg = image.format == "JPEG"
        parts = _decode_jpeg(path, image) if is_jpeg else _decode_pages(path, image, page_count)
        return [replace(p, scanner=scanner) if isinstance(p, DecodedImage) else p for p in parts]
