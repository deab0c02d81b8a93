"""Decoding DICOM pixel data."""

import numpy as np
import pydicom
import pytest
from pydicom import uid

from engine import Refusal, read_case
from tests.support.exports import LOSSLESS_SYNTAXES, write_dicom
from tests.support.inspection import read_single_scan


@pytest.mark.parametrize("syntax", LOSSLESS_SYNTAXES, ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize("bit_depth", [8, 12, 16])
def test_each_lossless_syntax_gives_the_same_pixels(tmp_path, stack, syntax, bit_depth):
    maximum = 2**bit_depth - 1
    stored = np.rint(stack / 255 * maximum).astype(np.min_scalar_type(maximum))
    scan = read_single_scan(write_dicom(tmp_path / "IM1", stored, syntax))
    assert np.array_equal(scan.pixels, stack)


@pytest.mark.parametrize("maximum", [255, 4095, 65535])
def test_monochrome1_is_converted_to_light_on_dark(tmp_path, stack, maximum):
    stored = np.rint(~stack / 255 * maximum).astype(np.min_scalar_type(maximum))
    scan = read_single_scan(write_dicom(tmp_path / "a.dcm", stored, photometric="MONOCHROME1"))
    assert np.array_equal(scan.pixels, stack)
    assert not scan.crop.inverted


def test_a_file_without_a_preamble_is_read(tmp_path, stack):
    path = write_dicom(tmp_path / "a", stack)
    dataset = pydicom.dcmread(path)
    del dataset.file_meta
    dataset.preamble = None
    pydicom.dcmwrite(path, dataset, implicit_vr=True, force_encoding=True, little_endian=True)
    assert np.array_equal(read_single_scan(path).pixels, stack)


@pytest.mark.parametrize(("offset", "centre", "width"), [(9000, 11048, 4096), (0, 32768, 65536)])
def test_the_window_is_applied_unless_it_is_a_placeholder(tmp_path, stack, offset, centre, width):
    stored = np.rint(stack / 255 * 4095).astype(np.uint16) + offset
    path = write_dicom(tmp_path / "a", stored, WindowCenter=centre, WindowWidth=width)
    assert np.array_equal(read_single_scan(path).pixels, stack)


@pytest.mark.parametrize(
    ("syntax", "photometric"),
    [(uid.JPEGBaseline8Bit, "YBR_FULL"), (uid.JPEGLosslessSV1, "RGB"), (uid.RLELossless, "RGB")],
)
def test_a_photograph_keeps_its_colours(tmp_path, write_image, left_eye, syntax, photometric):
    path = write_dicom(
        tmp_path / "a", left_eye[None], syntax, photometric, Modality="OP", Laterality="L"
    )
    photo, reference = read_case([path, write_image("b.png", left_eye)]).photos
    assert (photo.eye, photo.eye_source) == ("OS", "header")
    expected = reference.field.pixels.mean((0, 1))
    assert photo.field.pixels.mean((0, 1)) == pytest.approx(expected, abs=2)


def test_an_unusable_file_is_refused_with_its_name_and_cause(tmp_path, stack):
    path = write_dicom(tmp_path / "zeiss", stack, uid.JPEG2000Lossless, Manufacturer="Carl Zeiss")
    path.write_bytes(path.read_bytes().replace(b"\xff\x4f\xff\x51", b"\xa5\x4f\xff\x51"))
    write_dicom(tmp_path / "ct", stack, Modality="CT")
    write_dicom(tmp_path / "long", stack, NumberOfFrames=10**6)
    write_dicom(tmp_path / "wide", stack, Rows=60000, Columns=60000)
    causes = {"zeiss": "Zeiss scrambles", "ct": "neither", "long": "2048 slices", "wide": "64 mega"}
    for name, cause in causes.items():
        with pytest.raises(Refusal, match=f"{name}: .*{cause}"):
            read_case(tmp_path / name)
