"""The optimal sparse tree, in the integer form that engines see."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree
from exactree.problem.fit_cuts import binned, cuts_on, require_few_subsets
from exactree.problem.fit_data import Training
from exactree.problem.fit_loss import LabelLoss, SquaredLoss
from exactree.problem.fit_options import LearnOptions
from exactree.problem.fit_penalty import equivalent_fraction
from exactree.problem.grid import Axis, Grid
from exactree.problem.options import Splits
from exactree.problem.plan import Cut, Plan, depth_of, leaves_of, route, to_nodes
from exactree.problem.regions import Poll

# Kernels add a few costs in int64.
_MOST_COST = 2**57
_BYTES_FOR_A_LOSS = 24  # while it is worked out


@dataclass(frozen=True, eq=False)
class FitProblem:
    """Find the plan of least `cost`: `error_cost` × its loss + `leaf_cost` × its leaves.

    Rows that no test tells apart are merged: `atoms[row, axis]` places a merged row, `counts[row]`
    says how many rows it stands for, and `merged` gives each training row's merged row.
    `atoms` is int8 where that suffices.

    A plan's leaves number the labels. `min_rows` is 0 when a leaf may be empty.
    """

    training: Training
    grid: Grid
    atoms: NDArray[Any]
    counts: NDArray[np.int64]
    merged: NDArray[np.intp]
    loss: LabelLoss | SquaredLoss
    splits: Splits
    max_depth: int | None
    max_leaves: int | None
    min_rows: int
    bins: int | None
    penalty: Fraction

    @classmethod
    def of(
        cls,
        training: Training,
        options: LearnOptions,
        penalty: float | Fraction,
        poll: Poll = lambda: None,
        room: float = math.inf,
    ) -> "FitProblem":
        """`poll` is called now and then, and may raise to stop the work.

        Raises MemoryError if the losses would take more than `room` bytes.
        """
        data, bins = training.data, None
        grid = []
        atoms = np.empty((data.height, len(data.columns)), np.int8, order="F")
        for at, name in enumerate(data.columns):
            poll()
            feature = data.domain.by_name[name]
            codes = data.columns[name] if feature.is_numeric else training.codes(name)
            # One sort places every row; looking each up among the thresholds takes far longer.
            values, ranks = (
                np.unique(codes, return_inverse=True) if feature.is_numeric else (codes, None)
            )
            axis = Axis.from_values(feature, values)
            if options.splits == "subset":
                require_few_subsets(axis)
            if options.bins is not None and feature.is_numeric and axis.size > options.bins:
                axis, bins = binned(axis, codes, options.bins), options.bins
            grid.append(axis)
            if axis.atoms > np.iinfo(atoms.dtype).max:
                atoms = atoms.astype(np.int32)
            atoms[:, at] = axis.atoms_of(values) if ranks is None else axis.atoms_of(values)[ranks]
        atoms, merged = _merge(atoms, tuple(grid), poll)
        loss: LabelLoss | SquaredLoss
        if training.labels is None:
            loss = SquaredLoss.of(training, merged)
        elif _BYTES_FOR_A_LOSS * len(atoms) * len(training.labels) > room:
            raise MemoryError
        else:
            loss = LabelLoss.of(training, merged)
        limits = (options.max_depth, options.max_leaves, options.min_rows(data.height))
        rows = (atoms, np.bincount(merged), merged)
        return cls(
            training, tuple(grid), *rows, loss, options.splits, *limits, bins, Fraction(penalty)
        )

    def with_penalty(self, penalty: float | Fraction) -> "FitProblem":
        return replace(self, penalty=Fraction(penalty))

    @property
    def error_cost(self) -> int:
        return self._price.denominator

    @property
    def leaf_cost(self) -> int:
        return self._price.numerator

    @cached_property
    def costs(self) -> NDArray[np.int64]:
        """[row, label]: what predicting the label costs on a merged row."""
        if not isinstance(self.loss, LabelLoss):
            raise InputError("only the search engine does regression")
        return self.loss.errors * self.error_cost

    @cached_property
    def single_leaf(self) -> Plan:
        return [self.loss.best_leaf(slice(None))[0]]

    @cached_property
    def ceiling(self) -> int:
        """More than the best plan costs, if there is one."""
        return self.error_cost * self._leaf_loss + self.leaf_cost + 1

    @cached_property
    def most_leaves(self) -> int:
        """Some optimal tree has no more leaves than this."""
        arity = max([2, *(cut.arity for cut in self.multiway_cuts)])
        # A node that leaves all rows together can go, so there are fewer nodes than rows.
        limits = [1 + (len(self.atoms) - 1) * (arity - 1)]
        if self.max_leaves is not None:
            limits.append(self.max_leaves)
        if self.max_depth is not None:
            limits.append(arity ** min(self.max_depth, 64))
        if self.min_rows:
            limits.append(max(1, self.training.data.height // self.min_rows))
        if self.penalty:
            limits.append(int(self._leaf_loss * self.loss.unit / self.penalty) + 1)
        return min(limits)

    def cuts(self) -> Iterator[Cut]:
        for at, axis in enumerate(self.grid):
            yield from cuts_on(at, axis, self.splits)

    @cached_property
    def multiway_cuts(self) -> list[Cut]:
        """The cuts with more than two children."""
        if self.splits != "multiway":
            return []
        categorical = ((at, axis) for at, axis in enumerate(self.grid) if not axis.ordered)
        return [c for at, axis in categorical for c in cuts_on(at, axis, "multiway") if c.arity > 2]

    def cost(self, plan: Plan) -> int | None:
        """None if the plan breaks a limit."""
        leaves = leaves_of(plan)
        if self.max_leaves is not None and leaves > self.max_leaves:
            return None
        if self.max_depth is not None and depth_of(plan) > self.max_depth:
            return None
        reached = route(plan, self.grid, self.atoms)
        if self.min_rows:
            rows = np.bincount(reached, self.counts, len(plan))
            if np.count_nonzero(rows >= self.min_rows) < leaves:
                return None
        return self.error_cost * self._loss_at(plan, reached) + self.leaf_cost * leaves

    def loss_of(self, plan: Plan) -> Fraction:
        """The first term of the plan's objective."""
        return self._loss_at(plan, route(plan, self.grid, self.atoms)) * self.loss.unit

    def objective(self, plan: Plan) -> Fraction:
        return self.loss_of(plan) + self.penalty * leaves_of(plan)

    def objective_bound(self, cost: int) -> Fraction:
        """A lower bound on the objective, given one on `cost`."""
        surplus = self.penalty - self._price * self.loss.unit
        bound = Fraction(cost, self.error_cost) * self.loss.unit
        bound += surplus * (1 if surplus >= 0 else self.most_leaves)
        if not self.loss.exact:
            bound -= len(self.atoms) * self.loss.unit
        return max(bound, self.penalty)

    def tree(self, plan: Plan) -> Tree:
        """The plan in the user's terms, with each leaf's counts or mean."""
        training, labels = self.training, self.training.labels
        reached = route(plan, self.grid, self.atoms)[self.merged]
        steps = [(at, step) for at, step in enumerate(plan) if isinstance(step, int)]
        if labels is None:
            means = _means(reached, training.target, training.weights, len(plan))
            leaves = [Leaf(means[at]) for at, _ in steps]
        else:
            cells = reached * len(labels) + training.target
            counts = np.bincount(cells, minlength=len(plan) * len(labels)).reshape(len(plan), -1)
            leaves = [Leaf(labels[label], tuple(counts[at].tolist())) for at, label in steps]
        numbers = iter(range(len(leaves)))
        numbered: Plan = [next(numbers) if isinstance(step, int) else step for step in plan]
        nodes = to_nodes(numbered, self.grid, leaves, self.splits == "multiway")
        if labels is None:
            return Tree(training.data.domain, nodes, "regression")
        return Tree(training.data.domain, nodes, labels=labels)

    def _loss_at(self, plan: Plan, reached: NDArray[np.intp]) -> int:
        return self.loss.total(reached, np.array([s if isinstance(s, int) else 0 for s in plan]))

    @cached_property
    def _leaf_loss(self) -> int:
        return self._loss_at(self.single_leaf, np.zeros(len(self.atoms), np.intp))

    @cached_property
    def _price(self) -> Fraction:
        """A leaf in units of loss. Past the single leaf's loss, every price ranks alike."""
        price = min(self.penalty / self.loss.unit, Fraction(self._leaf_loss + 1))
        if not (isinstance(self.loss, LabelLoss) and self.loss.exact):
            return Fraction(round(price))
        finest = _MOST_COST // (4 * int(self.loss.errors.max(axis=1).sum() + 1))
        return equivalent_fraction(price, min(self.most_leaves, finest))


