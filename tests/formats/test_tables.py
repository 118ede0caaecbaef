import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import exactree
from exactree.formats.tables import read_table
from exactree.model.columns.inference import infer
from exactree.verbs import VERBS

LOANS = Path(__file__).parents[2] / "examples" / "loans.csv"
HEADER = ("size", "town", "count", "sold")
ROWS = [(1.5, "Besançon", 1200, True), (None, "a, b", 7, False), (-0.25, None, None, True)]
CLEAN = 'size,town,count,sold\n1.5,Besançon,1200,true\n,"a, b",7,false\n-0.25,,,true\n'
SEMICOLONS = "size;town;count;sold\n1,5;Besançon;1.200;TRUE\n;a, b;7;FALSE\n-0,25;;;TRUE\n"


def rewritten(**dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(csv.reader(io.StringIO(CLEAN)))
    return text.getvalue()


def workbook():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet()
        for at, row in enumerate([("Sales",), (), HEADER, *ROWS]):
            sheet.write_row(at + 1, 1, row)
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet(content)
    return content.getvalue()


ARFF = """% A comment
@relation sales
@attribute size real
@attribute town {Besançon, 'a, b'}
@attribute count integer
@attribute sold {TRUE, FALSE}
@data
1.5,Besançon,1200,TRUE
?,'a, b',7,FALSE
-0.25,?,?,TRUE
"""

FORMS = {
    "clean": CLEAN,
    "tabs": rewritten(delimiter="\t"),
    "bars": rewritten(delimiter="|"),
    "all quoted": rewritten(quoting=csv.QUOTE_ALL),
    "old Mac lines": rewritten(lineterminator="\r"),
    "decimal comma": SEMICOLONS,
    "declared separator": "sep=;\r\n" + SEMICOLONS,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": "Sales, by town\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", ", ").replace("a,  b", "a, b"),
    "gap words": CLEAN.replace("\n,", "\nNA,").replace(",,,", ",null,-,"),
    "NaN": CLEAN.replace(",,,", ",,NaN,"),
    "truth words": CLEAN.replace("true", "Yes", 1).replace("true", "Y").replace("false", "no"),
    "thousands": CLEAN.replace("1200", '"$1,200"'),
    "repeated header": CLEAN.replace("\n-0", "\nsize,town,count,sold\n-0"),
    "units": CLEAN.replace("sold\n", "sold\n(m),-,[pieces],\n"),
    "signs as units": CLEAN.replace("sold\n", "sold\n%,,$,\n"),
    "totals": CLEAN + "Total,,1207,\n",
    "full-width digits": CLEAN.replace("1.5", "１．５"),
    "accent apart": CLEAN.replace("ç", "c\u0327"),
    "Excel": workbook(),
    "Parquet": parquet(),
    "ARFF": ARFF,
}


def read(content):
    return read_table(content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_reads_the_same(form):
    assert json.dumps(read(FORMS[form]).to_dict()) == json.dumps({"columns": HEADER, "rows": ROWS})


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("zip\n01234\n99501\n", ("zip",), [("01234",), ("99501",)]),
        ("x\n1,5\n2,25\n", ("x",), [(1.5,), (2.25,)]),
        ('x\n1\n""\n2\n', ("x",), [(1,), (None,), (2,)]),
        ("1,2.5\n3,4.5\n", None, [(1, 2.5), (3, 4.5)]),
        (",a\n0,None\n1,b\n", ("x0", "a"), [(0, "None"), (1, "b")]),
        ("a,b\n9007199254740993,1.234\n,2.345\n", ("a", "b"), [(2**53 + 1, 1.234), (None, 2.345)]),
        ('a,b\n"x\ny",5" nail\n', ("a", "b"), [("x\ny", '5" nail')]),
        ("a,b\n", ("a", "b"), []),
        ("op,y\nmax,a\nmin,b\nsum,c\n", ("op", "y"), [("max", "a"), ("min", "b"), ("sum", "c")]),
        ("op,n\nsum,1\nmin,2\nsum,3\n", ("op", "n"), [("sum", 1), ("min", 2), ("sum", 3)]),
        ("op,n\nmax,1\nmin,2\nsum,4\n", ("op", "n"), [("max", 1), ("min", 2), ("sum", 4)]),
    ],
)
def test_cells_keep_their_meaning(text, columns, rows):
    assert read(text).to_dict() == {"columns": columns, "rows": rows}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3: has 2 values"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: has 3 values"),
        ('a,b\n1,2\n3,"x\n4,5\n', "line 3: a quote is left open"),
        ("a;b\n1,234;x\n2,345;y\n", 'column "a", row 1: the comma in "1,234"'),
        ('{"a": [1, 2]}', "this is JSON, not a table"),
        (ARFF + "1,Paris,2,TRUE\n", "line 11: not valid ARFF: bad nominal value"),
        (b"\x1f\x8b\x08\x00", "uncompressed"),
        (parquet()[:-20], "not a Parquet file"),
        (workbook()[:200], "not an Excel workbook"),
    ],
    ids=range(10),
)
def test_a_faulty_table_is_refused_with_its_cause(content, message):
    with pytest.raises(exactree.InputError, match=message):
        read(content)


