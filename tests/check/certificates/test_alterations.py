"""Certificates of each kind are altered in every field. Any that is still accepted must be true."""

import copy
import json
import os
import re
from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from exactree import InputError, decide, equivalent, fit, minimize, prove, verify
from exactree.check.certificates import second_checker
from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.packing import packed, unpacked
from tests.check.certificates.claims_brute_force import is_true
from tests.random_models import draw_nodes, random_forest, random_tree
from tests.solver.forests.test_prove import stumps

TRIES = int(os.environ.get("ALTERATIONS", 1))  # for each field
_chance = Random(8)
TABLE = {
    "n": _chance.choices(range(6), k=14),
    "m": _chance.choices([0, 1, 2, None], k=14),
    "c": list("abc") + _chance.choices("abc", k=11),
}
Y = [0, 1, 2, *_chance.choices(range(3), k=11)]
WEIGHTS = _chance.choices([1, 2, 3], k=14)
COSTS = {name: [_chance.randint(-3, 6) / 3 for _ in Y] for name in "uv"}
TOP = {
    "format": "exactree/1",
    "features": [{"name": "n", "type": "integer"}],
    "nodes": [{"feature": "n", "le": 2, "if_true": 1, "if_false": 2}, {"label": 0}, {"label": 0}],
}
MIXED = [
    {"name": "n", "type": "integer", "min": 0, "max": 3, "missing": True},
    {"name": "c", "type": "categorical", "values": ["a", "b", "c"]},
    {"name": "p", "type": "boolean"},
]
NODES = draw_nodes(_chance, MIXED, 9, lambda: {"label": _chance.randrange(2)})
MODEL = {"format": "exactree/1", "features": MIXED, "nodes": NODES}
RULES = [{"never": [{"feature": "p"}, {"feature": "c", "in": ["a"]}]}]
ROWS = [{f"x{at}": _chance.random() < 0.5 for at in range(4)} for _ in range(12)]
RISING = stumps([("p", 0.3, 0), ("q", 0.1, -0.1), ("p", 0, -0.2)])
MENDED = stumps([("p", -0.1, 0), ("p", 0.3, 0), ("q", 0.1, -0.1), ("r", 0.3, 0), ("r", 0, 0.3)])
STORED_REFUTATION = Path(__file__).parents[2] / "released/certificates/answers/refuted.json"
VOTES = random_forest(3, 3)


def fitted(y=Y, table=TABLE, **options):
    return lambda: fit(table, y, certificate=True, **{"penalty": 0.02, "max_depth": 3} | options)


def asked(verb, *inputs, **options):
    return lambda: verb(*inputs, certificate=True, **options)


KINDS = {
    "errors": fitted(max_depth=None, penalty=0.05, cost_matrix=[[0, 1, 2], [1, 0, 1], [3, 1, 0]]),
    "limits": fitted(max_leaves=5, min_samples_leaf=2, class_weight="balanced"),
    "multiway": fitted(splits="multiway", max_leaves=6, sample_weight=WEIGHTS),
    "brier": fitted(loss="brier", bins=3, sample_weight=[w / 7 for w in WEIGHTS]),
    "log": fitted(loss="log", splits="subset", subsets={"c": [["a", "b"]]}),
    "regression": fitted(task="regression", thresholds={"n": [1, 3]}),
    "costs": fitted(None, TABLE | COSTS, cost_columns={0: "u", 1: "v"}),
    "f1": fitted(loss="f1", max_depth=2, penalty=0.1),
    "top": fitted(top=TOP, max_leaves=6),
    "rules": fitted(
        monotone={"n": "increasing"}, max_columns=2, fairness={"column": "c", "gap": 0.3}, top=TOP
    ),
    "hashed": fitted(certificate_rows=False, sample_weight=WEIGHTS, max_depth=2),
    "size": asked(minimize, random_tree(25, 5, seed=2)),
    "depth": asked(minimize, random_tree(14, 4, seed=1), objective="depth"),
    "leaves": asked(minimize, MODEL, objective="leaves", constraints=RULES, max_depth=4),
    "rows": asked(minimize, random_tree(14, 4, seed=1), scope="data", data=ROWS),
    "decide": asked(decide, VOTES, max_size=2),
    "drat": asked(minimize, "p(q(1,0),q(0,1))", engine="sat"),
    "monotone": asked(prove, RISING, {"monotone": {"p": "increasing"}}, keep="output"),
    "boxed": asked(prove, MENDED, {"ignores": ["r"]}),
    "refuted": lambda: SimpleNamespace(certificate=json.loads(STORED_REFUTATION.read_text())),
    "bounded": asked(prove, MENDED, {"if": [{"feature": "q"}], "at_most": 0.7}),
    "broken": asked(prove, RISING, {"monotone": {"p": "decreasing"}}),
    "paired": asked(equivalent, VOTES, VOTES | {"trees": VOTES["trees"][::-1]}),
    "walked": asked(equivalent, "p(q(1,0),0)", "q(p(1,0),0)"),
    "different": asked(equivalent, VOTES, random_forest(3, 3, seed=5)),
}
HELD = fitted(sample_weight=WEIGHTS, max_depth=2)


