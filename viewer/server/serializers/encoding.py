"""Encodes images and byte arrays for JSON."""

import base64
import io
import zlib
from collections.abc import Iterator
from math import inf

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewer.server.serializers import Payload

MAX_IMAGE_SIDE = 3072  # pixels
JPEG_QUALITIES = (95, 90, 80, 65)
MAX_BSCAN_KILOBYTES = 220
MAX_AUXILIARY_KILOBYTES = 45  # a localiser, or the source image of a cropped B-scan


def _iterate_encodings(image: Image.Image, compact: bool) -> Iterator[tuple[str, bytes]]:
    """Yield (format, content) without end, in descending quality and then descending size."""
    encodings = [("jpeg", quality) for quality in JPEG_QUALITIES]
    if compact:
        del encodings[0]
    elif image.mode == "L":
        encodings.insert(0, ("png", 0))
    while True:
        for image_format, quality in encodings:
            buffer = io.BytesIO()
            image.save(buffer, image_format, compress_level=1, quality=quality, subsampling=0)
            yield image_format, buffer.getvalue()
        image = image.resize((3 * image.width // 4 + 1, 3 * image.height // 4 + 1))
        encodings = encodings[-1:]


def encode_data_url(image_format: str, content: bytes) -> str:
    return f"data:image/{image_format};base64,{base64.b64encode(content).decode()}"


def encode_image_url(
    pixels: NDArray[np.uint8],
    max_side: int = MAX_IMAGE_SIDE,
    compact: bool = False,
    max_kilobytes: float = inf,
) -> str:
    """Return a data URL. Greyscale is lossless, unless `compact` or over `max_kilobytes`."""
    image = Image.fromarray(pixels)
    image.thumbnail((max_side, max_side))
    return next(
        encode_data_url(image_format, content)
        for image_format, content in _iterate_encodings(image, compact)
        if len(content) <= 1000 * max_kilobytes
    )


def encode_grid(values: NDArray[np.uint8]) -> Payload:
    """Deflate `values`, of shape (rows, columns)."""
    deflated = base64.b64encode(zlib.compress(values.tobytes(), 3)).decode()
    return {"rows": values.shape[0], "columns": values.shape[1], "deflated": deflated}
