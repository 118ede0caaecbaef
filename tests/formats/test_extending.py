"""Columns are added to a table file, and nothing else in it changes."""

import datetime
import io

import polars as pl
import pytest
import python_calamine
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree import InputError
from exactree.formats.tables import read_table
from exactree.formats.tables.extending import extended


def text_with(text, **columns):
    return extended(text.encode(), columns).content.decode("utf-8-sig")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\r\n007,1.10\r\nNA,2", "a,b,new\r\n007,1.10,0.5\r\nNA,2,1"),
        ("a;b\n1,50;x\n2,25;y\n", "a;b;new\n1,50;x;0,5\n2,25;y;1\n"),
        ("1,2\n3,4\n", "1,2,0.5\n3,4,1\n"),
        ("a\nx\ny\n", "a,new\nx,0.5\ny,1\n"),
        ('a,b\n"x\r\ny",1\n\n=1+1,2,,\n', 'a,b,new\n"x\r\ny",1,0.5\n\n=1+1,2,1\n'),
        ("sep=|\na|b\nx|1\ny|2\n", "sep=|\na|b|new\nx|1|0.5\ny|2|1\n"),
        (
            "Loans\n\nname,kg,n\n-,(kg),-\nx,1,1\nname,kg,n\ny,2,1\nTotal,3,2\n",
            "Loans\n\nname,kg,n,new\n-,(kg),-,\nx,1,1,0.5\nname,kg,n,\ny,2,1,1\nTotal,3,2,\n",
        ),
    ],
)
def test_each_row_gets_its_own_cell_however_the_file_is_laid_out(text, expected):
    assert text_with(text, new=[0.5, 1]) == expected


CELLS = st.text('ab 01.,;"\n=é', max_size=5)


@settings(max_examples=150)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_the_file_reads_back_as_the_table_and_the_new_column(rows, separator):
    quoted = (['"' + cell.replace('"', '""') + '"' for cell in row] for row in rows)
    lines = [["id", "left", "right"], *([f"r{at}", *row] for at, row in enumerate(quoted))]
    content = "".join(separator.join(line) + "\n" for line in lines).encode()
    try:
        before = read_table(content).to_dict()
    except InputError:
        return  # such as a comma that may mark decimals or thousands
    new = [f"n{at}" for at in range(len(before["rows"]))]
    after = read_table(extended(content, {"new": new}).content).to_dict()
    assert after["columns"] == (*before["columns"], "new")
    assert after["rows"] == [(*row, cell) for row, cell in zip(before["rows"], new, strict=True)]


def test_an_added_cell_is_never_a_formula_and_its_name_hides_no_column():
    assert text_with("a,new\nx,1\n", new=["=1,2"]) == 'a,new,new 2\nx,1,"\'=1,2"\n'


def test_a_column_of_another_length_is_refused():
    with pytest.raises(InputError, match="has 1 values, but the table has 2 rows"):
        text_with("a,b\nx,1\ny,2\n", new=[1])


def test_a_workbook_keeps_its_title_and_the_type_of_each_cell():
    rows = [["Loans"], [], ["id", "day", "note"], ["000123", datetime.date(2024, 2, 29), "=1+1"]]
    content = io.BytesIO()
    with xlsxwriter.Workbook(
        content, {"strings_to_formulas": False, "default_date_format": "d/m/yy"}
    ) as book:
        sheet = book.add_worksheet("april")
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    ending, saved = extended(content.getvalue(), {"new": [0.25]})
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(saved))
    cells = book.get_sheet_by_name("april").to_python()
    assert (ending, cells[0][0], cells[2:]) == (
        "xlsx",
        "Loans",
        [[*rows[2], "new"], [*rows[3], 0.25]],
    )


def test_parquet_keeps_its_types():
    frame, content = (
        pl.DataFrame({"id": [2**63 - 1], "n": pl.Series([1], dtype=pl.Int8)}),
        io.BytesIO(),
    )
    frame.write_parquet(content)
    saved = pl.read_parquet(extended(content.getvalue(), {"new": ["a"]}).content)
    assert saved.equals(frame.with_columns(new=pl.lit("a")))
    assert saved.schema["n"] == pl.Int8


@pytest.mark.parametrize("data", ["753.10,x\n% a note\n0,y\n", "{0 753.10,1 x}\n{1 y}\n"])
def test_arff_gets_an_attribute(data):
    head = "@relation r\n@attribute a numeric\n@attribute b {x,y}\n@data\n"
    saved = extended((head + data).encode(), {"the label": ["é, no", "b"]}).content
    assert b"753.10" in saved
    assert read_table(saved).to_dict() == {
        "columns": ("a", "b", "the label"),
        "rows": [(753.1, "x", "é, no"), (0, "y", "b")],
    }
