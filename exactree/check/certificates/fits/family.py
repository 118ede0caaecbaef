"""Every test that a problem allows, and the items that those tell apart.

A feature's *atoms* are its values or its stretches between cuts, in order, with missing last.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import MOST_SUBSET_VALUES, Rejected
from exactree.check.certificates.fits.statement import Statement
from exactree.model.feature import Feature
from exactree.polling import poll, polled

Indices = NDArray[np.int64]


class Chain(NamedTuple):
    """A run of tests on one feature, each passed by the atoms of the one before and some more.

    `first[atom]` is the first of its tests that an atom passes, or `length` if there is none.
    """

    first: NDArray[Any]
    length: int = 1


class Axis(NamedTuple):
    feature: Feature
    atoms: Indices  # [row]
    chains: list[Chain]
    children: int = 0  # of its multiway test, if that has more than two: one for each atom


def cuts_of(statement: Statement, feature: Feature) -> NDArray[np.float64]:
    """Give the thresholds of a feature.

    An ordered feature's tests ask whether its code is at most one of these.
    """
    codes, bins = statement.rows.data.columns[feature.name], statement.options["bins"]
    if feature.type == "boolean":
        return np.zeros(1)
    if feature.name in statement.thresholds:
        return statement.thresholds[feature.name]
    values, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    if bins is None or len(values) <= bins:
        return values[:-1]
    # For each quantile, the cut that has most nearly so many rows below it; the lower at a tie.
    below = np.cumsum(counts)
    nearest = np.searchsorted((below[:-2] + below[1:-1]) * bins, 2 * below[-1] * np.arange(1, bins))
    return values[np.unique(nearest)]


def axes_of(statement: Statement) -> list[Axis]:
    axes = []
    for feature in polled(statement.rows.data.domain.features, 1):
        if len(statement.thresholds.get(feature.name, [None])):
            lay_out = _categories if feature.type == "categorical" else _ordered
            axes.append(lay_out(statement, feature, statement.rows.data.columns[feature.name]))
    return axes


def _ordered(statement: Statement, feature: Feature, codes: NDArray[np.float64]) -> Axis:
    """Give the atoms and the chains of an ordered feature.

    Missing fails each cut in one chain. In another it passes alone, and then with each cut.
    """
    cuts = cuts_of(statement, feature)
    size, first = len(cuts) + 1, np.arange(len(cuts) + 1)
    chains = []
    if size > 1:
        chains.append(Chain(np.append(first, size - 1), size - 1))
    if feature.missing:
        chains.append(Chain(np.append(first + 1, 0), size))
    return Axis(feature, np.where(np.isnan(codes), size, np.searchsorted(cuts, codes)), chains)


def _categories(statement: Statement, feature: Feature, codes: NDArray[np.float64]) -> Axis:
    size, splits = len(feature.values), statement.options["splits"]
    atoms, every = np.where(np.isnan(codes), size, codes).astype(np.int64), np.arange(size + 1)
    passing = [every == size] if feature.missing else []
    if splits == "multiway" and size > 1 and size + feature.missing > 2:
        return Axis(feature, atoms, [Chain(~each) for each in passing], size + feature.missing)
    if feature.name in statement.subsets:
        listed = ([feature.codes[v] for v in each] for each in statement.subsets[feature.name])
        groups = [np.isin(every, group) for group in polled(listed, 16)]
        _, alike = np.unique([*groups, every == size], return_inverse=True, axis=1)
        atoms = np.unique(alike, return_index=True)[1][alike.ravel()][atoms]
    elif splits != "subset":
        groups = [every == value for value in polled(range(size), 16)] if size > 1 else []
    elif size <= MOST_SUBSET_VALUES:
        groups = [mask >> every & 1 == 1 for mask in range(1, 1 << size - 1)]
    else:
        raise Rejected(f"subset tests are listed for at most {MOST_SUBSET_VALUES} values")
    passing += groups + [group | (every == size) for group in groups] * feature.missing
    return Axis(feature, atoms, [Chain(~each) for each in passing])


def items_of(axes: list[Axis], height: int) -> Indices:
    """For each row, a number from 0 on that it shares with the rows that have all its atoms."""
    items, distinct = np.zeros(height, np.int64), 1
    for axis in polled(axes, 1):
        if distinct * (atoms := int(axis.atoms.max()) + 1) >= 2**63:
            items, distinct = np.unique(items, return_inverse=True)[1], height
        items, distinct = items * atoms + axis.atoms, distinct * atoms
    return np.unique(items, return_inverse=True)[1]


def tests_of(axes: list[Axis], rows: Indices) -> dict[str, NDArray[Any]]:
    """The fields of `Items` that describe the tests. `rows` has one row of each item."""
    entering, tests = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    chains: list[int] = []

    def add(first: NDArray[Any], length: int) -> None:
        poll()
        items = np.flatnonzero(first < length)
        items = items[np.argsort(first[items], kind="stable")] if length > 1 else items
        entering.append(items.astype(np.int32))
        tests.append(first[items].astype(np.int32) + len(chains))
        chains.extend([len(chains)] * length)

    for first, length in _distinct(axes, rows):
        add(first, length)
    fans = [len(chains)]
    for axis in (axis for axis in axes if axis.children):
        for child in range(axis.children):
            add(axis.atoms[rows] != child, 1)
        fans.append(len(chains))
    items, at = np.concatenate(entering), np.concatenate(tests)
    return {
        "entered": at[np.argsort(items.astype(np.min_scalar_type(len(rows))), kind="stable")],
        "entered_from": np.cumsum(np.bincount(items + 1, minlength=len(rows) + 1)),
        "entering": items,
        "entering_from": np.cumsum(np.bincount(at + 1, minlength=len(chains) + 1)),
        "chains": np.array(chains, np.int64),
        "fans": np.array(fans, np.int64),
    }


def _distinct(axes: list[Axis], rows: Indices) -> Iterator[Chain]:
    """The chains on the items. A lone test is turned so that few pass, and is listed only once."""
    seen = set()
    for axis in axes:
        atoms = axis.atoms[rows]
        for first, length in axis.chains:
            if length > 1:
                yield Chain(first[atoms], length)
                continue
            fails = first[atoms] > 0
            fails ^= 2 * np.count_nonzero(fails) + fails[rows.argmin()] <= len(rows)
            if (key := np.packbits(fails).tobytes()) not in seen:
                seen.add(key)
                yield Chain(fails)
