"""The nearest change is certified, and no cases can be found or forged for one that is not."""

import copy
import json

import numpy as np
import pytest
from hypothesis import assume, given
from sklearn.ensemble import RandomForestClassifier

from exactree import InputError, explain, recourse, verify
from exactree.check.certificates.forests import boxes
from exactree.check.certificates.forests.cases import CASE_FIELDS
from exactree.check.certificates.forests.nearest import Advising
from exactree.check.certificates.packing import packed_table, unpacked_table
from exactree.formats.models import as_model
from exactree.problem.options import Options
from exactree.solver.certificates.boxes import NotEmpty, cases_of
from exactree.solver.runtime.run import Run
from tests.effort import settings_for
from tests.forest_brute_force import Units, labels_of, models
from tests.minimize_brute_force import points_of
from tests.random_models import randoms
from tests.solver.forests.test_prove import step
from tests.solver.recourse.brute_force import draw_options
from tests.solver.recourse.test_optimum import by_column


def checked(certificate):
    return verify(json.dumps(certificate, allow_nan=False))


def assert_the_rules_stop_at_the_advice(certificate):
    """The writer of cases tries all that the rules allow, so a wrong rule would let it pass."""
    advising = Advising(certificate["problem"])
    for person in advising.people:
        if person.distance in (0, np.inf):
            continue
        for farther in (person.distance * 1.000001 + 1e-300, np.inf):
            regions = advising.regions_of(person._replace(distance=farther), True)
            with Run(Options()) as run, pytest.raises(NotEmpty):
                cases_of(regions, run)


@settings_for(200)
@given(models(), randoms)
def test_a_counterfactual_is_certified(document, random):
    assume(points := points_of(document))
    row, norm = random.choice(points), random.choice(["l1", "l1", "l0", "linf"])
    options = {"norm": norm, "fixed": [name for name in row if random.random() < 0.15]}
    options |= {"label": random.choice([None, None, *labels_of(document)]), "threads": 1}
    units = Units(random, document)
    result = explain(units(document), units.point(row), certificate=True, **options)
    shown = checked(result.certificate)
    assert (shown.answer, shown.optimal) == ("yes", result.status == "optimal")
    assert (shown.lower_bound == "infinity") == (result.status == "infeasible")
    assert_the_rules_stop_at_the_advice(result.certificate)


@pytest.mark.filterwarnings("ignore:divide by zero")  # shares of scores that add up to 0
@settings_for(200)
@given(models(), randoms)
def test_every_proven_row_of_advice_is_certified(document, random):
    assume(points := points_of(document))
    data, label = by_column(points), random.choice(labels_of(document))
    assume(all(set(column) != {None} for column in data.values()))
    options, rows = draw_options(random, data), random.choices(points, k=3)
    if "trees" in document and random.random() < 0.5:
        kind = random.choice(["softmax", "softmax", "share", "logistic", "identity", "step"])
        document["link"] = {"kind": kind, "scale": random.choice([1.0, 2.5])}
        chances = as_model(document).predict_proba(points)[:, labels_of(document).index(label)]
        options["cutoff"] = random.choice([*(p for p in chances.tolist() if 0 < p <= 1), 0.3])
    try:
        result = recourse(document, rows, data=data, label=label, certificate=True, **options)
    except InputError:
        assert document["link"]["kind"] == "share"
        return
    assert [each["changes"] for each in result.certificate["problem"]["people"]] == [
        None if row.status == "infeasible" else row.advice[0].changes if row.advice else {}
        for row in result.rows
    ]
    assert checked(result.certificate).optimal
    assert_the_rules_stop_at_the_advice(result.certificate)


def deeper_forest(seed):
    random = np.random.default_rng(seed)
    X = random.integers(0, 9, (300, 6)).astype(float)
    X[random.random(X.shape) < 0.1 * (seed % 2)] = np.nan
    y = np.nansum(X, axis=1) + random.normal(size=300) > 23
    return as_model(RandomForestClassifier(15, max_depth=4, random_state=seed).fit(X, y)), X


@pytest.mark.parametrize("seed", range(6))
def test_prices_close_boxes_and_never_one_with_a_nearer_point(seed):
    model, X = deeper_forest(seed)
    prices = []
    for row in X[:5]:
        certificate = explain(model, row, data=X, threads=1, certificate=True).certificate
        cases = unpacked_table(certificate["evidence"]["cases"], "", CASE_FIELDS)
        prices += cases[cases[:, 0] == boxes.SHORT, 2].tolist()
        assert checked(certificate).optimal
        assert_the_rules_stop_at_the_advice(certificate)
    assert any(prices)


def test_a_false_claim_fails_however_its_cases_are_altered():
    model, X = deeper_forest(0)
    free = explain(model, X[0], data=X, threads=1)
    fixed = list(free.changes)[:1]
    bound = explain(model, X[0], data=X, fixed=fixed, threads=1, certificate=True)
    assert bound.distance > free.distance
    false = copy.deepcopy(bound.certificate)
    false["problem"]["fixed"] = []
    cases = unpacked_table(false["evidence"]["cases"], "", CASE_FIELDS)
    random = np.random.default_rng(0)
    altered = [cases, cases[:0], *([[rule, 0, 0]] for rule in range(-1, 5))]
    for at in random.integers(len(cases), size=30):
        altered += [np.delete(cases, at, axis=0), np.delete(cases, [at, at - 1], axis=0)]
        for field in range(3):
            altered.append(cases.copy())
            altered[-1][at, field] = random.choice([-1, 0, 1, 2, 3, 1000, 2**40])
    for each in altered:
        false["evidence"]["cases"] = packed_table(np.array(each), CASE_FIELDS)
        assert verify(false).answer == "no"


@pytest.mark.parametrize(
    "change",
    [
        {"changes": {"age": 30}},
        {"changes": {"age": 32}},
        {"changes": None},
        {"fixed": ["age"]},
        {"row": {"age": 25}},
        {"scale": {"age": 20}},
        {"label": 0},
    ],
)
def test_a_counterfactual_must_work_at_its_distance(change):
    certificate = explain(
        step(30.5), {"age": 20}, data={"age": [18, 58]}, certificate=True
    ).certificate
    assert "age = 31 gives it another label at the distance" in checked(certificate).statement
    certificate["problem"] |= change
    assert checked(certificate).answer == "no"


@pytest.mark.parametrize(
    "change", [{"step": 1}, {"step": 4}, {"most": 10}, {"direction": "down"}, {"max": 34}]
)
def test_advice_is_held_to_the_actions_that_its_certificate_states(change):
    options = {"data": {"age": [18, 23, 58]}, "label": 1, "actions": {"age": {"step": 5}}}
    certificate = recourse(step(30.5), {"age": 20}, certificate=True, **options).certificate
    assert certificate["problem"]["people"][0]["changes"] == {"age": 35}
    assert "for the rows 1, the changes" in checked(certificate).statement
    certificate["problem"]["actions"]["age"] |= change
    assert checked(certificate).answer == "no"


def test_a_domain_of_listed_rows_has_no_certificate_and_says_so():
    result = explain(step(30.5) | {"rows": [[20], [40]]}, {"age": 20}, certificate=True)
    assert (result.status, result.certificate) == ("optimal", None)
    assert "list of rows" in str(result)
