"""What the engines ask of an outside solver."""

from collections.abc import Callable
from typing import Literal, Protocol

from exactree.encodings.formula import Assignment, Formula

Backend = Literal["sat", "cpsat"]


class Oracle(Protocol):
    """Owns a formula, which may grow between calls. A call runs until it has its answer."""

    @property
    def formula(self) -> Formula: ...

    def satisfy(self, assumption: int) -> Assignment | None:
        """Give a solution, or None if it is proven that there is none."""

    def minimise(
        self, below: int, on_solution: Callable[[Assignment], None], on_bound: Callable[[int], None]
    ) -> None:
        """Report an optimal solution if one costs less than `below`, and bounds on the way."""


def oracle_class(engine: Backend) -> Callable[[int], Oracle]:
    """Makes an oracle, given its threads. Only the chosen solver's library is imported."""
    if engine == "sat":
        from exactree.solver.external.sat import SatOracle

        return SatOracle
    from exactree.solver.external.cpsat import CpSatOracle

    return CpSatOracle
