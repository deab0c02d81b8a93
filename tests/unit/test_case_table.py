"""Parsing the CSV table that assigns files to cases."""

import pytest

from engine import Refusal
from engine.io import read_files
from engine.io.case_table import read_table


@pytest.mark.parametrize(
    "text",
    [
        "case,file,eye\n007,a.png,OS\n",
        "\ufeffCase;File;Eye\r\n007;a.png;left\r\n;;\r\n",
        'Clinic list\n\nfile, note, CASE, eye\n.\\a.png, "x, y", 007 , L\n',
        'case,file,eye,note\n007,a.png,OS,"two\nlines, and a comma"\n',
        "case\tfile\teye\n007\ta.png\tO.S.",
    ],
)
def test_every_csv_dialect_gives_the_same_case(write_image, tmp_path, oedema, text):
    write_image("a.png", oedema)
    (tmp_path / "cases.csv").write_text(text, encoding="utf-8", newline="")
    table = read_table(tmp_path / "cases.csv")
    assert list(table.cases) == ["007"]
    assert [scan.eye for scan in read_files(table.list_files("007")).scans] == ["OS"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"patient,file\n1,a.png", "'case' and 'file'"),
        (b"case,file\n1,a.png\n,b.png", "line 3 names no case"),
        (b"case,file\nBerg, Anna,a.png", "more cells"),
        (b"case,file,eye,Eye\n1,a.png,OD,OS", "twice"),
        (b"case,file\nM\x81ller,a.png", "UTF-8"),
        (b'case,file,note\na,a.png,"see\nb,b.png,\n', "line 2 opens a quote"),
        (b'case,file,note\na,a.png,\nb,b.png,"see\nc,c.png,5"\nd,d.png,', "line 3 opens a quote"),
        (b'case;file\na;"a.png\nb;b.png\n', "line 2 opens a quote"),
        (b"case,file\n", "no cases"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "cases.csv").write_bytes(content)
    with pytest.raises(Refusal, match=cause):
        read_table(tmp_path / "cases.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_table_is_read_in_each_encoding_that_excel_writes(tmp_path, encoding):
    (tmp_path / "cases.csv").write_text("case;file\nMüller;a.png\n", encoding)
    assert list(read_table(tmp_path / "cases.csv").cases) == ["Müller"]
