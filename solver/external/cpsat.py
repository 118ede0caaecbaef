"""OR-Tools' CP-SAT."""

import math
from collections.abc import Callable
from typing import Any

from ortools.sat.python import cp_model

from exactree.encodings.cpsat import CpSat
from exactree.encodings.formula import Assignment
from exactree.model.errors import InternalError


class CpSatOracle:
    def __init__(self, threads: int) -> None:
        self.formula = CpSat()
        self._solver = cp_model.CpSolver()
        settings = self._solver.parameters
        settings.num_workers = threads
        settings.absolute_gap_limit = 0
        settings.catch_sigint_signal = False
        # These models are clauses: the linear relaxation says nothing, and costs most of the time.
        settings.linearization_level = 0
        settings.subsolvers.extend(["no_lp", "core", "quick_restart_no_lp"])
        settings.num_full_subsolvers = min(threads, 3)

    def satisfy(self, assumption: int) -> Assignment | None:
        model = self.formula.model.clone()
        model.add_bool_or([self.formula.native(assumption)])
        return self._assignment(self._solver) if self._solve(model) else None

    def minimise(
        self, below: int, on_solution: Callable[[Assignment], None], on_bound: Callable[[int], None]
    ) -> None:
        model, assignment = self.formula.model, self._assignment
        model.add(self.formula.objective() < below)

        class Reporting(cp_model.CpSolverSolutionCallback):  # type: ignore[misc]
            def on_solution_callback(self) -> None:
                on_solution(assignment(self))

        self._solver.best_bound_callback = lambda bound: on_bound(min(math.floor(bound), below))
        if self._solve(model, Reporting()):
            on_solution(assignment(self._solver))

    def _solve(self, model: Any, callback: Any = None) -> bool:
        status = self._solver.solve(model, callback)
        if status not in (cp_model.OPTIMAL, cp_model.INFEASIBLE):
            raise InternalError(f"CP-SAT ended with the status {self._solver.status_name(status)}")
        return bool(status == cp_model.OPTIMAL)

    def _assignment(self, solution: Any) -> Assignment:
        return lambda literal: solution.boolean_value(self.formula.native(literal))
