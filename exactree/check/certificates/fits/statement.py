"""The `problem` of a fit's certificate, read and checked for sense."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import Rejected, exact
from exactree.check.certificates.fits.table import ROW_KEYS, SIDE_KEYS, Rows
from exactree.formats import expect
from exactree.formats.tree_file import from_dict
from exactree.model.columns.codes import encode
from exactree.model.feature import MOST_LABELS, Feature, Value
from exactree.model.table import as_column
from exactree.model.tree import Tree

KEYS = (
    *("question", "features", "labels", *ROW_KEYS, "ignore", "skip_unlabelled"),
    *("task", "loss", "penalty", "positive", "class_weight", "cost_matrix"),
    *("splits", "bins", "thresholds", "subsets", "max_depth", "max_leaves", "min_samples_leaf"),
    *("top", "monotone", "max_columns", "fairness"),
)
# A certificate has these only where its problem does.
_OF_LABELS = ("at_least", "at_most", "share_of", "order", "min_rows_per_arm", "arms")
FURTHER_KEYS = (*_OF_LABELS, *SIDE_KEYS, "teacher", "shape", "estimated")
DEVIANCES = ("poisson", "gamma", "survival")
_BY_LABEL_COSTS = ("errors", "f1", "cost_columns")
LOSSES = (*_BY_LABEL_COSTS, "brier", "log", "squared_error", *DEVIANCES)
_RATE_RULES = ("fairness", "at_least", "at_most")
_RULES = ("monotone", "max_columns", *_RATE_RULES, "shape", "min_rows_per_arm")
_LEAST = {"bins": 2, "max_depth": 0, "max_leaves": 1, "min_samples_leaf": 1, "max_columns": 0}
_LEAST |= {"min_rows_per_arm": 1}


@dataclass(frozen=True)
class Statement:
    options: dict[str, Any]
    rows: Rows
    worked_out: dict[str, Any] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        options, rows = self.options, self.rows
        for name, least in _LEAST.items():
            if (count := options.get(name)) is not None and (
                type(count) is not int or count < least
            ):
                raise Rejected(f"problem.{name} is not a count of at least {least}")
        is_regression = expect.choice(self.loss, "loss", LOSSES) in ("squared_error", *DEVIANCES)
        task = "regression" if is_regression else "classification"
        given = {
            "task": options["task"] == task,
            "labels": bool(rows.labels) != is_regression and len(rows.labels) <= MOST_LABELS,
            "cost_columns": (rows.costs is not None) == (self.loss == "cost_columns"),
            "cost_matrix": options["cost_matrix"] is None or self.loss == "errors",
            "class_weight": options["class_weight"] is None or rows.costs is None,
            "positive": options["positive"] in (rows.labels or [None]),
            "penalty": expect.number(options["penalty"], "penalty") >= 0,
            "fairness": options["fairness"] is None or not is_regression,
            **{name: options.get(name) is None or not is_regression for name in _OF_LABELS},
            "teacher": options.get("teacher") is None or rows.costs is None,
            "exposure": "exposure" not in rows.sides or self.loss == "poisson",
            "event": ("event" in rows.sides) == (self.loss == "survival"),
            "shape": options.get("shape") in (None, "list", None if is_regression else "checklist"),
        }
        for name in (name for name, suits in given.items() if not suits):
            raise Rejected(f"problem.{name} does not suit the loss {self.loss}")
        estimated = expect.items(options.get("estimated", []), "estimated", may_be_empty=True)
        columns = {"teacher": options.get("teacher"), "cost_columns": rows.costs}
        for name in estimated:
            if columns[expect.choice(name, "estimated", columns)] is None:
                raise Rejected(f"problem.estimated names {name}, which is not there")
        if (options.get("arms") is None) != (options.get("min_rows_per_arm") is None):
            raise Rejected("problem.arms and problem.min_rows_per_arm need each other")
        if (order := options.get("order")) is not None and sorted(order) != list(rows.labels):
            raise Rejected("problem.order is not an order of the labels")
        for name in ("thresholds", "subsets", "monotone"):
            if options[name] is not None:
                expect.entries(options[name], name, (), rows.data.domain.by_name)
        for name in options["ignore"] or ():
            if len(self.thresholds.get(name, [None])) and name in rows.data.domain.by_name:
                raise Rejected("problem.ignore names a feature that may be tested")
        # Reading them is what checks them.
        _ = (
            self.class_weight,
            self.cost_matrix,
            self.thresholds,
            self.subsets,
            self.top,
            self.teacher,
            self.arms,
        )

    @property
    def loss(self) -> str:
        return self.options["loss"]

    @property
    def penalty(self) -> Fraction:
        return Fraction(self.options["penalty"])

    @property
    def positive(self) -> int:
        return self.rows.labels.index(self.options["positive"])

    @cached_property
    def class_weight(self) -> list[Fraction]:
        given, labels = self.options["class_weight"], len(self.rows.labels)
        weights = [
            Fraction(exact(weight)) for weight in (["1"] * labels if given is None else given)
        ]
        if len(weights) != labels or min(weights, default=0) < 0:
            raise Rejected("problem.class_weight is not a weight for each label")
        return weights

    @cached_property
    def cost_matrix(self) -> NDArray[np.float64]:
        given, labels = self.options["cost_matrix"], len(self.rows.labels)
        if given is None:
            return 1 - np.eye(labels)
        costs = np.array([[expect.number(c, "cost_matrix") for c in row] for row in given], float)
        if costs.shape != (labels, labels) or costs.min() < 0:
            raise Rejected("problem.cost_matrix is not a cost for each two labels")
        return costs

    @cached_property
    def thresholds(self) -> dict[str, NDArray[np.float64]]:
        """Sorted codes. A feature with none is never tested, and nor is that of `fairness`."""
        allowed = {}
        for name, cuts in (self.options["thresholds"] or {}).items():
            feature = self.rows.data.domain.by_name[name]
            reading = Feature(name, "date" if feature.type == "date" else "real")
            codes = encode(reading, as_column(expect.items(cuts, name, may_be_empty=True)))
            if len(codes) and not feature.is_numeric:
                raise Rejected("problem.thresholds cuts a feature that is no number")
            allowed[name] = np.unique(np.floor(codes) if feature.is_whole else codes)
        if (rule := self.options["fairness"]) is not None:
            allowed[rule["column"]] = np.empty(0)
        return allowed

    @cached_property
    def subsets(self) -> dict[str, list[set[Value]]]:
        allowed = {}
        for name, sets in (self.options["subsets"] or {}).items():
            allowed[name] = [set(expect.items(each, name)) for each in expect.items(sets, name)]
            most = {"value": 1, "multiway": 0}.get(self.options["splits"], np.inf)
            values = set(self.rows.data.domain.by_name[name].values)
            if not all(each < values and len(each) <= most for each in allowed[name]):
                raise Rejected("problem.subsets has a set that is no test of these splits")
        return allowed

    @cached_property
    def teacher(self) -> NDArray[np.float64] | None:
        """[label, row]: the predictions that take the targets' place. A regression has one label.

        They are estimates, which the certificate states and proves nothing about.
        """
        if (given := self.options.get("teacher")) is None:
            return None
        number = Feature("teacher", "real", min=0 if self.rows.labels else None)
        columns = [
            encode(number, as_column(expect.items(each, "teacher")))
            for each in expect.items(given, "teacher")
        ]
        if len(columns) != len(self.rows.labels or [0]) or {len(each) for each in columns} != {
            self.rows.data.height
        }:
            raise Rejected("problem.teacher is not a prediction for each label and row")
        if self.rows.labels and np.abs(np.sum(columns, axis=0) - 1).max() > 1e-9:
            raise Rejected("problem.teacher has shares that do not add up to 1")
        return np.array(columns)

    @property
    def numbers(self) -> NDArray[np.float64]:
        """Of a regression: what the loss is measured against."""
        return np.array(self.rows.target) if self.teacher is None else self.teacher[0]

    @cached_property
    def top(self) -> Tree | None:
        if self.options["top"] is None:
            return None
        top = from_dict(self.options["top"])
        self.require_own_features(top, "problem.top")
        return top  # type: ignore[return-value]

    @cached_property
    def arms(self) -> NDArray[np.float64] | None:
        """Of a policy: the label that each row really got."""
        if (given := self.options.get("arms")) is None:
            return None
        if len(expect.items(given, "arms")) != self.rows.data.height:
            raise Rejected("problem.arms has the wrong number of rows")
        return encode(Feature("arms", "categorical", self.rows.labels), as_column(given))

    @property
    def min_rows(self) -> int:
        return self.options["min_samples_leaf"] or 0

    @property
    def min_rows_per_arm(self) -> int:
        return self.options.get("min_rows_per_arm") or 0

    @property
    def fairness(self) -> tuple[str, Fraction, list[Any]]:
        """The groups' column, the gap, and each set of rows among which rates are compared."""
        rule = expect.entries(self.options["fairness"], "fairness", ("column", "measure", "gap"))
        measure = expect.choice(
            rule["measure"], "fairness.measure", ("parity", "opportunity", "odds")
        )
        compared: list[Any] = [True]
        if measure != "parity":
            if self.rows.target is None:
                raise Rejected(f"fairness by {measure} needs a target")
            is_positive = self.rows.target == self.positive
            compared = [is_positive, ~is_positive] if measure == "odds" else [is_positive]
        return rule["column"], Fraction(expect.number(rule["gap"], "fairness.gap")), compared

    @property
    def rules(self) -> list[str]:
        """The rules on rates and on the tree. Only a walk makes use of them."""
        return [name for name in _RULES if self.options.get(name) is not None]

    @property
    def has_free_labels(self) -> bool:
        """Whether a leaf may take any label. Otherwise it outputs what its own rows give."""
        return self.loss in _BY_LABEL_COSTS

    @property
    def has_idle_tests(self) -> bool:
        """Whether a leaf with no rows can be of use, by keeping two others apart."""
        return self.has_free_labels and bool(self.options["monotone"])

    @property
    def ties_labels(self) -> bool:
        """Whether some rule looks at the labels of the leaves."""
        has_rates = any(self.options.get(name) for name in _RATE_RULES)
        return has_rates or self.has_idle_tests or self.options.get("shape") == "checklist"

    def require_own_features(self, tree: Any, name: str) -> None:
        features = self.rows.data.domain.by_name
        if not isinstance(tree, Tree) or tree.domain.constraints or tree.domain.rows is not None:
            raise Rejected(f"{name} is not a single tree without constraints")
        if any(features.get(tested) != tree.domain.by_name[tested] for tested in tree.tested):
            raise Rejected(f"{name} tests a feature that is not the table's")
