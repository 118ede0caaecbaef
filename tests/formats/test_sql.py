"""SQL gives what `predict` gives on the rows that a client reads from the same table."""

import contextlib
import datetime
import json
import math
import sqlite3
from decimal import Decimal

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from psycopg import sql as composing

import exactree
from benchmarks.postgres import Postgres, postgres_folder
from tests.effort import settings_for
from tests.formats.sql_columns import Column, trees_and_columns
from tests.mariadb import MariaDB, mariadb_programs
from tests.random_models import random_tree

pytestmark = pytest.mark.filterwarnings("ignore:column .* (has|have)")


def quoted(name, mark='"'):
    return mark + name.replace(mark, 2 * mark) + mark


def rows_of(columns):
    return list(enumerate(zip(*(column.cells for column in columns), strict=True)))


def members(column):
    return sorted({"member", *column.cells} - {None})


def in_sqlite(columns, expression):
    """Each row as a client reads it, with the expression's value last. So do the next two."""
    names = ", ".join(quoted(column.name) for column in columns)
    typed = ", ".join(f"{quoted(column.name)} {column.type}" for column in columns)
    rows = [[str(v) if isinstance(v, datetime.date) else v for v in r] for _, r in rows_of(columns)]
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({typed})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(columns))})", rows)
        return database.execute(f"SELECT {names}, {expression} FROM t ORDER BY rowid").fetchall()


@pytest.fixture(scope="module")
def postgresql():
    if postgres_folder() is None:
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server, psycopg.connect(server.url, prepare_threshold=None) as database:
        settings = "provider = icu, locale = 'und-u-ks-level1', deterministic = false"
        database.execute(f"CREATE COLLATION any_case ({settings}); CREATE DOMAIN measure AS float8")
        database.commit()

        def run(columns, expression):
            with database.transaction(force_rollback=True):
                typed = ["n int"]
                for at, column in enumerate(columns):
                    if (kind := column.type) == "enum":
                        listed = ", ".join(map(composing.quote, members(column)))
                        database.execute(f"CREATE TYPE {(kind := f'enum{at}')} AS ENUM ({listed})")
                    typed.append(f"{quoted(column.name)} {kind}")
                database.execute(f"CREATE TEMPORARY TABLE t ({', '.join(typed)})")
                with database.cursor().copy("COPY t FROM STDIN") as copy:
                    for at, row in rows_of(columns):
                        copy.write_row([at, *row])
                names = ", ".join(quoted(column.name) for column in columns)
                return database.execute(
                    f"SELECT {names}, {expression} FROM t ORDER BY n"
                ).fetchall()

        yield run


def mysql_literal(value):
    if isinstance(value, str | datetime.date):
        return f"_utf8mb4 X'{str(value).encode().hex()}'"
    return "NULL" if value is None else f"{value:.17e}" if type(value) is float else str(value)


@pytest.fixture(scope="module")
def mysql():
    if mariadb_programs() is None:
        pytest.skip("MariaDB is not installed")
    with MariaDB() as server:

        def run(columns, expression):
            typed, read = ["n int"], []
            for column in columns:
                name, kind = quoted(column.name, "`"), column.type
                if kind == "enum":  # it drops a member's trailing spaces
                    listed = sorted({member.rstrip(" ") for member in members(column)})
                    listed = ", ".join(f"X'{member.encode().hex()}'" for member in listed)
                    kind = f"enum({listed}) COLLATE utf8mb4_bin"
                typed.append(f"{name} {kind}")
                cell = f"{name} + 0" if kind.startswith("bit") else name
                read.append(f"HEX(JSON_ARRAY({cell}))")
            rows = (", ".join(map(mysql_literal, (at, *row))) for at, row in rows_of(columns))
            lines = server.run(
                f"CREATE TEMPORARY TABLE t ({', '.join(typed)}) ENGINE = Aria;"
                f"INSERT INTO t VALUES ({'), ('.join(rows)});"
                f"SELECT {', '.join(read)}, HEX(JSON_ARRAY({expression})) FROM t ORDER BY n;"
            )
            assert not [line for line in lines if line.startswith("Warning")]
            cells = ([bytes.fromhex(cell) for cell in line.split("\t")] for line in lines)
            return [[json.loads(cell, parse_float=Decimal)[0] for cell in row] for row in cells]

        yield run


@pytest.fixture(scope="module")
def sqlite():
    return in_sqlite


def plain(cell):
    if isinstance(cell, Decimal):
        return int(cell) if cell.is_finite() and cell == cell.to_integral() else float(cell)
    return cell


