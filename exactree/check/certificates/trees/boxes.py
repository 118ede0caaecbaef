"""A function as labelled boxes, and the tests that a tree for it may use.

Boxes are *simple*: if one meets each test's side on a path, it meets the path's region. So a real
tree parts every two boxes with different labels, and a bound on all trees that do holds for it.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.trees.tests import Test, mask_of, members, require_few, tests_of
from exactree.model.dataset import Dataset
from exactree.model.domain import Domain
from exactree.model.feature import Feature
from exactree.model.forest import Model, outputs_on
from exactree.model.nodes import Leaf, Multiway, Split
from exactree.model.tree import Tree
from exactree.polling import poll, polled

Box = tuple[int, ...]  # the atoms of each feature
Atoms = NDArray[np.int32]
MOST_BOXES = 100_000


class Boxes:
    """The function to minimise, as labelled boxes.

    On a domain of rows the boxes are those rows. Otherwise they are the leaves of `reference`, a
    tree for the same function, cut into simple boxes inside the constraints. Each holds the atoms
    from `low` to `high`, which are [box, feature].

    If `complete`, the boxes leave out points with missing values. A bound for fewer points holds
    for all. They are *plain* if no feature that matters is categorical, constrained or missing.
    """

    def __init__(self, reference: Model, problem: dict[str, Any], complete: bool) -> None:
        domain, whole_output = reference.domain, problem["keep"] == "output"
        self.splits, self.is_plain = problem["splits"], False
        self.features: list[Feature] = []
        self.sizes: list[int] = []  # how many atoms each has
        self.masks: list[Box] = []
        if domain.rows is not None:
            data = Dataset.rows_of(domain)
            outputs = outputs_on(reference, data.columns, data.height, whole_output)
            self.low = self.high = self._place_rows(data)
        elif isinstance(reference, Tree):
            outputs = self._cut_up(reference, whole_output, complete)
            self.low, self.high = self._ends()
        else:
            raise Rejected("the evidence needs a single tree as its reference")
        numbers: dict[Leaf, int] = {}
        self.labels = np.array([numbers.setdefault(o, len(numbers)) for o in polled(outputs)], int)
        self.tests = self.tests_on(self.low, self.high)

    def tests_on(self, low: Atoms, high: Atoms) -> list[Test]:
        """Give the tests, each with the sides that these boxes, or points, meet."""
        tests: list[Test] = []
        for at, (feature, size) in enumerate(zip(self.features, self.sizes, strict=True)):
            require_few(len(low), len(tests) + size)
            first, last = low[:, at].copy(), high[:, at].copy()
            holders = [
                mask_of((first <= atom) & (atom <= last)) for atom in polled(range(size), 16)
            ]
            tests += tests_of(at, feature, holders, self.splits)
        return tests

    def _place_rows(self, data: Dataset) -> Atoms:
        """Make a box of each row. A number's atoms are its distinct values in the rows."""
        self.features = list(data.domain.features)
        atoms = np.empty((data.height, len(self.features)), np.int32)
        for at, feature in enumerate(polled(self.features, 1)):
            codes = data.columns[feature.name]
            gaps = np.isnan(codes)
            values = np.unique(codes[~gaps]) if feature.is_numeric else _atom_codes(feature, None)
            values = values[~np.isnan(values)]
            atoms[:, at] = np.searchsorted(values, codes)
            self.sizes.append(len(values) + feature.missing)
        return atoms

    def _ends(self) -> tuple[Atoms, Atoms]:
        ends = [
            [((atoms & -atoms).bit_length() - 1, atoms.bit_length() - 1) for atoms in box]
            for box in polled(self.masks, 16)
        ]
        both = np.array(ends, np.int32).reshape(len(ends), len(self.features), 2)
        return both[:, :, 0], both[:, :, 1]

    def _cut_up(self, tree: Tree, whole_output: bool, complete: bool) -> list[Leaf]:
        domain = tree.domain
        matter = tree.tested | domain.constrained
        features = [f for f in domain.features if f.name in matter]
        self.features = features = [
            replace(f, missing=f.missing and not complete) for f in features
        ]
        self.is_plain = not (domain.constraints or any(f.missing or f.values for f in features))
        codes = {feature.name: _atom_codes(feature, tree) for feature in features}
        self.sizes = [len(each) for each in codes.values()]
        position = {feature.name: at for at, feature in enumerate(features)}
        outputs, stack = [], [(0, tuple((1 << size) - 1 for size in self.sizes))]
        while stack:
            poll()
            number, box = stack.pop()
            node = tree.nodes[number]
            if isinstance(node, Leaf):
                if len(self.masks) >= MOST_BOXES:
                    raise Rejected(f"the function takes more than {MOST_BOXES:,} boxes to list")
                for simple in [box] if self.is_plain else self._simple(box, codes, domain):
                    self.masks.append(simple)
                    outputs.append(node.output() if whole_output else Leaf(node.label))
                continue
            at = position[node.feature]
            tests = [node.test] if isinstance(node, Split) else map(node.test_of, node.cases)
            sides = [mask_of(test.holds(features[at], codes[node.feature])) for test in tests]
            sides += [] if isinstance(node, Multiway) else [~sides[0]]
            for child, side in reversed(list(zip(node.children, sides, strict=True))):
                if box[at] & side:
                    stack.append((child, (*box[:at], box[at] & side, *box[at + 1 :])))
        return outputs

    def _simple(self, box: Box, codes: dict[str, Any], domain: Domain) -> Iterator[Box]:
        """Cut a region into simple boxes.

        On each feature: all atoms, a run of ordered values, or one atom. A constrained feature
        always has one, and so has a category that may be missing under multiway tests.
        """
        choices = []
        for feature, atoms in zip(self.features, box, strict=True):
            count = len(codes[feature.name])
            values = atoms & (1 << count - feature.missing) - 1
            is_split = feature.name in domain.constrained
            is_split |= bool(self.splits == "multiway" and feature.values and feature.missing)
            if atoms == (1 << count) - 1 and not is_split:
                choices.append([atoms])
            elif is_split or feature.values:
                choices.append([1 << atom for atom in members(atoms)])
            else:
                choices.append([part for part in (values, atoms ^ values) if part])
        poll()
        if len(self.masks) + math.prod(map(len, choices)) > MOST_BOXES:
            raise Rejected(f"the function takes more than {MOST_BOXES:,} boxes to list")
        boxes = list(product(*choices))
        columns = {
            feature.name: codes[feature.name][[box[at].bit_length() - 1 for box in boxes]]
            for at, feature in enumerate(self.features)
            if feature.name in domain.constrained
        }
        outside: Any = domain.broken_rules(columns, len(boxes)).any(axis=0).tolist()
        return (box for box, is_outside in zip(boxes, outside, strict=True) if not is_outside)


def _atom_codes(feature: Feature, tree: Tree | None) -> Any:
    """For a number: each threshold in its range, of the tree or a constraint, and its maximum."""
    poll()
    values: Any = range(len(feature.values) or 2)
    if feature.is_numeric and tree is not None:
        tests = [node.test for node in tree.nodes if isinstance(node, Split)]
        tests += [test for rule in tree.domain.constraints for test, _ in rule.conditions]
        limits = [t.le for t in tests if t.feature == feature.name and t.le is not None]
        low, high = feature.span
        whole = map(math.floor, limits) if feature.is_whole else limits
        values = sorted({high, *(limit for limit in whole if low <= limit < high)})
    if feature.missing:
        values = [*values, math.nan]
    return np.array(values, np.float64)
