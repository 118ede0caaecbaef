"""A fit's problem as its certificate states it."""

from typing import Any

import numpy as np

from exactree.check.certificates.fits.statement import Statement
from exactree.check.certificates.fits.table import Rows, masked, renamed
from exactree.model.columns.codes import encode_labels, gaps_in
from exactree.model.dataset import Dataset
from exactree.model.document import model_to_dict
from exactree.model.domain import Domain
from exactree.model.feature import Feature
from exactree.model.tree import Tree
from exactree.polling import polled
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions.top import Top
from exactree.problem.fit.training import Training


def statement_of(problem: FitProblem, options: FitOptions) -> Statement:
    """With no rows among its options as yet."""
    training, top = problem.training, Top.of(options, problem.training)
    rows, labels = _rows_of(training, options, top), training.labels
    # The verifier finds quantiles for itself. Any other cuts that come from the data are listed.
    lists_bins = options.bins is not None and (options.binning != "quantiles" or top is not None)
    is_weighted = set(training.class_weight) - {1}
    stated = {
        "question": "fit",
        "features": model_to_dict(rows.data.domain, "classification", None, {}, {})["features"],
        "labels": labels and list(labels),
        **options.model_dump(include={"ignore", "skip_unlabelled", "task", "splits"}),
        "loss": problem.loss.name,
        "penalty": float(problem.penalty),
        "positive": labels and labels[training.positive],
        "class_weight": list(map(str, training.class_weight)) if is_weighted else None,
        "cost_matrix": options.cost_matrix,
        "bins": None if lists_bins else options.bins,
        "thresholds": _thresholds(problem, options, lists_bins) or None,
        "subsets": {
            axis.feature.name: [[axis.feature.values[a] for a in each] for each in axis.subsets]
            for axis in problem.grid
            if axis.subsets
        }
        or None,
        "max_depth": problem.limits.depth,
        "max_leaves": problem.limits.leaves,
        "min_samples_leaf": problem.limits.min_rows or None,
        "top": top and _alone(top.tree).to_dict(),
        **options.model_dump(include={"max_columns", "fairness"}),
        "monotone": options.monotone or None,
    }
    stated |= {
        name: limits for name in ("at_least", "at_most") if (limits := getattr(options, name))
    }
    if options.monotone and labels and training.order:
        stated["order"] = [labels[at] for at in training.order]
        if options.positive is None:
            stated["share_of"] = stated["order"][-1]
    if options.shape != "tree":
        stated["shape"] = options.shape
    if labels and options.min_rows_per_arm:
        stated["min_rows_per_arm"] = options.min_rows_per_arm
        stated["arms"] = [labels[arm] for arm in training.target.tolist()]
    if training.trial is not None:
        stated["estimated"] = ["cost_columns"]
    elif training.taught is not None:
        stated["estimated"] = ["teacher"]
        stated["teacher"] = np.atleast_2d(training.taught.T).tolist()
    return Statement(stated, rows)


def written(statement: Statement, tree: Tree | None, holds_rows: bool) -> dict[str, Any]:
    """The certificate's `problem`. Without rows it shows no category that the tree does not."""
    problem, (data, labels, target, weights, costs, sides) = statement.options, statement.rows
    if not holds_rows:
        shown = {name for each in (tree, statement.top) if each for name in each.tested}
        for feature in polled(data.domain.features, 1):
            if feature.values and feature.name not in shown:
                problem = renamed(problem, feature.name, masked)
        return problem | statement.rows.hashes()
    columns = [_values(each, data.columns[each.name]) for each in polled(data.domain.features, 1)]
    reading = Feature("target", "categorical" if labels else "real", labels)
    return problem | {
        "rows": list(map(list, polled(zip(*columns, strict=True))))
        if columns
        else [[]] * data.height,
        "target": None if target is None else _values(reading, target),
        "sample_weight": None if weights is None else weights.tolist(),
        "cost_columns": costs and [column.tolist() for column in costs],
        **{key: column.tolist() for key, column in sides.items()},
    }


def _values(feature: Feature, codes: Any) -> list[Any]:
    if feature.type != "date" and not feature.values and not feature.missing:
        return codes.astype({"boolean": np.bool_, "integer": np.int64}.get(feature.type)).tolist()
    distinct, at = np.unique(codes, return_inverse=True)
    return np.array(list(map(feature.value_of, polled(distinct.tolist()))), object)[at].tolist()


def _rows_of(training: Training, options: FitOptions, top: Top | None) -> Rows:
    """Without the ignored columns. That of `fairness` is never tested, and names the groups."""
    columns = dict(training.data.columns)
    features = {name: training.data.domain.by_name[name] for name in columns}
    if options.fairness is not None and not (top and options.fairness.column in top.tree.tested):
        raw = training.table.columns[training.table.positions[name := options.fairness.column]]
        columns[name], gaps = np.full(len(raw), np.nan), gaps_in(raw)
        groups, columns[name][~gaps] = encode_labels(raw[~gaps])
        features[name] = Feature(name, "categorical", tuple(groups), missing=bool(gaps.any()))
    data = Dataset(Domain(tuple(features.values())), columns, training.data.height)
    costs = None if training.learnt_costs is None else list(training.learnt_costs.T)
    target = None if costs else training.target.astype(np.float64)
    return Rows(
        data, training.labels or (), target, training.sample_weight, costs, dict(training.sides)
    )


def _thresholds(problem: FitProblem, options: FitOptions, lists_bins: bool) -> dict[str, Any]:
    given, listed = options.thresholds or {}, {}
    for axis in (axis for axis in problem.grid if axis.feature.is_numeric):
        feature, codes = axis.feature, problem.training.data.columns[axis.feature.name]
        if feature.name in given or lists_bins:
            # An empty list would also forbid asking whether the value is missing.
            cuts = axis.thresholds.tolist() or [float(np.nan_to_num(np.fmax.reduce(codes)))]
            listed[feature.name] = list(map(feature.written, cuts))
    return {name: [] for name, cuts in given.items() if cuts == []} | listed


def _alone(top: Tree) -> Tree:
    return Tree(Domain(tuple(f for f in top.domain.features if f.name in top.tested)), top.nodes)
