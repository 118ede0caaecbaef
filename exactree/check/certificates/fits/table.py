"""The rows that a fit's certificate holds, or that it names by their hashes."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import Rejected
from exactree.formats import expect
from exactree.formats.domain_file import read_domain
from exactree.model.columns.codes import encode, gaps_in
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError
from exactree.model.feature import Feature, Value
from exactree.model.table import Column, Table, as_column, from_rows
from exactree.polling import poll, polled

ROW_KEYS = ("rows", "target", "sample_weight", "cost_columns")
SIDE_KEYS = ("exposure", "event")  # columns that only some losses have
Codes = NDArray[np.float64]
_NUMBER, _WEIGHT = Feature("number", "real"), Feature("sample_weight", "real", min=0)


class Rows(NamedTuple):
    """The rows of a fit, as the verifier reads them.

    `target` holds positions among the labels, or numbers. With `costs[label]` there is none.
    """

    data: Dataset
    labels: tuple[Value, ...]
    target: Codes | None
    weights: Codes | None
    costs: list[Codes] | None
    sides: dict[str, Codes]

    def hashes(self) -> dict[str, Any]:
        """What stands under `ROW_KEYS` in a certificate that leaves its rows out."""
        features = [[f.name, f.type, f.values] for f in self.data.domain.features]
        columns = [self.data.columns[f.name] for f in self.data.domain.features]
        return {
            "rows": {"count": self.data.height, **hashed(features, *columns)},
            "target": None if self.target is None else hashed(self.labels, self.target),
            "sample_weight": None if self.weights is None else hashed((), self.weights),
            "cost_columns": self.costs and [hashed((), column) for column in self.costs],
            **{key: hashed((), column) for key, column in self.sides.items()},
        }


def hashed(meaning: Any, *columns: Codes) -> dict[str, str]:
    digest = hashlib.sha256(json.dumps(meaning).encode())
    for codes in polled(columns, 1):
        digest.update(np.where(np.isnan(codes), np.inf, codes + 0.0).astype("<f8").tobytes())
    return {"sha256": digest.hexdigest()}


def masked(value: Value) -> str:
    """What stands for a category that a certificate without rows does not show."""
    return "#" + hashed(value)["sha256"][:16]


def renamed(problem: dict[str, Any], name: str, rename: Callable[[Any], Any]) -> dict[str, Any]:
    """Give the problem with other words for the categories of one feature."""
    features = [
        feature | {"values": list(map(rename, feature["values"]))}
        if feature["name"] == name
        else feature
        for feature in problem["features"]
    ]
    if name in (subsets := problem["subsets"] or {}):
        subsets = subsets | {name: [list(map(rename, each)) for each in subsets[name]]}
    return problem | {"features": features, "subsets": subsets or problem["subsets"]}


def leaves_out_rows(problem: Any) -> bool:
    return isinstance(problem, dict) and isinstance(problem.get("rows"), dict)


def with_rows(problem: dict[str, Any], table: Table | None) -> tuple[dict[str, Any], Rows]:
    """The problem with no category masked, and its rows. A table that is given must be those."""
    expect.flag(problem["skip_unlabelled"], "skip_unlabelled")
    if not leaves_out_rows(problem):
        rows = _held(problem)
        return (problem, rows) if table is None else with_rows(problem | rows.hashes(), table)
    if table is None:
        raise Rejected("the rows are left out, and no data is given")
    table = replace(table, names=table.headers)
    for feature in problem["features"]:
        if "values" in feature and (at := table.positions.get(feature["name"])) is not None:
            written = table.with_written([feature["name"]]).columns[at]
            seen = {masked(v): v for v in polled({*table.columns[at].tolist(), *written.tolist()})}
            problem = renamed(problem, feature["name"], lambda v, seen=seen: seen.get(v, v))  # type: ignore[misc]
    rows = _found(problem, table)
    for key, hashes in rows.hashes().items():
        if problem[key] != hashes:
            raise Rejected(f"data is not the certificate's table: it does not match problem.{key}")
    return problem, rows


def _labels(problem: dict[str, Any]) -> tuple[tuple[Value, ...], Feature]:
    """Give the labels, and the feature that reads the target."""
    if problem["labels"] is None:
        return (), _NUMBER
    labels = expect.distinct_scalars(problem["labels"], "labels")
    if list(labels) != sorted(labels):
        raise Rejected("problem.labels is not sorted")
    return labels, Feature("target", "categorical", labels)


def _held(problem: dict[str, Any]) -> Rows:
    domain, (labels, reading) = read_domain({"features": problem["features"]}), _labels(problem)
    table = from_rows(expect.items(problem["rows"], "rows"), list(domain.by_name))

    def column(values: Any, feature: Feature) -> Codes:
        if len(values := expect.items(values, feature.name)) != table.height:
            raise Rejected(f"the {feature.name} has the wrong number of rows")
        return encode(feature, as_column(values))

    target, weights, costs = (problem[key] for key in ROW_KEYS[1:])
    return _sound(
        Rows(
            Dataset.within(domain, table, domain.by_name),
            labels,
            None if target is None else column(target, reading),
            None if weights is None else column(weights, _WEIGHT),
            None if costs is None else [column(each, _NUMBER) for each in costs],
            {key: column(problem[key], _NUMBER) for key in SIDE_KEYS if key in problem},
        )
    )


def _found(problem: dict[str, Any], table: Table) -> Rows:
    """Find the problem's rows in the table.

    A fit may have had its target or weights apart from its table, so hashes find the columns.
    """
    domain, (labels, reading) = read_domain({"features": problem["features"]}), _labels(problem)

    def candidates(feature: Feature, may_skip: bool) -> Iterator[tuple[Column, Codes]]:
        for name in sorted(table.headers, key=domain.by_name.__contains__):
            poll()
            column = table.columns[table.positions[name]]
            with suppress(InputError):
                yield column, encode(feature, column[~gaps_in(column)] if may_skip else column)

    def find(key: str, wanted: Any, feature: Feature, may_skip: bool = False) -> Any:
        for column, codes in candidates(feature, may_skip):
            if hashed(feature.values, codes) == wanted:
                return column, codes
        raise Rejected(f"data is not the certificate's table: no column of it is problem.{key}")

    target, weights, costs = (problem[key] for key in ROW_KEYS[1:])
    if target is not None:
        column, target = find("target", target, reading, problem["skip_unlabelled"])
        kept = ~gaps_in(column)
        written = {name: each[kept] for name, each in table.as_written.items()}
        columns = tuple(each[kept] for each in table.columns)
        table = replace(table, columns=columns, height=len(target), as_written=written)
    if weights is not None:
        weights = find("sample_weight", weights, _WEIGHT)[1]
    if costs is not None:
        costs = [find("cost_columns", each, _NUMBER)[1] for each in costs]
    sides = {key: find(key, problem[key], _NUMBER)[1] for key in SIDE_KEYS if key in problem}
    try:
        data = Dataset.within(domain, table, domain.by_name)
    except InputError as error:
        raise Rejected(f"data is not the certificate's table: {error}") from None
    return _sound(Rows(data, labels, target, weights, costs, sides))


def _sound(rows: Rows) -> Rows:
    if (rows.target is None) == (rows.costs is None):
        raise Rejected("a problem has either a target or cost_columns")
    if rows.costs is not None and len(rows.costs) != len(rows.labels):
        raise Rejected("problem.cost_columns is not a column for each label")
    return rows
