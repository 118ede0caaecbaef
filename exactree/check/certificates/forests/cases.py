"""Evidence of the kind `boxes`: for each region, a tree of cases that leaves no wanted point."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.forests import boxes
from exactree.check.certificates.forests.regions import Indices, Region
from exactree.check.certificates.packing import unpacked_table
from exactree.polling import poll

CASE_FIELDS = ("rule", "first", "second")
MOST_STACK_BYTES = 2**28
_WORK_BETWEEN_POLLS = 2**21  # atoms and conditions


def space_of(region: Region) -> boxes.Space:
    def joined(field: str) -> Indices:
        return np.concatenate([np.zeros(0, np.int64), *(getattr(g, field) for g in region.goals)])

    def starts(sizes: Any) -> Indices:
        return np.append(0, np.cumsum(sizes, dtype=np.int64))

    runs = np.concatenate([np.zeros((0, 2), np.int64), *(goal.runs for goal in region.goals)])
    return boxes.Space(
        region.atoms.starts,
        np.zeros(len(region.box), np.int64) if region.costs is None else region.costs,
        region.budget,
        np.array([goal.need for goal in region.goals], np.int64),
        starts([len(goal.leaves) for goal in region.goals]),
        starts(joined("leaves")),
        joined("weights"),
        starts(joined("conditions")),
        starts(joined("run_counts")).astype(np.int32),
        runs.astype(np.int32),
    )


def cases_between_polls(space: boxes.Space) -> int:
    return 1 + _WORK_BETWEEN_POLLS // (1 + len(space.costs) + len(space.runs))


def entry_bytes(space: boxes.Space) -> int:
    return len(space.costs) + 4 * len(space.leaves_from)


def require_empty(regions: Iterable[Region], given: Any) -> None:
    """Check the cases, which hold a tree for each region, one after another."""
    cases = unpacked_table(given, "evidence.cases", CASE_FIELDS)
    # Each cut adds a box to those that are left, and any other case takes one away.
    balance = np.cumsum(np.where(cases[:, 0] == boxes.CUT, 1, -1))
    lowest = np.minimum.accumulate(np.append(0, balance))
    ends, begin = iter((np.flatnonzero(np.diff(lowest)) + 1).tolist()), 0
    for number, region in enumerate(regions):
        if (end := next(ends, None)) is None:
            raise Rejected("evidence.cases leaves a box without a case")
        most_boxes = int(balance[begin:end].max()) + number + 2
        _require_closed(region, cases[begin:end], begin, most_boxes)
        begin = end
    if begin < len(cases):
        raise Rejected("evidence.cases has more cases than there are boxes")


def _require_closed(region: Region, cases: Indices, offset: int, most_boxes: int) -> None:
    """The compiled loops check no index, so every number is put in its range here."""
    space = space_of(region)
    ends = np.array([[len(space.costs)] * 2, [1, 1], [len(space.needs), boxes.PRICES], [1, 1]])
    rules, numbers = cases[:, 0], cases[:, 1:]
    if cases.min() < 0 or rules.max() >= len(ends) or (numbers >= ends[rules]).any():
        raise Rejected("evidence.cases has a number that is out of range")
    if most_boxes * entry_bytes(space) > MOST_STACK_BYTES:
        raise Rejected("evidence.cases leaves too many boxes waiting")
    stack = boxes.new_stack(space, region.box, most_boxes)
    while (done := int(stack.cells[boxes.CASE])) < len(cases):
        poll()
        until = min(done + cases_between_polls(space), len(cases))
        outcome = boxes.check_cases(space, stack, cases, until)
        at = offset + stack.cells[boxes.CASE]
        if outcome == boxes.WRONG:
            raise Rejected(f"case {at} does not follow from the rules")
        box = stack.boxes[stack.cells[boxes.TOP]]
        if outcome == boxes.MUST_ASK and not region.is_cleared_by_the_model(box):
            raise Rejected(f"case {at - 1} is not borne out by the model")
