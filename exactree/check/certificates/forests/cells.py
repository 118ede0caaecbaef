"""A domain as atoms, and the leaves of trees as boxes of them.

An *axis* is a feature's name with 0, or with 1 for its value at a second point. A box has a bit
mask of atoms for some axes, and all that are `within` on the others.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from exactree.check.certificates.trees.tests import mask_of
from exactree.model.domain import Columns, Domain
from exactree.model.forest import Model, trees_of
from exactree.model.nodes import Leaf, Split, Test
from exactree.model.tree import Tree
from exactree.polling import poll, polled

Axis = tuple[str, int]
Box = dict[Axis, int]


class Cells:
    """The domain, cut into cells on which the models are constant.

    `codes[name]` has a value in each atom: for a number, every threshold and its maximum.
    """

    def __init__(self, domain: Domain, models: Iterable[Model], also: Iterable[Test]) -> None:
        self.domain, self._masks = domain, dict[Test, int]()
        nodes = (
            node for model in models for tree in trees_of(model) for node in polled(tree.nodes)
        )
        tests = [*also, *(node.test for node in nodes if isinstance(node, Split))]
        tests += [test for rule in domain.constraints for test, _ in rule.conditions]
        limits: dict[str, set[float]] = {name: set() for name in domain.by_name}
        for test in polled(tests):
            if not (test.is_missing or test.values is not None):
                limits[test.feature].add(0.5 if test.le is None else test.le)
        self.codes = {}
        for feature in polled(domain.features, 1):
            values: Any = range(len(feature.values) or 2)
            if feature.is_numeric:
                (low, high), cuts = feature.span, limits[feature.name]
                whole = map(math.floor, cuts) if feature.is_whole else cuts
                values = sorted({high, *(cut for cut in whole if low <= cut < high)})
            if feature.missing:
                values = [*values, math.nan]
            self.codes[feature.name] = np.array(values, np.float64)
        self.within: Box = {(name, 0): (1 << len(codes)) - 1 for name, codes in self.codes.items()}

    def passing(self, test: Test) -> int:
        if test not in self._masks:
            feature = self.domain.by_name[test.feature]
            self._masks[test] = mask_of(test.holds(feature, self.codes[test.feature]))
        return self._masks[test]

    def axis(self, name: str, point: int) -> Axis:
        """Name a feature's axis at the first or the second point.

        Two points share the axes on which they cannot differ.
        """
        return (name, point) if (name, point) in self.within else (name, 0)

    def leaves(self, tree: Tree, point: int, box: Box) -> Iterator[tuple[int, Box]]:
        """Give the leaves that the point can reach from a box, each with its part of the box."""
        pending = [(0, box)]
        while pending:
            at, box = pending.pop()
            if isinstance(node := tree.nodes[at], Leaf):
                yield at, box
                continue
            poll()
            left = box.get(axis := self.axis(node.feature, point), self.within[axis])
            if isinstance(node, Split):
                sides = [self.passing(node.test), ~self.passing(node.test)]
            else:
                sides = [self.passing(node.test_of(case)) for case in node.cases]
            for child, side in zip(node.children, sides, strict=True):
                if left & side:
                    pending.append((child, box | {axis: left & side}))

    def columns(self, atoms: Mapping[Axis, int], point: int) -> Columns:
        return {name: codes[[atoms[self.axis(name, point)]]] for name, codes in self.codes.items()}
