"""The search on boxes among one person's choices. Import it once the kernels are loaded."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.problem.boxes import Box
from exactree.problem.ladders import Numbers
from exactree.problem.recourse.choices import Choice
from exactree.solver.forests.layout import Pending, axes_of
from exactree.solver.kernels.forests.boxes import EXHAUSTED, FIRST_ATOM, FOUND, Leaves
from exactree.solver.kernels.forests.nearest import Market
from exactree.solver.kernels.recourse.advice import Rules, advance
from exactree.solver.kernels.recourse.restrict import restricted
from exactree.solver.runtime.run import Run

# Costs are whole numbers of a unit that is 2 ** -COST_BITS of the farthest point's distance.
COST_BITS = 58
# Between two polls the kernel takes this many steps, over the words that a box's leaves take.
_WORK = 30_000


class OutOfWork(Exception):
    """The person's turn is over."""


class Allowance:
    """The work that is left of a turn, in steps times words. Unlike time, it repeats."""

    def __init__(self, work: float, run: Run) -> None:
        self.work, self.run = work, run

    def spend(self, work: int) -> None:
        self.work -= work
        self.run.poll()
        if self.work < 0:
            raise OutOfWork


class Point(NamedTuple):
    """For each axis: the value, its atom on the model's grid, and how far and whether it moved."""

    values: Numbers
    atoms: NDArray[np.int64]
    changes: Numbers
    is_changed: NDArray[np.bool_]


class Search:
    """`reach` is the sum of each column's largest change, and a cost is a distance over `unit`.

    The caller keeps in `proven` a cost that no advice is below.
    """

    def __init__(
        self,
        whole: Leaves,
        choices: Sequence[Choice],
        relations: Sequence[tuple[int, int]],
        run: Run,
    ) -> None:
        self._choices, self.proven = choices, 0
        sizes = np.array([len(choice.values) for choice in choices], np.int64)
        if 16 * len(whole.everything) * int(sizes.sum()) > run.memory_bytes:
            raise MemoryError
        axes = axes_of(np.array([choice.run for choice in choices], np.int64), sizes)
        self._firsts = axes[:, FIRST_ATOM]
        self._anchor = np.array([choice.anchor for choice in choices], np.int64)
        self._values = np.concatenate([np.zeros(0), *(choice.values for choice in choices)])
        self._changes = np.concatenate([np.zeros(0), *(choice.changes for choice in choices)])
        self._atoms = np.concatenate([sizes[:0], *(choice.atoms for choice in choices)])
        self._leaves = restricted(whole, axes, self._atoms)
        self.reach = float(np.maximum.reduceat(self._changes, self._firsts).sum())
        self.unit = max(math.ldexp(self.reach, -COST_BITS), math.ulp(0))
        costs = self._costs(self._changes)
        costs[self._firsts + self._anchor] = 0
        self.above_all = int(np.maximum.reduceat(costs, self._firsts).sum()) + 1
        self.market = Market.of(self._leaves, costs)
        self._pending = Pending(self._leaves, self._anchor.tolist())
        self._pending.push([(1 << size) - 1 for size in sizes.tolist()])
        self._whole_box = self._pending.stack.boxes[0].copy()
        self._rules = Rules(
            values=self._values,
            relations=np.array(relations, np.int64).reshape(len(relations), 2),
            excluded=np.zeros((0, len(choices)), np.bool_),
        )

    @property
    def opened(self) -> int:
        return self._pending.stack.opened

    def cost_of(self, point: Point) -> int:
        return int(self._costs(point.changes[point.is_changed]).sum())

    def points(
        self, budget: int, most_changes: int, excluded: NDArray[np.bool_], allowance: Allowance
    ) -> Iterator[Point]:
        """Give points that reach the goals and cost less than the budget, until none is left.

        After each, the caller must lower `market.budget` to its cost, or `cut_off` its cell.
        """
        leaves, pending, stack = self._leaves, self._pending, self._pending.stack
        self.market.budget, self.market.most_changes = budget, most_changes
        self._rules.excluded = excluded
        stack.boxes[0], stack.lives[0], stack.top = self._whole_box, leaves.everything, 1
        words, outcome = 1 + len(leaves.everything), None
        while outcome != EXHAUSTED:
            before = stack.opened
            outcome = advance(leaves, stack, self.market, self._rules, 1 + _WORK // words)
            if outcome == FOUND:
                at = self._firsts + stack.point
                moved = stack.point != self._anchor
                yield Point(self._values[at], self._atoms[at], self._changes[at], moved)
            pending.make_room()
            allowance.spend((stack.opened - before) * words)

    def cut_off(self, cell: Box) -> None:
        """Go on without a cell of the model's grid, in which the last point lies."""
        own = {}
        for axis, atoms in cell.items():
            listed = self._choices[axis].atoms.tolist()
            own[axis] = sum((atoms >> atom & 1) << at for at, atom in enumerate(listed))
        self._pending.cut_off(own)

    def _costs(self, changes: Numbers) -> NDArray[np.int64]:
        """Round down, but never to 0: the kernel tells a change by its cost."""
        return np.maximum((changes / self.unit).astype(np.int64), 1)
