"""Reads the people and the population. A person who cannot be read loses no one else."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from exactree.model.dataset import Dataset, match_columns
from exactree.model.domain import Columns
from exactree.model.errors import InputError
from exactree.model.table import Column, Table
from exactree.solver.forests.subject import Subject


@dataclass(frozen=True)
class People:
    """The rows that were read, as `columns` of codes and as they were given.

    `places` has the position of each in the table, and `errors` the cause for each other position.
    """

    columns: Columns
    raw: dict[str, Column]
    places: NDArray[np.intp]
    errors: dict[int, str]

    @classmethod
    def whole(cls, subject: Subject, table: Table, needed: Collection[str]) -> "People":
        """Refuse the table at its first bad row."""
        columns = subject.read(subject.domain, table, needed).columns
        return cls(columns, match_columns(subject.domain, table), np.arange(table.height), {})

    @classmethod
    def readable(cls, subject: Subject, table: Table, needed: Collection[str]) -> "People":
        """Halve each part that has a bad row, until the bad rows stand alone.

        A table with no good row is refused, since the cause is then hardly in its rows.
        """
        parts: list[tuple[range, Dataset]] = []
        errors: dict[int, InputError] = {}
        subject.read(subject.domain, _rows_of(table, range(0)), needed)  # are the columns there?
        pending = [range(table.height)]
        while pending:
            rows = pending.pop()
            try:
                parts.append((rows, subject.read(subject.domain, _rows_of(table, rows), needed)))
            except InputError as error:
                if len(rows) == 1:
                    place = re.sub(r"row 1$", f"row {rows[0] + 1}", error.place)
                    errors[rows[0]] = InputError(error.cause, place)
                else:
                    pending += [rows[len(rows) // 2 :], rows[: len(rows) // 2]]
        if not parts:
            raise errors[0]
        names = [n for n in parts[0][1].columns if all(n in part.columns for _, part in parts)]
        columns = {n: np.concatenate([part.columns[n] for _, part in parts]) for n in names}
        places = np.concatenate([np.arange(rows.start, rows.stop) for rows, _ in parts])
        raw = {n: column[places] for n, column in match_columns(subject.domain, table).items()}
        return cls(columns, raw, places, {at: str(error) for at, error in errors.items()})

    @property
    def height(self) -> int:
        return len(self.places)


def _rows_of(table: Table, rows: range) -> Table:
    part = slice(rows.start, rows.stop)
    return replace(
        table,
        columns=tuple(column[part] for column in table.columns),
        height=len(rows),
        as_written={name: column[part] for name, column in table.as_written.items()},
    )
