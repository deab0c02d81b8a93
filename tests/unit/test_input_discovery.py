"""Finding input files in directories, zip archives and DICOM file sets."""

import zipfile

import openpyxl
import pydicom
import pytest
from openpyxl.drawing.image import Image as WorksheetImage
from pydicom.fileset import FileSet

from engine import Refusal, read_case
from tests.support.exports import write_dicom
from tests.support.inspection import list_codes


def test_a_directory_is_read_in_natural_order_and_other_files_are_listed(
    write_image, tmp_path, oedema
):
    write_image("10.png", oedema[:, :300])
    write_image("2.png", oedema[:, :200])
    (tmp_path / "CANARY.xml").write_text("<patient/>")
    case = read_case(tmp_path)
    assert [scan.pixels.shape[2] for scan in case.scans] == [200, 300]
    assert len(case.omissions) == 1
    assert "CANARY" not in case.omissions[0].message


def test_a_directory_without_a_usable_image_is_refused(tmp_path):
    with pytest.raises(Refusal, match="no usable B-scan"):
        read_case(tmp_path)
    (tmp_path / "Thumbs.db").write_text("x")
    with pytest.raises(Refusal, match="no usable B-scan"):
        read_case(tmp_path)


def test_a_zip_member_is_not_extracted_to_the_path_in_its_name(tmp_path, stack, write_image):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(write_image("in/a.png", stack[0]), "a.png")
        archive.writestr(f"../..{tmp_path}/escaped", "x")
    assert len(read_case(tmp_path / "a.zip").scans) == 1
    assert not (tmp_path / "escaped").exists()


def test_a_zip_is_refused_by_the_size_in_its_central_directory(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.png", "x")
        archive.filelist[0].file_size = 2**33
    with pytest.raises(Refusal, match=r"a.zip: .*4096 MB"):
        read_case(tmp_path / "a.zip")


def test_a_dicomdir_resolves_to_its_files_and_is_listed_as_metadata(tmp_path, stack):
    tags = {"StudyDate": "20260101", "StudyTime": "1200", "StudyID": "1", "StudyInstanceUID": "1.2"}
    path = write_dicom(tmp_path / "a", stack, SeriesNumber=1, InstanceNumber=1, **tags)
    file_set, directory = FileSet(), tmp_path / "file_set"
    file_set.add(pydicom.dcmread(path))
    file_set.write(directory)
    for paths in (directory / "DICOMDIR", directory, list(directory.iterdir())):
        case = read_case(paths)
        assert (len(case.scans), list_codes(case.omissions)) == (1, ["metadata"])


def test_an_image_in_a_workbook_is_not_read_as_a_scan(write_image, tmp_path, healthy, oedema):
    write_image("case/a.png", healthy)
    workbook = openpyxl.Workbook()
    workbook.active.add_image(WorksheetImage(write_image("other.png", oedema)))
    workbook.save(tmp_path / "case/list.xlsx")
    case = read_case(tmp_path / "case")
    assert (len(case.scans), list_codes(case.omissions)) == (1, ["office_document"])
    with pytest.raises(Refusal, match="office document"):
        read_case(tmp_path / "case/list.xlsx")
