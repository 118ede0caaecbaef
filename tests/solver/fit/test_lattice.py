"""The lattice and the walks agree on trees that are too deep for the brute force of rules."""

from fractions import Fraction
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree import fit
from exactree.solver.fit.listing import engine
from tests.effort import settings_for
from tests.fit_tables import only_walks


def only_the_lattice():
    return patch.multiple(engine, _whole=no_steps, _ladder=no_steps, _FREE_WORK_FOR_A_WAY=0)


def no_steps(*_):
    yield from ()


@st.composite
def ruled_tables(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, loss = 40, draw(st.sampled_from(["errors", "errors", "log", "squared_error"]))
    X = {
        "a": random.integers(0, 3, rows),
        "b": [None if value == 2 else value for value in random.integers(0, 3, rows).tolist()],
        "c": random.choice(list("pqr"), rows),
        "group": np.arange(rows) % 2,
    }
    y = random.integers(0, 2, rows) if random.random() < 0.5 else (X["a"] + X["group"]) % 2
    y[:2] = 0, 1
    options = {
        "loss": loss,
        "task": "regression" if loss == "squared_error" else "classification",
        "penalty": draw(st.sampled_from([0.004, 0.02])),
        "max_depth": draw(st.sampled_from([3, 4, None])),
        "max_leaves": draw(st.sampled_from([4, 6])),
        "min_samples_leaf": draw(st.sampled_from([1, 3])),
        "types": {"b": "integer"},
    }
    rules = {
        "monotone": draw(
            st.sampled_from([{"a": "increasing"}, {"a": "decreasing", "b": "increasing"}])
        ),
        "max_columns": 2,
    }
    if loss != "squared_error":
        rules["fairness"] = {"column": "group", "gap": 0.06}
        rules["at_most"] = {"share": 0.3}
    names = draw(st.sets(st.sampled_from(sorted(rules)), min_size=1, max_size=3))
    return X, y, options | {name: rules[name] for name in names}


@settings_for(60)
@given(ruled_tables())
def test_the_lattice_finds_what_the_walks_do(case):
    X, y, options = case
    with only_walks():
        walked = fit(X, y, engine="search", **options)
    with only_the_lattice():
        found = fit(X, y, engine="search", **options)
    assert walked.status in ("optimal", "infeasible")
    assert (found.status, found.objective) == (walked.status, pytest.approx(walked.objective))


def best_rising_steps(y, penalty):
    """On one column a monotone regression tree is a row of intervals with rising means."""
    scale = Fraction(len(y) * sum(value**2 for value in y) - sum(y) ** 2, len(y))

    @cache
    def best(start, least):
        costs = [0] if start == len(y) else [float("inf")]
        for end in range(start + 1, len(y) + 1):
            part = y[start:end]
            if (mean := Fraction(sum(part), len(part))) >= least:
                loss = sum((value - mean) ** 2 for value in part) / scale
                costs.append(loss + Fraction(penalty) + best(end, mean))
        return min(costs)

    return float(best(0, min(y)))


@pytest.mark.parametrize("trend", [-1, 0, 1])
@pytest.mark.parametrize("rows", [20, 70])
def test_one_column_with_no_limit_on_depth_is_proven_whatever_its_trend(trend, rows):
    y = (np.random.default_rng(rows).integers(0, 2 * rows, rows) + trend * np.arange(rows)).tolist()
    options = {"task": "regression", "penalty": 2**-5, "monotone": {"x": "increasing"}}
    result = fit({"x": np.arange(rows)}, y, **options)
    assert (result.status, result.objective) == (
        "optimal",
        pytest.approx(best_rising_steps(y, 2**-5)),
    )


def test_every_threshold_is_tried_at_depth_two():
    random = np.random.default_rng(0)
    X = random.random((700, 4))
    y = (X[:, 1] > 0.5) ^ (X[:, 0] < 0.1)
    result = fit(X, y, penalty=0.01, max_depth=2, monotone={"x0": "increasing"})
    assert result.status == "optimal"
    assert result.objective > result.unrestricted_objective


def test_too_many_tests_to_prove_are_not_blamed_on_memory():
    X, y = np.arange(60.0).reshape(20, 3), [1] * 10 + [0] * 10
    options = {
        "penalty": 0.01,
        "max_depth": 2,
        "monotone": dict.fromkeys(("x0", "x1", "x2"), "increasing"),
    }
    with only_walks(), patch.object(engine, "most_tests", return_value=10):
        result = fit(X, y, engine="search", **options)
    assert (result.status, result.stopped_by) == ("feasible", "size")
    stop = result.statements()[1].details[0]
    assert stop.startswith("A fixed cap on the size of a problem was reached first. Neither more")
    assert "bins, thresholds" in stop
