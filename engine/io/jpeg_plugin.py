"""A pydicom plugin for the JPEG processes that Pillow lacks: lossless, 12-bit and JPEG-LS."""

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels.decoders.base import DecodeRunner, get_decoder

SYNTAXES = (
    *(uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit),
    *uid.JPEGLSTransferSyntaxes,
)
LABEL = "imagecodecs"
END_OF_IMAGE = b"\xff\xd9"


def is_available(syntax: str) -> bool:
    """pydicom calls this by name."""
    return syntax in SYNTAXES


def decode_frame(frame: bytes, runner: DecodeRunner) -> bytes:
    if END_OF_IMAGE not in frame[-16:]:  # the library would fill the rest with grey
        raise ValueError("The JPEG frame has no end-of-image marker.")
    is_colour = runner.samples_per_pixel > 1
    runner.set_option("planar_configuration", 0)
    # Decoding into an array of the header's size stops a frame that claims to be larger.
    shape = (runner.rows, runner.columns, 3)[: 2 + is_colour]
    out = np.empty(shape, np.uint8 if runner.bits_allocated <= 8 else np.uint16)
    if runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        return imagecodecs.jpegls_decode(frame, out=out).tobytes()
    colour_space = "RGB" if is_colour else None  # as stored: pydicom converts by the header
    return imagecodecs.jpeg8_decode(
        frame, colorspace=colour_space, outcolorspace=colour_space, out=out
    ).tobytes()


for syntax in SYNTAXES:
    get_decoder(syntax).add_plugin(LABEL, (__name__, "decode_frame"))
