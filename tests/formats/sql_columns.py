"""Random features, and the columns in which each database may store them."""

import datetime
import math
import unicodedata
from dataclasses import replace
from typing import NamedTuple

from hypothesis import strategies as st

from exactree.formats.models import as_model

KINDS = ["integer", "real", "boolean", "date", "words", "words", "numbers", "truths"]
NAMES = ["x", "monthly income", "Größe", 'a"b', "order", "`c`", "blanks", "text1", "cell2", "u"]
PADS = [""] * 8 + [" ", "  ", "\t", "\r\n", "\u00a0", "\u3000", "\x85", "\u2003"]
GAPS = ["", "NA", "n/a", "NULL", "NaN", "?", "\\N", "None", "-", ".", "—", "missing"]
TRUTHS = ["true", "FALSE", "t", "F", "Yes", "no", "y", "N", "1", "0", "0.7", "0.5"]
WORDS = [
    ["gold", "Gold", "tin", "it's", "a\\b", "two words", 'q"', "%"],
    ["Ñan", "Liège", "Liege", "木", "straße", "strasse", "😀", "😁", "NA", "null"],
    ["04", "07", "11", "1.50", "x1", "-3", "1e3", "0", "1"],
    ["4", "04", "5", "9007199254740993", "9007199254740992"],
    ["yes", "no", "maybe", "True", "1"],
    ["ab  ", "ab", " c", "d   ", ""],
    ["2024-01-31", "2023-12-01", "never"],
]
NUMBERS = [[0, 1, 12, 36, -1, 200], [0.1, 0.2, 0.3, 2.5, 1e-7], [2**53, 2**53 + 1, 7]]
DAYS = [datetime.date(2023, 12, 30) + datetime.timedelta(days=step) for step in range(6)]

# By database, the types that hold each kind of cell
TYPES = {
    "sqlite": {
        "text": ["", "TEXT", "TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM", "NUMERIC"],
        "double": ["", "REAL", "NUMERIC"],
        "integer": ["", "INTEGER", "REAL"],
        "truth": ["BOOLEAN"],
        "date": ["DATE"],
        "time": ["TIMESTAMP"],
    },
    "postgresql": {
        "text": ["text", "varchar(60)", "char(30)", "text COLLATE any_case", "enum"],
        "double": ["float8", "numeric", "measure"],
        "single": ["real", "numeric(12, 3)"],
        "integer": ["bigint", "numeric(30, 2)"],
        "truth": ["boolean"],
        "date": ["date"],
        "time": ["timestamp", "timestamptz"],
    },
    "mysql": {
        "text": [
            "text",
            "varchar(60)",
            "char(30)",
            "varchar(60) COLLATE utf8mb4_unicode_ci",
            "enum",
        ],
        "double": ["double"],
        "single": ["float", "decimal(12, 3)"],
        "integer": ["bigint", "decimal(30, 2)"],
        "truth": ["boolean", "bit(1)", "bit(9)"],
        "date": ["date"],
        "time": ["datetime"],
    },
}


class Column(NamedTuple):
    name: str
    type: str
    cells: list


def padded(random, text):
    return random.choice(PADS) + text + random.choice(PADS)


def _numeric(random, kind):
    """The feature, its thresholds, and its cells by their kind."""
    if kind == "integer":
        cuts = [random.choice([-2, 0, 1, 36, 2**31, 2**52]) for _ in range(3)]
        whole = [cut + step for cut in cuts for step in (-1, 0, 1)]
        cells = {"integer": whole, "double": [*map(float, whole)], "text": [*map(str, whole)]}
        return {}, cuts, cells | {"truth": [False, True]}
    short = [round(random.uniform(-3, 3), random.randint(0, 3)) for _ in range(3)]
    cuts = [*short, 0.5, random.gauss(0, 1) * 10.0 ** random.randint(-18, 18)]
    around = [math.nextafter(cut, way) for cut in cuts for way in (-math.inf, cut, math.inf)]
    texts = [form.format(number) for number in short for form in ("{}", "{:+}", "{:e}", "{:.5f}")]
    cells = {"double": around, "single": short, "text": texts, "integer": [-1, 0, 1, 2]}
    return {}, cuts, cells | {"truth": [False, True]}


