"""Deciding which files, pages and instances are slices of one volume."""

import shutil

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from engine import Spacing, read_case
from tests.support.exports import write_dicom
from tests.support.inspection import get_slice_indices, list_patterns, read_single_scan


@pytest.fixture
def slice_directory(write_image, tmp_path, stack):
    for number, pixels in enumerate(stack, 8):
        write_image(f"macula_OS/2024_s{number}.png", pixels)
    (tmp_path / "macula_OS/Thumbs.db").write_text("CANARY")
    return tmp_path / "macula_OS"


def test_numbered_slices_form_a_volume_in_a_directory_a_zip_or_a_list(slice_directory):
    slice_paths = sorted(slice_directory.glob("*.png"))
    archive_path = shutil.make_archive(slice_directory, "zip", slice_directory)
    for paths, omission_count in ((slice_directory, 1), (archive_path, 1), (slice_paths, 0)):
        case = read_case(paths)
        (scan,) = case.scans
        assert (get_slice_indices(scan), scan.eye) == ([*range(6)], "OS")
        assert len(case.omissions) == omission_count


def test_a_gap_in_the_slice_numbers_makes_a_volume_uneven(slice_directory):
    (slice_directory / "2024_s10.png").unlink()
    scan = read_single_scan(slice_directory, spacing=Spacing(4, 11, 30))
    assert (scan.pattern, scan.spacing.slice) == ("uneven", None)


@given(st.permutations(range(6)), st.integers(0, 120))
def test_slices_are_sorted_by_number_whatever_the_argument_order(
    tmp_path_factory, stack, order, first_number
):
    directory = tmp_path_factory.mktemp("order")
    paths = [directory / f"{first_number + index}.bmp" for index in range(6)]
    for path, pixels in zip(paths, stack, strict=True):
        Image.fromarray(pixels).save(path)
    assert get_slice_indices(read_single_scan(*(paths[index] for index in order))) == [*range(6)]


def test_unnumbered_or_dissimilar_files_are_separate_scans(write_image, tmp_path, stack):
    for index, (name, pixels) in enumerate(zip("abc", stack, strict=False)):
        write_image(f"unnumbered/{name}.png", pixels)
        write_image(f"dissimilar/{index}.png", Image.fromarray(pixels).rotate(12 * index - 12))
    assert len(read_case(tmp_path / "unnumbered").scans) == 3
    assert len(read_case(tmp_path / "dissimilar").scans) == 3


def test_dissimilar_pages_or_instances_are_separate_scans(tmp_path, stack):
    frames = np.array([np.roll(stack[0][::sign], 40 * sign, 1) for sign in (1, -1, 1)])
    frames[1] = np.roll(frames[1], 70, 0)
    tifffile.imwrite(tmp_path / "a.tif", frames, photometric="minisblack")
    for number, frame in enumerate(frames):
        path = tmp_path / f"series/{number}"
        write_dicom(path, frame[None], InstanceNumber=number, SeriesInstanceUID="1.2.3")
    assert list_patterns(tmp_path / "a.tif") == [("line", 1)] * 3
    assert list_patterns(tmp_path / "series") == [("line", 1)] * 3


@pytest.mark.parametrize("blink_indices", [[0], [4], [5, 6, 7, 8]])
def test_a_blink_does_not_split_a_volume(write_image, tmp_path, stack, blink_indices):
    slices = np.concatenate([stack, stack[::-1]])
    slices[blink_indices] = np.random.default_rng(0).integers(0, 30, stack[0].shape)
    for index, pixels in enumerate(slices):
        write_image(f"{index}.png", pixels)
    scan = read_single_scan(tmp_path, spacing=Spacing(4, 11, 30))
    assert (len(scan.pixels), scan.pattern) == (12, "raster")
