"""Where two models differ.

Two trees are walked together, and each step moves down in one of them, so the work is at most
the product of their sizes. Constraints and forests make the question NP-hard.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.outputs import outputs_differ
from exactree.check.answers.regions import Point, Range, Region, Space
from exactree.check.answers.walks import Fork, walk_of
from exactree.model.domain import Columns
from exactree.model.forest import Forest, Model, outputs_on
from exactree.model.nodes import Leaf
from exactree.polling import polled


class Disagreement(NamedTuple):
    region: Region
    point: Point
    a: Leaf
    b: Leaf


class Comparison(NamedTuple):
    """Two models on one domain. With a tolerance, only values or probabilities count."""

    a: Model
    b: Model
    whole_output: bool
    tolerance: float = 0.0

    def differing_rows(self, columns: Columns, height: int) -> NDArray[np.intp]:
        a, b, whole_output, tolerance = self
        if not tolerance:
            return differing_rows(a, b, columns, height, whole_output)
        if a.task == "regression":
            ours, theirs = (model.predict_codes(columns, height).astype(float) for model in (a, b))
            return np.flatnonzero(np.abs(ours - theirs) > tolerance)
        ours, theirs = (model.proba_codes(columns, height) for model in (a, b))
        return np.flatnonzero((np.abs(ours - theirs) > tolerance).any(axis=1))


def disagreements(a: Model, b: Model, space: Space, whole_output: bool) -> Iterator[Disagreement]:
    """Disjoint regions that together hold every point of the space at which the outputs differ."""
    walk_a, walk_b = walk_of(a, space, whole_output), walk_of(b, space, whole_output)
    differ = outputs_differ(a, b, whole_output)
    # A tree forks first: its leaves are regions on which the forest is likely to be constant.
    b_leads = isinstance(a, Forest)
    # One region is narrowed on the way down and widened on the way up, since a copy for each
    # step would be quadratic in the depth. An entry without states only widens it.
    region: dict[str, Range] = {}
    stack: list[tuple[Any, str | None, Range | None]] = [((walk_a.start, walk_b.start), None, None)]
    while stack:
        space.poll()
        states, narrowed, part = stack.pop()
        if narrowed is not None and part is not None:
            region[narrowed] = part
        elif narrowed is not None:
            del region[narrowed]
        if states is None:
            continue
        state_a, state_b = states
        state_b, found_b = walk_b.look(state_b, region, narrowed)
        if b_leads and isinstance(found_b, Fork):
            state_a, fork = walk_a.follow(state_a, region, narrowed), found_b
        else:
            state_a, found_a = walk_a.look(state_a, region, narrowed)
            if isinstance(found_a, Fork):
                fork = found_a
            elif isinstance(found_b, Fork):
                fork = found_b
            else:
                if differ(found_a, found_b) and (point := space.point_in(region)) is not None:
                    yield Disagreement(dict(region), point, found_a, found_b)
                continue
        feature, parts = fork
        stack.append((None, feature, region.get(feature)))
        stack += [((state_a, state_b), feature, part) for part, _ in parts[::-1]]


def differing_rows(
    a: Model, b: Model, columns: Columns, height: int, whole_output: bool
) -> NDArray[np.intp]:
    """The positions of the rows on which the outputs differ. Both models are on one domain."""
    differ = outputs_differ(a, b, whole_output)
    outputs = (outputs_on(model, columns, height, whole_output) for model in (a, b))
    return np.flatnonzero([differ(*pair) for pair in polled(zip(*outputs, strict=True))])
