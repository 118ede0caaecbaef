"""The result of `recourse`."""

import csv
import io
import math
from collections import Counter
from dataclasses import replace
from typing import Any, Self

from pydantic import Field, model_validator

from exactree.model.errors import InternalError, quote
from exactree.model.feature import Value
from exactree.model.outline import plain
from exactree.problem.forests.explain import Norm
from exactree.problem.results import Certificate, Facts, Result, Status

MOST_REASONS = 4
_ROWS_SHOWN = 5
_DIGITS_SHOWN = 6
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


class Reason(Facts):
    feature: str
    value: Value | None
    points: float = Field(
        description="By how much the probability would rise, on average, if this column alone "
        "took its values in the data."
    )

    def __str__(self) -> str:
        state = "is missing" if self.value is None else f"= {plain(_short(self.value))}"
        return f"{plain(self.feature)} {state}"


class Advice(Facts):
    changes: dict[str, Value] = Field(description="The new value of each column that changes.")
    printed: dict[str, Value] = Field(
        description="The changes as the text gives them: a long number is rounded to a side that "
        "works too, and so may be a little farther than the nearest."
    )
    before: dict[str, Value | None] = Field(
        {}, description="The row's own value of each column that changes."
    )
    distance: float
    probability: float | None = Field(description="That of the wanted label after the changes.")

    def __str__(self) -> str:
        return "; ".join(f"{plain(name)} to {plain(new)}" for name, new in self.printed.items())


