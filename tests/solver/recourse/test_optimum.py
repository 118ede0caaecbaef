"""Advice is that of the enumeration of all allowed changes, and reasons are as defined."""

from fractions import Fraction
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from exactree import InputError, recourse
from exactree.formats.models import as_model
from exactree.problem.ladders import Decimals, Ladder
from tests.effort import examples, settings_for
from tests.forest_brute_force import labels_of, models
from tests.minimize_brute_force import is_possible, output_at, points_of
from tests.random_models import features, randoms
from tests.solver.recourse.brute_force import assert_nearest, draw_options


def by_column(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


@settings_for(300)
@given(models(), randoms)
def test_advice_for_a_tree_file_is_that_of_brute_force(document, random):
    assume(points := points_of(document))
    reals = [f["name"] for f in document["features"] if f["type"] == "real"]
    if reals and "constraints" not in document:
        points.append(points[0] | {reals[0]: 0.3})  # so that the column has a decimal
    data, label = by_column(points), random.choice(labels_of(document))
    assume(all(set(column) != {None} for column in data.values()))
    options, rows = draw_options(random, data), random.choices(points, k=3)
    result = recourse(document, rows, data=data, label=label, threads=1, **options)

    def work(points):
        rules = document.get("constraints", [])
        return [is_possible(p, rules) and output_at(document, p) == label for p in points]

    for row, notice in zip(rows, result.rows, strict=True):
        assert notice.label == output_at(document, row)
        if notice.label == label:
            assert (notice.status, notice.reasons, notice.advice) == ("optimal", [], [])
        else:
            assert_nearest(notice, row, data, options, work)
    assert result.without_recourse == sum(row.status == "infeasible" for row in result.rows)


@pytest.mark.filterwarnings("ignore:divide by zero")  # shares of scores that add up to 0
@settings_for(150)
@given(models(features(("integer", "categorical", "boolean"))), randoms)
def test_a_cutoff_holds_under_every_link(document, random):
    assume(points := points_of(document))
    if "trees" in document:
        kind = random.choice(["softmax", "softmax", "share", "logistic", "identity", "step"])
        document["link"] = {"kind": kind, "scale": random.choice([1.0, 2.5])}
    model, data = as_model(document), by_column(points)
    assume(all(set(column) != {None} for column in data.values()))
    label, options = random.choice(labels_of(document)), draw_options(random, data)

    def chances(points):
        return model.predict_proba(points, check_domain=False)[:, labels_of(document).index(label)]

    # A cutoff that some point meets exactly is the hard case.
    cutoff = random.choice([*(p for p in chances(points).tolist() if 0 < p <= 1), 0.3, 1.0])
    try:
        result = recourse(model, points[:4], data=data, label=label, cutoff=cutoff, **options)
    except InputError:
        assert model.link.kind == "share"
        assert min(table.min() for table in model.scores) < 0
        return

    def work(points):
        possible = [is_possible(point, document.get("constraints", [])) for point in points]
        return (chances(points) >= cutoff) & possible

    for row, notice in zip(points, result.rows, strict=False):
        assert (notice.label == label) == work([row])[0]
        if notice.label != label:
            assert_nearest(notice, row, data, options, work)


def trained(kind, labels):
    random = np.random.default_rng(labels)
    X = pd.DataFrame(
        {
            "good": random.integers(0, 7, 600),
            "accounts": random.integers(1, 9, 600),
            "rate": random.integers(5, 24, 600) / 10,
            "owner": random.random(600) < 0.5,
            "job": random.choice(["fixed", "none", "part"], 600),
        }
    )
    score = X.good - X.accounts / 2 - 2 * X.rate + X.owner + (X.job == "fixed")
    y = pd.qcut(score + random.normal(size=600), labels, labels=False)
    estimator = {
        "lightgbm": LGBMClassifier(n_estimators=12, num_leaves=8, n_jobs=1, verbose=-1),
        "xgboost": XGBClassifier(n_estimators=12, max_depth=3, n_jobs=1),
        "forest": RandomForestClassifier(8, max_depth=4, random_state=0),
        "tree": DecisionTreeClassifier(max_depth=6, random_state=0),
    }[kind]
    steps = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["job"]),
        (StandardScaler(), ["rate"]),
        remainder="passthrough",
    )
    return make_pipeline(steps, estimator).fit(X, y), X


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "forest", "tree"])
def test_a_pipeline_s_own_library_bears_out_the_advice_and_the_reasons(kind, labels):
    pipeline, X = trained(kind, labels)
    model, data = as_model(pipeline, X), X.to_dict("list")
    for seed in range(examples(3)):
        random = Random(f"{kind} {labels} {seed}")
        label, cutoff = random.randrange(labels), random.choice([None, 0.3123, 0.6123])
        options = draw_options(random, data)

        def chances(points, label=label):
            return pipeline.predict_proba(pd.DataFrame(points))[:, label]

        def work(points, label=label, cutoff=cutoff, chances=chances):
            if cutoff is None:
                return pipeline.predict(pd.DataFrame(points)) == label
            return chances(points) >= cutoff

        rows = X[~work(X)].sample(2, random_state=seed)
        result = recourse(model, rows, data=X, label=label, cutoff=cutoff, **options)
        for row, notice in zip(rows.to_dict("records"), result.rows, strict=True):
            assert_nearest(notice, row, data, options, work)
            shown = [notice.probability, *(piece.probability for piece in notice.advice)]
            real = chances([row, *(row | piece.changes for piece in notice.advice)])
            assert shown == pytest.approx(real, abs=1e-6)
            assert all(type(p.changes.get("owner", True)) is bool for p in notice.advice)
            rises = {n: chances(X.assign(**row).assign(**{n: X[n]})).mean() - real[0] for n in X}
            ranked = sorted((rise for rise in rises.values() if rise > 1e-6), reverse=True)[:4]
            reasons = [reason for reason in notice.reasons if reason.points > 1e-6]
            assert [reason.points for reason in reasons] == pytest.approx(ranked, abs=1e-6)
            for reason in reasons:
                assert reason.value == row[reason.feature]
                assert reason.points == pytest.approx(rises[reason.feature], abs=1e-6)


