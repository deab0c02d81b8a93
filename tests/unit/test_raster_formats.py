"""Decoding PNG, TIFF and BMP files."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from engine import read_case
from engine.io.format_detection import decode_file
from tests.support.inspection import read_single_scan


def decode_pixels(path):
    return decode_file(path)[0].content


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        *(("png", mode) for mode in ("L", "LA", "P", "RGB", "RGBA")),
        *(("tif", mode) for mode in ("L", "RGB", "RGBA", "CMYK")),
        *(("bmp", mode) for mode in ("L", "RGB")),
    ],
)
def test_every_lossless_format_gives_the_same_pixels(write_image, oedema, suffix, mode):
    path = write_image(f"scan.{suffix}", Image.fromarray(oedema).convert(mode))
    assert np.array_equal(decode_pixels(path), oedema)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bit_depth", [10, 12, 16])
def test_a_high_bit_depth_is_scaled_to_eight_bits(write_image, oedema, suffix, bit_depth):
    stored = np.rint(oedema / 255 * (2**bit_depth - 1)).astype(np.uint16)
    assert np.array_equal(decode_pixels(write_image(f"scan.{suffix}", stored)), oedema)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_twelve_bits_stored_as_16_bit_rgb_keep_their_low_byte(tmp_path, oedema, suffix):
    stored = np.dstack([np.rint(oedema / 255 * 4095).astype(np.uint16)] * 3)
    imagecodecs.imwrite(path := tmp_path / f"a.{suffix}", stored)
    assert np.array_equal(read_single_scan(path).pixels[0], oedema)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_min_is_white_tiff_is_converted_to_light_on_dark(tmp_path, oedema, dtype):
    stored = ~(oedema.astype(dtype) * (np.iinfo(dtype).max // 255))
    tifffile.imwrite(tmp_path / "scan.tif", stored, photometric="miniswhite")
    assert np.array_equal(decode_pixels(tmp_path / "scan.tif"), oedema)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_the_exif_orientation_is_applied(write_image, oedema, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # Orientation: rotate 90 degrees clockwise
    path = write_image(f"scan.{suffix}", np.rot90(oedema), exif=exif)
    assert np.array_equal(decode_pixels(path), oedema)


def test_tiff_pages_form_a_volume_without_the_thumbnail(tmp_path, stack):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for page in (stack[0, :16, :16], *stack):
            writer.write(page.astype(np.uint16) * 257)
    case = read_case(tmp_path / "a.tif")
    assert np.array_equal(case.scans[0].pixels, stack)
    assert (len(case.scans), len(case.omissions)) == (1, 1)


def test_tiff_pages_share_one_intensity_scale(tmp_path, stack):
    pages = stack // np.array([1, 1, 4, 1, 1, 1], np.uint8)[:, None, None]
    tifffile.imwrite(tmp_path / "a.tif", pages.astype(np.uint16) * 257, photometric="minisblack")
    assert np.array_equal(read_single_scan(tmp_path / "a.tif").pixels, pages)
