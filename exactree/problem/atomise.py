"""A model's features, tests and constraints as axes and atoms."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from exactree.model.domain import Domain, Never
from exactree.model.feature import Feature
from exactree.model.forest import Model, trees_of
from exactree.model.nodes import Leaf, Multiway, Node, Split, Test
from exactree.model.tree import Tree
from exactree.polling import polled
from exactree.problem.boxes import Box, all_atoms
from exactree.problem.constraints import GridConstraint
from exactree.problem.grid import Axis, Grid
from exactree.problem.options import Poll, Splits


def nodes_of(model: Model) -> Iterable[Node]:
    return (node for tree in trees_of(model) for node in polled(tree.nodes))


def splits_used(model: Model) -> Splits:
    """The narrowest family that holds the model's own tests, or else the nearest one."""
    if all(feature.type != "categorical" for feature in model.domain.features):
        return "value"
    fits_value = fits_multiway = True
    has_cases = has_wide_node = False
    for node in nodes_of(model):
        if isinstance(node, Multiway):
            has_cases = True
            groups = [(len(case.values), case.is_missing) for case in node.cases]
        elif isinstance(node, Split) and node.test.values is not None:
            feature, test = model.domain.by_name[node.feature], node.test
            listed = len(node.test.values)
            rest = len(feature.values) - listed, feature.missing and not test.missing_as
            groups = [(listed, test.missing_as), rest]
        else:
            continue
        has_wide_node |= len(groups) > 2
        fits_value &= len(groups) <= 2 and min(values for values, _ in groups) <= 1
        fits_multiway &= all(values + missing <= 1 for values, missing in groups)
    if has_cases and (fits_multiway or has_wide_node):
        return "multiway"
    return "value" if fits_value else "subset"


class Atomiser:
    """The grid has an axis for each feature that can matter, cut wherever a test could help.

    On a whole domain that is at the thresholds of the model and of the constraints: between
    them, label and feasibility are constant. On given rows it is between any two values.
    The tests in `also` count as the model's own.
    """

    def __init__(self, model: Model, also: Collection[Test] = ()) -> None:
        domain = self._domain = model.domain
        self._witnesses: dict[str, list[float]] = {}  # a value in each atom of a numeric axis
        if domain.rows is not None:
            self.grid: Grid = tuple(
                self._row_axis(feature, domain) for feature in polled(domain.features, 1)
            )
        else:
            tests = [node.test for node in nodes_of(model) if isinstance(node, Split)]
            tests += [c.test for rule in domain.constraints for c in rule.conditions]
            tests += also
            thresholds: dict[str, set[float]] = defaultdict(set)
            for test in tests:
                if test.le is not None:
                    thresholds[test.feature].add(test.le)
            matter = model.tested | domain.constrained | {test.feature for test in also}
            features = (feature for feature in domain.features if feature.name in matter)
            self.grid = tuple(self._tested_axis(f, thresholds[f.name]) for f in polled(features))
        self.axis_of = {axis.feature.name: at for at, axis in enumerate(self.grid)}
        self._all_atoms = {axis.feature.name: all_atoms(axis) for axis in self.grid}

    def atoms_where(self, test: Test) -> int:
        """The mask of the atoms on which a test holds."""
        axis = self.grid[self.axis_of[test.feature]]
        if test.is_missing:
            mask = 0
        elif test.le is not None:
            mask = (1 << bisect_right(self._witnesses[test.feature], test.le)) - 1
        elif test.values is not None:
            mask = sum(1 << axis.feature.codes[value] for value in test.values)
        else:
            mask = 0b10
        takes_missing = axis.feature.missing and (test.is_missing or test.missing_as)
        return mask | takes_missing << axis.size

    def branches(self, node: Split | Multiway) -> list[tuple[int, int]]:
        """The atoms that go to each child, and that child."""
        if isinstance(node, Multiway):
            return [(self.atoms_where(node.test_of(case)), case.child) for case in node.cases]
        test, if_true, if_false = node
        true = self.atoms_where(test)
        return [(true, if_true), (self._all_atoms[test.feature] ^ true, if_false)]

    def visit(self, tree: Tree, poll: Poll) -> Iterator[tuple[int, Box, int]]:
        """Each node that some point reaches, with its region and its depth."""
        stack: list[tuple[int, Box, int]] = [(0, {}, 0)]
        while stack:
            yield (visited := stack.pop())
            number, region, depth = visited
            if not isinstance(node := tree.nodes[number], Leaf):
                poll()
                at = self.axis_of[node.feature]
                for atoms, child in self.branches(node):
                    if side := atoms & region.get(at, -1):
                        stack.append((child, {**region, at: side}, depth + 1))

    def witness_codes(self, at: int) -> list[float]:
        """For each atom of an axis, the code of a value in it."""
        axis = self.grid[at]
        values = self._witnesses.get(axis.feature.name) or list(range(axis.size))
        return [*values, *[math.nan] * axis.feature.missing]

    def constraints(self) -> tuple[GridConstraint, ...]:
        constraints = []
        for rule in self._domain.constraints:
            conditions = []
            for test, outcome in rule.conditions:
                at, true = self.axis_of[test.feature], self.atoms_where(test)
                conditions.append((at, true if outcome else all_atoms(self.grid[at]) ^ true))
            if isinstance(rule, Never):
                constraints.append(GridConstraint(tuple(conditions), 0, len(conditions) - 1))
            else:
                constraints.append(
                    GridConstraint(tuple(conditions), int(rule.kind == "exactly_one"), 1)
                )
        return tuple(constraints)

    def _tested_axis(self, feature: Feature, thresholds: set[float]) -> Axis:
        if feature.is_whole:
            thresholds = {math.floor(threshold) for threshold in thresholds}
        low, high = feature.span
        inside = sorted(threshold for threshold in thresholds if low <= threshold < high)
        if feature.is_numeric:
            self._witnesses[feature.name] = [*inside, high]
        elif feature.type == "boolean":  # a model may test a one-hot column as a number
            self._witnesses[feature.name] = [0, 1]
        return Axis(feature, np.array(inside, np.float64))

    def _row_axis(self, feature: Feature, domain: Domain) -> Axis:
        codes = domain.row_columns[feature.name]
        if feature.is_numeric:
            values = np.unique(codes[~np.isnan(codes)]).tolist()
            self._witnesses[feature.name] = values or [feature.span[1]]
        return Axis.from_values(feature, codes)