def _categorical(random, kind):
    if kind == "words":
        pool = random.choice(WORDS)
    else:
        pool = [False, True] if kind == "truths" else random.choice(NUMBERS)
    values = random.sample(pool, random.randint(2, len(pool)))
    texts = [*map(str, pool), "boat", "3rd", "1-5", "4", "1.0", "12.0", "true", "N", "GOLD"]
    cells = {"text": texts + [unicodedata.normalize("NFD", text) for text in map(str, pool)]}
    if kind != "words" or any(value.isdigit() for value in values):
        cells["integer"] = [0, 1, 4, 7, 11, 12, 36, -3, 1000, 2**53, 2**53 + 1]
        cells["single"] = [0.0, 1.0, 0.1, 0.2, 0.3, 1.5, 2.5, 4.0, 36.0]
        cells["double"] = [*cells["single"], 1e-7, 0.1 + 0.2]
    if kind != "words" or {"yes", "no", "True", "1"} & {*values}:
        cells["truth"] = [False, True]
    if pool is WORDS[-1]:
        cells["date"] = [datetime.date(2024, 1, 31), datetime.date(2023, 12, 1), DAYS[0]]
    feature = {"type": "categorical", "values": values}
    if kind != "truths" and random.random() < 0.3:
        feature["unseen_as"] = values[-1]
    return feature, None, cells


def _described(random, kind):
    if kind in ("integer", "real"):
        return _numeric(random, kind)
    if kind == "boolean":
        numbers = [0.0, 1.0, 0.5, 0.6, -1.0]
        cells = {"text": TRUTHS, "truth": [False, True], "integer": [0, 1, 2], "double": numbers}
        return {}, None, cells
    if kind == "date":
        times = [datetime.datetime(*day.timetuple()[:3], hour) for day in DAYS for hour in (0, 23)]
        texts = [value.isoformat() for value in (*DAYS, *times)]
        return {}, [*map(str, DAYS)], {"date": DAYS, "time": times, "text": texts}
    return _categorical(random, kind)


def _test(random, feature, cuts):
    test = {"feature": feature["name"]}
    if feature["missing"]:
        if random.random() < 0.2:
            return test | {"is_missing": True}
        test["missing_as"] = random.random() < 0.5
    if cuts:
        return test | {"le": random.choice(cuts)}
    if values := feature.get("values"):
        return test | {"in": random.sample(values, random.randint(1, len(values) - 1))}
    return test


def _column(random, database, name, cells, height):
    kind = random.choice([kind for kind in ("text", *cells) if kind in TYPES[database]])
    pool = [*cells[kind], None]
    if kind == "text":
        pool = [text and padded(random, text) for text in pool * 2 + random.sample(GAPS, 5)]
    if kind in ("single", "double") and database == "postgresql":
        pool.append(math.nan)
    return Column(name, random.choice(TYPES[database][kind]), random.choices(pool, k=height))


@st.composite
def trees_and_columns(draw, database, kinds=KINDS, height=30):
    """Each leaf of the tree has its own number for a label."""
    random = draw(st.randoms(use_true_random=True))
    features, tests, columns = [], [], []
    for name in random.sample(NAMES, draw(st.integers(1, 2))):
        kind = draw(st.sampled_from(kinds))
        stated, cuts, cells = _described(random, kind)
        features.append({"name": name, "type": kind, "missing": random.random() < 0.7} | stated)
        tests += [_test(random, features[-1], cuts) for _ in range(3)]
        columns.append(_column(random, database, name, cells, height))
    nodes, leaves = [{"label": 0}], [0]
    for test in random.sample(tests, len(tests)):
        at = leaves.pop(random.randrange(len(leaves)))
        nodes[at] = test | {"if_true": len(nodes), "if_false": len(nodes) + 1}
        leaves += [len(nodes), len(nodes) + 1]
        nodes += [{"label": len(nodes)}, {"label": len(nodes) + 1}]
    document = {"format": "exactree/1", "features": features, "nodes": nodes}
    tree = as_model(document)
    # A fitted tree's domain is open, and only an import has a value that stands for the unseen.
    if random.random() < 0.7 and not any("unseen_as" in feature for feature in features):
        tree = replace(tree, domain=replace(tree.domain, is_open=True))
    return tree, columns