def test_a_late_fraction_or_word_types_the_whole_column():
    table = read("a,b\n" + "1,1\n" * 500 + "1.5,x\n")
    assert [f.type for f in infer(table).domain.features] == ["real", "categorical"]


def test_a_column_declared_categorical_keeps_its_gap_words():
    X = read("region,y\nNA,1\nEU,0\nNA,1\n,0\n")
    assert infer(X).domain.features[0].values == ("EU",)
    options = {"target": "y", "penalty": 0.01, "types": {"region": "categorical"}}
    tree = VERBS["fit"].call({"data": X, **options}).tree
    assert tree.domain.features[0].values == ("EU", "NA")
    assert tree.predict(X).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_dataframes_are_typed_like_files(frame):
    days = np.array(["2024-01-02", "2024-03-04"], "datetime64[D]")
    data = infer(frame({"a": ["Yes", "no"], "b": ["F", "M"], "c": [3, 4], "d": days}))
    kinds = [feature.type for feature in data.domain.features]
    assert kinds == ["boolean", "categorical", "integer", "categorical"]
    assert data.domain.features[3].values == ("2024-01-02", "2024-03-04")


@pytest.mark.parametrize(
    ("name", "values", "warning"),
    [
        ("n", list(range(5, 25)), "row id"),
        ("customer_id", list(range(0, 200, 10)), "row id"),
        ("who", [f"user {at}" for at in range(20)], "row id"),
        ("age", [*map(str, range(19)), "old"], 'row 20 has "old"'),
        ("day", ["01/02/2024", "03/04/2024"] * 10, "dates"),
        ("town", ["Mons", "MONS."] * 10, "count as different"),
        ("paid", list(range(0, 200, 10)), None),
    ],
)
def test_a_doubtful_column_gets_a_warning(name, values, warning):
    warnings = infer({name: values}).domain.warnings
    assert [warning in text for text in warnings] == [True] * (warning is not None)


def test_a_column_is_found_under_another_spelling_unless_that_is_ambiguous():
    tree = exactree.parse("owns_home(1,0)")
    assert tree.predict(read("Owns Home,x\nyes,1\nno,1\n")).tolist() == [1, 0]
    assert tree.predict({"OWNS_HOME": [0], "owns_home": [1]}).tolist() == [1]
    with pytest.raises(exactree.InputError, match="no column"):
        tree.predict({"OWNS_HOME": [0], "Owns home": [1]})


