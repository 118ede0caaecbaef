"""The best tree under rules on the whole tree: list the trees that could beat the incumbent."""

from collections.abc import Generator
from contextlib import closing, suppress
from itertools import chain
from typing import TYPE_CHECKING

from exactree.problem.fit.problem import FitProblem
from exactree.problem.plan import Plan, depth_of
from exactree.solver import kernels
from exactree.solver.fit.lattice.size import Size, lattice_size, needs_every_label
from exactree.solver.fit.listing.coarse import coarsened, has_more_tests, most_tests
from exactree.solver.fit.listing.guide import is_priced, plain_guide, priced_guide
from exactree.solver.fit.listing.linear import Guide
from exactree.solver.fit.listing.under_top import relaxed_steps, skeleton, with_start_of
from exactree.solver.fit.ratio import ratio_steps
from exactree.solver.fit.relay import Relay, RuledBoard
from exactree.solver.fit.search.engine import FitSearch
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import Engine, Entrant
from exactree.solver.runtime.run import GaveUp, Run
from exactree.solver.runtime.turns import Steps, at_most, finish, in_turns

if TYPE_CHECKING:
    from exactree.solver.fit.listing.walks import Walks

_HEAD_START = 100_000_000  # of work, in which many problems are proven
_RUNG_WORK = 200_000_000  # doubled for each level of depth
_FREE_WORK_FOR_A_WAY = 10  # which is a small part of what a lattice takes
_FEW_WAYS, _LEADER_HEAD_START, _LEADER_SHARE = 300_000, 3_000_000_000, 2
_FEW_TESTS = 64
_SCREENED_DEPTH = 3


class Listing(Engine[FitProblem]):
    name = "search"

    def refusal(self, problem: FitProblem) -> str | None:
        return None if problem.rules else "this is for rules on the whole tree"

    def entrants(self, problem: FitProblem, run: Run, leads: bool) -> list[Entrant]:
        return [Entrant(lambda board, run: finish(_steps(problem, board, run), run))]


def _steps(problem: FitProblem, board: Board, run: Run) -> Steps:
    if (top := skeleton(problem)) is None:
        board.raise_bound(board.upper, "search")
        return
    board.offer(top, "search")
    proof, ladder = _whole(problem, board, run), _ladder(problem, top, board, run)
    steps = in_turns(board, proof, ladder, lambda _: 1, _HEAD_START)
    if (size := lattice_size(problem)) is not None:
        # Walks have tight bounds as far as the screen sees, and a lattice at any depth.
        is_screened = size.depth is not None and size.depth <= _SCREENED_DEPTH
        pair = _on_a_lattice(problem, size, board, run), steps
        first, second = pair[::-1] if is_screened and size.ways > _FEW_WAYS else pair
        steps = in_turns(board, first, second, lambda _: _LEADER_SHARE, _LEADER_HEAD_START)
    yield from steps
    if not board.closed:
        raise GaveUp


def _on_a_lattice(problem: FitProblem, size: Size, board: Board, run: Run) -> Steps:
    """Whatever this leaves open, for want of memory or of precision, is left to the walks."""
    if isinstance(board, RuledBoard):  # The best tree without the rules often obeys them.
        free = FitSearch().steps(board.free_problem, board.free, run)
        yield from at_most(free, _FREE_WORK_FOR_A_WAY * size.ways)
    if not board.closed:
        kernels.load("lattice", run)
        from exactree.solver.fit.lattice.descents import Descents, TooClose

        with run.without_failing(), suppress(TooClose):
            yield from Descents(problem, size, board, run).steps()


def _whole(problem: FitProblem, board: Board, run: Run) -> Steps:
    """If it runs out of memory, the ladder may still find better trees."""
    with run.without_failing():
        guide = None
        if isinstance(board, RuledBoard) and problem.given_leaves == 1:
            free = board.free_problem
            guide = Guide(free) if free.loss.is_additive else None
            yield from (guide.search.steps if guide else ratio_steps)(free, board.free, run)
        yield from _prove(problem, board, guide, run)


def _prove(problem: FitProblem, board: Board, guide: Guide | None, run: Run) -> Steps:
    """Under a ratio, a better incumbent gives a tighter guide, so the proof then starts again."""
    while not board.closed:
        before = board.upper
        guide = yield from _guide(problem, board, guide, run)
        if board.closed or has_more_tests(problem, most_tests(problem)):
            return
        with closing(_walks(problem, guide, board, run)) as walks:
            for work in walks.steps():
                yield work
                has_gained_much = before - board.upper > board.upper - board.lower
                if has_gained_much and not problem.loss.is_additive:
                    break
        guide = None


def _guide(
    problem: FitProblem, board: Board, solved: Guide | None, run: Run
) -> Generator[int, None, Guide]:
    if is_priced(problem):
        return (yield from priced_guide(problem, board.upper, board, run))
    if solved is not None:
        return solved
    guide = plain_guide(problem, board.upper)
    relay = Relay(with_start_of(problem, guide.problem), board, guide.bound)
    yield from relaxed_steps(problem, guide.problem, guide.search, relay, run)
    return guide


def _walks(problem: FitProblem, guide: Guide, board: Board, run: Run) -> "Walks":
    for group in ("greedy", "core", "listing"):
        kernels.load(group, run)
    from exactree.solver.fit.listing.walks import Walks

    return Walks(problem, guide, needs_every_label(problem), board, run)


def _ladder(problem: FitProblem, top: Plan, board: Board, run: Run) -> Steps:
    """Ever larger problems with fewer thresholds or less depth, for good trees early."""
    depth = min(problem.limits.depth or problem.most_leaves, problem.most_leaves - 1)
    first = min(depth, max(depth_of(top) + 1, 2))
    rungs = [(each, _FEW_TESTS) for each in range(first, min(depth, _SCREENED_DEPTH) + 1)]
    rungs += [(min(depth, max(first, _SCREENED_DEPTH)), 4 * _FEW_TESTS)]
    deeper = ((each, _FEW_TESTS) for each in range(max(first, _SCREENED_DEPTH + 1), depth + 1))
    free = board.free if isinstance(board, RuledBoard) else board
    for rung, tests in chain(rungs, deeper):
        if rung == depth and not has_more_tests(problem, tests):
            continue
        wanted = [*top, *(board.plan or ()), *(free.plan or ())]
        coarse, refined = coarsened(problem.with_limits(depth=rung), tests, wanted)
        relay = Relay(coarse, board, translate=refined)
        if (start := skeleton(coarse)) is not None:
            relay.offer(start)
            # A rung's best trees come early, and its proof is of no use.
            yield from at_most(_prove(coarse, relay, None, run), _RUNG_WORK << rung)
