"""Laterality, spacing, scan pattern and slice order from DICOM tags."""

import pytest

from engine import Refusal, Spacing, read_case
from tests.support.exports import (
    PIXEL_MEASURES,
    make_dataset,
    make_raster_lines,
    make_sequence,
    write_dicom,
    write_vol,
)
from tests.support.inspection import get_slice_indices, list_patterns, read_single_scan


def make_frame_positions(z_coordinates):
    """Return a PerFrameFunctionalGroupsSequence with one position in mm for each frame."""
    return [
        make_dataset(PlanePositionSequence=make_sequence(ImagePositionPatient=[0, 0, z]))
        for z in z_coordinates
    ]


def write_series(directory, stack, slice_indices, **tags):
    """Write one instance for each slice, with file names that sort in a different order."""
    tags |= {"SeriesInstanceUID": "1.2.3", "SharedFunctionalGroupsSequence": PIXEL_MEASURES}
    for name, index in zip("fbdace", slice_indices, strict=False):
        write_dicom(directory / name, stack[[index]], InstanceNumber=index + 9, **tags)


def test_the_header_gives_eye_spacing_scanner_and_slice_order(tmp_path, stack):
    order = [0, 2, 1, 3, 5, 4]
    shared_groups = make_sequence(
        PixelMeasuresSequence=PIXEL_MEASURES[0].PixelMeasuresSequence,
        PlaneOrientationSequence=make_sequence(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        FrameAnatomySequence=make_sequence(FrameLaterality="L"),
    )
    path = write_dicom(
        tmp_path / "scan_OD.dcm",
        stack[order],
        SharedFunctionalGroupsSequence=shared_groups,
        PerFrameFunctionalGroupsSequence=make_frame_positions(index / 8 for index in order),
    )
    case = read_case(path, spacing=Spacing(9, 9))
    (scan,) = case.scans
    assert (scan.eye, scan.eye_source, scan.scanner) == ("OS", "header", "Acme Scope")
    assert (scan.header_spacing, scan.spacing) == (Spacing(3.9, 11.7, 125), Spacing(9, 9, 125))
    assert get_slice_indices(scan) == sorted(order)
    assert (scan.geometry.column_direction, scan.geometry.slice_direction) == ("right", "up")
    assert "header that says OS; its name says OD" in case.warnings[0]
    assert "its own axial spacing of 3.9 µm. Yours, 9 µm, was used" in case.warnings[1]
    assert read_single_scan(od=path).eye == "OD"


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"SeriesDescription": "circinate exudates"}, [("raster", 6)]),
        ({"SeriesDescription": "Circle-raster"}, [("raster", 6)]),
        ({"ProtocolName": "MaculaRadial"}, [("radial", 6)]),
        ({"ScanPatternTypeCodeSequence": make_sequence(CodeValue="128285")}, [("circle", 1)] * 6),
        ({"ScanPatternTypeCodeSequence": make_sequence(CodeValue="128281")}, [("line", 1)] * 6),
    ],
)
def test_the_scan_pattern_comes_from_codes_and_whole_words(tmp_path, stack, tags, expected):
    assert list_patterns(write_dicom(tmp_path / "a", stack, **tags)) == expected


def test_a_secondary_captures_placeholder_spacing_is_unknown(tmp_path, stack):
    path = write_dicom(tmp_path / "a", stack[:1], Modality="OT", PixelSpacing=[1, 1])
    assert read_single_scan(path).spacing == Spacing()
    assert read_single_scan(path, spacing=Spacing(4, 11, 30)).spacing == Spacing(4, 11)


@pytest.mark.parametrize("spacing_mm", [0.002, 0.02])
def test_a_converters_placeholder_spacing_is_unknown(tmp_path, stack, spacing_mm):
    measures = make_sequence(PixelSpacing=[spacing_mm] * 2, SliceThickness=0.2)
    path = write_dicom(
        tmp_path / "a",
        stack,
        SharedFunctionalGroupsSequence=make_sequence(PixelMeasuresSequence=measures),
        PerFrameFunctionalGroupsSequence=make_frame_positions(index / 5 for index in range(6)),
    )
    assert read_single_scan(path).spacing == Spacing()


def test_a_series_is_ordered_by_its_headers_and_split_by_eye(tmp_path, stack):
    write_series(tmp_path / "a", stack, range(6), ImageLaterality="R")
    write_series(tmp_path / "copy", stack, range(6), ImageLaterality="R")
    write_series(tmp_path / "b", stack, (0, 1, 2, 4, 5), ImageLaterality="L")
    right, left = read_case(tmp_path).scans
    assert (right.eye, get_slice_indices(right), right.spacing.slice) == ("OD", [*range(6)], 50)
    assert (left.eye, left.pattern, left.spacing.slice) == ("OS", "uneven", None)


def test_a_localiser_is_attached_to_the_scan_that_references_it(tmp_path, stack, left_eye):
    write_dicom(tmp_path / "a", left_eye[None, :200, :400, 1], Modality="OP", SOPInstanceUID="1.5")
    case = read_case(tmp_path)
    assert (len(case.localisers), case.pictures) == (1, ())
    frame_groups = [
        make_dataset(
            OphthalmicFrameLocationSequence=make_sequence(
                ReferenceCoordinates=[row, 100, row, 300], ReferencedSOPInstanceUID="1.5"
            )
        )
        for row in range(50, 110, 10)
    ]
    write_dicom(tmp_path / "b", stack, PerFrameFunctionalGroupsSequence=frame_groups)
    case = read_case(tmp_path)
    assert not case.localisers
    assert case.scans[0].geometry.lines[0].tolist() == [0.25, 0.25, 0.75, 0.25]
    assert case.scans[0].geometry.slice_direction == "down"


@pytest.mark.parametrize("tags", [{"PatientID": "CANARY-2"}, {"PatientName": "CANARY^JOHN"}])
def test_two_patients_are_refused_without_their_names(tmp_path, stack, tags):
    write_dicom(tmp_path / "a", stack)
    write_dicom(tmp_path / "b", stack, PatientName="jane canary")
    write_vol(tmp_path / "c.vol", stack, make_raster_lines(6))
    assert len(read_case(tmp_path).scans) == 3
    write_dicom(tmp_path / "d", stack, **tags)
    with pytest.raises(Refusal, match="another patient") as error:
        read_case(tmp_path)
    assert "CANARY" not in str(error.value)


def test_different_study_dates_give_a_warning_without_the_dates(tmp_path, stack):
    for date in ("20260101", "20260601"):
        write_dicom(tmp_path / date, stack[:1], StudyDate=date)
    (warning,) = read_case(tmp_path).warnings
    assert "2 different dates" in warning
    assert "2026" not in warning
