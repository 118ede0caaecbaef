"""A column that is computed from one raw column, with the arithmetic of whoever computes it.

Only operations are offered under which a test of the result is a test of the raw column. For
categories any function will do, since each can be tried. For numbers the function must be monotone
between the places that `breaks` lists, so that bisection finds where a test changes its outcome.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError, quote
from exactree.model.feature import Value

# Float64 for numbers and truths, and objects for text. NaN is a missing value in both.
Values = NDArray[Any]
Function = Callable[[Values], Values]
# `raw` keeps the raw value, apart from some that it replaces. `levels` has finitely many values.
Kind = Literal["levels", "raw", "number"]

MOST_OPERATIONS = 200
REFUSED = object()  # in a table: the step fails on this value
_KINDS: tuple[Kind, ...] = ("levels", "raw", "number")
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_ARITHMETIC |= {"min": np.minimum, "max": np.maximum}


def as_values(values: Iterable[Any]) -> Values:
    listed = list(values)
    return np.array(listed, object if any(isinstance(v, str) for v in listed) else np.float64)


def gaps_of(values: Values) -> NDArray[np.bool_]:
    return values != values


@dataclass(frozen=True, eq=False)
class Derived:
    """`of` gives its values for those of the raw column `source`. A constant has no source.

    `listed` has the raw values that it singles out, and `is_looked_up` says that a step takes them
    for categories. A break is a function and a level. `refusals` mark the raw values that a step
    fails on.
    """

    source: str | None
    of: Function = np.asarray
    kind: Kind = "raw"
    listed: tuple[Value, ...] = ()
    is_looked_up: bool = False
    breaks: tuple[tuple[Function, float], ...] = ()
    refusals: tuple[Function, ...] = ()
    operations: int = 0

    @classmethod
    def constant(cls, value: Any) -> "Derived":
        held = as_values([value])
        return cls(None, lambda raw: held.repeat(len(raw)), "levels")

    @property
    def value(self) -> Any:
        """That of a constant."""
        if self.source is not None:
            raise InputError(f"expected a constant, not a value of {quote(self.source)}")
        return self.of(np.zeros(1)).tolist()[0]

    def as_float32(self) -> "Derived":
        return self.rounded(np.dtype(np.float32))

    def rounded(self, kind: np.dtype[Any]) -> "Derived":
        """To a narrower type of float. Any other type holds it as it is."""
        if kind.kind != "f" or kind.itemsize >= 8:
            return self
        return combined(lambda v: v.astype(kind).astype(np.float64), self.kind, self)

    def calculated(self, sign: str, other: "Derived | float") -> "Derived":
        """Rounding is monotone, so arithmetic with a constant is."""
        other = other if isinstance(other, Derived) else Derived.constant(other)
        kind: Kind = "levels" if self.kind == other.kind == "levels" else "number"
        if kind == "number":
            fixed = self if self.source is None and sign != "/" else other
            if fixed.source is not None:
                cause = f"{quote(sign)} is supported only for a column and then a constant"
                raise InputError(cause, f"column {quote(fixed.source)}")
            if not math.isfinite(fixed.value) or (fixed.value == 0 and sign in "*/"):
                raise InputError(f"{quote(sign)} with {fixed.value} is not supported")
        operation = _ARITHMETIC[sign]
        return combined(lambda a, b: operation(a.astype(float), b.astype(float)), kind, self, other)

    def is_missing(self) -> "Derived":
        return combined(lambda values: gaps_of(values) * 1.0, "levels", self)

    def is_among(self, values: Iterable[Value]) -> "Derived":
        """False for a missing value. A number stays a number, with exceptions."""
        keys = dict.fromkeys(values)
        found = combined(lambda v: np.array([x in keys for x in v.tolist()], float), "levels", self)
        if self.kind == "levels":
            return found
        numbers = [float(key) for key in keys if not isinstance(key, str)]
        found = found._breaking(self, [*numbers, *np.nextafter(numbers, -np.inf).tolist()])
        return replace(found, listed=(*found.listed, *keys)) if self.kind == "raw" else found

    def looked_up(self, table: Mapping[Value, Any], other: Any, gap: Any) -> "Derived":
        """`other` is for a value that is not listed, and `gap` for a missing one."""

        def entries(values: Values) -> list[Any]:
            return [table.get(value, other) if value == value else gap for value in values.tolist()]

        def of(values: Values) -> Values:
            return as_values(math.nan if found is REFUSED else found for found in entries(values))

        result = combined(of, "levels", self.as_categories(table))
        if any(found is REFUSED for found in (other, gap, *table.values())):
            return result.refusing(self, lambda v: np.array([e is REFUSED for e in entries(v)]))
        return result

    def entry_of(self, entries: NDArray[Any]) -> "Derived":
        """This column is a position among them."""
        return combined(
            lambda at: entries[np.nan_to_num(at).astype(np.intp)].astype(np.float64), "levels", self
        )

    def as_categories(self, values: Iterable[Value]) -> "Derived":
        if self.kind == "number":
            cause = "a number that was scaled cannot be read as a category"
            raise InputError(cause, f"column {quote(self.source)}")
        if self.kind == "levels":
            return self
        return replace(self, listed=(*self.listed, *values), is_looked_up=True)

    def refusing(self, column: "Derived", fails: Function) -> "Derived":
        return replace(self, refusals=(*self.refusals, lambda raw: fails(column.of(raw))))

    def chosen(self, if_true: "Derived", if_false: "Derived") -> "Derived":
        """By this truth, which is constant between its breaks."""
        if self.kind != "levels":
            raise InputError("a condition is not a truth", f"column {quote(self.source)}")
        kind = max(if_true.kind, if_false.kind, key=_KINDS.index)
        return combined(_where, kind, self, if_true, if_false)

    def replaced(self, old: Any, new: Any) -> "Derived":
        """NaN for `old` fills the gaps."""
        is_old = self.is_missing() if old != old else self.is_among([old])
        return is_old.chosen(Derived.constant(new), self)

    def _breaking(self, column: "Derived", levels: list[float]) -> "Derived":
        return replace(self, breaks=(*self.breaks, *((column.of, level) for level in levels)))


def _where(truth: Values, if_true: Values, if_false: Values) -> Values:
    return np.where(truth != 0, if_true, if_false)


def combined(function: Callable[..., Values], kind: Kind, *operands: Derived) -> Derived:
    sources = list(dict.fromkeys(each.source for each in operands if each.source is not None))
    if len(sources) > 1:
        names = " and ".join(map(quote, sources[:2]))
        raise InputError(f"a value that depends on two columns, {names}, is not supported")
    operations = 1 + sum(each.operations for each in operands)
    if operations > MOST_OPERATIONS:
        raise InputError(f"a column goes through more than {MOST_OPERATIONS} operations")

    def of(raw: Values) -> Values:
        with np.errstate(all="ignore"):
            return function(*(each.of(raw) for each in operands))

    def gathered(name: str) -> tuple[Any, ...]:
        held = [items for each in operands if (items := getattr(each, name))]
        return held[0] if len(held) == 1 else tuple(dict.fromkeys(chain(*held)))

    return Derived(
        sources[0] if sources else None,
        of,
        kind,
        gathered("listed"),
        any(each.is_looked_up for each in operands),
        gathered("breaks"),
        gathered("refusals"),
        operations,
    )
