"""Follow a model into ever smaller regions until its output there is known."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.regions import Range, Region, Space
from exactree.model.forest import Forest, Model
from exactree.model.nodes import Leaf, Multiway, Node, Split
from exactree.model.tree import Tree


class Fork(NamedTuple):
    """The output depends on which of these parts of a feature's range the point is in."""

    feature: str
    parts: list[tuple[Range, int]]  # with the child that each leads to


class Walk(Protocol):
    start: Any

    def look(self, state: Any, region: Region, narrowed: str | None) -> tuple[Any, Leaf | Fork]:
        """Go on from `state`, which held before the feature `narrowed` lost values."""

    def follow(self, state: Any, region: Region, narrowed: str | None) -> Any:
        """As `look`, where the output is not needed yet."""


def walk_of(model: Model, space: Space, whole_output: bool) -> Walk:
    if isinstance(model, Tree):
        return _TreeWalk(model, space, whole_output)
    return _ForestWalk(model, space, whole_output)


def _parts(node: Split | Multiway, space: Space, region: Region) -> list[tuple[Range, int]]:
    if isinstance(node, Split):
        true, false = space.parts(region, node.test)
        if true and false:
            return [(true, node.if_true), (false, node.if_false)]
        branches = [(true, node.if_true), (false, node.if_false)]
    else:
        branches = [(space.narrow(region, node.test_of(c), True), c.child) for c in node.cases]
    return [(part, child) for part, child in branches if part is not None]


def _descend(
    nodes: tuple[Node, ...], at: int, space: Space, region: Region
) -> tuple[int, Leaf | Fork]:
    """Pass the nodes at which the whole region goes one way."""
    while not isinstance(node := nodes[at], Leaf):
        parts = _parts(node, space, region)
        if len(parts) > 1:
            return at, Fork(node.feature, parts)
        at = parts[0][1]
    return at, node


def leaf_regions(
    tree: Tree, space: Space, top: int = 0, most_features: int | None = None
) -> Iterator[tuple[int, Region]]:
    """Each leaf that a point in range can reach from the node `top`, with its region.

    A path ends early, at an inner node, once its region names `most_features`.
    """
    stack: list[tuple[int, Region]] = [(top, {})]
    while stack:
        at, region = stack.pop()
        if isinstance(node := tree.nodes[at], Leaf):
            yield at, region
            continue
        space.poll()
        parts, feature = _parts(node, space, region), node.feature
        if len(parts) == 1:
            stack.append((parts[0][1], region))
        elif len(region) == most_features:
            yield at, region
        else:
            for part, child in parts:
                stack.append((child, {**region, feature: part}))


class _TreeWalk:
    """The state is a node, with the fork found there."""

    start = (0, None)

    def __init__(self, tree: Tree, space: Space, whole_output: bool) -> None:
        self._nodes = tree.nodes
        self._space = space
        self._whole_output = whole_output

    def look(self, state: Any, region: Region, narrowed: str | None) -> tuple[Any, Leaf | Fork]:
        at, found = state
        if found is None or (isinstance(found, Fork) and found.feature == narrowed):
            at, found = _descend(self._nodes, at, self._space, region)
            if isinstance(found, Leaf):
                found = found.output() if self._whole_output else Leaf(found.label)
        return (at, found), found

    def follow(self, state: Any, region: Region, narrowed: str | None) -> Any:
        return self.look(state, region, narrowed)[0]


class _ForestWalk:
    """The state is the leaves that the region can still reach.

    Adding floats is monotone, so adding each tree's least and greatest scores, in the forest's
    own order and precision, bounds its totals exactly as it would round them.
    """

    def __init__(self, forest: Forest, space: Space, whole_output: bool) -> None:
        self._forest = forest
        self._space = space
        self._needs_totals = whole_output or forest.task == "regression"
        leaves = [
            (number, at, region)
            for number, tree in enumerate(forest.trees)
            for at, region in leaf_regions(tree, space)
        ]
        firsts = [0, *accumulate(len(tree.nodes) for tree in forest.trees)]
        self._regions = [region for _, _, region in leaves]
        self._tree_of = np.array([number for number, _, _ in leaves])
        self._numbers = np.arange(len(forest.trees))
        self._scores = np.concatenate(forest.scores)[
            [firsts[number] + at for number, at, _ in leaves]
        ]
        self._ranges: dict[str, tuple[list[Range], NDArray[np.intp]]] = {}
        self._meeting: dict[tuple[str, Range], NDArray[np.bool_]] = {}
        self.start = (np.arange(len(leaves)), None)

    def follow(self, state: Any, region: Region, narrowed: str | None) -> Any:
        live, found = state
        if narrowed is None or isinstance(found, Leaf):
            return state
        return live[self._meets(narrowed, region[narrowed], live)], None

    def look(self, state: Any, region: Region, narrowed: str | None) -> tuple[Any, Leaf | Fork]:
        live, found = state = self.follow(state, region, narrowed)
        if isinstance(found, Leaf):
            return state, found
        firsts, scores = self._tree_of[live].searchsorted(self._numbers), self._scores.take(live, 0)
        least, most = np.minimum.reduceat(scores, firsts), np.maximum.reduceat(scores, firsts)
        low, high = np.add.accumulate(least)[-1], np.add.accumulate(most)[-1]
        if (divisor := self._forest.divisor) != 1:
            low, high = low / divisor, high / divisor
        found = self._output(low, high)
        if found is None:
            widest = self._forest.trees[int((most - least).argmax()) // most.shape[1]]
            found = _descend(widest.nodes, 0, self._space, region)[1]
        return (live, found), found

    def _output(self, low: NDArray[np.floating], high: NDArray[np.floating]) -> Leaf | None:
        if self._needs_totals:
            return self._forest.output(low) if (low == high).all() else None
        leader = int(low.argmax())
        high[leader] = low[leader]
        return Leaf((self._forest.labels or ())[leader]) if high.argmax() == leader else None

    def _meets(self, feature: str, part: Range, live: NDArray[np.intp]) -> NDArray[np.bool_]:
        if feature not in self._ranges:
            distinct: dict[Range, int] = {}
            whole = self._space.whole[feature]
            kinds = [
                distinct.setdefault(r.get(feature, whole), len(distinct)) for r in self._regions
            ]
            self._ranges[feature] = list(distinct), np.array(kinds)
        ranges, kind_of_leaf = self._ranges[feature]
        if (feature, part) not in self._meeting:
            self._meeting[feature, part] = np.array([part.meets(other) for other in ranges])
        return self._meeting[feature, part][kind_of_leaf[live]]
