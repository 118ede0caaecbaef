import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, metrics, tree

import exactree
from exactree import InputError
from exactree.evaluation import measures
from tests.probes import training


def figures(fitted, X, y):
    """As scikit-learn computes them."""
    said = fitted.predict(X)
    if not hasattr(fitted, "classes_"):
        return {"r2": metrics.r2_score(y, said), "mae": metrics.mean_absolute_error(y, said)}
    shares = fitted.predict_proba(X)
    shares = shares[:, 1] if shares.shape[1] == 2 else shares
    has, gets = (np.asarray(labels) == fitted.classes_[-1] for labels in (y, said))
    return {
        "sensitivity": metrics.recall_score(has, gets),
        "specificity": metrics.recall_score(~has, ~gets),
        "precision": metrics.precision_score(has, gets),
        "npv": metrics.precision_score(~has, ~gets),
        "share": gets.mean(),
        "accuracy": metrics.accuracy_score(y, said),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, said),
        "auc": metrics.roc_auc_score(y, shares, multi_class="ovr"),
        "brier": metrics.brier_score_loss(y, shares),
    }


@pytest.mark.parametrize("labels", [0, 2, 3])
@pytest.mark.parametrize("kind", ["DecisionTree", "GradientBoosting"])
def test_the_measures_are_scikit_learn_s_on_all_rows_and_in_each_group(kind, labels):
    X, y = training(0, labels, gaps=False, height=300)
    X = pd.DataFrame(X, columns=list("abcd"))
    make = getattr(
        tree if kind == "DecisionTree" else ensemble,
        kind + ("Classifier" if labels else "Regressor"),
    )
    fitted = make(max_depth=2, **{"n_estimators": 4} if kind != "DecisionTree" else {}).fit(X, y)
    side = np.arange(300) % 2
    result = exactree.evaluate(fitted, X.assign(y=y, side=side), target="y", group="side")
    for part, rows in zip([result, *result.groups], [side < 2, side == 0, side == 1], strict=True):
        wanted = figures(fitted, X[rows], y[rows])
        assert {name: getattr(part, name) for name in part.intervals} == pytest.approx(wanted)
        assert all(low < wanted[name] < high for name, (low, high) in part.intervals.items())
    if labels:
        assert result.confusion == metrics.confusion_matrix(y, fitted.predict(X)).tolist()
    assert sum(leaf.rows for leaf in result.leaves) == (300 if kind == "DecisionTree" else 0)


def test_leaves_and_calibration_hold_their_own_rows():
    fitted = exactree.fit({"p": [1] * 4 + [0] * 4}, list("bbbaaaaa"), penalty=0.01).tree
    result = exactree.evaluate(fitted, {"p": [1, 1, 0]}, target=list("baa"))
    assert {m.label: (m.rows, m.accuracy) for m in result.leaves} == {"a": (1, 1), "b": (2, 0.5)}
    bins = [(each.rows, each.predicted, each.observed) for each in result.calibration]
    assert bins == [(1, 0, 0), (2, 0.75, 0.5)]


def test_rows_with_no_target_and_unknown_labels_are_mentioned():
    result = exactree.evaluate("p(a,b)", {"p": [1, 0, 0], "y": ["a", None, "c"]}, target="y")
    assert (result.rows, result.accuracy, result.labels) == (2, 0.5, ["a", "b", "c"])
    assert result.warnings == ["rows with no target are left out: 1", 'the model has no label "c"']


@pytest.mark.parametrize(
    ("target", "message"),
    [("p", "that the model tests"), ("n", "not among the model's labels"), (["a"], "has 1 values")],
)
def test_a_wrong_target_is_refused(target, message):
    with pytest.raises(InputError, match=message):
        exactree.evaluate("p(a,b)", {"p": [1, 0], "n": [3, 4]}, target=target)


def test_the_intervals_cover_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(0)

    def measured(rows):
        share = rng.choice([0.1, 0.3, 0.8], rows)
        truth, said = (rng.random(rows) < share).astype(int), (share > 0.5).astype(int)
        shares, number = np.column_stack([1 - share, share]), share + rng.normal(0, 0.3, rows)
        weights = rng.uniform(0.5, 2, rows)
        return np.array(
            [
                measures.rate(truth == said, weights),
                measures.balanced_accuracy(truth, said, weights),
                *(
                    f(truth, measures.RowShares(shares, np.arange(len(truth))), weights)
                    for f in (measures.auc, measures.brier)
                ),
                *(f(number, share, weights) for f in (measures.r2, measures.mae)),
            ]
        )

    truth = measured(400_000)[:, 0]
    samples = np.array([measured(150) for _ in range(500)])
    covered = ((samples[..., 1] <= truth) & (truth <= samples[..., 2])).mean(axis=0)
    assert covered == pytest.approx(0.95, abs=0.03)
