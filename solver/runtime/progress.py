"""What a `progress` callback is given."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from exactree.problem.results import Result


@dataclass(frozen=True)
class Progress:
    """How far a running verb has come.

    `result()` checks the best tree so far and returns it as the verb would.
    """

    seconds: float
    incumbent: float | None
    lower_bound: float
    result: Callable[[], Result] = field(repr=False)

    @property
    def gap(self) -> float | None:
        """The share of the incumbent's cost that a better tree might still save."""
        return gap_between(self.incumbent, self.lower_bound)


def gap_between(incumbent: float | None, lower_bound: float) -> float | None:
    if incumbent is None:
        return None
    return (incumbent - lower_bound) / incumbent if incumbent else 0.0


OnProgress = Callable[[Progress], object]


def answering(progress: OnProgress | None, result: Callable[[Any], Result]) -> OnProgress | None:
    """Give the progress function for one fit of several.

    For a verb that makes several fits: `result` gives its own answer from a fit's progress.
    """
    return progress and (lambda state: progress(replace(state, result=lambda: result(state))))
