"""What racing engines share: the best tree so far, and the best lower bound."""

import threading
from collections.abc import Callable

from exactree.model.errors import InternalError
from exactree.problem.options import EngineName
from exactree.problem.plan import Plan
from exactree.problem.results import Status
from exactree.solver.runtime.tally import Tally


class Board:
    """Holds the best tree and the best lower bound that the engines of a race have posted.

    Costs are integers, and smaller is better. Any thread may offer and raise.

    `cost` prices a plan, or gives None if it breaks the options. Plans that cost `ceiling` or more
    are of no interest, so a lower bound that reaches it proves that there is none. The race also
    ends once a plan costs at most `enough`.
    """

    def __init__(self, cost: Callable[[Plan], int | None], ceiling: int, enough: int = 0) -> None:
        self._cost = cost
        self._enough = enough
        self._lock = threading.Lock()
        self.plan: Plan | None = None
        self.upper = ceiling
        self.lower = 0
        self.engine: str | None = None
        self.changed = threading.Event()
        self.tally = Tally()  # a race puts its run's in place of this one

    @property
    def closed(self) -> bool:
        return self.lower >= self.upper or (self.plan is not None and self.upper <= self._enough)

    def offer(self, plan: Plan, engine: str | None = None) -> None:
        cost = self._cost(plan)
        with self._lock:
            if cost is None or cost >= self.upper:
                return
            if cost < self.lower:
                raise InternalError(f"a tree costs {cost}, below the lower bound {self.lower}")
            self.plan, self.upper, self.engine = plan, cost, engine or self.engine
        self.tally.add_post(engine, "trees")
        self.changed.set()

    def raise_bound(self, bound: int, engine: str | None = None) -> None:
        """Record that no tree that meets the options costs less than `bound`."""
        with self._lock:
            if self.plan is not None and bound > self.upper:
                raise InternalError(f"the lower bound {bound} is above a tree's cost {self.upper}")
            if min(bound, self.upper) <= self.lower:
                return
            self.lower = min(bound, self.upper)
            if self.lower == self.upper:
                self.engine = engine or self.engine
        self.tally.add_post(engine, "bounds")
        self.changed.set()

    def copy(self) -> "Board":
        twin = Board(self._cost, self.upper, self._enough)
        twin.adopt(self)
        return twin

    def adopt(self, other: "Board") -> None:
        """Take over another board's tree and bound. No engine may be running."""
        self.plan, self.upper, self.lower = other.plan, other.upper, other.lower
        self.engine = other.engine

    def engine_for(self, named: EngineName) -> str:
        """The engine that an answer names."""
        return (self.engine or "search") if named == "auto" else named

    def snapshot(self) -> tuple[Status, Plan | None, int]:
        """The status, the incumbent and the lower bound, as they stood at one moment."""
        with self._lock:
            if self.lower >= self.upper:
                return "infeasible" if self.plan is None else "optimal", self.plan, self.lower
            return "unknown" if self.plan is None else "feasible", self.plan, self.lower
