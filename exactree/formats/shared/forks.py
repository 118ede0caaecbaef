"""Trees as other libraries hold them, where one step may take several of our tests."""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

from exactree.model.errors import InputError
from exactree.model.nodes import Leaf, Node, Split, Test
from exactree.polling import poll

# How many nodes may be added to a model by repeating subtrees.
MOST_REPEATED = 200_000


class Fork(NamedTuple):
    test: Test
    if_true: "Step"
    if_false: "Step"


# An integer is the number of a node in the source.
Step = int | Leaf | Fork


def at_most(feature: str, boundary: float, missing_as: bool, if_true: Step, if_false: Step) -> Fork:
    """The test `feature ≤ boundary`, also for a boundary that all numbers are on one side of."""
    if math.isnan(boundary):
        raise InputError("a threshold is not a number")
    if math.isfinite(boundary):
        return Fork(Test(feature, le=boundary, missing_as=missing_as), if_true, if_false)
    present, other = (if_true, if_false) if boundary > 0 else (if_false, if_true)
    if missing_as != (boundary > 0):
        return Fork(Test(feature, is_missing=True), other, present)
    return Fork(
        Test(feature, le=sys.float_info.max, missing_as=missing_as or boundary < 0), present, other
    )


class Unfolder:
    """Writes out the trees of one model, which share the limit on repeated subtrees."""

    def __init__(self) -> None:
        self._spare = MOST_REPEATED

    def nodes(self, step_at: Callable[[int], Leaf | Fork], root: int = 0) -> tuple[Node, ...]:
        steps = _reachable(step_at, root)
        self._spare += len(steps)
        nodes: list[Node] = [Leaf(None)]
        stack: list[tuple[int, Step]] = [(0, root)]
        while stack:
            poll()
            at, step = stack.pop()
            step = steps[step] if isinstance(step, int) else step
            self._spare -= 1
            if self._spare < 0:
                cause = "tests that are no single threshold repeat subtrees"
                raise InputError(f"{cause}, here by more than {MOST_REPEATED} nodes")
            if isinstance(step, Leaf):
                nodes[at] = step
                continue
            nodes[at] = Split(step.test, len(nodes), len(nodes) + 1)
            stack += [(len(nodes) + 1, step.if_false), (len(nodes), step.if_true)]
            nodes += [Leaf(None), Leaf(None)]
        return tuple(nodes)


def _reachable(step_at: Callable[[int], Leaf | Fork], root: int) -> dict[int, Leaf | Fork]:
    steps: dict[int, Leaf | Fork] = {}
    stack = [root]
    while stack:
        poll()
        at = stack.pop()
        if at in steps:
            raise InputError("is shared by two parents, or lies on a cycle", f"node {at}")
        steps[at] = step_at(at)
        children, inner = set(), list[Step]([steps[at]])
        while inner:
            step = inner.pop()
            if isinstance(step, Fork):
                inner += [step.if_true, step.if_false]
            elif not isinstance(step, Leaf):
                children.add(step)
        stack += children
    return steps
