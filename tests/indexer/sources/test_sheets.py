import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from borso.errors import InvalidInput, TooLarge
from indexer.sources.tables import read_table

COLUMNS = ["File", "Number", "Title"]
ROWS = [["a.jpg", "0012", "Café, 1794–1869"], ["b.jpg", "1976.310", 'The "Œuvre"; a|b']]


def written(rows, delimiter=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end).writerows(rows)
    return text.getvalue()


CLEAN = written([COLUMNS, *ROWS])
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Excel in Europe": written([COLUMNS, *ROWS], ";", "\r\n").encode("cp1252"),
    "tabs and old line ends": written([COLUMNS, *ROWS], "\t", "\r").encode(),
    "Unicode text": written([COLUMNS, *ROWS], "\t").encode("utf-16"),
    "stated separator": ("sep=;\n" + written([COLUMNS, *ROWS], ";")).encode(),
    "title": ("Prints, drawings; and maps\n\n" + CLEAN).encode(),
    "padded title and details": ("Report,,\nExported:,today,\n,,\n" + CLEAN).encode(),
    "empty rows": written([COLUMNS, [], ROWS[0], ["", " ", ""], ROWS[1], []]).encode(),
    "empty columns": written([["", *row, ""] for row in [COLUMNS, *ROWS]]).encode(),
    "spaces": written([[f" {cell} " for cell in row] for row in [COLUMNS, *ROWS]]).encode(),
    "decomposed accents": CLEAN.replace("é", "e\u0301").encode(),
    "repeated header": written([COLUMNS, ROWS[0], COLUMNS, ROWS[1]]).encode(),
}


def read(folder, content, **options):
    (folder / "sheet.csv").write_bytes(content)
    return read_table(folder / "sheet.csv", **options)


@pytest.mark.parametrize("way", SAVED)
def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path, way):
    table = read(tmp_path, SAVED[way])
    assert (table.columns, table.rows, table.problems) == (COLUMNS, ROWS, [])


def test_another_encoding_can_be_named(tmp_path):
    assert read(tmp_path, "file,名\na.jpg,鼎".encode("gbk"), encoding="gbk").rows == [
        ["a.jpg", "鼎"]
    ]


def test_null_short_rows_and_unnamed_or_repeated_columns(tmp_path):
    table = read(tmp_path, b",file,note,Note\n0,a.jpg,NULL,x\n1,b.jpg\n")
    assert table.columns == ["Column 1", "file", "note", "Note (2)"]
    assert table.rows == [["0", "a.jpg", "", "x"], ["1", "b.jpg", "", ""]]


def test_a_row_whose_cells_have_shifted_is_reported_not_misread(tmp_path):
    table = read(tmp_path, b"file,title,year\na.jpg,Blake, Robert,1790\nb.jpg,Job,1826\n")
    assert table.rows == [["b.jpg", "Job", "1826"]]
    assert [problem.item for problem in table.problems] == ["sheet.csv row 2"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n,,\n", "is empty"),
        (
            b'file,title\na.jpg,"Open\nb.jpg,Two\n',
            "quotation mark in the row that starts on line 2",
        ),
        ("file,title\na.jpg,汉龙虎纹铜镜\nb.jpg,春秋铜饰件".encode("gbk"), "--encoding"),
        (b"a.jpg,One\nb.jpg,Two\n", "no row of column names"),
        (b"\xd0\xcf\x11\xe0....", "save it as plain XLSX"),
    ],
)
def test_what_cannot_be_read_names_its_cause(tmp_path, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(tmp_path, content)


def test_a_sheet_past_a_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("indexer.sources.tables.MAX_CELLS", 8)
    with pytest.raises(TooLarge, match="8 cells"):
        read(tmp_path, CLEAN.encode())
    with pytest.raises(TooLarge):
        read(tmp_path, CLEAN.encode(), max_bytes=20)


def test_a_workbook_reads_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Objects")
    sheet.append(["Inventory of 1990"])
    sheet.append([])
    sheet.append([None, "File", "Number", "Acquired"])
    sheet.append([None, "a.jpg", 12, datetime.date(1990, 1, 2)])
    sheet.append([None, "b.jpg", 1976.31, 1850])
    sheet.append([None, "c.jpg", "007", "#N/A"])
    sheet["C4"].number_format, sheet["C5"].number_format = "0000", "0.000"
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert table.columns == ["File", "Number", "Acquired"]
    assert table.rows == [
        ["a.jpg", "0012", "1990-01-02"],
        ["b.jpg", "1976.310", "1850"],
        ["c.jpg", "007", ""],
    ]


cells = st.text('ab é,;|"\n\t1', max_size=8).map(str.strip)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_any_cells_survive_any_separator(tmp_path_factory, values, delimiter):
    rows = [[f"{n}.jpg", *pair] for n, pair in enumerate(values)]
    content = written([COLUMNS, *rows], delimiter).encode()
    assert read(tmp_path_factory.getbasetemp(), content).rows == rows
