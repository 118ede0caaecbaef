"""A table with a type for each column, and its values as float64 codes."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactree.model.columns.arrays import (
    doubts_about_types,
    has_rounded_integers,
    require_known_gaps,
)
from exactree.model.columns.codes import encode, strays
from exactree.model.columns.spellings import GAP_WORDS, paired
from exactree.model.domain import Columns, Domain
from exactree.model.errors import InputError, quote
from exactree.model.feature import (
    Feature,
)
from exactree.model.table import Column, Table, as_column, as_table
from exactree.polling import poll

_UNNAMED = (
    "the model was trained without names, so give it just its columns, in their order, with no "
    "header or under the names x0, x1 and so on"
)


@dataclass(frozen=True, eq=False)
class Dataset:
    domain: Domain
    columns: Columns
    height: int
    warnings: tuple[str, ...] = ()

    @classmethod
    def rows_of(cls, domain: Domain) -> "Dataset":
        """The points of a domain that lists them."""
        return cls(domain, domain.row_columns, len(domain.rows or ()))

    @classmethod
    def within(
        cls, domain: Domain, data: Any, needed: Collection[str], check_domain: bool | None = True
    ) -> "Dataset":
        """Read rows as points of a domain. Features outside `needed` may be absent.

        With None for `check_domain`, rows outside an open domain are counted in `warnings`, and
        those outside any other are refused.
        """
        is_counted = check_domain is None and domain.is_open
        check_domain = check_domain is not False and not is_counted
        require_known_gaps(domain, data)
        if has_rounded_integers(domain, data):
            data = data.astype(np.float32)
        table = as_table(data, domain.absent_is_missing)
        given = match_columns(domain, table)
        for feature in domain.features:
            constrained = check_domain and feature.name in domain.constrained
            if feature.name not in given and (feature.name in needed or constrained):
                cause = f"the table has no column {quote(feature.name)}"
                if list(domain.by_name) == [f"x{at}" for at in range(len(domain.features))]:
                    cause += f"; {_UNNAMED}"
                raise InputError(f"{cause}; {table.hint}" if table.hint else cause)
        columns = {
            name: encode(domain.by_name[name], column, check_domain)
            for name, column in given.items()
            if check_domain or name in needed
        }
        if check_domain:
            domain.require_inside(columns)
        counted = columns.items() if is_counted else ()
        notes = [note for name, codes in counted for note in strays(domain.by_name[name], codes)]
        notes += [
            f"column {quote(n)} {table.doubt_about(n)}" for n in table.repeated if n in needed
        ]
        notes += doubts_about_types(domain, data)
        return cls(domain, columns, table.height, tuple(notes))

    def warn(self) -> None:
        """On behalf of the caller's caller."""
        for note in self.warnings:
            warnings.warn(note, stacklevel=4)

    def table(self) -> Table:
        """The values that the codes stand for."""
        columns = []
        for name, codes in self.columns.items():
            poll()
            if self.domain.by_name[name].type == "real" and not np.isnan(codes).any():
                columns.append(codes)
                continue
            distinct, positions = np.unique(codes, return_inverse=True)
            values = [self.domain.by_name[name].value_of(code) for code in distinct.tolist()]
            columns.append(as_column(values)[positions])
        return Table(tuple(self.columns), tuple(columns), self.height)


def match_columns(domain: Domain, table: Table) -> dict[str, Column]:
    if table.names is not None:
        literal = [
            f.name for f in domain.features if f.name in table.as_written and _lists_a_gap(f)
        ]
        named = dict(zip(table.names, table.with_written(literal).columns, strict=True))
        matched = {name: named.pop(name) for name in table.names if name in domain.by_name}
        # People change a name's case, and LightGBM its spaces.
        absent = (name for name in domain.by_name if name not in matched)
        return matched | {name: named[other] for name, other in paired(absent, named).items()}
    if table.height == 0:
        return {name: np.empty(0) for name in domain.by_name}
    if len(table.columns) != len(domain.features):
        counts = f"{len(table.columns)} columns, and the model has {len(domain.features)} features"
        raise InputError(f"columns without names go by position, but the table has {counts}")
    return dict(zip(domain.by_name, table.columns, strict=True))


def _lists_a_gap(feature: Feature) -> bool:
    return any(str(value).lower() in GAP_WORDS for value in feature.values)
