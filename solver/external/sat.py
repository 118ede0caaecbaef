"""CaDiCaL for satisfiability, incrementally, and RC2 for MaxSAT."""

from collections.abc import Callable

from pysat.examples.rc2 import RC2Stratified
from pysat.formula import WCNF
from pysat.solvers import Solver

from exactree.encodings.cnf import Cnf
from exactree.encodings.formula import Assignment, assignment_of

_SOLVER = "cadical195"


class SatOracle:
    def __init__(self, threads: int) -> None:
        self.formula = Cnf()
        self._solver: Solver | None = None  # freed with this object

    def satisfy(self, assumption: int) -> Assignment | None:
        self._solver = self._solver or Solver(_SOLVER)
        self._solver.append_formula(self.formula.clauses)
        self.formula.clauses.clear()
        return _assignment(self._solver.get_model()) if self._solver.solve([assumption]) else None

    def minimise(
        self, below: int, on_solution: Callable[[Assignment], None], on_bound: Callable[[int], None]
    ) -> None:
        weighted = WCNF()
        weighted.hard, weighted.nv = self.formula.clauses, self.formula.variables
        for literal, cost in self.formula.charges.items():
            weighted.append([-literal], weight=cost)

        class NoneBelow(Exception):
            pass

        class Reporting(RC2Stratified):  # type: ignore[misc]
            def process_core(self) -> None:
                """Process a core as RC2 does, and report the new bound.

                Each core raises the cost that every solution must pay.
                """
                super().process_core()
                on_bound(min(self.cost, below))
                if self.cost >= below:
                    raise NoneBelow

        with Reporting(weighted, solver="glucose4", exhaust=True, minz=True) as solver:
            try:
                model = solver.compute()
            except NoneBelow:
                return
            if model is not None:
                on_solution(_assignment(model))


def _assignment(model: list[int]) -> Assignment:
    return assignment_of({literal for literal in model if literal > 0})