def compare(run, dialect, tree, columns):
    """Gives the SQL's answers for the rows that `predict` takes."""
    found = run(columns, exactree.export(tree, format="sql", dialect=dialect))
    assert len(found) == len(columns[0].cells)
    answers = []
    for *cells, answer in found:
        row = {column.name: [plain(cell)] for column, cell in zip(columns, cells, strict=True)}
        try:
            [expected] = tree.predict(row).tolist()
        except exactree.InputError:
            continue
        assert answer == expected, f"{row} in {[column.type for column in columns]} under\n{tree}"
        answers.append(answer)
    return answers


@pytest.mark.parametrize("database", ["sqlite", "postgresql", "mysql"])
@settings_for(120)
@given(data=st.data())
def test_a_dialect_agrees_with_predict_on_any_column(request, database, data):
    compare(request.getfixturevalue(database), database, *data.draw(trees_and_columns(database)))


@settings_for(80)
@given(trees_and_columns("sqlite"))
def test_standard_sql_agrees_with_predict_in_sqlite(case):
    compare(in_sqlite, "standard", *case)


@settings_for(80)
@given(case=trees_and_columns("postgresql"))
def test_standard_sql_agrees_with_predict_in_postgresql_or_fails_on_a_type(postgresql, case):
    tree, columns = case
    # Only the dialect can override a collation, and see the padding of every CHAR(n).
    columns = [c._replace(type=c.type.removesuffix(" COLLATE any_case")) for c in columns]
    if any(feature.unseen_as for feature in tree.domain.features):
        columns = [c._replace(type=c.type.replace("char(30)", "text")) for c in columns]
    try:
        compare(postgresql, "standard", tree, columns)
    except psycopg.Error:
        if not {"enum", "boolean", "date"} & {column.type for column in columns}:
            raise


def fitted(values, labels, **options):
    return exactree.fit({"x": values * 4}, list(labels) * 4, penalty=0.01, **options).tree


NUMBERS = [1.0, 3.0, 7.0, 9.0, None], "aabba"
CASES = {
    "NaN is a gap": ("postgresql", NUMBERS, "float8", [9.0, math.nan], "ba"),
    "a float32 is its digits": ("postgresql", ([0.0, 0.2], "ab"), "real", [0.1, 0.11], "ab"),
    "a boolean is a number": ("postgresql", ([0.0, 0.9], "ab"), "boolean", [True, False], "ba"),
    "a bit is a boolean": ("mysql", ([True, False], "ab"), "bit(1)", [False, True], "ba"),
    "an enum is its text": ("mysql", NUMBERS, "enum", ["10", "2"], "ba"),
    "a gap word is not 0": ("mysql", (NUMBERS[0], "aabbb"), "text", ["0", "n/a"], "ab"),
    "accents count": ("mysql", (["ná", "u", "v", None], "aaab"), "text", ["na", "ná"], "ba"),
    "case counts": ("mysql", (["u", "U", "v"], "abb"), "char(2)", ["u", "U", "u"], "aba"),
    "all padding goes": ("sqlite", (["u", "v", "w"], "abb"), "", ["\tu\u2003", "v"], "ab"),
    "a number is its code": ("sqlite", (["01", "02", "03"], "abb"), "", [1, 1.0, "1"], "aab"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_cell_is_read_as_predict_reads_it(request, name):
    database, training, kind, cells, labels = CASES[name]
    run, columns = request.getfixturevalue(database), [Column("x", kind, cells)]
    assert compare(run, database, fitted(*training), columns) == list(labels)


@pytest.mark.parametrize("database", ["sqlite", "postgresql", "mysql"])
def test_the_expression_can_stand_inside_another(request, database):
    expression = exactree.export(fitted(*NUMBERS), format="sql", dialect=database)
    run, columns = request.getfixturevalue(database), [Column("x", "float8", [1.0, 9.0, 8.0])]
    count = f"(SELECT COUNT(*) FROM (SELECT 2 AS x UNION SELECT 8) AS s WHERE {expression} = 'b')"
    assert [row[-1] for row in run(columns, f"CASE {expression} WHEN 'b' THEN {count} END")] == [
        None, 1, 1
    ]  # fmt: skip


@pytest.mark.parametrize("dialect", ["standard", "sqlite", "postgresql", "mysql"])
def test_a_column_is_read_once_however_often_it_is_tested(dialect):
    small, large = (
        exactree.export(random_tree(size, 2), format="sql", dialect=dialect) for size in (15, 40)
    )
    assert small.partition("\nEND\n")[2] == large.partition("\nEND\n")[2] != ""
    assert "(" not in large.partition("\nEND\n")[0].removeprefix("(SELECT")