def _merge(atoms: NDArray[Any], grid: Grid, poll: Poll) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct rows in their first order, and each row's position among them."""
    keys, distinct = np.zeros(len(atoms), np.int64), 1
    for at, axis in enumerate(grid):
        if distinct * axis.atoms >= 2**63:
            poll()
            seen, keys = np.unique(keys, return_inverse=True)
            if (distinct := len(seen)) == len(atoms):
                return atoms, np.arange(len(atoms))
        keys *= axis.atoms
        keys += atoms[:, at]
        distinct *= axis.atoms
    if np.diff(np.sort(keys)).all():
        return atoms, np.arange(len(atoms))
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return atoms.T.take(first[order], axis=1).T, np.argsort(order)[merged]


def _means(
    reached: NDArray[np.intp], y: NDArray[np.float64], weights: NDArray[np.float64], steps: int
) -> list[float]:
    """Each leaf's mean, or that of all rows where it has no weight."""
    weights = weights / weights.max()
    mass = np.bincount(reached, weights, steps)
    means = np.full(steps, np.average(y, weights=weights))
    for _ in range(2):  # the second pass removes the rounding of the first
        shift = np.bincount(reached, weights * (y - means[reached]), steps)
        means += np.divide(shift, mass, out=np.zeros(steps), where=mass > 0)
    return means.tolist()
