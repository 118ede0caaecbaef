import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from exactree import InputError, explain, fit, load, prove
from exactree.formats.models import as_model
from tests.effort import settings_for
from tests.forest_brute_force import ENGINES, Units, distance, labels_of, models, points_around
from tests.minimize_brute_force import output_at, points_of
from tests.random_models import random_forest, randoms
from tests.solver.forests.test_prove import CancelAt, step


def forces(document, row, names):
    same = (p for p in points_of(document) if all(p[name] == row[name] for name in names))
    return {output_at(document, point) for point in same} == {output_at(document, row)}


@pytest.mark.parametrize(("engine", "count"), list(zip(ENGINES, (300, 100, 100), strict=True)))
def test_reason_and_distance_are_those_of_brute_force(engine, count):
    @settings_for(count)
    @given(models(), randoms)
    def check(document, random):
        assume(points := points_of(document))
        row, norm = random.choice(points), random.choice(["l1", "l1", "l0", "linf"])
        fixed = [name for name in row if random.random() < 0.15]
        label = random.choice([None, None, *labels_of(document)])
        options = {"norm": norm, "fixed": fixed, "label": label, "engine": engine, "threads": 1}
        units = Units(random, document)
        scale = dict.fromkeys(row, 1) | units.of
        result = explain(units(document), units.point(row), scale=scale, **options)
        counterfactual = units.back(result.counterfactual)
        assert result.label == output_at(document, row)
        assert result.reason_is_minimal
        assert forces(document, row, result.reason)
        assert not any(forces(document, row, {*result.reason} - {n}) for n in result.reason)
        wanted = set(labels_of(document)) - {result.label} if label is None else {label}
        distances = [
            distance(document, row, point, norm)
            for point in points_around(document, row)
            if output_at(document, point) in wanted and all(point[n] == row[n] for n in fixed)
            if all(point[n] is not None or row[n] is None for n in row)
        ]
        assert result.status == ("optimal" if distances else "infeasible")
        if distances:
            assert result.distance == pytest.approx(min(distances), rel=1e-9, abs=0)
            assert result.distance == distance(document, row, counterfactual, norm)
            assert output_at(document, counterfactual) in wanted
            assert output_at(document, units.back(result.row | result.changes)) in wanted

    check()


@pytest.mark.parametrize("seed", range(12))
def test_the_knapsack_bound_keeps_the_optimum_of_a_deeper_forest(seed):
    random = np.random.default_rng(seed)
    X = random.integers(0, 5, (300, 5)).astype(float)
    X[random.random(X.shape) < 0.1 * (seed % 2)] = np.nan
    y = np.nansum(X, axis=1) + random.normal(size=300) > 10
    forest = RandomForestClassifier(12, max_depth=4, random_state=seed).fit(X, y)
    values = [0, 1, 2, 3, 4, *[np.nan] * (seed % 2)]
    every = np.array(np.meshgrid(*[values] * 5)).reshape(5, -1).T
    labels, scale, model = forest.predict(every), random.uniform(1, 6, 5), as_model(forest)
    for row in X[:4]:
        changes = np.nan_to_num(np.abs(every - row) / scale) + (np.isnan(every) != np.isnan(row))
        blanks = (np.isnan(every) & ~np.isnan(row)).any(axis=1)
        least = changes.sum(axis=1)[(labels != forest.predict([row])[0]) & ~blanks].min()
        result = explain(model, row, scale=scale, data=X, threads=1)
        assert (result.status, result.distance) == ("optimal", pytest.approx(least, rel=1e-9))


def test_the_proven_references_are_matched(shared):
    folder = shared / "data"
    tables = {"rice": folder / "continuous/rice.csv", "wdbc": folder / "ensembles/wdbc.csv"}
    with open(shared / "references/ensembles.csv") as file:
        cases = [case for case in csv.DictReader(file) if "xgb100" in case["model"]]
    for case in cases:
        model, value = load(folder / "ensembles" / case["model"]), float(case["value"])
        if case["question"] == "largest score":
            assert prove(model, {"if": [], "at_most": value + 1e-3}, missing=False)
            assert not prove(model, {"if": [], "at_most": value - 1e-5}, missing=False)
            continue
        row = pd.read_csv(tables[case["model"][:4]]).to_numpy("float32")[int(case["row"]), :-1]
        result = explain(model, row, norm=case["question"], scale=1, missing=False, threads=1)
        assert (result.status, result.distance) == ("optimal", pytest.approx(value, abs=1e-6))


def test_with_data_a_whole_number_stays_whole_and_in_range():
    ages = {"age": [18, 58]}
    result = explain(step(30.5), {"age": 20}, data=ages)
    assert (result.counterfactual, result.distance) == ({"age": 31}, 11 / 40)
    assert "age: 20 → 31" in str(result)
    assert explain(step(70.5), {"age": 20}, data=ages).status == "infeasible"
    assert explain(step(70.5), {"age": 80}, data=ages).counterfactual == {"age": 70}


