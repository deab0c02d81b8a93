"""Heidelberg's .vol, .e2e and HEYEX XML exports."""

import shutil

import numpy as np
import pytest

from engine import Refusal, Spacing, read_case
from tests.support.exports import make_raster_lines, write_e2e, write_vol
from tests.support.inspection import read_single_scan


def make_radial_lines(count):
    """Return (x0, y0, x1, y1) lines in mm through (5, 5), half a radian apart."""
    angles = np.arange(count) / 2
    return [(5 - np.cos(a), 5 - np.sin(a), 5 + np.cos(a), 5 + np.sin(a)) for a in angles]


def format_image_element(image_type, name, context):
    return (
        f"<Image><ImageType><Type>{image_type}</Type></ImageType>"
        f"<OphthalmicAcquisitionContext>{context}</OphthalmicAcquisitionContext>"
        f"<ImageData><ExamURL>file:///C:\\export\\{name}</ExamURL></ImageData></Image>"
    )


def write_heyex_export(write_image, stack, laterality):
    """Write a localiser, the slices and the XML file that lists them. Return the XML's path."""
    xml_path = write_image("export/IR.tif", np.eye(100, dtype=np.uint8) * 255).with_name("exam.xml")
    scale = "<ScaleX>0.1</ScaleX><ScaleY>0.1</ScaleY>"
    images = [format_image_element("LOCALIZER", "IR.tif", scale)]
    for name, pixels, (x0, y0, x1, y1) in zip("FBDACE", stack, make_raster_lines(6), strict=True):
        path = write_image(f"export/{name}.tif", pixels)
        context = "<ScaleX>0.02</ScaleX><ScaleY>0.0039</ScaleY>" + "".join(
            f"<{tag}><Coord><X>{x}</X><Y>{y}</Y></Coord></{tag}>"
            for tag, x, y in (("Start", x0, y0), ("End", x1, y1))
        )
        images.append(format_image_element("OCT", path.name, context))
    xml_path.write_text(
        "<HEDX><BODY><Patient><LastName>CANARY</LastName><Study><Series>"
        f"<Laterality>{laterality}</Laterality>{''.join(images)}"
        "</Series></Study></Patient></BODY></HEDX>"
    )
    return xml_path


def test_a_vol_raster_gives_its_pixels_eye_direction_and_spacing(tmp_path, stack):
    scan = read_single_scan(write_vol(tmp_path / "a.vol", stack, make_raster_lines(6)))
    assert abs(scan.pixels.astype(int) - stack).max() <= 1
    assert (scan.eye, scan.pattern, scan.geometry.slice_direction) == ("OS", "raster", "up")
    assert scan.spacing == Spacing(3.87, 20, 100)


def test_a_vol_file_with_intersecting_lines_is_radial(tmp_path, stack):
    scan = read_single_scan(write_vol(tmp_path / "a.vol", stack, make_radial_lines(6), pattern=0))
    assert (scan.pattern, scan.spacing.slice) == ("radial", None)


def test_each_e2e_series_has_its_own_eye_and_no_lateral_spacing(tmp_path, stack):
    series = [(1, b"L", stack, make_raster_lines(6)), (1, b"R", stack[:4], make_radial_lines(4))]
    left, right = read_case(write_e2e(tmp_path / "a.e2e", series)).scans
    assert (left.eye, left.pattern, right.eye, right.pattern) == ("OS", "raster", "OD", "radial")
    assert abs(left.pixels.astype(int) - stack).max() <= 1
    assert left.spacing == Spacing(3.87)


def test_an_e2e_file_with_two_patients_is_refused(tmp_path, stack):
    series = [(1, b"L", stack, make_raster_lines(6)), (2, b"R", stack[:4], make_radial_lines(4))]
    with pytest.raises(Refusal, match="more than one patient"):
        read_case(write_e2e(tmp_path / "a.e2e", series))


def test_an_incomplete_e2e_series_is_read_and_its_missing_slices_are_listed(tmp_path, stack):
    series = [(1, b"L", stack[:4], make_raster_lines(4)), (1, b"R", stack, make_raster_lines(6))]
    case = read_case(write_e2e(tmp_path / "a.e2e", series, missing_count=5))
    assert [(scan.eye, len(scan.pixels)) for scan in case.scans] == [("OS", 4), ("OD", 6)]
    assert "5 of the series' 9 slices" in case.omissions[0].message


@pytest.mark.parametrize(("laterality", "expected_eye"), [("R", "OD"), ("", None)])
def test_a_heyex_xml_export_gives_its_slice_order_eye_and_spacing(
    write_image, tmp_path, stack, laterality, expected_eye
):
    xml_path = write_heyex_export(write_image, stack, laterality)
    directory = xml_path.parent
    archive_path = shutil.make_archive(tmp_path / "a", "zip", directory)
    for paths in (xml_path, directory, list(directory.iterdir()), archive_path):
        (scan,) = read_case(paths).scans
        assert np.array_equal(scan.pixels, stack)
        assert (scan.eye, scan.spacing) == (expected_eye, Spacing(3.9, 20, 100))
        assert scan.geometry.slice_direction == "up"
    (directory / "D.tif").unlink()
    case = read_case(directory)
    assert (case.scans[0].pattern, case.omissions[0].code) == ("uneven", "missing")
