"""Some rows under search: a sample of them, which grows wherever a tree for it is wrong."""

from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.minimize.targets import RowsTarget
from exactree.problem.minimize.unfold import plan_steps, unfold
from exactree.problem.plan import Plan, route, size_of
from exactree.solver.kernels.minimize.rows import tails
from exactree.solver.kernels.minimize.rows.sample import MOST_ROWS, Sample
from exactree.solver.kernels.minimize.rows.small import UNDECIDED, YES
from exactree.solver.minimize.rows.columns import Columns
from exactree.solver.minimize.search.bits import bit_rows
from exactree.solver.runtime.run import GaveUp, Run

_FIRST_ROWS = 1500
_NEW_ROWS = 16  # from each leaf that is wrong
_SLICE = 1 << 15
_CELLS_FOR_A_STEP = 16  # building so many cells of a sample is worth one step of the search
_SET_UP_WORK = 1000


class RowSearcher:
    """Runs the search by tails for the smallest tree that is right on some rows.

    `known` is a tree that is right on all the rows. Generators yield their work.

    They raise MemoryError or GaveUp if the problem is out of this search's reach.
    """

    def __init__(
        self, target: RowsTarget, known: Plan, problem: MinimizeProblem, run: Run, memo_bytes: int
    ) -> None:
        if len(known) != 2 * size_of(known) + 1:
            raise GaveUp  # it has tests of more than two children
        self._target, self.known, self._problem, self._run = target, known, problem, run
        self._memo_bytes = memo_bytes
        self._leaf_of = route(known, target.grid, target.atoms)
        # Each leaf gives a row in turn, so that any first rows are as hard as so few can be.
        self._chosen = np.argsort(_turns(self._leaf_of), kind="stable")[:_FIRST_ROWS]
        self._build()

    @property
    def has_all_tests(self) -> bool:
        return self._columns.are_all

    def tree_below(self, size: int) -> Generator[int, None, Plan | None]:
        """A tree with fewer tests that is right on all the rows, or None if there is none."""
        target = self._target
        while True:
            yield _SET_UP_WORK + self._columns.ranks.size // _CELLS_FOR_A_STEP
            if (plan := (yield from self._for_the_sample(size))) is None:
                return None
            reached = route(plan, target.grid, target.atoms)
            said = np.array([step if isinstance(step, int) else -1 for step in plan])[reached]
            if not len(wrong := np.flatnonzero(said != target.labels)):
                return plan
            self._chosen = np.append(self._chosen, wrong[_turns(reached[wrong]) < _NEW_ROWS])
            if len(self._chosen) >= MOST_ROWS:
                raise GaveUp
            self._build()

    def _build(self) -> None:
        target, run, chosen = self._target, self._run, self._chosen
        self._rows = RowsTarget(target.atoms[chosen], target.labels[chosen], target.grid)
        self._columns = Columns(self._rows, self._problem, run.memory_bytes // 8, run.poll)
        labels, leaves = _from_zero(self._rows.labels), _from_zero(self._leaf_of[chosen])
        self._sample = Sample(self._columns.ranks, labels, leaves)
        self._stack = tails.Stack(self._sample, min(self._memo_bytes, run.memory_bytes // 32))

    def _for_the_sample(self, size: int) -> Generator[int, None, Plan | None]:
        """Search for a tree that is right on the sampled rows.

        A no names only the first test, so each side is asked about in turn.
        """
        sample, stack, rows, plan = self._sample, self._stack, self._rows, Plan()
        pending = [(rows.held, size)]
        while pending:
            held, size = pending.pop()
            if (yield from self._need(held, size)):
                return None
            direction, level = stack.frames[0, [tails.DIRECTION, tails.LEVEL]].tolist()
            if direction == tails.KNOWN_TREE:
                steps, poll = plan_steps(self.known, rows.grid), self._run.poll
                family = self._problem.splits
                plan += unfold(0, steps, rows.grid, family, poll, rows.narrower(poll), held)
                continue
            in_tail = np.unpackbits(stack.tails[0, direction].view(np.uint8), bitorder="little")
            sides = [
                (held[in_tail[held] > 0], level + 1),
                (held[in_tail[held] == 0], size - 1 - level),
            ]
            low, high = sides if direction < sample.width else sides[::-1]
            cut = self._columns.cut_between(direction % sample.width, low[0], high[0])
            plan.append(cut)
            is_swapped = cut.children_of(rows.grid[cut.axis], rows.atoms[low[0][:1], cut.axis])[0]
            pending += [low, high] if is_swapped else [high, low]
        return plan

    def _need(self, held: NDArray[np.intp], size: int) -> Generator[int, None, bool]:
        stack, run = self._stack, self._run
        stack.ask(bit_rows(np.isin(self._rows.held, held)[None])[0], size)
        answer = UNDECIDED
        while answer == UNDECIDED:
            stack.work, stack.opened, stack.found = _SLICE, 0, 0
            answer = tails.decide(self._sample, stack, run.signals)
            run.tally.add_search(stack.opened, stack.found)
            run.poll()
            yield _SLICE - stack.work
        if answer == tails.TOO_DEEP:
            raise GaveUp
        return answer == YES


def _from_zero(numbers: NDArray[np.integer]) -> NDArray[np.int32]:
    return np.unique(numbers, return_inverse=True)[1].astype(np.int32)


def _turns(groups: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each member's place in its group, in a fixed order that owes nothing to the table's."""
    shuffled = np.random.default_rng(0).permutation(len(groups))
    order = shuffled[np.argsort(groups[shuffled], kind="stable")]
    turns = np.empty(len(groups), np.intp)
    turns[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return turns