@pytest.mark.parametrize(
    "row", [[20], np.array([20.0]), pd.Series({"age": 20}), pd.DataFrame({"age": [20]})]
)
def test_a_row_is_taken_in_any_form(row):
    assert explain(step(10), row, scale=1).distance == 10


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        ({"aeg": 1}, {}, 'row: .*no column "age"'),
        ({"age": None}, {}, "row: .*no missing value"),
        ({"age": 1}, {"fixed": ("sex",)}, 'fixed: no feature is named "sex"'),
        ({"age": 1}, {"scale": {"sex": 2}}, 'scale: no feature is named "sex"'),
        ({"age": 1}, {"scale": 0}, "scale"),
        ({"age": 1}, {"scale": [1, 2]}, "scale: it has 2 numbers"),
        ({"age": 1}, {"label": 5}, "label: 5 is not one of"),
    ],
)
def test_bad_input_is_refused_with_its_place(row, options, cause):
    with pytest.raises(InputError, match=cause):
        explain(step(1), row, **options)


def test_a_run_that_is_stopped_anywhere_says_only_what_is_true():
    forest, statuses = random_forest(5, 5), set()
    row = points_of(forest)[0]
    least = explain(forest, row).distance
    for looks in [*range(60), 10**6]:
        result = explain(forest, row, cancel=CancelAt(looks), threads=1)
        statuses.add(result.status)
        assert forces(forest, row, result.reason)
        assert result.lower_bound <= least <= (result.distance or least)
        is_done = result.status == "optimal" and result.reason_is_minimal
        assert result.stopped_by == (None if is_done else "cancel")
    assert statuses == {"unknown", "feasible", "optimal"}


@pytest.mark.parametrize("extra", [{}, {"id": None}, {"id": "n/a yet", "town": "Oslo"}])
@pytest.mark.parametrize("data", [None, {"age": [20, 60]}, {"age": [20, 60], "id": [1, 2]}])
def test_a_column_that_the_tree_does_not_use_is_not_asked_for(extra, data):
    X = {"id": list(range(8)), "town": list("abababab"), "age": [20, 60, 60, 20] * 2}
    tree = fit(X, [0, 1, 1, 0] * 2, penalty=0.01, ignore=["id"], threads=1).tree
    result = explain(tree, {"age": 20} | extra, data=data)
    assert (result.status, result.reason, result.row) == ("optimal", ["age"], {"age": 20} | extra)
    assert result.counterfactual == {"age": 41} | extra
    assert "age: 20 → 41" in str(result)
    with pytest.raises(InputError, match='no column "age"'):
        explain(tree, {"id": 3})


ESTIMATORS = [
    LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1),
    XGBClassifier(n_estimators=10, n_jobs=1),
    RandomForestClassifier(10, max_depth=4, random_state=0),
    DecisionTreeClassifier(max_depth=3, random_state=0),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("owner", [False, 0, 0.0])
def test_without_data_a_flag_stays_a_flag_and_an_integer_whole(estimator, owner):
    X = pd.DataFrame({"income": np.arange(400) // 2 / 2, "owner": np.arange(400) % 2 == 0})
    model = estimator.fit(X, X.owner | (X.income > 70))
    row = {"income": 30, "owner": owner}
    result = explain(model, row, fixed=["income"])
    assert (result.changes, result.distance, result.fixed) == ({"owner": 1}, 1, ["income"])
    assert isinstance(result.changes["owner"], bool) == isinstance(owner, bool)
    assert "Fixed: income" in str(result)
    assert type(explain(model, row, fixed=["owner"]).counterfactual["income"]) is int


def test_a_printed_value_is_rounded_towards_the_side_that_works():
    assert "→ 30.1235" in str(explain(step(30.12341), {"age": 20.5}))
    assert explain(step(30.12349), {"age": 40.5}).changes == {"age": 30.1234}
    assert explain(step(30.12), {"age": 20.5}, data={"age": [1.5, 90]}).changes == {"age": 30.2}


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize(("label", "cutoff"), [(0, 0.7123), (1, 0.2123), (1, 0.6123)])
def test_a_cutoff_decides_as_the_library_s_probabilities_do(estimator, label, cutoff):
    random = np.random.default_rng(0)
    X = random.integers(0, 6, (500, 3))
    fitted = estimator.fit(X, X.sum(axis=1) + 2 * random.normal(size=500) > 7)
    every = np.array(np.meshgrid(*[range(6)] * 3)).reshape(3, -1).T
    gets = fitted.predict_proba(every)[:, label] >= cutoff
    model, options = as_model(fitted), {"data": X, "cutoff": {label: cutoff}, "threads": 1}
    for at in range(0, len(every), 31):
        result = explain(model, every[at], scale=1, **options)
        assert (result.label == label) == gets[at]
        assert result.distance == np.abs(every - every[at]).sum(axis=1)[gets != gets[at]].min()
    for bar in range(5):
        tests = [{"feature": name, "le": bar, "not": bool(label)} for name in model.domain.by_name]
        passes = (every > bar if label else every <= bar).all(axis=1)
        proof = prove(model, {"if": tests, "then": model.classes[label]}, **options)
        assert bool(proof) == gets[passes].all()


def test_a_cutoff_is_refused_where_it_cannot_be_served():
    with pytest.raises(InputError, match="a cutoff moves only labels"):
        prove(step(1), {"if": [], "at_most": 1}, cutoff={1: 0.3})
    with pytest.raises(InputError, match="cutoff: 7 is not one of"):
        explain(step(1), {"age": 1}, cutoff={7: 0.3})
    three = RandomForestClassifier(2).fit([[0], [1], [2]], [0, 1, 2])
    with pytest.raises(InputError, match=r"cutoff: .*only with two labels"):
        explain(three, [0], cutoff={1: 0.3})
