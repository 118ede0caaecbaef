"""The real programs that we are compared with. Each `by_…` runs a tree's export on rows."""

import ctypes
import datetime
import functools
import multiprocessing
import shutil
import sqlite3
import subprocess
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import psycopg
import pytest

import exactree
from exactree.model.dataset import Dataset


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def import_lightgbm():
    try:
        import lightgbm
    except OSError:
        pytest.skip("LightGBM needs the system's OpenMP library", allow_module_level=True)
    return lightgbm


def records(rows):
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


def _dates_as_text(rows):
    cells = [[str(v) if type(v) is datetime.date else v for v in r.values()] for r in records(rows)]
    return pd.DataFrame(cells, columns=rows.columns, dtype=object)


def codes(tree, rows):
    columns = Dataset.within(tree.domain, rows, tree.domain.by_name, False).columns
    return np.column_stack([columns[name] for name in tree.domain.by_name])


def run_onnx(content, matrix):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options)
    return session.run(None, {session.get_inputs()[0].name: matrix})


def run_onnx_on_frame(content, rows):
    """Each column is an input, and a gap in text is the word nan."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options)
    kinds = {"tensor(float)": "float32", "tensor(int64)": "int64", "tensor(string)": object}
    kinds["tensor(double)"] = "float64"
    inputs = {}
    for given in session.get_inputs():
        column = rows[[given.name]]
        column = column.fillna("nan") if given.type == "tensor(string)" else column
        inputs[given.name] = column.to_numpy(kinds[given.type])
    return session.run(None, inputs)


@functools.cache
def _java_process():
    """A JVM takes over its process's signals, which other tests need."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run_pmml(text, rows):
    """By JPMML, the reference evaluator."""
    program("java")
    return _java_process().submit(_run_jpmml, text, _dates_as_text(rows)).result(timeout=300)


def _run_jpmml(text, rows):
    from jpmml_evaluator import make_evaluator

    evaluator = make_evaluator(text.encode())
    target = str(evaluator.getTargetFields()[0].getName())
    answers = evaluator.evaluateAll(rows.astype(object), parallelism=1)
    assert "errors" not in answers, answers["errors"].dropna().iloc[0]
    return answers[target].tolist()


def try_pmml(text, rows):
    """None for a row on which JPMML fails, or has no prediction."""
    program("java")
    return _java_process().submit(_try_jpmml, text, rows).result(timeout=300)


def _try_jpmml(text, rows):
    from jpmml_evaluator import make_evaluator

    answers = make_evaluator(text.encode()).evaluateAll(rows, parallelism=1)
    return [row.get("y", row.get("prediction")) for row in records(answers)] or [None] * len(rows)


def predictions(model, rows):
    """None for a row that the model refuses."""
    answers = []
    for row in records(rows):
        try:
            answers += model.predict({name: [cell] for name, cell in row.items()}).tolist()
        except exactree.InputError:
            answers.append(None)
    return answers


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def run_sql(expression, rows):
    names, rows = ", ".join(map(_quoted, rows.columns)), _dates_as_text(rows)
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({names})")
    places = ", ".join("?" * rows.shape[1])
    database.executemany(f"INSERT INTO t VALUES ({places})", [[*r.values()] for r in records(rows)])
    return [label for (label,) in database.execute(f"SELECT {expression} FROM t ORDER BY rowid")]


def by_sqlite(tree, rows, **options):
    return run_sql(exactree.export(tree, format="sql", **options), rows)


def by_postgresql(url, tree, rows, **options):
    """Each column gets the type that its values have."""
    kinds = {bool: "boolean", int: "bigint", float: "float8", datetime.date: "date", str: "text"}
    values = [list(row.values()) for row in records(rows)]
    columns = []
    for name, *column in zip(rows.columns, *values, strict=True):
        kind = next((kinds[type(value)] for value in column if value is not None), "float8")
        columns.append(f"{_quoted(name)} {kind}")
    expression = exactree.export(tree, format="sql", **options)
    with psycopg.connect(url) as database:
        database.execute(f"CREATE TEMPORARY TABLE t (row_order int, {', '.join(columns)})")
        with database.cursor().copy("COPY t FROM STDIN") as copy:
            for at, row in enumerate(values):
                copy.write_row([at, *row])
        found = database.execute(f"SELECT {expression} FROM t ORDER BY row_order").fetchall()
    return [float(value) if isinstance(value, Decimal) else value for (value,) in found]


def by_python(tree, rows, **options):
    module = {}
    exec(exactree.export(tree, format="python", **options), module)
    return list(map(module["predict"], records(rows)))


def by_gcc(tree, rows, **options):
    source = exactree.export(tree, format="c", **options)
    flags = (
        "-std=c99 -Wall -Wextra -pedantic -Werror -Wno-overlength-strings -shared -fPIC -xc - -o"
    )
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "tree.so"
        subprocess.run([program("gcc"), *flags.split(), library], input=source.encode(), check=True)
        predict = ctypes.CDLL(library).exactree_predict
    kinds = {
        "const char *": ctypes.c_char_p,
        "double ": ctypes.c_double,
        "long long ": ctypes.c_int64,
    }
    [predict.restype] = [kinds[kind] for kind in kinds if f"\n{kind}exactree_predict(" in source]
    labels = [predict((ctypes.c_double * len(row))(*row)) for row in codes(tree, rows)]
    return [label.decode() if isinstance(label, bytes) else label for label in labels]


def by_onnx_runtime(tree, rows, **options):
    return (
        run_onnx(exactree.export(tree, format="onnx", **options), codes(tree, rows))[0]
        .ravel()
        .tolist()
    )


def by_jpmml(tree, rows, **options):
    return run_pmml(exactree.export(tree, format="pmml", **options), rows)


def by_scikit_learn(tree, rows, **options):
    with warnings.catch_warnings(action="ignore"):
        estimator = exactree.export(tree, format="sklearn", **options)
        return estimator.predict(pd.DataFrame(codes(tree, rows), columns=rows.columns)).tolist()


EXACT = (by_sqlite, by_python, by_gcc, by_onnx_runtime, by_jpmml)