@cache
def certificate_of(kind):
    return json.loads(json.dumps((KINDS | {"held": HELD})[kind]().certificate))


def fields(part, path=()):
    yield path, part
    if isinstance(part, dict | list):
        for key in part if isinstance(part, dict) else range(len(part)):
            yield from fields(part[key], (*path, key))


def name_of(path):
    """Places in a list are one field."""
    return tuple(key if isinstance(key, str) else None for key in path)


@cache
def values_seen():
    seen = defaultdict(dict)
    for kind in KINDS:
        for path, value in fields(certificate_of(kind)):
            seen[name_of(path)[-2:]][json.dumps(value)] = value
    return {name: list(values.values()) for name, values in seen.items()}


def other_values(path, value, chance):
    yield from [None, *chance.sample(seen := values_seen()[name_of(path)[-2:]], min(len(seen), 3))]
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        yield from (value + 1, value - 1, 2 * value, 0, -value, 2**40)
    elif isinstance(value, list) and value:
        yield from (value[1:], value[:-1], value[::-1], [*value, value[0]])
    elif isinstance(value, dict) and value:
        yield {key: each for key, each in value.items() if key != chance.choice(list(value))}
        yield value | {"unchecked": 1}
    elif isinstance(value, str):
        yield from (value[:-2], value + "0")
        try:
            numbers = unpacked(value, "")
        except Rejected:
            return
        for _ in range(6 * bool(len(numbers))):
            changed, at = numbers.copy(), chance.randrange(len(numbers))
            changed[at] = chance.choice([0, -1, 2**31 - 1, *(changed[at] + np.array([1, -1, 2]))])
            yield packed(changed)


def with_value(certificate, path, value):
    altered = holder = copy.deepcopy(certificate)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = copy.deepcopy(value)
    return altered


def overclaiming(certificate, chance):
    """With a bound above the optimum, and steps that claim as much as that takes."""
    altered = copy.deepcopy(certificate)
    if not re.fullmatch(r"[-0-9/]+", altered["lower_bound"] or ""):
        return altered
    is_fit = "proofs" in altered["evidence"]
    altered["lower_bound"] = str(
        Fraction(altered["lower_bound"]) + Fraction(1, 10**6 if is_fit else 1)
    )
    for proof in altered["evidence"].get("proofs", [altered["evidence"]]):
        if "steps" in proof:
            bounds = unpacked(proof["steps"]["bound"], "")
            is_raised = np.array([chance.random() < 0.7 for _ in bounds]) | (bounds == bounds.max())
            proof["steps"]["bound"] = packed(bounds + is_raised * (1 + bounds // 10**4))
    return altered


def alterations(certificate, chance):
    """Evidence can only make a false claim pass, so it is also altered under one."""
    places = defaultdict(list)
    for path, value in list(fields(certificate))[1:]:
        places[name_of(path)].append((path, value))
    for name, found in places.items():
        for _ in range(TRIES):
            path, value = chance.choice(found)
            others = [other for other in other_values(path, value, chance) if other != value]
            for other in chance.sample(others, min(len(others), 2)):
                yield with_value(certificate, path, other)
                if name[0] == "evidence":
                    yield with_value(overclaiming(certificate, chance), path, other)


def answers(altered, data):
    """A change to the problem or the tree mostly shows in the value, so that is then mended."""
    try:
        yield altered, (result := verify(altered, data=data))
    except InputError:
        return
    if found := re.fullmatch(r"its value is (.*), not the stated one", result.reason or ""):
        mended = altered | {"value": None if found[1] == "None" else found[1]}
        yield mended, verify(mended, data=data)


@pytest.mark.parametrize("kind", KINDS)
def test_an_altered_certificate_is_rejected_or_true(kind):
    certificate, counts = certificate_of(kind), Counter()
    data = TABLE | {"y": Y, "w": WEIGHTS} if kind == "hashed" else None
    assert verify(certificate, data=data).answer == "yes"
    for altered in [certificate, *alterations(certificate, Random(kind))]:
        for claimed, result in answers(altered, data):
            counts[result.answer] += 1
            if result.answer == "yes" and kind == "hashed":
                held = certificate_of("held")["problem"]
                rows = {k: held[k] for k in ("features", "rows", "target", "sample_weight")}
                rows["sample_weight"] = (
                    claimed["problem"]["sample_weight"] and rows["sample_weight"]
                )
                claimed = claimed | {"problem": claimed["problem"] | rows}
            assert result.answer == "no" or is_true(claimed), json.dumps(claimed)
            # The second checker's floats cannot follow costs that are 2^40 apart.
            text = json.dumps(claimed)
            if kind != "hashed" and result.answer == "yes" and str(2**40) not in text:
                assert second_checker.verdict(text)[0] != 1, text
    assert counts["no"] > 40


@pytest.mark.parametrize("kind", ["errors", "brier", "f1", "top", "size", "leaves", "rows"])
def test_brute_force_refutes_a_bound_above_the_optimum(kind):
    assert not is_true(overclaiming(certificate_of(kind), Random(0)))
