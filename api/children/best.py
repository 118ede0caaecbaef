"""A job's best answer, across its checkpoints and its attempts. Answers are results as JSON."""

import math
from typing import Any

Answer = dict[str, Any]

# A verb may choose these itself. Two answers are about one problem only if they agree on them.
_CHOICES = ("penalty", "chosen", "bins")


def value_of(answer: Answer) -> float | None:
    """What the verb minimises, and `lower_bound` bounds."""
    if "minimized" in answer:
        return answer[answer["minimized"]]
    return answer.get("objective", answer.get("distance"))


def is_settled(answer: Answer) -> bool:
    """Whether the answer is proven, and owes nothing to a limit."""
    verdict = answer.get("status", answer.get("answer"))
    return verdict in ("optimal", "infeasible", "yes", "no") and not answer["stopped_by"]


def better(earlier: Answer | None, later: Answer) -> Answer:
    """The better of two answers to one request, with the higher of their lower bounds."""
    if earlier is None or is_settled(later):
        return later
    if any(earlier.get(choice) != later.get(choice) for choice in _CHOICES):
        return max(later, earlier, key=_work_done)
    if _rank(earlier) > _rank(later):
        return _with_bound(earlier, later)
    return _with_bound(later, earlier)


def after_a_stop(earlier: Answer | None, stopped: Answer) -> Answer:
    """Give the answer of a job that a limit stopped, which is final only if it owes it nothing.

    An automatic fit proves trees on its way to its last choice, so none of those is final.
    """
    found = better(earlier, stopped)
    is_final = is_settled(found) and not found.get("chosen")
    return found | {"stopped_by": None if is_final else stopped["stopped_by"]}


def _rank(answer: Answer) -> tuple[float, ...]:
    value = value_of(answer)
    return is_settled(answer), *_work_done(answer), -math.inf if value is None else -value


def _work_done(answer: Answer) -> tuple[float, ...]:
    """How far a verb that solves many problems has come."""
    parts = answer.get("points") or answer.get("steps") or []
    return (
        bool(parts or answer.get("tree")),
        bool(answer.get("estimate")),
        answer.get("folds") or 0,
        answer.get("finished") or 0,
        sum(part["proven"] for part in parts),
        -min((part.get("disagreement", part.get("errors")) for part in parts), default=0),
    )


def _with_bound(answer: Answer, other: Answer) -> Answer:
    """Give the answer with the other's lower bound, if that is higher and can be trusted.

    A bound holds for the problem, whichever attempt proved it.
    """
    own, bound, value = answer.get("lower_bound"), other.get("lower_bound"), value_of(answer)
    if own is None or bound is None or bound <= own:
        return answer
    if answer.get("certificate") or other.get("certificate"):
        return answer  # such a job claims no more than its last certificate shows
    if value is not None and bound > value:
        return answer  # the checked tree refutes it, as it may a bound of an earlier release
    # Floats are rounded, so only whole numbers that meet are a proof.
    if bound == value and "minimized" in answer:
        return answer | {"lower_bound": bound, "status": "optimal", "stopped_by": None}
    return answer | {"lower_bound": bound}
