"""Invalid, truncated and corrupt files are read or refused, and raise no other exception."""

import io
import random
import zipfile

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid

from engine import Refusal, read_case
from engine.io.limits import DEFAULT_LIMITS
from tests.support.exports import (
    LOSSLESS_SYNTAXES,
    PIXEL_MEASURES,
    make_raster_lines,
    write_dicom,
    write_e2e,
    write_vol,
)


@pytest.fixture(scope="module")
def volume_files(tmp_path_factory, stack):
    """The bytes of one small valid volume in each format, by format name."""
    directory = tmp_path_factory.mktemp("formats")
    frames = np.ascontiguousarray(stack[:3, 60:160, :64])
    for syntax in (*LOSSLESS_SYNTAXES, uid.JPEGBaseline8Bit):
        path = directory / syntax.keyword
        write_dicom(path, frames, syntax, SharedFunctionalGroupsSequence=PIXEL_MEASURES)
    write_vol(directory / "vol", frames, make_raster_lines(3))
    write_e2e(directory / "e2e", [(1, b"L", frames, make_raster_lines(3))])
    tifffile.imwrite(directory / "tif", frames, photometric="minisblack")
    with zipfile.ZipFile(directory / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(directory / "vol", "vol")
    return {path.name: path.read_bytes() for path in sorted(directory.iterdir())}


def test_an_invalid_file_is_refused_with_its_name_and_cause(write_image, tmp_path, oedema):
    valid_path = write_image("valid.jpg", oedema)
    jpeg = valid_path.read_bytes()
    (tmp_path / "empty.png").touch()
    (tmp_path / "half.jpg").write_bytes(jpeg[: len(jpeg) // 2])
    (tmp_path / "text.png").write_text("not an image")
    with (tmp_path / "large_file.png").open("wb") as file:
        file.truncate(DEFAULT_LIMITS.megabytes * 2**20 + 1)
    write_image("large_image.png", Image.new("1", (9000, 9000)))
    write_image("over_pillow_limit.png", Image.new("1", (15000, 15000)))
    write_image("tiny.png", oedema[:20, :20])
    write_image("black.png", np.zeros((300, 300), np.uint8))
    write_image("frames.png", oedema, save_all=True, append_images=[Image.fromarray(~oedema)])
    (tmp_path / "cube.img").write_bytes(oedema.tobytes())
    (tmp_path / "scan.FDA").write_bytes(b"FOCT" + jpeg)
    causes = {
        "empty.png": "empty",
        "half.jpg": "truncated",
        "text.png": "not a PNG",
        "large_file.png": "2048 MB",
        "large_image.png": "64 megapixels",
        "over_pillow_limit.png": "64 megapixels",
        "tiny.png": "too small",
        "black.png": "blank",
        "frames.png": "animation",
        "cube.img": "Zeiss.*Export the scan as DICOM",
        "scan.FDA": "Topcon.*Export the scan as DICOM",
        "absent.png": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(Refusal, match=f"{name}: .*{cause}"):
            read_case([valid_path, tmp_path / name])


def test_a_truncated_volume_of_each_format_is_refused_in_one_line(tmp_path, volume_files, capfd):
    for name, content in volume_files.items():
        for fraction in (0.02, 0.3, 0.6, 0.9):
            (tmp_path / name).write_bytes(content[: int(fraction * len(content))])
            with pytest.raises(Refusal, match=rf"\A[^\n]*{name}: [^\n]*damaged[^\n]*\Z"):
                read_case(tmp_path / name)
    assert capfd.readouterr() == ("", "")


@settings(max_examples=250)
@given(st.integers())
def test_a_corrupt_volume_is_read_or_refused_without_quoting_its_header(
    tmp_path_factory, volume_files, seed
):
    rng, path = random.Random(seed), tmp_path_factory.getbasetemp() / "corrupt_volume"
    content = bytearray(rng.choice(list(volume_files.values())))
    max_offset = min(rng.choice([200, 1200, 10**9]), len(content))
    for _ in range(rng.randint(1, 5)):
        content[rng.randrange(max_offset)] = rng.choice([0, 255, rng.randrange(256)])
    path.write_bytes(content)
    try:
        message = " ".join(read_case(path).warnings)
    except Refusal as error:
        message = str(error)
    assert "\n" not in message
    assert "CANARY" not in message


@given(
    st.sampled_from(["PNG", "JPEG", "TIFF", "BMP"]),
    st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255)), max_size=6),
    st.floats(0.01, 1),
)
def test_a_corrupt_image_is_read_or_refused_in_one_line(
    tmp_path_factory, oedema, image_format, mutations, fraction
):
    Image.fromarray(oedema[::6, ::6]).save(buffer := io.BytesIO(), image_format)
    content = bytearray(buffer.getvalue())
    for offset, value in mutations:
        content[offset] = value
    path = tmp_path_factory.getbasetemp() / "corrupt_image"
    path.write_bytes(content[: int(len(content) * fraction)])
    try:
        is_handled = read_case(path).scans[0].pixels.dtype == np.uint8
    except Refusal as error:
        is_handled = "\n" not in str(error)
    assert is_handled
