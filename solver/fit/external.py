"""The optimal sparse tree: solve ever larger templates, until no larger tree could be better."""

from collections.abc import Callable

from exactree.encodings.fit.trees import FitStatement, encode_fit, whole_inequalities
from exactree.problem.fit.problem import FitProblem
from exactree.solver.external.engine import External
from exactree.solver.external.link import RemoteBoard
from exactree.solver.external.oracle import Oracle
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run

_ROWS_WITHIN_REACH = 200


class ExternalFit(External[FitProblem]):
    strategy = f"{__name__}:solve"

    def refusal(self, problem: FitProblem) -> str | None:
        if problem.loss.criterion != "gains" or not problem.loss.is_additive:
            return f"only the search engine does the loss {problem.loss.name}"
        unstated = [each.name for each in problem.tree_rules if not each.has_clauses]
        if unstated or problem.limits.is_list:
            return f"only the search engine does {unstated[0] if unstated else 'lists'}"
        if not (rules := [each.name for each in problem.rules if each not in problem.tree_rules]):
            return None
        if self.name == "sat":
            return f"{rules[0]} needs sums that SAT does not take; use cpsat or search"
        if whole_inequalities(problem.inequalities) is None:
            return f"CP-SAT takes {rules[0]} only under small whole weights"
        return None

    def statement(self, problem: FitProblem, board: Board, run: Run) -> FitStatement:
        return FitStatement.of(problem)

    def is_within_reach(self, problem: FitProblem, board: Board) -> bool:
        has_small_costs = problem.loss.exact and problem.ceiling < 2**32
        return has_small_costs and len(problem.atoms) <= _ROWS_WITHIN_REACH


def solve(statement: FitStatement, new_oracle: Callable[[], Oracle], board: RemoteBoard) -> None:
    board.raise_bound(statement.least_cost)
    nodes = 1
    while not board.closed:
        nodes = min(nodes, statement.nodes_that_suffice(board.upper))
        _solve_template(statement, nodes, new_oracle(), board)
        nodes += 1 + nodes // 2


def _solve_template(
    statement: FitStatement, nodes: int, oracle: Oracle, board: RemoteBoard
) -> None:
    template = encode_fit(oracle.formula, statement, nodes)
    least = statement.least_cost

    def post(bound: int) -> None:
        """The bound holds inside the template. A tree outside it has more nodes, and so leaves."""
        if not template.is_full_tree and nodes < statement.nodes_that_suffice(board.upper):
            bound = min(bound, least + (nodes + 1) * statement.leaf_cost)
        board.raise_bound(min(bound, board.upper))

    oracle.minimise(
        board.upper - least,
        lambda solution: board.offer(template.decode(solution)),
        lambda bound: post(least + bound),
    )
    post(board.upper)