def test_fit_says_how_it_typed_each_column():
    lines = LOANS.read_text(encoding="utf-8").splitlines()
    numbered = "\n".join(f"{at or 'id'},{line}" for at, line in enumerate(lines))
    command = "-m exactree fit - --target decision --penalty 0.05 --max-depth 1 --json"
    run = subprocess.run(
        [sys.executable, *command.split()], input=numbered.encode(), capture_output=True, check=True
    )
    said = run.stderr.decode()
    assert "integer columns: id, age\nreal columns: income (with gaps)\n" in said
    [warning] = json.loads(run.stdout)["tree"]["meta"]["warnings"]
    assert f"warning: {warning}" in said
    assert '"id" looks like a row id' in warning


def book_of(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return content.getvalue()


@pytest.mark.parametrize(
    "sheets",
    [
        {"Cover": [("Sales in 2024",), (), ("Made by the shop",)], "Data": [HEADER, *ROWS]},
        {"About": [("Author", "Shop"), ("Draft",)], "Data": [HEADER, *ROWS]},
        {"Data": [HEADER, *ROWS], "Notes": [("Sizes are in metres",)]},
        {"Data": [("Source", "till", "Year", "2024"), (), HEADER, *ROWS]},
    ],
)
def test_a_workbook_s_table_is_found_behind_covers_and_notes(sheets):
    assert read(book_of(**sheets)).to_dict() == {"columns": HEADER, "rows": ROWS}


def test_a_sheet_is_chosen_by_name_and_a_refusal_lists_the_others():
    content = book_of(Old=[("a", "b"), (1, 2)], New=[("a", "c"), (3, 4)])
    assert read_table(content, sheet="new").to_dict()["rows"] == [(3, 4)]
    with pytest.raises(exactree.InputError, match='`sheet` can name "New"'):
        read_table(content).split_off("c")
    with pytest.raises(exactree.InputError, match='the workbook has "Old", "New"'):
        read_table(content, sheet="Later")


@pytest.mark.parametrize("sign", "$£")
def test_dollars_and_pounds_have_commas_between_thousands(sign):
    assert read(f'a,b\n"{sign}27,426",x\n"{sign}1,000",y\n').columns[0].tolist() == [27426, 1000]


def test_a_repeated_name_is_numbered_unless_the_columns_are_the_same():
    table = read("a,b,a,b\n1,x,2,x\n3,y,4,y\n")
    assert table.headers == ("a", "b", "a.1")
    with pytest.warns(UserWarning, match='the next is read as "a.1"'):
        assert exactree.parse("a(yes,no)").predict(read("a,a\n1,0\n")).tolist() == ["yes"]
    with pytest.raises(exactree.InputError, match='2 columns are named "a"'):
        table.split_off("a")


def test_arff_has_dates_ranges_and_integers_with_decimals():
    attributes = ['d date "dd/MM/yyyy"', "n integer [0,9]", "r integer"]
    header = "".join(f"@attribute {line}\n" for line in attributes)
    table = read(f"@relation t\n{header}@data\n01/02/2024,3,1.5\n?,4,2\n")
    assert table.to_dict()["rows"] == [("2024-02-01", 3, 1.5), (None, 4, 2.0)]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("Dear team\nPlease find the table attached.\nBest wishes\n", "prose"),
        ('[{"a": 1}, {"a": 2}]', "JSON"),
        ("<!DOCTYPE html><title>Sign in</title>", "a web page"),
        ('<?xml version="1.0"?><PMML/>', "XML"),
        ("%PDF-1.7\n", "a PDF"),
    ],
)
def test_what_is_no_table_is_told_so_and_what_is_accepted(content, kind):
    with pytest.raises(exactree.InputError, match=f"this is {kind}, not a table; a table is CSV"):
        read(content)


@pytest.mark.parametrize("form", ["clean", "tabs", "decimal comma", "Excel", "Parquet", "ARFF"])
def test_a_table_is_no_model(form):
    with pytest.raises(exactree.InputError, match="this is a table, not a model; a model is"):
        exactree.parse(FORMS[form])