class Notice(Facts):
    """The answer for one row."""

    label: Value | None = Field(None, description="The decision. Null if the row was not read.")
    probability: float | None = Field(
        None, description="That of the wanted label. Null if the model gives only labels."
    )
    reasons: list[Reason] = Field([], description="At most four, the largest first.")
    advice: list[Advice] = Field(
        [],
        description="The first is the nearest. Each next is the nearest whose changed columns "
        "include no earlier piece's whole set.",
    )
    status: Status = Field(
        "unknown", description="Of the first piece. Infeasible: no allowed change helps."
    )
    lower_bound: float | None = Field(0.0, description="No advice is nearer.")
    is_complete: bool = Field(
        False, description="False if a limit or an error may have left out some advice."
    )
    error: str | None = Field(None, description="Why the row could not be answered.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        nearest = self.advice[0].distance if self.advice else None
        if self.status == "optimal":
            sound = self.lower_bound == (nearest or 0)
        elif self.status == "feasible":
            sound = nearest is not None and (self.lower_bound or 0) <= nearest
        else:
            sound = nearest is None
        if not sound:
            raise InternalError(f"{self.status} at {nearest} with bound {self.lower_bound}")
        return self

    def __str__(self) -> str:
        return self.text("the wanted label")

    def text(self, wanted: str) -> str:
        """Describe the answer, with `wanted` as the name of the label that the person wants."""
        if self.label is None:
            return f"not answered: {self.error or 'a limit came first'}"
        chance = (
            ""
            if self.probability is None
            else f" (probability of {wanted}: {self.probability:.3g})"
        )
        lines = [f"{plain(self.label)}{chance}"]
        if self.reasons:
            lines.append(f"  Reasons: {', '.join(map(str, self.reasons))}")
        lines += [f"  Change {piece} (distance {piece.distance:.3g})" for piece in self.advice]
        if self.status == "infeasible":
            lines.append("  No allowed change helps.")
        elif not self.is_complete:
            lines.append(f"  The search is unfinished: {self.error or 'a limit came first'}.")
        return "\n".join(lines)


class Group(Facts):
    """The rows that have one value in the column `group`."""

    group: Value | None
    rows: int
    unread: int = Field(0, description="How many of the rows could not be read.")
    declined: int = Field(description="How many lack the wanted label.")
    without_recourse: int
    median_distance: float | None = Field(description="Of the first pieces of advice.")

    def __str__(self) -> str:
        name = "missing" if self.group is None else plain(self.group)
        median = "-" if self.median_distance is None else f"{self.median_distance:.3g}"
        unread = f"{self.unread} not read, " if self.unread else ""
        return (
            f"{name}: {self.declined} of {self.rows - self.unread} declined, {unread}"
            f"{self.without_recourse} without recourse, median distance {median}"
        )


class RecourseResult(Result):
    status: Status = Field(
        description="Optimal if each row that was read has its whole, proven answer. Otherwise it "
        "is feasible, or unknown if no row is finished."
    )
    label: Value | None = Field(description="The wanted label.")
    cutoff: float | None
    rows: list[Notice] = Field(repr=False, description="One for each row, in order.")
    finished: int = Field(description="How many rows are complete.")
    without_recourse: int = Field(description="For how many rows no allowed change helps.")
    group: str | None = Field(None, description="The column by which `groups` is split.")
    groups: list[Group]
    fixed: list[str] = Field(description="The model's columns that `actions` left out.")
    norm: Norm
    scale: dict[str, float] = Field(repr=False, description="What each change was divided by.")
    warnings: list[str] = Field([], repr=False)
    certificate: Certificate = None

    def table(self) -> list[dict[str, Any]]:
        """Give one flat record for each row, as a dataframe takes them."""
        pieces = max((len(row.advice) for row in self.rows), default=0)
        return [_record(number, row, max(pieces, 1)) for number, row in enumerate(self.rows, 1)]

    def to_csv(self) -> str:
        """Write `table()`. An apostrophe goes before text that a spreadsheet would run."""
        records, text = self.table(), io.StringIO()
        writer = csv.writer(text)
        writer.writerow(records[0] if records else _record(0, Notice(), 1))
        writer.writerows(map(_inert, record.values()) for record in records)
        return text.getvalue()

    def summary(self) -> str:
        """Count the rows by their answers, in all and for each group."""
        if self.label is None:
            return f"unknown: the input was not yet read {self._run_summary()}"
        kinds = Counter(map(self._kind_of, self.rows))
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()) or "no rows"
        lines = [f"{self.status}: {counts} {self._run_summary()}"]
        return "\n".join([*lines, *(f"  {plain(self.group)} = {group}" for group in self.groups)])

    def _kind_of(self, row: Notice) -> str:
        if row.label is not None and row.label == self.label:
            return f"already labelled {quote(self.label)}"
        if row.status == "unknown":
            return "not answered"
        return "without recourse" if row.status == "infeasible" else "with advice"

    def __str__(self) -> str:
        others = [(n, row) for n, row in enumerate(self.rows, 1) if row.label != self.label]
        lines = [self.summary(), *(str(replace(each, notes=())) for each in self.statements())]
        lines += [f"warning: {plain(warning)}" for warning in self.warnings]
        lines += [f"Row {n}: {row.text(quote(self.label))}" for n, row in others[:_ROWS_SHOWN]]
        if len(others) > _ROWS_SHOWN:
            lines.append(f"… and {len(others) - _ROWS_SHOWN} more; table() has them all.")
        return "\n".join(lines)


def _record(number: int, row: Notice, pieces: int) -> dict[str, Any]:
    record: dict[str, Any] = {"row": number}
    record |= {"label": row.label, "probability": row.probability, "status": row.status}
    for at in range(MOST_REASONS):
        reason = row.reasons[at] if at < len(row.reasons) else None
        record[f"reason_{at + 1}"] = reason and str(reason)
        record[f"points_{at + 1}"] = reason and reason.points
    for at in range(pieces):
        piece = row.advice[at] if at < len(row.advice) else None
        record[f"advice_{at + 1}"] = piece and str(piece)
        record[f"distance_{at + 1}"] = piece and piece.distance
        record[f"probability_{at + 1}"] = piece and piece.probability
    return record | {"is_complete": row.is_complete, "error": row.error}


def _short(value: Value) -> Value:
    """Cut a number with many decimals to six digits, or to two decimals if that keeps more."""
    if not isinstance(value, float) or round(value, _DIGITS_SHOWN) == value:
        return value
    return round(value, max(2, _DIGITS_SHOWN - 1 - math.floor(math.log10(abs(value)))))


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_SIGNS) else cell
