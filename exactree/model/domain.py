"""The points on which a model is defined."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Test
from exactree.polling import poll, polled

_CELLS_AT_ONCE = 1 << 16

Columns = Mapping[str, NDArray[np.float64]]
Row = tuple[Value | None, ...]


class Condition(NamedTuple):
    test: Test
    outcome: bool


class Never(NamedTuple):
    """No point meets all of these conditions."""

    conditions: tuple[Condition, ...]


class OneHot(NamedTuple):
    """How many of these boolean features are true. A missing one is not true."""

    kind: Literal["exactly_one", "at_most_one"]
    features: tuple[str, ...]

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(Condition(Test(name), True) for name in self.features)


Constraint = Never | OneHot


@dataclass(frozen=True)
class Domain:
    """The product of the features' ranges, cut down by `constraints` and, if given, to `rows`.

    A domain `is_open` if it was only inferred from the rows of a fit, so that new rows may lie
    outside it. The fields after that say how an imported model's library reads arrays, and none
    changes the points. `absent_is_missing` is about a sparse matrix, and `rounds_integers` about an
    array of integers. `gaps` names the columns whose gaps must be NaN, or None, and `scaled_in`
    the type of number in which a Pipeline was taken to scale a column.
    """

    features: tuple[Feature, ...]
    constraints: tuple[Constraint, ...] = ()
    rows: tuple[Row, ...] | None = None
    is_open: bool = field(default=False, compare=False)
    absent_is_missing: bool = field(default=False, compare=False)
    rounds_integers: bool = field(default=False, compare=False)
    gaps: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    scaled_in: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    @cached_property
    def by_name(self) -> dict[str, Feature]:
        return {feature.name: feature for feature in self.features}

    @property
    def warnings(self) -> list[str]:
        """Doubts about the table from which the features were typed."""
        return [f"column {quote(f.name)} {f.doubt}" for f in self.features if f.doubt]

    @cached_property
    def constrained(self) -> frozenset[str]:
        """The features on which it depends whether a point in range is inside."""
        if self.rows is not None:
            return frozenset(self.by_name)
        return frozenset(c.test.feature for rule in self.constraints for c in rule.conditions)

    @cached_property
    def row_columns(self) -> Columns:
        """`rows` as columns of codes."""
        rows = self.rows or ()
        return {
            feature.name: np.array([feature.code_of(row[at]) for row in polled(rows)], np.float64)
            for at, feature in enumerate(self.features)
        }

    def with_constraints(self, constraints: Iterable[Constraint]) -> "Domain":
        merged = tuple(dict.fromkeys((*self.constraints, *constraints)))
        domain = replace(self, constraints=merged)
        if self.rows is not None:
            domain.require_constraints(self.row_columns)
        return domain

    def with_rows(self, columns: Columns) -> "Domain":
        """Only the distinct rows of these columns."""
        return replace(self, rows=tuple(dict.fromkeys(self._rows_of(columns))))

    def require_inside(self, columns: Columns) -> None:
        """Refuse the first row that a constraint, or the list of rows, rules out."""
        self.require_constraints(columns)
        if self.rows is not None:
            known = set(self.rows)
            for at, row in enumerate(self._rows_of(columns)):
                if row not in known:
                    cause = "outside the domain: the tree holds only on the rows it was made for"
                    raise InputError(cause, f"row {at + 1}")

    def require_constraints(self, columns: Columns) -> None:
        height = max(map(len, columns.values()), default=0)
        if len(broken := np.argwhere(self.broken_rules(columns, height).T)):
            row, number = broken[0]
            cause = f"outside the domain: it breaks constraints[{number}]"
            raise InputError(cause, f"row {row + 1}")

    def broken_rules(self, columns: Columns, height: int) -> NDArray[np.bool_]:
        """[constraint, row]"""
        broken = np.zeros((len(self.constraints), height), np.bool_)
        for number, rule in enumerate(self.constraints):
            poll()
            met = sum(
                test.holds(self.by_name[test.feature], columns[test.feature]) == outcome
                for test, outcome in rule.conditions
            )
            if isinstance(rule, Never):
                broken[number] = met == len(rule.conditions)
            else:
                broken[number] = met != 1 if rule.kind == "exactly_one" else met > 1
        return broken

    def joined(self, other: "Domain") -> "Domain":
        """The domain that two models share. A feature that only one of them has is free."""
        for feature in other.features:
            ours = self.by_name.get(feature.name)
            if ours is not None and _range_of(ours) != _range_of(feature):
                name = quote(feature.name)
                raise InputError(f"the domains disagree on the type or range of feature {name}")
        if _meanings(self.constraints) != _meanings(other.constraints):
            raise InputError("the domains disagree: the models declare different constraints")
        if self._named_rows() != other._named_rows():
            raise InputError('the domains disagree on their rows; compare with scope "data"')
        extra = tuple(f for f in other.features if f.name not in self.by_name)
        return replace(self, features=self.features + extra)

    def _rows_of(self, columns: Columns) -> Iterable[Row]:
        if not self.features:
            yield ()
            return
        step = 1 + _CELLS_AT_ONCE // len(self.features)
        for start in range(0, len(columns[self.features[0].name]), step):
            poll()
            block = slice(start, start + step)
            values = (map(f.value_of, columns[f.name][block].tolist()) for f in self.features)
            yield from zip(*values, strict=True)

    def _named_rows(self) -> set[frozenset[tuple[str, Value | None]]] | None:
        if self.rows is None:
            return None
        return {frozenset(zip(self.by_name, row, strict=True)) for row in polled(self.rows, 64)}


def _range_of(feature: Feature) -> tuple[object, ...]:
    values = {(isinstance(value, bool), value) for value in feature.values}
    return feature.type, values, feature.span, feature.missing, feature.unseen_as


def _meanings(constraints: Iterable[Constraint]) -> set[tuple[str, frozenset[Condition]]]:
    return {
        ("never" if isinstance(rule, Never) else rule.kind, frozenset(rule.conditions))
        for rule in constraints
    }
