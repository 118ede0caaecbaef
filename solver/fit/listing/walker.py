"""Walks through the trees of a lister that comply, and reads them out as plans."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from exactree.problem.fit.losses.kinds.labels import LabelLoss
from exactree.problem.fit.losses.kinds.ratios import RatioLoss
from exactree.problem.fit.losses.kinds.rounding import MOST_UNITS
from exactree.problem.plan import Plan, children_of
from exactree.solver.fit.listing.lister import Lister, looseness_of
from exactree.solver.fit.listing.under_top import free_leaves
from exactree.solver.fit.search.memory import lengthen, require_memory
from exactree.solver.kernels.fit.layout import bit_set
from exactree.solver.kernels.fit.listing.graph import DONE, FOUND
from exactree.solver.kernels.fit.listing.layout import Rules, new_walk
from exactree.solver.kernels.fit.listing.walk import advance
from exactree.solver.kernels.fit.stack import INFINITE, UNLIMITED
from exactree.solver.runtime.turns import Steps

READING_WORK = 300_000  # for a tree that is handed over
# A walk judges the rules loosely by so much, so that rounding drops no tree.
LOOSE_SUMS = 1e-12
_SUM_ERROR = 1e-14


class Walker:
    """One walk through the trees that begin with `top`. Limits are on true costs."""

    def __init__(self, lister: Lister, rules: Rules, top: Plan, functions: int = 0) -> None:
        self._lister, self._top = lister, top
        self.walk = walk = new_walk(lister.graph, rules, functions)
        walk.width, walk.limit, walk.budget = UNLIMITED, INFINITE, INFINITE
        lengthen([(walk, "slots", len(walk.slots) + len(top))], lister.run)
        self._hidden = 0 if lister.has_own_costs else lister.floor
        self._place_top(rules)

    @property
    def dearest(self) -> int:
        """The highest cost among the functions that it keeps."""
        return int(self.walk.costs.max()) + self._hidden

    def limit(self, cost: int, reach: int | None = None) -> None:
        """Hand over only trees that cost less. It may miss those that cost `reach` or more."""
        walk, lister = self.walk, self._lister
        budget = lister.guide.budget(cost if reach is None else min(reach, cost)) - lister.floor
        walk.limit = min(walk.limit, cost - self._hidden)
        walk.budget = max(min(walk.budget, budget), -1)

    def steps(self, found: Callable[[Plan], object]) -> Steps:
        walk = self.walk
        while (reason := (yield from self._lister.drive(advance, walk))) != DONE:
            if reason == FOUND:
                found(self._plan())
                yield READING_WORK
            else:
                lengthen([(walk, "slots", 2 * len(walk.slots) + walk.arity)], self._lister.run)

    def tally(self) -> list[int]:
        """For each axis, how many of the trees so far test it."""
        walk = self.walk
        return (walk.tally + walk.count * (walk.uses > 0)).tolist()

    def _plan(self) -> Plan:
        slots, cuts, leaves = self.walk.slots, self._lister.cuts, self._lister.graph.leaves
        plan: Plan = []
        pending = [0]
        while pending:
            slot = slots[pending.pop()]
            if slot["test"] < 0:
                plan.append(int(leaves[slot["leaf"]]["label"]))
            else:
                plan.append(cut := cuts[slot["test"]])
                pending += reversed(range(slot["first"], slot["first"] + cut.arity))
        return plan

    def _place_top(self, rules: Rules) -> None:
        lister, walk, top = self._lister, self.walk, self._top
        free = {at: (rows, depth) for at, rows, depth in free_leaves(lister.problem, top)}
        children, pending = children_of(top), deque([(0, 0)])
        walk.size, walk.leaves, walk.slots["axis"][0] = 1, len(free), -1
        while pending:
            at, place = pending.popleft()
            slot = walk.slots[place]
            slot["test"] = slot["leaf"] = -1
            if isinstance(cut := top[at], int):
                slot["child"] = lister.child(lister.node(*free[at]))
                continue
            test = lister.cuts.index(cut)
            slot["is_given"], slot["test"], slot["first"] = True, test, walk.size
            walk.uses[cut.axis] += 1
            for side, child in enumerate(children[at]):
                below = walk.slots[walk.size]
                below["parent"], below["axis"] = place, cut.axis
                below["branch"] = lister.graph.branches[test] + side
                below["is_watched"] = slot["is_watched"] or rules.directions[cut.axis] != 0
                pending.append((child, walk.size))
                walk.size += 1
        walk.columns = int(np.count_nonzero(walk.uses))


def rules_of(lister: Lister) -> Rules:
    problem, grid = lister.problem, lister.problem.grid
    words = max((axis.size for axis in grid), default=0) // 64 + 1
    require_memory(lister.run, 8 * words * int(lister.graph.branches[-1]))
    atoms = [np.zeros(words, np.uint64)] * 2
    for cut in lister.cuts[1:]:
        children = cut.children_of(axis := grid[cut.axis], np.arange(axis.atoms))
        atoms += [bit_set(children == child, words) for child in range(cut.arity)]
    starts = np.cumsum([0, *(axis.atoms for axis in grid)], dtype=np.int64)
    weights = np.random.default_rng(0).integers(0, 2**64, starts[-1] + 1, np.uint64)
    if grid:
        weights[starts[:-1]] += np.uint64(1) - np.add.reduceat(weights[:-1], starts[:-1])
    outline, inequalities = problem.outline, problem.inequalities
    numbers, terms = np.nonzero(inequalities.matrix)
    return Rules(
        np.array(atoms),
        np.array([*(axis.size for axis in grid), 0], np.int64),
        starts,
        weights,
        np.append(outline.directions * problem.loss.output_sign, 0),
        loose=np.array([looseness_of(problem)]),
        first_terms=np.searchsorted(numbers, np.arange(len(inequalities.each) + 1)),
        terms=np.ascontiguousarray(terms),
        factors=inequalities.matrix[numbers, terms],
        bounds=inequalities.bounds + LOOSE_SUMS * inequalities.sizes,
        most_columns=UNLIMITED if outline.most_axes is None else outline.most_axes,
        most_leaves=min(lister.most_leaves, UNLIMITED),
        lists_only=int(problem.limits.is_list),
        usual_label=-1 if outline.usual_label is None else outline.usual_label,
        in_order=int(_is_free_of_order(lister)),
        **_ratio_of(lister),
    )


def _is_free_of_order(lister: Lister) -> bool:
    """Whether reordering a tree's tests changes neither its cost nor whether it complies.

    With a usual label, a row gets it if any test sends it to a leaf, whichever comes first.
    """
    problem = lister.problem
    has_free_labels = problem.outline.usual_label is not None and isinstance(
        problem.loss, LabelLoss
    )
    minds_leaves = lister.counts_all or lister.min_rows or problem.given_leaves > 1
    return has_free_labels and not minds_leaves


def _ratio_of(lister: Lister) -> dict[str, Any]:
    """Give the fields of `Rules` for a loss that is a ratio. Sums that may round make it lower."""
    if not isinstance(loss := lister.problem.loss, RatioLoss):
        return {}
    others = lister.graph.rates.shape[1] - len(loss.numerator)
    ratio = np.pad([loss.numerator, loss.denominator], [(0, 0), (others, 1)])
    if not loss.has_whole_amounts:
        errors = _SUM_ERROR * loss.rates.amounts.sum(axis=0)
        ratio[:, -1] = -loss.numerator @ errors, loss.denominator @ errors
    return {"ratio": ratio, "ratio_units": MOST_UNITS}
