"""The smallest equivalent tree: refute one size after another, on examples added lazily."""

from collections.abc import Callable
from typing import NamedTuple

from exactree.encodings.formula import TRUE
from exactree.encodings.minimize.trees import MinimizeEncoding, family_of
from exactree.encodings.template import Family
from exactree.problem.minimize.problem import CEILING
from exactree.problem.minimize.targets import Boxes, Target
from exactree.problem.options import Objective
from exactree.problem.plan import Plan
from exactree.solver.external.engine import External
from exactree.solver.external.link import RemoteBoard
from exactree.solver.external.oracle import Oracle
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run

_SIZE_WITHIN_REACH = 16
_NEW_EXAMPLES = 8
_FIRST_NODES = 8
_SMALL_FULL_TREE = 128  # nodes


class MinimizeStatement(NamedTuple):
    target: Target
    family: Family
    objective: Objective


class ExternalMinimize(External[SharedTarget]):
    strategy = f"{__name__}:solve"

    def statement(self, shared: SharedTarget, board: Board, run: Run) -> MinimizeStatement:
        target = shared.target(board, run)
        return MinimizeStatement(target, family_of(shared.problem), shared.problem.objective)

    def is_within_reach(self, shared: SharedTarget, board: Board) -> bool:
        return board.lower <= _SIZE_WITHIN_REACH and shared.problem.objective != "depth"


def solve(
    statement: MinimizeStatement, new_oracle: Callable[[], Oracle], board: RemoteBoard
) -> None:
    """Refute one size after another, on examples that are added as they are needed.

    No tree for some of the points means no tree for all of them.
    """
    family, objective = statement.family, statement.objective
    learner = _Learner(statement.target, new_oracle)
    full = family.most_nodes(CEILING)
    if board.upper == CEILING and full <= _SMALL_FULL_TREE:
        # If nothing fits the depth limit, one question shows it.
        learner.encode(family, full)
        board.post(learner.find(TRUE), CEILING)
    nodes = -1
    while not board.closed:
        cost = board.lower
        if objective == "depth":
            if family.max_depth is not None and cost > family.max_depth:
                return board.raise_bound(CEILING)
            shallow = family._replace(max_depth=cost)
            learner.encode(shallow, shallow.most_nodes(CEILING))
        elif cost > full * (family.arity - 1 if objective == "leaves" else 1):
            return board.raise_bound(CEILING)
        elif cost > nodes:
            # One formula serves several sizes, and the solver keeps what it has learnt.
            nodes = min(max(_FIRST_NODES, cost + cost // 2), board.upper - 1)
            learner.encode(family, nodes)
        board.post(learner.find(learner.encoding.costs_at_most(cost, objective)), cost + 1)
    return None


class _Learner:
    def __init__(self, target: Target, new_oracle: Callable[[], Oracle]) -> None:
        self._target = target
        self._new_oracle = new_oracle
        self._examples: list[Boxes] = []

    def encode(self, family: Family, nodes: int) -> None:
        self._oracle = self._new_oracle()
        self.encoding = MinimizeEncoding(self._oracle.formula, family, nodes)
        for boxes in self._examples:
            self.encoding.each_example_reaches_only_its_label(boxes)

    def find(self, assumption: int) -> Plan | None:
        """A tree that is right everywhere, or None if there is none."""
        while (solution := self._oracle.satisfy(assumption)) is not None:
            plan = self.encoding.template.decode(solution)
            wrong = self._target.counterexamples(plan, _NEW_EXAMPLES, lambda: None)
            if not len(wrong.labels):
                return plan
            self._examples.append(wrong)
            self.encoding.each_example_reaches_only_its_label(wrong)
        return None
