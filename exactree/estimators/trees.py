"""`exactree.fit` behind scikit-learn's interface."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from exactree.model.dataset import Dataset
from exactree.model.errors import InputError
from exactree.model.nodes import Leaf, probabilities
from exactree.model.table import Table, as_table
from exactree.model.tree import Task, Tree
from exactree.solver.fit.fit import fit
from exactree.statements.words import past_the_cap, stop_of


class _OptimalTree(BaseEstimator):  # type: ignore[misc]
    tree_: Tree

    def __init__(
        self,
        penalty: float | None = 0.01,
        *,
        max_depth: int | None = 3,
        max_leaves: int | None = None,
        min_samples_leaf: int | None = None,
        splits: str = "value",
        bins: int | None = None,
        types: dict[str, str] | None = None,
        ignore: list[str] | None = None,
        thresholds: dict[str, Any] | None = None,
        monotone: dict[str, Any] | None = None,
        max_columns: int | None = None,
        top: Any = None,
        loss: str | None = None,
        exposure: str | None = None,
        event: str | None = None,
        shape: str = "tree",
        teacher: str | None = None,
        time_limit: float = 60,
        memory_limit: int | None = None,
        threads: int | None = 1,
    ) -> None:
        self._keep(locals())

    def _keep(self, arguments: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier release's pickle lacks the newer parameters, which take their defaults."""
        super().__setstate__(vars(type(self)()) | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def apply(self, X: Any) -> NDArray[np.intp]:
        """For each row, the position in `tree_.nodes` of the leaf that it reaches."""
        check_is_fitted(self)
        tree, table = self.tree_, self._table(X, reset=False)
        # A held-out fold may have a gap or a category that the training rows lacked.
        data = Dataset.within(tree.domain, table, tree.tested, check_domain=False)
        return tree.leaf_indices(data.columns, data.height)

    def _leaves(self, X: Any) -> tuple[list[Any], NDArray[np.intp]]:
        """The distinct leaves that the rows reach, and each row's position among them."""
        reached, positions = np.unique(self.apply(X), return_inverse=True)
        return [self.tree_.nodes[at] for at in reached], positions

    def _table(self, X: Any, reset: bool) -> Table:
        # Only the fit reads these columns, so new rows need not have them.
        named = (
            getattr(self, each, None) for each in ("exposure", "event", "treatment", "propensity")
        )
        own = {name for name in named if isinstance(name, str)}
        if not hasattr(X, "columns") or 0 in X.shape:
            check_array(X, True, dtype=None, ensure_all_finite="allow-nan", estimator=self)
        elif (
            not reset and set(X.columns) - own == set(getattr(self, "feature_names_in_", ())) - own
        ):
            return as_table(X)  # columns match by name
        validate_data(self, X, reset=reset, skip_check_array=True)
        table = as_table(X)
        by_name = table.names and hasattr(self, "feature_names_in_")
        return table if by_name else Table(None, table.columns, table.height)

    def _target(self, y: Any) -> NDArray[Any]:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=self)
        return column_or_1d(y, warn=True)

    def _fit(self, table: Table, y: NDArray[Any], sample_weight: Any, task: Task) -> Self:
        check_consistent_length(range(table.height), y)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, y)
            if not sample_weight.all():  # such rows must not move a threshold
                kept = sample_weight != 0
                columns = tuple(column[kept] for column in table.columns)
                table = Table(table.names, columns, int(kept.sum()))
                y, sample_weight = y[kept], sample_weight[kept]
        options = self.get_params(deep=False)
        if self.penalty is None:  # a parameter that was left at its default is then chosen
            for name in ("max_depth", "splits"):
                if options[name] == getattr(type(self)(), name):
                    del options[name]
        result = fit(table, y, sample_weight=sample_weight, task=task, engine="search", **options)
        if result.stopped_by == "cancel":
            raise KeyboardInterrupt
        advice = past_the_cap(result.stopped_by, is_a_fit=True)
        if result.tree is None:
            cause = f"no tree was found: the status is {result.status}"
            raise InputError(f"{cause}. {advice}" if advice else cause)
        for doubt in result.tree.domain.warnings:
            warnings.warn(doubt, stacklevel=3)
        if result.status != "optimal":
            cause = stop_of(result.stopped_by) if result.stopped_by else "rounding leaves a gap"
            doubt = f"{cause.lower()}, so the tree is not proven optimal"
            warnings.warn(
                f"{doubt}. {advice}" if advice else doubt, ConvergenceWarning, stacklevel=3
            )
        self.result_, self.tree_ = result, result.tree
        return self


