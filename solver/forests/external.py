"""SAT and CP-SAT as engines for points."""

from collections.abc import Callable

from exactree.encodings.forests.points import PointEncoding
from exactree.encodings.formula import TRUE, Assignment
from exactree.problem.forests.query import Atoms, Hunt
from exactree.solver.external.engine import External
from exactree.solver.external.link import RemoteBoard
from exactree.solver.external.oracle import Oracle
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run

# Building a larger formula takes longer than an assistant is given.
_MOST_LEAVES = 200_000


class ExternalPoints(External[Hunt]):
    strategy = f"{__name__}:solve"

    def statement(self, problem: Hunt, board: Board, run: Run) -> Hunt:
        return problem

    def is_within_reach(self, problem: Hunt, board: Board) -> bool:
        terms = (term for goal in problem.query.goals for term in goal.terms)
        return sum(len(term.boxes) for term in terms) <= _MOST_LEAVES


def solve(hunt: Hunt, new_oracle: Callable[[], Oracle], board: RemoteBoard) -> None:
    """Runs in the child. The parent's board refuses a spurious point."""
    oracle = new_oracle()
    encoding = PointEncoding.of(oracle.formula, hunt)
    spurious: list[Atoms] = []

    def offer(holds: Assignment) -> None:
        point = encoding.decode(holds)
        board.offer([*point])
        if board.upper > hunt.cost_of(point):
            spurious.append(point)

    while not board.closed:
        if hunt.costs is not None:
            oracle.minimise(board.upper, offer, board.raise_bound)
        elif (holds := oracle.satisfy(TRUE)) is not None:
            offer(holds)
        if not spurious:
            board.raise_bound(board.upper)
        while spurious:
            encoding.point_is_outside(hunt.query.cell_of(spurious.pop()))
