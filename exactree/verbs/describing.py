"""The verb that shows how a table is read, before anything is fitted to it."""

from typing import Any

import numpy as np
from pydantic import Field

from exactree.model.columns.codes import gaps_in
from exactree.model.columns.inference import infer
from exactree.model.columns.reading import Unit
from exactree.model.dataset import Dataset, match_columns
from exactree.model.errors import InputError
from exactree.model.feature import FeatureType, Value
from exactree.model.forest import Model
from exactree.model.outline import plain
from exactree.model.table import Column, Table
from exactree.model.tree import Task
from exactree.problem.options import LARGEST_COUNT, Settings
from exactree.problem.results import Facts
from exactree.solver.fit.automatic.columns import choice_for, is_quantity
from exactree.verbs.verb import Input, Verb

_MOST_VALUES = 50


class DescribeOptions(Settings):
    head: int = Field(5, ge=0, le=LARGEST_COUNT, description="How many rows to give.")
    skip: int = Field(0, ge=0, le=LARGEST_COUNT, description="How many rows come before those.")


class ColumnFacts(Facts):
    name: str
    type: FeatureType | None = Field(description="As the automatic fit has it. Null if it cannot.")
    unit: Unit | None = Field(None, description="Of numbers that are written with one.")
    missing: int = Field(description="How many rows have no value.")
    distinct: int = 0
    values: list[Value] = Field([], description=f"The first {_MOST_VALUES}, sorted, as labels.")
    min: Value | None = None
    max: Value | None = None
    task: Task = Field("classification", description="What predicting this column would be.")
    left_out: str | None = Field(None, description="Why the automatic fit would not use it.")
    warning: str | None = None

    def __str__(self) -> str:
        facts = [self.type or "no type", f"{self.distinct} distinct"]
        if self.missing:
            facts.append(f"{self.missing} missing")
        doubt = f"; left out: {self.left_out}" if self.left_out else ""
        doubt = doubt or (f"; it {self.warning}" if self.warning else "")
        return f"{plain(self.name)}: {', '.join(facts)}{doubt}"


class Description(Facts):
    rows: int
    columns: list[ColumnFacts]
    head: list[list[Value | None]] = Field(description="Some rows, with null for a missing value.")
    sheet: str | None = Field(description="Of a workbook, the sheet that was read.")
    sheets: list[str]

    def __str__(self) -> str:
        where = "" if self.sheet is None else f" on the sheet {plain(self.sheet)}"
        grid: list[Any] = (
            [[column.name for column in self.columns], *self.head] if self.head else []
        )
        rows = ["\t".join("" if cell is None else plain(cell) for cell in row) for row in grid]
        lines = [f"{self.rows} rows{where}", *map(str, self.columns)]
        if rows:
            lines += ["", *rows]
        return "\n".join(lines)


def describe(data: Table, model: Model | None = None, **options: Any) -> Description:
    settings, table = DescribeOptions.of(**options), data
    if model is not None:
        given = model.tested | match_columns(model.domain, data).keys()
        table = Dataset.within(model.domain, data, given, False).table()
    shown = [column[settings.skip :][: settings.head] for column in table.columns]
    return Description.model_construct(
        rows=table.height,
        columns=[_facts(table, *named) for named in zip(table.headers, table.columns, strict=True)],
        head=[list(row) for row in zip(*map(_cells, shown), strict=True)],
        sheet=data.sheet,
        sheets=list(data.sheets),
    )


def _facts(table: Table, name: str, column: Column) -> ColumnFacts:
    gaps = gaps_in(column)
    known: dict[str, Any] = {"name": name, "missing": int(gaps.sum())}
    choice = choice_for(name, column)
    try:
        alone = Table((name,), (column,), table.height, repeated=table.repeated)
        typed = infer(alone, choice.type and {name: choice.type}, {name: choice.missing_words})
    except InputError as error:
        return ColumnFacts(
            **known, type=None, left_out=choice.left_out or f"it cannot be read: {error}"
        )
    [feature], codes = typed.domain.features, typed.columns[name]
    known["missing"] = int(np.isnan(codes).sum())
    present = column[~np.isnan(codes)]
    values = np.unique(present) if column.dtype != object else sorted(set(present), key=_by_type)
    if feature.is_numeric and not np.isnan(codes).all():
        known["min"], known["max"] = (feature.value_of(f(codes)) for f in (np.nanmin, np.nanmax))
        if feature.reading.unit:
            known |= {end: feature.reading.shown(known[end]) for end in ("min", "max")}
    return ColumnFacts(
        **known,
        type=feature.type,
        unit=feature.reading.unit,
        distinct=len(values),
        values=np.asarray(values[:_MOST_VALUES], column.dtype).tolist(),
        task="regression" if is_quantity(column) else "classification",
        left_out=choice.left_out,
        warning=feature.doubt,
    )


def _by_type(value: Value) -> tuple[bool, Value]:
    return isinstance(value, str), value


def _cells(column: Column) -> list[Any]:
    """Give cells as JSON values. JSON has no infinity, so that is given as text."""
    cells = (None if cell != cell else cell for cell in column.tolist())
    return [str(cell) if cell in (np.inf, -np.inf) else cell for cell in cells]


VERBS = (
    Verb(
        "describe",
        "Show how a table is read: its first rows, and each column's type and warnings.",
        "exactree.verbs.describing:describe",
        (
            Input("data", "table", "The rows."),
            Input("model", "model", "Give its features, as it reads them.", required=False),
        ),
        DescribeOptions,
        Description,
        {"data": {"columns": ["age", "buys"], "rows": [[23, "no"], [41, "yes"]]}},
        "loans.csv",
    ),
)
