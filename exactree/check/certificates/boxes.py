"""The game of minimising: items are labelled boxes, and a leaf may hold only one label.

Boxes are *simple*: if one meets each test's side on a path, it meets the path's region. So
a real tree plays this game, and can cost no less than the game's value.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from exactree.check.certificates.game import (
    INFINITE,
    Cost,
    Game,
    Rejected,
    State,
    members,
    require_few,
    tests_of,
)
from exactree.check.certificates.rows import mask_of, tests_on_rows
from exactree.model.dataset import Dataset
from exactree.model.domain import Domain
from exactree.model.feature import Feature
from exactree.model.forest import Model, outputs_on
from exactree.model.nodes import Leaf, Multiway, Split
from exactree.model.tree import Tree
from exactree.polling import poll, polled

Box = tuple[int, ...]  # the atoms of each feature
MOST_BOXES = 100_000


class MinimizeGame(Game):
    """On a domain of rows the items are those rows. Otherwise they are the leaves of `reference`,
    a tree for the same function, cut into simple boxes inside the constraints.

    If `complete`, the boxes leave out points with missing values. A bound for fewer points holds
    for all.

    The game is *plain* if no feature that matters is categorical, constrained or may be missing.
    A *face* is then two boxes with different labels that touch across one threshold.
    """

    def __init__(
        self,
        reference: Model,
        problem: dict[str, Any],
        depth: int | None,
        complete: bool,
        poll: Callable[[], None],
    ) -> None:
        super().__init__(poll)
        domain, whole_output = reference.domain, problem["keep"] == "output"
        self.counts_leaves, self.is_plain = problem["objective"] == "leaves", False
        self.boxes: list[Box] = []
        if domain.rows is not None:
            data = Dataset.rows_of(domain)
            outputs = outputs_on(reference, data.columns, data.height, whole_output)
            self.tests = tests_on_rows(data, np.arange(data.height), problem["splits"], poll)
        elif isinstance(reference, Tree):
            outputs = self._cut_up(reference, problem["splits"], whole_output, complete)
        else:
            raise Rejected("the evidence needs a single tree as its reference")
        of_output = dict.fromkeys(outputs, 0)
        for item, output in enumerate(polled(outputs)):
            of_output[output] |= 1 << item
        self.alike = [of_output[output] for output in outputs]
        self._faces = [
            list(self._faces_of(item)) for item in range(len(self.boxes) * self.is_plain)
        ]
        self._describe = cache(self._find_faces)
        self.root = State(self.trimmed((1 << len(outputs)) - 1), depth, None)

    def as_leaf(self, items: int) -> Cost:
        return INFINITE if items and items & ~self.alike[next(members(items))] else 0

    def least_split(self, items: int) -> Cost:
        """Only its own test cuts a face."""
        return max(self.essential(items).bit_count(), 1)

    def plain_bound(self, state: State) -> Cost:
        """A plain game's trees are binary, so a depth holds only so many nodes."""
        bound = super().plain_bound(state)
        is_limited = self.is_plain and state.depth is not None and bound != INFINITE
        return INFINITE if is_limited and int(bound).bit_length() > (state.depth or 0) else bound

    def essential(self, items: int) -> int:
        """In a plain game, the tests that have a face."""
        return self._describe(items)[1] if self.is_plain else 0

    def worth_trying(self, items: int) -> Sequence[int]:
        """A threshold with no face can slide to one that has, or off its feature, at no cost."""
        return list(members(self.essential(items))) if self.is_plain else range(len(self.tests))

    def trimmed(self, items: int) -> int:
        """A region has one label exactly if it has no face, so boxes without one do not matter."""
        return self._describe(items)[0] if self.is_plain else items

    def _find_faces(self, items: int) -> tuple[int, int]:
        touched = tests = 0
        for item in members(items):
            for test, across in self._faces[item]:
                if across & items:
                    touched, tests = touched | across & items | 1 << item, tests | test
        return touched, tests

    def _faces_of(self, item: int) -> Iterator[tuple[int, int]]:
        """The tests at the box's upper ends, each with the boxes that it faces there."""
        self.poll()
        # `near` meets the box on every side of a test, and `nearly` on all but one high side.
        near, nearly = self.alike[item] ^ (1 << len(self.alike)) - 1, 0
        for _, _, (low, high) in self.tests:
            if not low >> item & 1:
                near, nearly = near & high, nearly & high
            elif not high >> item & 1:
                near, nearly = near & low, nearly & low | near & ~low
        for number, (_, _, (low, high)) in enumerate(self.tests):
            if not high >> item & 1 and nearly & ~low:
                yield 1 << number, nearly & ~low

    def _cut_up(self, tree: Tree, splits: str, whole_output: bool, complete: bool) -> list[Leaf]:
        domain = tree.domain
        matter = tree.tested | domain.constrained
        features = [f for f in domain.features if f.name in matter]
        features = [replace(f, missing=f.missing and not complete) for f in features]
        codes = {feature.name: _atom_codes(feature, tree) for feature in features}
        position = {feature.name: at for at, feature in enumerate(features)}
        outputs, stack = [], [(0, tuple((1 << len(codes[f.name])) - 1 for f in features))]
        while stack:
            self.poll()
            number, box = stack.pop()
            node = tree.nodes[number]
            if isinstance(node, Leaf):
                for simple in self._simple(box, features, codes, domain, splits):
                    self.boxes.append(simple)
                    outputs.append(node.output() if whole_output else Leaf(node.label))
                continue
            at = position[node.feature]
            tests = [node.test] if isinstance(node, Split) else map(node.test_of, node.cases)
            sides = [mask_of(test.holds(features[at], codes[node.feature])) for test in tests]
            sides += [] if isinstance(node, Multiway) else [~sides[0]]
            for child, side in reversed(list(zip(node.children, sides, strict=True))):
                if box[at] & side:
                    stack.append((child, (*box[:at], box[at] & side, *box[at + 1 :])))
        self.tests = []
        for at, feature in enumerate(features):
            require_few(len(self.boxes), len(self.tests) + len(codes[feature.name]))
            holders = [0] * len(codes[feature.name])
            for item, box in enumerate(self.boxes):
                self.poll()
                for atom in members(box[at]):
                    holders[atom] |= 1 << item
            self.tests += tests_of(at, feature, holders, splits)
        self.is_plain = not (domain.constraints or any(f.missing or f.values for f in features))
        return outputs

    def _simple(
        self, box: Box, features: list[Feature], codes: dict[str, Any], domain: Domain, splits: str
    ) -> Iterator[Box]:
        """On each feature: all atoms, a run of ordered values, or one atom. A constrained feature
        always has one, and so has a category that may be missing under multiway tests."""
        choices = []
        for feature, atoms in zip(features, box, strict=True):
            count = len(codes[feature.name])
            values = atoms & (1 << count - feature.missing) - 1
            is_split = feature.name in domain.constrained
            is_split |= bool(splits == "multiway" and feature.values and feature.missing)
            if atoms == (1 << count) - 1 and not is_split:
                choices.append([atoms])
            elif is_split or feature.values:
                choices.append([1 << atom for atom in members(atoms)])
            else:
                choices.append([part for part in (values, atoms ^ values) if part])
        self.poll()
        if len(self.boxes) + math.prod(map(len, choices)) > MOST_BOXES:
            raise Rejected(f"the function takes more than {MOST_BOXES:,} boxes to list")
        boxes = list(product(*choices))
        columns = {
            feature.name: codes[feature.name][[box[at].bit_length() - 1 for box in boxes]]
            for at, feature in enumerate(features)
            if feature.name in domain.constrained
        }
        outside: Any = domain.broken_rules(columns, len(boxes)).any(axis=0).tolist()
        return (box for box, is_outside in zip(boxes, outside, strict=True) if not is_outside)


def _atom_codes(feature: Feature, tree: Tree) -> Any:
    """For a number: each threshold in its range, of the tree or a constraint, and its maximum."""
    poll()
    values: Any = range(len(feature.values) or 2)
    if feature.is_numeric:
        tests = [node.test for node in tree.nodes if isinstance(node, Split)]
        tests += [test for rule in tree.domain.constraints for test, _ in rule.conditions]
        limits = [t.le for t in tests if t.feature == feature.name and t.le is not None]
        low, high = feature.span
        whole = map(math.floor, limits) if feature.is_whole else limits
        values = sorted({high, *(limit for limit in whole if low <= limit < high)})
    return np.array([*values, *[math.nan] * feature.missing], np.float64)
