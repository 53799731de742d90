"""CSV tables as people and spreadsheets save them."""

import pytest

from selfsim import FileError
from selfsim.files.sheets import read_sheet
from selfsim.files.tables import csv_text

CLEAN = "image,site,C_1_1\na.png,Zürich,1.5\nb.png,007,-2\n"


@pytest.fixture
def sheet(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_sheet(tmp_path / "t.csv", **options or {"required": [("path", "image")]})

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1.5", "1,5"),
        "Our cases,,\n,,\n" + CLEAN.replace("\n", ",,\n,,,,\n"),
        CLEAN.replace(",", " , ").replace("image", "IMAGE").replace("C_1_1", "c 1 1"),
        CLEAN.replace("007", '="007"').replace("b.png", "image,site,C_1_1\n# a note\nb.png"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(sheet, tmp_path, text, encoding):
    rows = [(r.path("path"), r["site"], r.number("C_1_1")) for r in sheet(text, encoding)]
    assert rows == [(tmp_path / "a.png", "Zürich", 1.5), (tmp_path / "b.png", "007", -2)]


def test_our_own_tables_read_back(sheet):
    names = ["=1+1.png", "'a.png", "-1", "-a", 'a, "b"\nc', "Domańska 東京"]
    assert [row["path"] for row in sheet(csv_text([["path"], *zip(names)]))] == names


@pytest.mark.parametrize(
    "text",
    ["1.5,2\n3,4\n", "x;y\n1,5;2\n3;4\n", "leaf\n 1.5   2\n 3   4\n", "1,5\t2\t\n3\t4\t\n"],
)
def test_numbers_need_no_header(sheet, text):
    points = [(row.number("0"), row.number("1")) for row in sheet(text, numeric=True)]
    assert points == [(1.5, 2), (3, 4)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "column path"),
        ("file,x\na,1", "column path"),
        ("PK\3\4\0\0\0\1\0", "not text|column path"),
        ("image,x,X\na,1,2", "two columns named X"),
        ("image,x\na,1\nb,1,5", "line 3: it has more cells"),
        ('image,x\na,1\n"b,2\nc,3', "line 3: .* not closed"),
        ("image;x\na;1,234", "line 2: x is 1,234, which may be thousands"),
        ("image;x\na;0,5\nb;1.234", "line 3: x is 1.234, which may be thousands"),
        ("image,x\na,n/a", "line 2: x is 'n/a'"),
    ],
)
def test_what_is_unclear_is_refused_by_line(sheet, text, cause):
    with pytest.raises(FileError, match=cause):
        [row.number("x") for row in sheet(text)]
