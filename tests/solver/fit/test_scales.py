"""Costs, weights and targets of any size: a bound is always true, and `optimal` is optimal."""

from fractions import Fraction
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree import InputError, alternatives, fit, fit_cv, verify
from tests.effort import settings_for
from tests.fit_brute_force import cases, optimum
from tests.fit_tables import BRANCHERS, fit_case, using
from tests.solver.fit.rules_brute_force import LOSSES, REGRESSIONS, RULES, Table, ruled_cases

SEEDS = st.integers(0, 2**32)


def spread(random, count):
    """Numbers over 18 orders of magnitude: all over, in two clumps, or with one far out."""
    low, high = sorted(random.uniform(-9, 9) for _ in range(2))
    exponents = random.choice(
        [
            [random.uniform(-9, 9) for _ in range(count)],
            [random.choice([low, high]) for _ in range(count)],
            random.sample([high] + [low] * (count - 1), count),
        ]
    )
    if random.random() < 0.3:
        return [random.randint(1, 3) * 10 ** round(exponent + 9) for exponent in exponents]
    return [random.uniform(1, 3) * 10**exponent for exponent in exponents]


def stretched(case, seed):
    """The same case with its numbers spread out, and its labels in another order."""
    random, X, y, options = Random(seed), dict(case.X), case.y, dict(case.options)
    rows = len(next(iter(X.values())))
    weights = list(map(float, spread(random, rows))) if random.random() < 0.7 else None
    if "cost_matrix" in options:
        sizes = iter(spread(random, len(options["cost_matrix"]) ** 2))
        options["cost_matrix"] = [
            [float(c * next(sizes)) for c in r] for r in options["cost_matrix"]
        ]
    for name in options.get("cost_columns", {}).values():
        X[name] = [cost * size for cost, size in zip(X[name], spread(random, rows), strict=True)]
    if "cost_matrix" in options or "cost_columns" in options:
        options["penalty"] = min(options["penalty"] * spread(random, 1)[0], 1e9)
    elif options.get("task") == "regression" or options.get("loss") in REGRESSIONS:
        y = [float(value * size) for value, size in zip(y, spread(random, rows), strict=True)]
    elif not isinstance(options.get("class_weight"), dict) and "monotone" not in options:
        names = random.sample(["a", "b", "c", "d"], 4)
        y, options["positive"] = [names[label] for label in y], names[max(y)]
    return case._replace(X=X, y=y, sample_weight=weights, options=options)


def assert_true_of(case, best):
    """Label costs are always solved. Under other losses, there may be a gap or a refusal."""
    options = case.options
    has_label_costs = options.get("loss", "errors") == "errors" and "task" not in options
    try:
        result = fit_case(case, engine="search", threads=1)
    except InputError as error:
        if has_label_costs or "weights differ too much" not in str(error):
            raise
        return
    if best is None:
        assert result.status == "infeasible"
        return
    paid = [abs(cost) for name in options.get("cost_columns", {}).values() for cost in case.X[name]]
    slack = 2e-9 * float(abs(best) if has_label_costs else max(best, 1)) + 1e-13 * max([0, *paid])
    assert result.lower_bound <= best + slack
    assert result.status == "optimal" or not has_label_costs
    assert result.status == "feasible" or abs(result.objective - best) <= slack


EVERY_LOSS = (
    cases()
    | cases(regression=True)
    | cases(loss="brier")
    | cases(loss="log")
    | cases(regression=True, loss="poisson")
    | cases(regression=True, loss="gamma")
)


@pytest.mark.parametrize("brancher", BRANCHERS)
@settings_for(150)
@given(EVERY_LOSS, SEEDS)
def test_no_scale_gives_a_false_proof(brancher, case, seed):
    case = stretched(case, seed)
    with using(brancher):
        assert_true_of(case, optimum(case))


@pytest.mark.parametrize("rules", [(), *((rule,) for rule in RULES)], ids="+".join)
def test_no_scale_gives_a_false_proof_under_a_rule(rules):
    # A rule holds to within 1e-12, which far-apart weights can bring within reach of light rows.
    is_blurred = "fairness" in rules or "rates" in rules or "monotone" in rules

    @settings_for(40 if rules else 120)
    @given(ruled_cases(rules, LOSSES[:3] if is_blurred or not rules else LOSSES), SEEDS)
    def check(case, seed):
        case = stretched(case, seed)
        if case.sample_weight and is_blurred and "monotone" not in rules:
            lightest = min(case.sample_weight)
            case = case._replace(sample_weight=[min(w, 1e4 * lightest) for w in case.sample_weight])
        assert_true_of(case, min((tree.objective for tree in Table(case).trees()), default=None))

    check()