class OptimalTreeClassifier(ClassifierMixin, _OptimalTree):  # type: ignore[misc]
    """The tree of least loss + penalty × leaves. The parameters are `exactree.fit`'s.

    With `penalty=None` it is the automatic fit, which chooses all that is left at its default.
    After `fit`, `tree_` is the `exactree.Tree`, and `result_` says whether it is proven optimal.
    With a `treatment`, `y` is the outcome and the classes are the arms.
    """

    def __init__(
        self,
        penalty: float | None = 0.01,
        *,
        max_depth: int | None = 3,
        max_leaves: int | None = None,
        min_samples_leaf: int | None = None,
        class_weight: Any = None,
        cost_matrix: Any = None,
        splits: str = "value",
        bins: int | None = None,
        types: dict[str, str] | None = None,
        ignore: list[str] | None = None,
        thresholds: dict[str, Any] | None = None,
        monotone: dict[str, Any] | None = None,
        max_columns: int | None = None,
        top: Any = None,
        loss: str | None = None,
        positive: Any = None,
        fairness: dict[str, Any] | None = None,
        at_least: dict[str, float] | None = None,
        at_most: dict[str, float] | None = None,
        shape: str = "tree",
        teacher: str | None = None,
        treatment: str | None = None,
        better: str = "higher",
        propensity: str | dict[Any, float] | None = None,
        min_rows_per_arm: int | None = None,
        set_aside: float | None = None,
        time_limit: float = 60,
        memory_limit: int | None = None,
        threads: int | None = 1,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table, y = self._table(X, reset=True), self._target(y)
        if self.treatment is None:
            check_classification_targets(y)
        self.classes_ = np.unique(
            y if self.treatment is None else table.split_off(self.treatment)[1]
        )
        return self._fit(table, y, sample_weight, "classification")

    def predict(self, X: Any) -> NDArray[Any]:
        leaves, positions = self._leaves(X)
        classes = self.classes_.tolist()
        return self.classes_[[classes.index(leaf.label) for leaf in leaves]][positions]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give the weighted share of each of `classes_` in the row's leaf, or the teacher's."""
        leaves, positions = self._leaves(X)
        return np.array([self._shares(leaf) for leaf in leaves])[positions]

    def _shares(self, leaf: Leaf) -> list[float]:
        labels = self.tree_.labels or ()
        shares = dict(zip(labels, probabilities(leaf, labels), strict=True))
        return [shares.get(label, 0.0) for label in self.classes_.tolist()]


class OptimalTreeRegressor(RegressorMixin, _OptimalTree):  # type: ignore[misc]
    """The tree of least 1 - R² + penalty × leaves. The parameters are `exactree.fit`'s.

    With `penalty=None` it is the automatic fit, which chooses all that is left at its default.
    After `fit`, `tree_` is the `exactree.Tree`, and `result_` says whether it is proven optimal.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table = self._table(X, reset=True)
        return self._fit(table, self._target(y).astype(np.float64), sample_weight, "regression")

    def predict(self, X: Any) -> NDArray[np.float64]:
        leaves, positions = self._leaves(X)
        return np.array([leaf.label for leaf in leaves], np.float64)[positions]
