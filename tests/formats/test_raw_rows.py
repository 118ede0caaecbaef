"""Every export, in its real consumer, reads a user's rows as `predict` does."""

import csv
from functools import partial

import pandas as pd
import pytest

import exactree
from benchmarks.postgres import Postgres, postgres_folder
from exactree.formats.tables import read_table
from tests import consumers
from tests.formats.messy_tables import KINDS, messy

pytestmark = pytest.mark.filterwarnings("ignore:column .* (has|have)")
RAW = ["adult", "ames", "cells", "churn-synthetic", "credit", "german", "lending"]


@pytest.fixture(scope="module")
def runners():
    if postgres_folder() is None:
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        in_postgresql = partial(consumers.by_postgresql, server.url)
        yield {
            "Python": consumers.by_python,
            "SQLite": partial(consumers.by_sqlite, dialect="sqlite"),
            "standard SQL in SQLite": consumers.by_sqlite,
            "PostgreSQL": partial(in_postgresql, dialect="postgresql"),
            "standard SQL in PostgreSQL": in_postgresql,
            "C": consumers.by_gcc,
            "ONNX Runtime": consumers.by_onnx_runtime,
            "JPMML": consumers.by_jpmml,
        }


def assert_all_agree(runners, tree, rows, expected, **options):
    for name, run in runners.items():
        assert run(tree, rows, **options) == expected, f"{name} differs on\n{tree}"


@pytest.mark.parametrize("seed", range(2 * len(KINDS)))
def test_exports_agree_with_predict_on_later_rows_of_a_messy_table(runners, seed):
    X, y, options, later = messy(seed)
    tree = exactree.fit(X, y, penalty=0.002, max_depth=3, threads=1, **options).tree
    assert tree.size > 0
    assert_all_agree(runners, tree, later, tree.predict(later).tolist())
    if seed % 2 or tree.task == "regression":
        assert_all_agree(runners, tree, later, tree.apply(later).tolist(), returns="leaf")
    else:
        shares = pytest.approx(tree.predict_proba(later)[:, -1].tolist(), abs=1e-7)
        assert_all_agree(runners, tree, later, shares, returns="probability")


@pytest.mark.parametrize("name", RAW)
def test_exports_agree_with_predict_on_held_out_rows_of_a_real_table(
    runners, shared, name, tmp_path
):
    header, *lines = (shared / "data" / "raw" / f"{name}.csv").read_text().splitlines()
    for part, some in (("seen", lines[:200]), ("later", lines[-150:])):
        (tmp_path / part).write_text("\n".join([header, *some]))
    table = read_table(tmp_path / "seen")
    X, y = table.split_off(table.headers[-1])
    options = {"task": "regression"} if name == "ames" else {"class_weight": "balanced"}
    tree = exactree.fit(X, y, penalty=0.001, max_depth=3, bins=4, threads=1, **options).tree
    expected = tree.predict(read_table(tmp_path / "later")).tolist()
    assert len(set(expected)) > 1
    assert_all_agree(runners, tree, pd.read_csv(tmp_path / "later"), expected)
    with (tmp_path / "later").open() as file:
        as_text = pd.DataFrame(csv.DictReader(file), dtype=object)
    assert_all_agree({key: runners[key] for key in ("Python", "SQLite")}, tree, as_text, expected)
