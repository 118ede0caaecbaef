"""Runs pieces of solving in turns on one thread, by the work that each has done.

Work is a count of the kernels' steps, so the turns are the same on every machine.
"""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing

from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import GaveUp, Run

# A piece of solving, which yields the work that it has done now and then.
Steps = Generator[int]


def in_turns(
    board: Board, first: Steps, second: Steps, share: Callable[[int], float], head_start: int
) -> Steps:
    """Let `first` do `share(work so far)` times the work of `second`, until the board closes."""
    done: dict[Steps, float] = {first: -head_start, second: 0}
    total = 0
    with ExitStack() as stack:
        for steps in done:
            stack.enter_context(closing(steps))
        while done and not board.closed:
            steps = min(done, key=done.__getitem__)
            if (work := next(steps, None)) is None:
                del done[steps]
            else:
                total += work
                done[steps] += work * (share(total) if steps is second else 1)
                yield work


def at_most(steps: Steps, work: float) -> Steps:
    """Break the steps off once they have done so much work."""
    with closing(steps):
        for done in steps:
            yield done
            if (work := work - done) < 0:
                return


def after(steps: Steps, work: int, run: Run) -> Steps:
    """Do the steps until they have done so much work, and give the rest for `finish`."""
    total = 0
    with ExitStack() as stack:
        stack.enter_context(closing(steps))
        for done in steps:
            run.poll()
            if (total := total + done) > min(work, run.most_work):
                stack.pop_all()
                return _resumed(total, steps)
    run.tally.work += total
    return steps


def _resumed(work: int, steps: Steps) -> Steps:
    yield work
    yield from steps


def finish(steps: Steps, run: Run) -> None:
    """Do all the steps, within the run's limits and its allowance of work."""
    work = 0
    with closing(steps):
        for done in steps:
            run.tally.work += done
            run.poll()
            if (work := work + done) > run.most_work:
                raise GaveUp
