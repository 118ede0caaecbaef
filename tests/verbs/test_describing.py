import numpy as np

from exactree import fit, parse
from exactree.formats.tables import read_table
from exactree.model.table import as_table
from exactree.verbs.describing import describe


def test_columns_are_described_as_the_automatic_fit_reads_them():
    lines = (f"{at},2024-01-{1 + at % 28:02},{at % 3 or ''},{at * 1.5}" for at in range(40))
    table = read_table("\n".join(["user_id,day,rooms,price", *lines]).encode())
    found = describe(table, head=2, skip=3)
    assert found.head == [[3, "2024-01-04", None, 4.5], [4, "2024-01-05", 1, 6.0]]
    user, day, rooms, price = found.columns
    assert (day.type, day.min, day.max) == ("date", "2024-01-01", "2024-01-28")
    assert (rooms.missing, rooms.values, rooms.task) == (14, [1, 2], "classification")
    assert (user.left_out, price.task) == ("it is an id", "regression")
    chosen = fit(*table.split_off("price"), max_leaves=2).chosen
    assert (chosen["ignore"], chosen["types"]) == (["user_id"], {"day": "date"})


def test_a_column_that_cannot_be_read_does_not_hide_the_others():
    found = describe(as_table({"mixed": [1, "a"], "far": [np.inf, 1.0], "fine": ["a", "b"]}))
    assert [column.type for column in found.columns] == [None, None, "categorical"]
    assert found.head[0] == [1, "inf", "a"]


def test_with_a_model_the_rows_are_its_features_in_its_own_values():
    table = read_table(b"other,Smoker\n5,yes\n6,no\n")
    found = describe(table, parse("smoker(1,0)"))
    assert ([column.name for column in found.columns], found.head) == (
        ["smoker"],
        [[True], [False]],
    )


def test_a_description_prints_its_columns_and_then_its_first_rows():
    table = read_table(b"age,buys\n23,no\n,yes\n41,yes\n")
    lines = str(describe(table, head=1)).splitlines()
    assert (lines[0], lines[-3:]) == ("3 rows", ["", "age\tbuys", "23\tno"])
    assert ["1 missing" in line for line in lines[1:3]] == [True, False]
    assert str(describe(table, head=0)).splitlines() == lines[:3]
