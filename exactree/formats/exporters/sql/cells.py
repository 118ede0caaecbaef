"""The layers of the subquery that reads a row: constants, parts of cells, and features' values."""

from collections.abc import Iterable
from itertools import count
from typing import Literal, NamedTuple

from exactree.formats.exporters.categories import has_words
from exactree.model.feature import LARGEST_INTEGER, Feature

# A `decimal` is a number that a double might round.
Kind = Literal["text", "number", "decimal", "date"]


def kind_of(feature: Feature) -> Kind:
    if has_words(feature):
        return "text"
    if any(isinstance(value, int) and abs(value) >= LARGEST_INTEGER for value in feature.values):
        return "decimal"
    return "date" if feature.type == "date" else "number"


class Column(NamedTuple):
    name: str
    expression: str
    kind: Kind = "text"


class Row:
    """Each layer reads the one before. Only the `parts` also read the user's table."""

    def __init__(self, names: Iterable[str]) -> None:
        self._taken = {name.lower() for name in names}
        self.constants: dict[str, Column] = {}
        self.parts: dict[str, Column] = {}
        self.values: list[Column] = []

    def cell(self, column: str) -> "Cell":
        return Cell(self, column, len(self.values) + 1)

    def constant(self, name: str, expression: str) -> str:
        return self.constants.setdefault(name, Column(self.fresh(name), expression)).name

    def add_value(self, name: str, expression: str, kind: Kind) -> None:
        self.values.append(Column(name, expression, kind))

    def fresh(self, name: str) -> str:
        """A name of ours must not hide one of the user's columns."""
        return next(new for extra in count() if (new := name + "_" * extra) not in self._taken)


class Cell(NamedTuple):
    """One column of the user's table, whose quoted name is `column`."""

    row: Row
    column: str
    number: int

    def part(self, name: str, expression: str, kind: Kind = "text") -> str:
        """The name under which the next layer finds the expression."""
        name = f"{name}{self.number}"
        return self.row.parts.setdefault(name, Column(self.row.fresh(name), expression, kind)).name
