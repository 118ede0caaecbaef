"""Rates of counts, Gamma amounts and survival: what leaves say, and how they are measured."""

import json
from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import mean_gamma_deviance, mean_poisson_deviance

from exactree import InputError, evaluate, fit, parse


def test_a_leaf_gives_its_count_over_its_exposure_and_evaluate_its_deviance():
    X = {"young": [1, 1, 1, 0, 0, 0], "years": [0.5, 1, 0.5, 2, 1, 2]}
    claims, weights = [1, 3, 0, 1, 0, 0], [1, 2, 1, 1, 3, 1]
    tree = fit(X, claims, loss="poisson", exposure="years", penalty=0.01).tree
    assert tree.predict({"young": [1, 0]}).tolist() == [2, 0.2]
    assert "rate 2 (3 rows, count 4, exposure 2)" in str(tree)
    found = evaluate(
        parse(json.dumps(tree.to_dict())),
        X | {"n": claims, "w": weights},
        target="n",
        weight_column="w",
    )
    expected = tree.predict(X) * X["years"]
    assert found.deviance == pytest.approx(
        mean_poisson_deviance(claims, expected, sample_weight=weights)
    )


def test_a_gamma_leaf_gives_its_mean():
    X, y = {"x": [0, 0, 1, 1]}, [1.0, 3.0, 100.0, 500.0]
    tree = fit(X, y, loss="gamma", penalty=0.01).tree
    assert tree.predict(X).tolist() == pytest.approx([2, 2, 300, 300])
    assert evaluate(tree, X, target=y).deviance == pytest.approx(
        mean_gamma_deviance(y, tree.predict(X))
    )


def test_a_survival_leaf_records_its_kaplan_meier_curve():
    X = {"ill": [1] * 4 + [0] * 4, "died": ["yes", "no", "yes", "yes", "no", "yes", "no", "no"]}
    tree = fit(X, [1, 2, 3, 3, 8, 9, 9, 12], loss="survival", event="died", penalty=0.01).tree
    tree = parse(json.dumps(tree.to_dict()))
    ill, well = (tree.nodes[at] for at in tree.apply({"ill": [1, 0]}))
    assert ill.observed.curve == ((1, 0.75), (3, 0))
    assert np.array(well.observed.curve) == pytest.approx(np.array([(9, 2 / 3), (12, 2 / 3)]))
    # The hazard is 1/8 at time 1, and grows by 2/6 at time 3 and by 1/3 at time 9.
    assert ill.label == pytest.approx(3 / (4 / 8 + 2 * 2 / 6))
    assert well.label == pytest.approx(1 / (4 * (1 / 8 + 2 / 6) + 3 / 3))
    assert "median 3" in str(tree)


def test_concordance_counts_the_pairs_whose_order_is_known():
    random = np.random.default_rng(0)
    x, w = random.integers(0, 4, 80), random.integers(1, 4, 80)
    times, ended = random.integers(1, 12 - 2 * x), random.random(80) < 0.7
    table = {"x": x, "ended": ended}
    tree = fit(table, times, loss="survival", event="ended", penalty=0).tree
    risks = tree.predict(table)
    known = [
        (w[a] * w[b], (np.sign(risks[a] - risks[b]) + 1) / 2)
        for a, b in permutations(range(80), 2)
        if ended[a] and (times[a] < times[b] or (times[a] == times[b] and not ended[b]))
    ]
    found = evaluate(tree, table | {"w": w}, target=times, weight_column="w")
    assert found.concordance == pytest.approx(
        sum(w * right for w, right in known) / sum(w for w, _ in known)
    )


@pytest.mark.parametrize("loss", ["poisson", "gamma", "survival"])
def test_the_automatic_fit_finds_the_risky_group_and_reports_the_job_s_measure(loss):
    random = np.random.default_rng(0)
    X = {"age": random.uniform(18, 80, 1500), "noise": random.random(1500)}
    risk, years = np.where(X["age"] < 30, 2.0, 0.4), random.uniform(0.2, 2, 1500)
    lives = random.exponential(1 / risk)
    y, more, options = {
        "poisson": (random.poisson(risk * years), {"years": years}, {"exposure": "years"}),
        "gamma": (random.gamma(2, risk), {}, {}),
        "survival": (np.minimum(lives, years), {"ended": lives < years}, {"event": "ended"}),
    }[loss]
    result = fit(X | more, y, loss=loss, **options)
    young, old = result.tree.predict({"age": [22, 60], "noise": [0.5, 0.5]})
    # One pooled baseline, and the teacher's smoothing, both draw the true ratio of 5 towards 1.
    assert result.status == "optimal"
    assert (2.5 if loss == "survival" else 3) < young / old < 7
    assert "mean deviance" in " ".join(str(result).split())
    assert (result.estimate.tree.concordance is not None) == (loss == "survival")
    assert fit(X | more, y, **result.chosen).objective == pytest.approx(result.objective, abs=1e-9)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, -1, 0], {"loss": "poisson"}, "target, row 2: a count cannot be negative"),
        ([1, 1, 0], {"loss": "poisson", "exposure": "e"}, "exposure, row 1: .* no exposure"),
        ([0, 1, 0], {"loss": "poisson", "exposure": "f"}, "exposure: no column"),
        ([1, 1, 0], {"loss": "gamma"}, "target, row 3: .* above 0"),
        ([1, 2, 3], {"loss": "survival"}, "event: the loss survival needs"),
        ([1, 2, 3], {"loss": "survival", "event": "e"}, "event, row 3: must be 1"),
        ([1, 2, 3], {"loss": "gamma", "exposure": "e"}, "exposure is for the loss poisson"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(InputError, match=message):
        fit({"x": [0, 1, 2], "e": [0, 1, 2]}, y, penalty=0.1, **options)