@pytest.mark.parametrize("barred", [1e9, 1e12, 1e100])
@pytest.mark.parametrize("is_whole", [True, False])
def test_a_cost_that_bars_a_label_on_some_rows_is_solved_as_if_it_were_just_large(barred, is_whole):
    random = np.random.default_rng(0)
    x, z = random.integers(0, 40, (2, 20_000))
    costs = random.random((3, len(x))) + np.array([x < 20, x >= 20, z < 10])
    costs = (10 * costs).round() if is_whole else costs
    is_barred = np.array([z > 36, (z < 3) & (x < 30), x % 7 == 0])

    def solved(cost, **options):
        X = {"x": x, "z": z} | dict(zip("abc", np.where(is_barred, cost, costs), strict=True))
        columns = {name: name for name in "abc"}
        return fit(X, cost_columns=columns, penalty=0.01, max_depth=3, threads=1, **options)

    found, expected = solved(barred), solved(2.0**20)
    assert (found.status, expected.status) == ("optimal", "optimal")
    assert found.objective == pytest.approx(expected.objective, rel=1e-9)
    assert found.objective < 20


def test_a_barred_label_does_not_widen_what_a_certificate_calls_optimal():
    x = np.arange(2000)
    X = {"x": x, "a": 1.0 * (x < 700), "b": 1.0 * (x >= 700), "c": np.full(len(x), 1e12)}
    result = fit(X, cost_columns={name: name for name in "abc"}, penalty=0.01, certificate=True)
    shown = verify(result.certificate)
    assert (result.status, result.objective, shown.optimal) == ("optimal", 0.02, True)
    assert shown.tolerance <= 1e-9


def test_f1_is_solved_when_each_control_stands_for_thousands():
    random = np.random.default_rng(0)
    x = np.arange(6000)
    y = (x < 600) & (x != 77)
    weights = np.where(y, 1, 4000 + random.random(len(x)))
    result = fit({"x": x}, y, loss="f1", sample_weight=weights, penalty=0.1, max_depth=2)
    assert (result.status, result.leaves) == ("optimal", 3)
    assert result.objective == pytest.approx(77 / (77 + 2 * 522) + 0.3, abs=1e-9)


def test_cross_validation_ranks_by_the_loss_that_was_asked_for():
    """Picking x = 2 as well raises F1, and also the errors."""
    x, y = [0] * 30 + [1] * 300 + [2] * 120, [1] * 30 + [0] * 370 + [1] * 50
    chosen = fit_cv({"x": x * 20}, y * 20, loss="f1", penalties=[0.18, 0.01], threads=1)
    assert chosen.penalty == 0.01
    assert [row.loss for row in chosen.held_out] == pytest.approx([50 / 110, 70 / 230])
    assert [row.accuracy for row in chosen.held_out] == pytest.approx([400 / 450, 380 / 450])


@pytest.mark.parametrize("unit", [1, 0.25, Fraction(1, 3), 1e-7, 1e11])
def test_alternatives_count_both_labels_of_a_tie_at_any_scale(unit):
    unit = float(unit)
    X = {"x": [0, 1, 2, 3], "a": [0, 0, 0, 3 * unit], "b": [unit, unit, unit, 0]}
    found = alternatives(
        X, cost_columns={"a": "a", "b": "b"}, penalty=min(unit, 1e9) * 1.0, within=0, max_depth=0
    )
    assert (found.status, found.count) == ("optimal", 2)


@pytest.mark.parametrize("loss", ["errors", "brier", "log"])
def test_alternatives_tell_sizes_apart_under_a_tiny_penalty(loss):
    X = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    found = alternatives(X, [0, 0, 1, 1], penalty=1e-11, within=0, loss=loss)
    assert (found.status, found.count) == ("optimal", 1)


@pytest.mark.parametrize("asked", ["a", "b", "c", "d", "ad", "bcd"])
@pytest.mark.parametrize("missing_as", [False, True])
def test_top_may_begin_with_any_subset(asked, missing_as):
    X = {"kind": [*"abcd", None] * 4, "n": [0] * 10 + [1] * 10}
    y = [(kind in ("a", "c")) != n for kind, n in zip(X["kind"], X["n"], strict=True)]
    split = {"feature": "kind", "in": list(asked), "missing_as": missing_as}
    top = {
        "format": "exactree/2",
        "features": [
            {"name": "kind", "type": "categorical", "values": list("abcd"), "missing": True}
        ],
        "nodes": [split | {"if_true": 1, "if_false": 2}, {"label": 0}, {"label": 0}],
    }
    result = fit(X, y, splits="subset", top=top, max_leaves=4, penalty=0.01)
    assert (result.status, result.tree.nodes[0].feature) == ("optimal", "kind")
