"""Two models that differ only in how they round."""

import json
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from exactree import equivalent, parse
from exactree.formats.models import as_model
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.sums import Sums
from tests.effort import settings_for
from tests.onnx_models import pipeline_to_onnx
from tests.random_models import randoms
from tests.solver.forests.test_prove import stumps


def sums_of(document):
    model = parse(json.dumps(document))
    cells = Cells([model], model.domain, lambda: None)
    return Sums(model, cells, cells.within, of_labels=True)


@settings_for(40)
@given(randoms)
def test_the_error_near_a_tie_bounds_that_of_every_such_point(random):
    def score():
        return float(np.float32(random.uniform(-1, 1) * random.choice([0.1, 1, 8])))

    ends = [(f"x{at}", score(), score()) for at in range(7)]
    sums = sums_of(stumps(ends, "float32"))
    points = list(product([True, False], repeat=len(ends)))
    totals = sums.model.totals(
        dict(zip(sums.model.domain.by_name, np.array(points, float).T, strict=True)), 128
    )
    for point, (_, total) in zip(points, totals.tolist(), strict=True):
        exact = sum(Fraction(end[1 if true else 2]) for true, end in zip(point, ends, strict=True))
        assert abs(Fraction(total) - exact) <= sums.error_near_a_tie(sums.score, float(abs(exact)))


def test_a_long_sum_rounds_less_near_a_tie():
    sums = sums_of(stumps([(f"x{at}", 0.3, -0.3) for at in range(200)], "float32"))
    assert sums.error_near_a_tie(sums.score, 1) < 0.6 * sums.error(sums.score)


def test_a_label_that_the_order_of_adding_decides_is_found():
    ends = np.random.default_rng(0).uniform(-0.3, 0.3, (120, 2)).tolist()
    forest = stumps([(f"x{at}", *pair) for at, pair in enumerate(ends)], "float32")
    backwards = forest | {"trees": forest["trees"][::-1]}
    result = equivalent(forest, backwards, threads=1)
    labels = {as_model(each).predict([result.counterexample])[0] for each in (forest, backwards)}
    assert labels == {0, 1}
    assert "rounding" in result.notes[0]
    assert equivalent(forest, backwards, keep="output", tolerance=1e-4).engine == "structure"


@pytest.mark.parametrize("trees", [3, 4])
def test_a_random_forest_s_labels_are_compared_with_those_of_its_onnx_file(trees):
    X = pd.DataFrame(np.array(list(product([0.0, 1.0], repeat=5)) * 9), columns=list("abcde"))
    y = X.sum(axis=1) + np.random.default_rng(0).normal(size=len(X)) > 2.5
    steps = make_column_transformer(("passthrough", list(X)))
    forest = make_pipeline(steps, RandomForestClassifier(trees, random_state=0)).fit(X, y * 1)
    deployed = as_model(pipeline_to_onnx(forest, X))
    agrees = (deployed.predict(X) == forest.predict(X)).all()
    assert bool(equivalent(forest, deployed, missing=False)) == agrees
