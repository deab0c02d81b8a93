"""A table of cases may be an Excel workbook."""

import openpyxl
import pytest

from engine import Refusal
from engine.io.cohort import read_cohort


def test_a_workbook_is_read_from_the_sheet_with_the_header(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet()
    for row in ([], ["Case ", "FILE", "Truth"], [17, "a.png"], [], [17, "b.png", "DME"]):
        sheet.append(row)
    workbook.save(tmp_path / "cases.XLSX")
    table = read_cohort(tmp_path / "cases.XLSX")
    assert ([row.line for row in table.cases["17"]], table.get_truth("17")) == ([3, 5], "DME")
    (tmp_path / "truncated.xlsx").write_bytes((tmp_path / "cases.XLSX").read_bytes()[:999])
    with pytest.raises(Refusal, match="not a readable"):
        read_cohort(tmp_path / "truncated.xlsx")
