"""Progress for a job. It shows only what the result that is stored with it holds."""

import time

from exactree.api.children.best import Answer, better, is_settled, value_of
from exactree.api.children.messages import Update, to_json
from exactree.api.children.parent import Parent
from exactree.envelope import JobProgress
from exactree.solver.runtime.progress import Progress, gap_between

# Checking the best tree so far may take this long, and then this share of a job's time.
_FREE_SECONDS = 1.0
_CHECKING_SHARE = 0.1


class Checkpoints:
    """Checks a job's best answer as it improves, and sends it to the parent to be stored.

    It serves as a verb's `progress` and as its `cancel`. `best` begins as the answer of an earlier
    attempt.
    """

    def __init__(self, parent: Parent, spent: float, best: Answer | None) -> None:
        self._parent, self._spent = parent, spent
        self.best = best
        self._checked: tuple[float | None, float] | None = None
        self._seconds_checking = 0.0
        self._met_earlier_bound = False

    def is_set(self) -> bool:
        return self._parent.is_set() or self._met_earlier_bound

    def __call__(self, progress: Progress) -> None:
        seconds, result = self._spent + progress.seconds, None
        state = (progress.incumbent, progress.lower_bound)
        allowed = _FREE_SECONDS + _CHECKING_SHARE * progress.seconds
        if state != self._checked and self._seconds_checking <= allowed:
            began, found = time.monotonic(), progress.result().to_dict()
            self.best = better(self.best, found) | {"seconds": seconds}
            self._met_earlier_bound = self._closes_a_gap(found)
            self._checked, result = state, to_json(self.best)
            self._seconds_checking += time.monotonic() - began
        self._parent.send(Update(seconds, to_json(self._shown(seconds)), result))

    def _closes_a_gap(self, found: Answer) -> bool:
        best = self.best or {}
        return "minimized" in best and is_settled(best) and not is_settled(found)

    def _shown(self, seconds: float) -> Answer:
        """Give the progress to show.

        A verb with no single value shows the part that it is solving, as last stored.
        """
        assert self.best is not None
        assert self._checked is not None
        incumbent, bound = self._checked
        if "lower_bound" in self.best:
            incumbent, bound = value_of(self.best), self.best["lower_bound"]
        gap = None if bound is None else gap_between(incumbent, bound)
        shown = JobProgress(seconds=seconds, incumbent=incumbent, lower_bound=bound, gap=gap)
        return shown.model_dump()
