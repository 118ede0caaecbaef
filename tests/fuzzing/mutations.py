"""Damaged copies of valid files. A parser may read one or refuse it, and do nothing else."""

import contextlib
import functools
import json
import random
import re
from pathlib import Path

import exactree
from exactree.formats.solver_answer import true_variables
from exactree.formats.tables import read_table
from exactree.model.columns.inference import infer

EXAMPLES = Path(__file__).parents[2] / "examples"
WORDS = [
    *b"0 1 -1 2 3 0.5 1e999 -1e999 1e308 NaN nan null true [] {} [[]] 99999999999999999999".split(),
    *b'"" "a" " , ; ( ) < > = % 2147483647 1,234 \\ud800'.split(),
    *(b"", b" ", b"\n", b"\r", b"\t", b"\0", b"\xff", "é".encode()),
]
VALUES = [
    None,
    True,
    0,
    -1,
    1,
    2,
    0.5,
    10**30,
    1e308,
    float("nan"),
    "",
    "a",
    "7",
    [],
    [0],
    [[]],
    {},
]
_TOKEN = re.compile(rb'"[^"\n]*"|[\w.+-]+|.', re.DOTALL)


def _boosters(library):
    from tests.probes import with_categories

    X, y = with_categories(0, 2, list("abc"))
    if library == "xgboost":
        import xgboost

        options = {"n_estimators": 2, "max_depth": 2, "enable_categorical": True, "n_jobs": 1}
        return xgboost.XGBClassifier(**options).fit(X, y).get_booster()
    from tests.consumers import import_lightgbm

    options = {"n_estimators": 2, "num_leaves": 4, "verbose": -1, "n_jobs": 1}
    return import_lightgbm().LGBMClassifier(**options, zero_as_missing=True).fit(X, y).booster_


def _dated_regression():
    X = {"day": ["2024-01-01", "2024-03-01"] * 2, "paid": ["yes", "yes", "no", "no"]}
    options = {"task": "regression", "types": {"day": "date"}, "sample_weight": [1, 2, 1, 1]}
    return exactree.fit(X, [1, 2, 3, 5], penalty=0.001, **options).tree


@functools.cache
def samples(parser):
    tree = (EXAMPLES / "loans.json").read_bytes()
    match parser:
        case "tree-file":
            from tests.formats.test_exporters import random_tree

            forest = exactree.export(_boosters("xgboost"))
            later = (random_tree("text", 4), _dated_regression())
            return [tree, forest.encode(), *(exactree.export(each).encode() for each in later)]
        case "notation":
            return [b"p(q(3,r(1,2)),r(q(0,1),2))", b"a(yes, b(no, yes))"]
        case "solver-answer":
            return [b"s SATISFIABLE\nv 1 -2 3 0\n", b"v 101\n", b"solution: [1, 0, 1]\n"]
        case "xgboost":
            return [bytes(_boosters(parser).save_raw(form)) for form in ("json", "ubj")]
        case "lightgbm":
            booster = _boosters(parser)
            text = re.sub(r"\[(?!categorical)\w+: .*\n", "", booster.model_to_string())
            return [text.encode(), json.dumps(booster.dump_model()).encode()]
        case "onnx":
            from sklearn.ensemble import RandomForestClassifier

            from tests.onnx_models import to_onnx
            from tests.probes import training

            X, y = training(0, 3, gaps=False)
            forest = RandomForestClassifier(2, max_depth=2, random_state=0).fit(X, y)
            converted = to_onnx(forest, X).SerializeToString()
            return [exactree.export(tree, format="onnx"), converted]
        case "pmml":
            from tests.formats.importers.test_pmml import random_document

            texts = exactree.export(tree, format="pmml"), random_document(0, "defaultChild")
            texts += (exactree.export(_dated_regression(), format="pmml"),)
            return [text.encode() for text in texts]
        case "tables":
            from tests.formats.test_tables import FORMS

            return [form.encode() if isinstance(form, str) else form for form in FORMS.values()]


PARSERS = (
    "tree-file",
    "notation",
    "solver-answer",
    "xgboost",
    "lightgbm",
    "onnx",
    "pmml",
    "tables",
)


def _with_a_value_changed(content, draw):
    document = json.loads(content)
    containers = [document]
    for container in containers:
        entries = container.values() if isinstance(container, dict) else container
        containers += [entry for entry in entries if isinstance(entry, dict | list) and entry]
    container = draw.choice(containers)
    key = draw.choice(list(container) if isinstance(container, dict) else range(len(container)))
    if draw.random() < 0.2:
        del container[key]
    else:
        container[key] = draw.choice(VALUES)
    return json.dumps(document).encode()


def mutated(content, draw):
    if content.startswith(b'{"') and draw.random() < 0.7:
        return _with_a_value_changed(content, draw)
    if draw.random() < (0.8 if b"\0" in content else 0.2):
        damaged = bytearray(content)
        for _ in range(draw.randint(1, 3)):
            damaged[draw.randrange(len(damaged))] = draw.choice([0, 1, 2, 255, draw.randrange(256)])
        return bytes(damaged[: draw.randrange(len(damaged))] if draw.random() < 0.1 else damaged)
    tokens = _TOKEN.findall(content)
    for _ in range(draw.randint(1, 3)):
        at = draw.randrange(len(tokens))
        word = draw.choice(draw.choice([WORDS, tokens]))
        tokens[at] = draw.choice([word, word, word + tokens[at], b'"' + word + b'"'])
    return b"".join(tokens)


def attempt(parser, seed):
    """Whether the input was read. What is read must be usable."""
    draw = random.Random(seed)
    content = mutated(draw.choice(samples(parser)), draw)
    with contextlib.suppress(exactree.InputError):
        if parser == "tables":
            infer(read_table(content))
        elif parser == "solver-answer":
            true_variables(content.decode(errors="replace"), 3)
        else:
            model = exactree.parse(content)
            json.dumps(model.to_dict(), allow_nan=False, ensure_ascii=False).encode()
            model.predict([[None] * len(model.domain.features)], check_domain=False)
        return True
    return False
