"""Oversized input is refused, and large input is analysed, within a memory limit."""

import io
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.filereader import read_file_meta_info

from tests.support.exports import write_dicom

# The limit applies to resident memory: PyTorch reserves far more address space than it uses.
MEMORY_LIMITED_CLI = """
import os, re, sys, threading, time
def enforce_limit(megabytes):
    pattern = re.compile(r"VmHWM:\\s+(\\d+)")
    while int(pattern.search(open("/proc/self/status").read())[1]) < 1024 * megabytes:
        time.sleep(0.01)
    os._exit(99)
threading.Thread(target=enforce_limit, args=[int(sys.argv.pop(1))], daemon=True).start()
import app
app.cli()
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def analyze_with_memory_limit(path, megabytes):
    """Run `analyze` in a subprocess, which exits with 99 if it exceeds `megabytes`."""
    arguments = [str(megabytes), "analyze", path, "--out", path.with_name("out")]
    return subprocess.run(
        [sys.executable, "-c", MEMORY_LIMITED_CLI, *arguments],
        capture_output=True,
        text=True,
        check=False,
    )


def test_a_dicom_decompression_bomb_is_refused_before_it_is_inflated(tmp_path, stack):
    path = write_dicom(tmp_path / "a", stack, uid.DeflatedExplicitVRLittleEndian)
    header = path.read_bytes()[: 144 + read_file_meta_info(path).FileMetaInformationGroupLength]
    compressor = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    block = compressor.compress(bytes(2**20)) + compressor.flush(zlib.Z_FULL_FLUSH)
    path.write_bytes(header + block * 4000)
    result = analyze_with_memory_limit(path, 400)
    assert result.returncode == 2
    assert "more than the limit" in result.stderr


def test_a_zip_of_huge_images_is_refused_before_any_is_decoded(tmp_path):
    Image.new("L", (7900, 7900), 9).save(buffer := io.BytesIO(), "PNG")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for index in range(40):
            archive.writestr(f"{index}.png", buffer.getvalue())
    result = analyze_with_memory_limit(tmp_path / "a.zip", 400)
    assert result.returncode == 2
    assert "1024 megapixels a patient" in result.stderr


def test_the_largest_permitted_image_is_analysed_and_saved(write_image, oedema):
    pixels = np.asarray(Image.fromarray(oedema).resize((8000, 8000), Image.Resampling.NEAREST))
    path = write_image("a.png", pixels, compress_level=1)
    assert analyze_with_memory_limit(path, 2000).returncode == 0
