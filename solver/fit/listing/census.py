"""What counting has found so far."""

from dataclasses import dataclass, field

from exactree.problem.plan import Plan


@dataclass
class Census:
    """`tally[axis]` counts the trees that test it."""

    count: int = 0
    tally: list[int] = field(default_factory=list)
    plans: dict[int, Plan] = field(default_factory=dict)
    is_complete: bool = False
