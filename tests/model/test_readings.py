"""A table is read as people keep it, and a tree reads new rows as it read its own."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import exactree
from exactree import InputError
from exactree.formats.tables import read_table
from exactree.model.outline import column_types
from exactree.model.table import as_column, as_table
from exactree.problem.fit.options import FitOptions
from exactree.solver.fit.automatic.columns import reading_of

STEPS = range(60)
Y = ["low"] * 30 + ["high"] * 30
DAYS = [datetime.date(2021, 1, 5) + datetime.timedelta(17 * step) for step in STEPS]
MINUTES = pd.date_range("2024-05-06 11:30", periods=60, freq="min")
MONTHS = pd.period_range("2020-01", periods=60, freq="M")

# A rising column, then new values that are low and high, and whether SQL can read it.
COLUMNS = {
    "percent": ([f"{step * 1.5}%" for step in STEPS], "9,5 %", "100%", False),
    "day first": ([f"{day:%d/%m/%Y}" for day in DAYS], "11/02/2022", "02/11/2022", False),
    "month first": ([f"{day:%m/%d/%y}" for day in DAYS], "2/11/22", "11/2/22", False),
    "year first": ([f"{day:%y/%m/%d}" for day in DAYS], "22/02/28", "23/01/01", False),
    "births": ([f"5/13/{(45 + step) % 100:02}" for step in STEPS], "1/2/40", "1/2/08", False),
    "months": (list(MONTHS.strftime("%Y-%m")), "2019-06", "2031-01", False),
    "named months": (list(MONTHS.strftime("%b-%y")), "Dec-19", "April 2031", False),
    "periods": (pd.Series(MONTHS), "2019Q4", "Q1 2031", False),
    "moments": (pd.Series(MINUTES), "2024-05-06 9:00 AM", datetime.datetime(2024, 5, 6, 13), False),
    "stamps": ([f"{day}T09:{day.day:02}Z" for day in DAYS], "2020-01-01", "2031-01-01 08:00", True),
    "times": (pl.Series(list(MINUTES.time)), "12:10 AM", datetime.time(12, 10), False),
    "days": (pd.Series(pd.to_timedelta(STEPS, "D")), "-3 days", np.timedelta64(99, "D"), False),
    "minutes": (
        pl.Series(list((MINUTES - MINUTES[0]).to_pytimedelta())),
        "0:05:00",
        "2 days",
        False,
    ),
    "decimals": (pl.Series([Decimal(step) / 4 for step in STEPS]), Decimal("0.1"), 99, True),
    "word in numbers": (["ask", *(f"{step}.5" for step in STEPS[1:])], "ask", 99, False),
    "word in dates": (["unknown", *map(str, DAYS[1:])], "unknown", "2031-01-01", False),
}


def chosen_for(X, y):
    return reading_of(as_table(X), y, FitOptions.of(), {})


@pytest.mark.parametrize("name", COLUMNS)
def test_a_saved_tree_reads_new_rows_as_it_read_its_own(name):
    values, low, high, is_exported = COLUMNS[name]
    X = {"c": values}
    result = exactree.fit(X, Y, penalty=0.01, certificate=True, **chosen_for(X, Y)[0])
    tree = exactree.parse(exactree.export(result.tree))
    assert (tree.size, tree.predict(X).tolist()) == (1, Y)
    assert [tree.predict({"c": [value]})[0] for value in (low, high)] == ["low", "high"]
    assert exactree.verify(result.certificate).optimal
    assert exactree.verify(result.certificate, data={"c": values, "y": Y}).optimal
    assert exactree.minimize(tree).tree.predict(X).tolist() == Y
    if is_exported:
        assert "CASE" in exactree.export(tree, format="sql")
        return
    for format in ("sql", "python", "pmml"):
        with pytest.raises(InputError, match=f'column "c": .* the {format} export cannot'):
            exactree.export(tree, format=format)


@pytest.mark.parametrize(
    ("name", "test"),
    [("percent", "c ≤ 44.25%"), ("times", "c ≤ 11:59:30"), ("days", "c ≤ 29.5 days")],
)
def test_a_threshold_is_shown_with_its_unit(name, test):
    assert str(exactree.fit({"c": COLUMNS[name][0]}, Y, penalty=0.01).tree).startswith(test)


def test_a_row_in_the_other_order_is_refused():
    tree = exactree.fit({"c": COLUMNS["day first"][0]}, Y, penalty=0.01, types={"c": "date"}).tree
    with pytest.raises(InputError, match=r"row 1: .* not a date with the day first"):
        tree.predict({"c": ["02/13/2022"]})


def test_dates_that_do_not_show_their_order_need_a_type():
    X = {"c": list(MONTHS.strftime("01/%m/%Y"))}
    assert "may have the day or the month first" in chosen_for(X, Y)[1][0]
    tree = exactree.fit(X, Y, penalty=0.01, types={"c": "day_first_date"}).tree
    assert str(tree).startswith("c ≤ 2022-06-16")


def test_polars_and_pandas_keep_the_clock_of_their_zone():
    times = pd.date_range("2024-02-29 23:00", periods=1, tz="America/Los_Angeles")
    same = pl.Series(list(times.to_pydatetime())).dt.convert_time_zone("America/Los_Angeles")
    assert [as_column(each)[0][:13] for each in (pd.Series(times), same)] == ["2024-02-29T23"] * 2


@pytest.mark.parametrize(
    ("name", "first", "step", "is_left_out"),
    [
        *((name, 5000, 7, True) for name in ("CUSTOMERID", "userid", "ID_CLIENT")),
        *((name, 5000, 7, False) for name in ("AMOUNT_PAID", "acid", "bid")),
        *(("year", 1950, 1, False), ("built", 1950, 1, False), ("age", 18, 1, False)),
        *(("id", 1950, 1, True), ("row", 1, 1, True)),
    ],
)
def test_only_ids_are_left_out(name, first, step, is_left_out):
    chosen, _ = chosen_for({name: [first + step * at for at in STEPS]}, Y)
    assert chosen["ignore"] == ([name] if is_left_out else [])


def test_a_scale_with_a_word_stays_categories():
    assert chosen_for({"c": ["1", "2", "more"] * 20}, Y)[0]["types"] == {}


def test_a_stray_word_is_named():
    assert '"ask" for a missing value' in chosen_for({"c": COLUMNS["word in numbers"][0]}, Y)[1][1]
    with pytest.raises(InputError, match='target, row 1: "ask" is not a number'):
        chosen_for({"c": list(STEPS)}, COLUMNS["word in numbers"][0])


def test_a_target_that_is_declared_categorical_has_labels():
    X, codes = {"c": list(STEPS)}, [step % 26 for step in STEPS]
    assert chosen_for(X, codes)[0]["task"] == "regression"
    assert chosen_for(X, pd.Series(codes, dtype="category"))[0]["task"] == "classification"


def test_a_column_that_is_left_out_is_not_said_to_have_gaps():
    tree = exactree.fit({"id": list(STEPS), "c": list(STEPS)}, Y, penalty=0.01, ignore="id").tree
    assert list(column_types(tree.domain.features)) == ["integer columns: c", "unused columns: id"]


def test_a_date_before_other_text_is_no_date():
    assert chosen_for({"c": [f"{day} called back" for day in DAYS]}, Y)[0]["ignore"] == ["c"]


def test_a_spreadsheet_error_among_numbers_is_a_gap():
    table = read_table(b"a,b\n1.5,x\n#DIV/0!,y\n2,z\n")
    np.testing.assert_array_equal(table.columns[0], [1.5, np.nan, 2])


def test_types_names_a_column_in_any_case():
    tree = exactree.fit({"Joined": DAYS}, Y, penalty=0.01, types={"joined": "date"}).tree
    assert tree.domain.by_name["Joined"].type == "date"


def test_a_stray_word_is_found_in_a_column_whose_type_is_given():
    given, table = {"types": {"c": "date"}}, as_table({"c": COLUMNS["word in dates"][0]})
    chosen, _ = reading_of(table, Y, FitOptions.of(**given), given)
    assert (chosen["types"], chosen["missing_words"]) == ({"c": "date"}, {"c": ["unknown"]})
