"""The tree begins with the tests of another, whose leaves are free."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from exactree.check.answers.fitted import RawRows
from exactree.check.answers.minimized import in_family
from exactree.formats.models import as_model
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Case, Leaf, Multiway, Node, Split, Test
from exactree.model.tree import Tree
from exactree.problem.fit.cuts import cut_for
from exactree.problem.fit.restrictions.restriction import Restriction, TreeFormula, recording
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis, Grid
from exactree.problem.options import Settings
from exactree.problem.plan import Plan


@dataclass(frozen=True, eq=False)
class Top(Restriction):
    """`tree` is the user's, with its tests put in terms of the table's features."""

    tree: Tree
    name = "top"
    decomposes = False
    needs_idle_tests = True

    class Options(Settings):
        top: dict[str, Any] | str | None = Field(
            None, description="A tree whose tests the answer begins with. Its leaves are free."
        )

        @field_validator("top", mode="before")
        @classmethod
        def _as_document(cls, top: Any) -> Any:
            return top if top is None or isinstance(top, dict | str) else as_model(top).to_dict()

    @classmethod
    def of(cls, options: Any, training: Training) -> Self | None:
        if options.top is None:
            return None
        with placed(cls.name):
            if not isinstance(given := as_model(options.top), Tree):
                raise InputError("expected a tree, not a forest")
            nodes = tuple(_on_table(node, given, training) for node in given.nodes)
            if not all(in_family(node, options.splits) for node in nodes):
                raise InputError(
                    f"it has a test that splits={quote(options.splits)} does not allow"
                )
        return cls(Tree(training.data.domain, nodes))

    def holds_for(self, tree: Tree, rows: RawRows) -> bool:
        pending = [(0, 0)]
        while pending:
            wanted, at = pending.pop()
            if isinstance(given := self.tree.nodes[wanted], Leaf):
                continue
            if isinstance(node := tree.nodes[at], Leaf) or node.feature != given.feature:
                return False
            feature = tree.domain.by_name[node.feature]
            cuts = [n.test.le for n in (given, node) if isinstance(n, Split)]
            codes = _probes(Axis(feature, np.array([le for le in cuts if le is not None], float)))
            pairs = set(zip(*(_taken(n, feature, codes) for n in (given, node)), strict=True))
            if not len(pairs) == len(given.children) == len(node.children):
                return False
            pending += pairs
        return True

    def subsets_of(self, name: str) -> list[tuple[int, ...]]:
        codes = self.tree.domain.by_name[name].codes
        return [tuple(sorted(codes[v] for v in t.values)) for t in self._tests_on(name) if t.values]

    def _tests_on(self, name: str) -> list[Test]:
        return [n.test for n in self.tree.nodes if isinstance(n, Split) and n.feature == name]

    def widened(self, axis: Axis) -> Axis:
        tests = self._tests_on(name := axis.feature.name)
        if axis.subsets is not None:
            subsets = dict.fromkeys([*axis.subsets, *self.subsets_of(name)])
            return replace(axis, subsets=tuple(subsets))
        cuts = [test.le for test in tests if test.le is not None]
        return replace(axis, thresholds=np.union1d(axis.thresholds, cuts)) if cuts else axis

    def plan(self, grid: Grid) -> Plan | None:
        """Every leaf is 0. None if it tests a column that another restriction keeps out."""
        axes = {axis.feature.name: at for at, axis in enumerate(grid)}
        plan: Plan = []
        pending = [0]
        while pending:
            if isinstance(node := self.tree.nodes[pending.pop()], Leaf):
                plan.append(0)
                continue
            if (at := axes.get(node.feature)) is None:
                return None
            taken = _taken(node, grid[at].feature, _probes(grid[at]))
            cut, order = cut_for(at, grid[at], np.array(taken))
            plan.append(cut or 0)
            pending += reversed(order)
        return plan

    def state(self, tree: TreeFormula) -> None:
        if (plan := self.plan(tree.template.family.grid)) is None:
            tree.formula.clause()
        else:
            tree.template.begin_with(plan)

    def finished(self, tree: Tree) -> Tree:
        """The file says how many of its tests were given."""
        return recording(tree, top=self.tree.size)


def _on_table(node: Node, given: Tree, training: Training) -> Node:
    if isinstance(node, Leaf):
        return Leaf(0)
    feature = training.feature(node.feature, "")
    theirs, place = given.domain.by_name[node.feature], f"column {quote(node.feature)}"
    if (theirs.type == "categorical") != (feature.type == "categorical") or (
        (theirs.type == "date") != (feature.type == "date")
    ):
        raise InputError(f"is {theirs.type} in the tree, and {feature.type} in the table", place)

    def known(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(value for value in values if value in feature.codes)

    if isinstance(node, Multiway):
        cases = (
            Case(known(c.values), c.child, c.is_missing and feature.missing) for c in node.cases
        )
        node = node._replace(cases=tuple(c for c in cases if c.values or c.is_missing))
    elif (test := node.test).values is not None:
        node = node._replace(test=test._replace(values=known(test.values)))
    elif feature.type == "boolean" and test.le is not None and 0 <= test.le < 1:
        node = Split(
            Test(test.feature, missing_as=not test.missing_as), node.if_false, node.if_true
        )
    elif feature.is_numeric and not test.is_missing and test.le is None:
        raise InputError(f"is boolean in the tree, and {feature.type} in the table", place)
    elif feature.is_whole and test.le is not None:
        node = node._replace(test=test._replace(le=math.floor(test.le)))
    cuts = [node.test.le] if isinstance(node, Split) and node.test.le is not None else []
    taken = _taken(node, feature, _probes(Axis(feature, np.array(cuts, np.float64))))
    if -1 in taken:
        raise InputError("has a value for which the tree has no case", place)
    if len(set(taken)) == 1:
        raise InputError("has a test that gives one answer on all of the table's values", place)
    return node


def _probes(axis: Axis) -> NDArray[np.float64]:
    """A code in each atom."""
    feature = axis.feature
    codes = [*axis.thresholds, feature.span[1]] if feature.is_numeric else list(range(axis.size))
    return np.array(codes + [np.nan] * feature.missing, np.float64)


def _taken(node: Split | Multiway, feature: Feature, codes: NDArray[np.float64]) -> list[int]:
    """The position among the nodes of the child that each code goes to, or -1."""
    if isinstance(node, Split):
        return np.where(node.test.holds(feature, codes), node.if_true, node.if_false).tolist()
    taken = np.full(len(codes), -1)
    for case in node.cases:
        taken[node.test_of(case).holds(feature, codes)] = case.child
    return taken.tolist()
