"""What is known so far of one person's advice."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from exactree.problem.forests.explain import Norm
from exactree.problem.forests.sums import Form

if TYPE_CHECKING:
    from exactree.solver.recourse.search import Point


@dataclass
class Case:
    """`pieces` are proven. `best` and `lower` are the incumbent and the bound of the next one.

    `person` is the position among the people who were read. `mixes` are those of `Target.plane`.
    """

    person: int
    codes: list[float]
    norm: Norm
    reasons: list[tuple[int, float]] | None = None
    pieces: list["Point"] = field(default_factory=list)
    best: "Point | None" = None
    lower: float = 0.0
    mixes: list[Form] = field(default_factory=list)
    is_complete: bool = False
    error: str | None = None

    def distance_of(self, point: "Point") -> float:
        if self.norm == "l0":
            return float(point.is_changed.sum())
        changes = point.changes.tolist()
        return max(changes) if self.norm == "linf" else math.fsum(changes)

    def settle(self, count: int) -> None:
        """Take `best` as proven nearest or, if there is none, take it as proven that none exists.

        `lower` stays, since each piece is under the rules of the one before and one more.
        """
        if self.best is not None:
            self.pieces.append(self.best)
        self.is_complete = self.best is None or len(self.pieces) == count
        self.best = None