@settings_for(40)
@given(randoms)
def test_related_columns_with_long_ladders_meet_where_brute_force_does(random):
    """Here most rungs are far from any threshold, and so are left out of the search."""
    names = ["a", "b", "c"]
    low, high = random.randint(100, 299), random.randint(0, 200)
    nodes = [
        {"feature": "a", "le": low, "if_true": 1, "if_false": 2},
        {"label": 0},
        {"feature": "c", "le": high, "if_true": 3, "if_false": 4},
        *random.sample([{"label": 0}, {"label": 1}], 2),
    ]
    listed = [{"name": name, "type": "integer"} for name in names]
    document = {"format": "exactree/1", "features": listed, "nodes": nodes}
    row = {"a": random.randint(0, low), "b": random.randint(0, 300), "c": random.randint(0, 300)}
    steps = dict(zip(names, random.sample([random.choice([1, 4]), 6, 150], 3), strict=True))
    options = {
        "actions": {name: {"step": step} for name, step in steps.items()},
        "relations": [random.sample(names, 2) for _ in range(2)],
        "scale": {name: random.choice([1, 2, 7]) for name in names},
        "norm": random.choice(["l1", "l1", "linf"]),
    }
    data = {name: [0, 300] for name in names}
    [notice] = recourse(document, [row], data=data, label=1, **options).rows
    assert_nearest(notice, row, data, options, lambda ps: [output_at(document, p) for p in ps])


@given(st.integers(-500, 500), st.integers(1, 300), st.integers(0, 2))
def test_a_ladder_has_the_multiples_of_its_step_that_have_few_decimals(start, step, decimals):
    start, step = Fraction(start, 100), Fraction(step, 100)
    every = (start + count * step for count in range(-1500, 1500))
    wanted = [float(v) for v in every if (v * 10**decimals).denominator == 1 and abs(v) <= 5]
    ladder = Ladder.through(start, step, decimals)
    rungs = [] if ladder is None else ladder.around(np.zeros(1), 600).tolist()
    assert [rung for rung in rungs if abs(rung) <= 5] == wanted


@pytest.mark.parametrize(
    ("values", "count"),
    [
        ([0, 1500], 0),
        ([0.1, 37173.78], 2),
        (np.float32([0.1, 371.78]), 2),
        ([0.125, 2], 3),
        ([1 / 3, 20], 13),
        ([1e-9, 2.5e-9], 10),
    ],
)
def test_a_column_s_decimals_are_those_that_a_person_would_count(values, count):
    assert Decimals.of(np.array(values, np.float64)).places == count
