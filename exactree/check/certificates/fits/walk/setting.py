"""A problem with its rules, as the arrays that the walk works with."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.fits import rules
from exactree.check.certificates.fits.family import Axis, cuts_of
from exactree.check.certificates.fits.game import Game
from exactree.check.certificates.fits.losses import label_totals
from exactree.check.certificates.fits.statement import Statement
from exactree.check.certificates.fits.walk.demands import inequalities_of, order_of
from exactree.check.certificates.fits.walk.endings import Rules
from exactree.check.certificates.fits.walk.tables import Flags, Pricing, Tally
from exactree.check.certificates.loops import Bits, Indices, Numbers
from exactree.polling import polled

_MOST_TABLE_CELLS = 2**24
_MOST_TIED_LABELS = 16
_GUIDE_BITS = 46


class Tests(NamedTuple):
    """Every test, whether or not another parts the rows alike, and last one that all pass."""

    passing: Flags  # [test, item]
    goes_on: Flags  # [test]: whether every item that passes the one before passes it
    axes: Indices  # [branch]
    atoms: Bits  # [branch, word]
    values: Bits  # [axis, word]


class Guide(NamedTuple):
    """The costs by which the walk drops trees.

    A tree that complies and truly costs less than c costs less than `zoom` × c + `shift` by them.
    """

    columns: Numbers  # [item, column], as `Pricing` reads them
    leaf_cost: float
    zoom: float = 1.0
    shift: float = 0.0


def refusal(game: Game) -> str | None:
    """Name what the problem has that no walk covers."""
    if game.statement.top is not None:
        return "top"
    if any(axis.children for axis in game.axes):
        return "multiway tests"
    if game.statement.ties_labels and len(game.statement.rows.labels) > _MOST_TIED_LABELS:
        return f"over {_MOST_TIED_LABELS} labels"
    return None


class Setting:
    """A tree's cost here leaves out `offset`, which all trees have."""

    def __init__(self, game: Game, scale: int, leaf_cost: int) -> None:
        if cause := refusal(game):
            raise Rejected(f"a walk does not cover {cause}")
        self.game, self.statement, items = game, game.statement, game.item_of_row
        self.axes = game.axes
        self.prices = prices = game.prices(scale, leaf_cost)
        self.inequalities = inequalities_of(self.statement, items)
        self._first_rows = np.unique(items, return_index=True)[1]
        self.order = order_of(self.statement, items)
        self.costs = np.column_stack([game.targets, game.weights])
        self.floors = -prices.scale * game.own
        if prices.criterion == rules.GREATEST:
            self.costs = prices.scale * (game.weights[:, None] - game.targets)
            self.floors = np.zeros(len(game.weights))
        if game.ratio is not None:  # Its ledger has one column for all the other labels.
            is_positive = np.arange(len(self.statement.rows.labels)) == self.statement.positive
            self.costs = self.costs[:, is_positive.astype(np.intp)]
        self.offset = -int(self.floors.sum())
        count = 1 + sum(chain.length for axis in game.axes for chain in axis.chains)
        if (
            count**2 * (2 * self.costs.shape[1] + self.inequalities.cells.shape[1])
            > _MOST_TABLE_CELLS
        ):
            raise Rejected("a walk does not cover so many tests")

    def only(self, axes: Sequence[Axis]) -> "Setting":
        """Give the setting in which no other axis is tested. Call it before `tests` is read."""
        narrower = copy.copy(self)
        narrower.axes = list(axes)
        return narrower

    @cached_property
    def tests(self) -> Tests:
        axes, rows = self.axes, self._first_rows
        width = 64 * max((len(c.first) // 64 + 1 for a in axes for c in a.chains), default=1)
        passing, goes_on, axis_of = list[Flags](), list[bool](), list[int]()
        atoms, values = list[Flags](), np.zeros((len(axes), width), np.bool_)
        for at, axis in enumerate(polled(axes, 1)):
            own = axis.atoms[rows]
            for first, length in polled(axis.chains, 16):
                domain = _atoms_of_the_domain(self.statement, axis, len(first))
                values[at, : len(first) - 1] = domain[:-1]
                passes = first <= np.arange(length)[:, None]
                if length == 1 and 2 * passes[0, own].sum() > len(own):
                    passes = ~passes  # Tables take less work if few items pass.
                sides = np.zeros((2 * length, width), np.bool_)
                sides[::2, : len(first)], sides[1::2, : len(first)] = (
                    passes & domain,
                    ~passes & domain,
                )
                passing.append(passes[:, own])
                atoms.append(sides)
                goes_on += [False, *[True] * (length - 1)]
                axis_of += [at] * 2 * length
        return Tests(
            np.concatenate([*passing, np.ones((1, len(rows)), np.bool_)]).copy(order="C"),
            np.array([*goes_on, False]),
            np.array([*axis_of, -1, -1]),
            _packed(np.concatenate([*atoms, np.zeros((2, width), np.bool_)])),
            _packed(values),
        )

    def guide(self, multipliers: Numbers) -> Guide:
        """Add to a tree's cost each inequality's sum less its bound, times a multiplier.

        For a tree that complies that adds at most 0 (a Lagrangian bound). The costs are then
        scaled, and rounded down by more than floats can err.
        """
        cells, factors, bounds = self.inequalities
        if len(multipliers) not in (0, len(bounds)):
            raise Rejected("there is not a multiplier for each inequality")
        if not multipliers.any():
            return Guide(self.costs, self.prices.leaf_cost)
        if not self.statement.has_free_labels:
            raise Rejected("only a loss by label costs takes multipliers")
        sizes = multipliers @ (np.abs(factors) @ cells.sum(axis=0) + np.abs(bounds))
        size = sizes + self.costs.sum() + self.prices.leaf_cost
        if not (multipliers.min() >= 0 and size < 1e100):
            raise Rejected("a multiplier is out of range")
        zoom, costs = 2.0 ** (_GUIDE_BITS - math.frexp(size)[1]), self.costs.copy()
        costs[:, self.statement.positive] += cells @ (multipliers @ factors)
        shift = zoom * (multipliers @ bounds - 1) + 1 + len(bounds)
        leaf_cost = math.floor(zoom * self.prices.leaf_cost)
        return Guide(np.floor(zoom * costs) - 1, float(leaf_cost), zoom, float(shift))

    def pricing(self, guide: Guide) -> Pricing:
        prices, statement = self.prices, self.statement
        shape = statement.options.get("shape")
        return Pricing(
            prices.criterion,
            guide.columns.shape[1] - (not statement.has_free_labels),
            prices.scale,
            prices.margin,
            guide.leaf_cost,
            prices.logs,
            guide.columns.shape[1],
            statement.min_rows,
            shape is not None,
            statement.positive if shape == "checklist" else -1,
        )

    def columns_and_rules(self, guide: Guide) -> tuple[Numbers, Rules]:
        """Give the guide's columns, the count of rows, and the columns that the rules read."""
        statement, items, order = self.statement, self.game.item_of_row, self.order
        columns, least = list[Any](), list[float]()

        def add(more: Any, each_least: float = -math.inf) -> int:
            more = more.reshape(len(guide.columns), -1)
            columns.append(more)
            least.extend([each_least] * more.shape[1])
            return len(least) - more.shape[1]

        add(guide.columns)
        # A test that leaves a side without rows can go, unless a leaf there keeps others apart.
        add(np.bincount(items), max(statement.min_rows, not statement.has_idle_tests))
        for arm in range(len(statement.rows.labels) if statement.min_rows_per_arm else 0):
            add(np.bincount(items, statement.arms == arm), statement.min_rows_per_arm)
        output_column = -1
        if order.ratios is not None:
            output_column = add(order.ratios[:, 0])
            add(order.ratios[:, 1], 1)  # A leaf needs weight to have an output of its own.
        true_column = 0 if guide.columns is self.costs else add(self.costs)
        cell_column = add(self.inequalities.cells)
        most, is_tied = statement.options["max_columns"], statement.ties_labels
        is_rounded = (
            is_tied
            and not statement.has_free_labels
            and (label_totals(statement).sum() != self.game.ledger.weights.sum())
        )
        signs = [order.signs.get(axis.feature.name, 0) for axis in self.axes]
        return np.ascontiguousarray(np.hstack(columns), np.float64), Rules(
            *self.tests[2:],
            directions=np.array(signs, np.int64),
            ranks=order.ranks,
            output_column=output_column,
            most_columns=len(signs) if most is None else min(most, len(signs)),
            least=np.array(least, np.float64),
            is_tied=is_tied,
            label_doubt=float(is_rounded),
            true_column=true_column,
            true_leaf_cost=self.prices.leaf_cost,
            cell_column=cell_column,
            positive=statement.positive if statement.rows.labels else -1,
            factors=self.inequalities.factors,
            bounds=self.inequalities.bounds,
        )

    def tally(self, columns: Numbers) -> Tally:
        goes_on, tests = self.tests.goes_on, len(self.tests.goes_on)
        entries = np.zeros((columns.shape[1], tests, tests))
        counted = np.zeros(len(columns), np.bool_)
        return Tally(np.ascontiguousarray(columns), *self._entered, goes_on, counted, entries)

    @cached_property
    def _entered(self) -> tuple[Any, Indices]:
        passing, goes_on = self.tests[:2]
        enters = passing & ~(np.roll(passing, 1, axis=0) & goes_on[:, None])
        places = np.flatnonzero(enters.T)
        starts = places.searchsorted(np.arange(passing.shape[1] + 1) * len(passing))
        return (places % len(passing)).astype(np.uint32), starts


def _atoms_of_the_domain(statement: Statement, axis: Axis, count: int) -> Flags:
    """Say of each atom whether some point has it. The last is the missing value."""
    feature, flags = axis.feature, np.ones(count, np.bool_)
    flags[-1] = feature.missing
    if feature.is_numeric:
        cuts, (low, high) = cuts_of(statement, feature), feature.span
        flags[:-1] = np.append(cuts >= low, True) & np.append(True, cuts < high)
    return flags


def _packed(flags: Flags) -> Bits:
    return np.packbits(flags, axis=1, bitorder="little").view("<u8").astype(np.uint64)
