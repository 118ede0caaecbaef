"""The tree begins with the tests of another, whose leaves are free."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from exactree.formats.models import as_model
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Case, Leaf, Multiway, Node, Split, Test
from exactree.model.tree import Tree
from exactree.problem.fit.cuts import cut_for, cuts_on
from exactree.problem.fit.restrictions.restriction import (
    Draft,
    Outline,
    TreeFormula,
    TreeRule,
    recording,
)
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis, Grid
from exactree.problem.options import Settings, Splits
from exactree.problem.plan import Cut, Groups, Plan, children_of


@dataclass(frozen=True, eq=False)
class Top(TreeRule):
    """`tree` is the user's, with its tests put in terms of the table's features."""

    tree: Tree
    splits: Splits
    name = "top"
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
            if not all(_is_offered(node, options.splits) for node in nodes):
                raise InputError(
                    f"it has a test that splits={quote(options.splits)} does not allow"
                )
        return cls(Tree(training.data.domain, nodes), options.splits)

    def outlined(self, outline: Outline, rows: MergedRows) -> Outline:
        return outline._replace(start=self.plan(rows.grid))

    def allows(self, draft: Draft) -> bool:
        """A plan's binary test may be the mirror image of the given one."""
        if (start := self.plan(draft.grid)) is None:
            return False
        children = children_of(start), children_of(draft.plan)
        pending = [(0, 0)]
        for wanted, at in pending:
            given, step = start[wanted], draft.plan[at]
            if isinstance(given, int):
                continue
            if isinstance(step, int) or step.axis != given.axis:
                return False
            axis = draft.grid[step.axis]
            sides = (cut.children_of(axis, np.arange(axis.atoms)).tolist() for cut in (given, step))
            pairs = set(zip(*sides, strict=True))
            if not len(pairs) == given.arity == step.arity:
                return False
            pending += [(children[0][wanted][a], children[1][at][b]) for a, b in pairs]
        return True

    def subsets_of(self, name: str) -> list[tuple[int, ...]]:
        codes = self.tree.domain.by_name[name].codes
        return [tuple(sorted(codes[v] for v in t.values)) for t in self._tests_on(name) if t.values]

    def _tests_on(self, name: str) -> list[Test]:
        return [n.test for n in self.tree.nodes if isinstance(n, Split) and n.feature == name]

    def widened(self, axis: Axis) -> Axis:
        cuts = [test.le for test in self._tests_on(axis.feature.name) if test.le is not None]
        return replace(axis, thresholds=np.union1d(axis.thresholds, cuts)) if cuts else axis

    def plan(self, grid: Grid) -> Plan | None:
        """Give its tests, with 0 in every leaf, or None if another rule forbids one."""
        axes = {axis.feature.name: at for at, axis in enumerate(grid)}
        plan: Plan = []
        pending = [0]
        while pending:
            if isinstance(node := self.tree.nodes[pending.pop()], Leaf):
                plan.append(0)
                continue
            if (at := axes.get(node.feature)) is None:
                return None
            if isinstance(node, Split) and node.test.le not in (None, *grid[at].thresholds):
                return None
            taken = _taken(node, grid[at].feature, _probes(grid[at]))
            cut, order = cut_for(at, grid[at], np.array(taken))
            if isinstance(cut, Groups) and cut.arity == 2:
                if (offered := self._as_offered(cut, grid[at])) is None:
                    return None
                cut, order = offered[0], order[::-1] if offered[1] else order
            plan.append(cut or 0)
            pending += reversed(order)
        return plan

    def _as_offered(self, cut: Groups, axis: Axis) -> tuple[Cut, bool] | None:
        """Find the grid's cut that parts the atoms alike, and say if it is the mirror image."""
        asked = set(cut.groups[0])
        rest = set(range(axis.atoms)) - asked
        for offered in cuts_on(cut.axis, axis, self.splits):
            is_binary = isinstance(offered, Groups) and offered.arity == 2
            if is_binary and (group := set(offered.groups[0])) in (asked, rest):  # type: ignore[union-attr]
                return offered, group == rest
        return None

    def state(self, tree: TreeFormula) -> None:
        if (plan := self.plan(tree.template.family.grid)) is None:
            tree.formula.clause()
        else:
            tree.template.begin_with(plan)

    def finished(self, tree: Tree) -> Tree:
        """The file says how many of its tests were given."""
        return recording(tree, top=self.tree.size)


def _is_offered(node: Node, splits: Splits) -> bool:
    if isinstance(node, Multiway):
        sizes = {len(case.values) + case.is_missing for case in node.cases}
        return splits == "multiway" and sizes == {1}
    if isinstance(node, Leaf) or node.test.values is None:
        return True
    return splits == "subset" or (splits == "value" and len(node.test.values) == 1)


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
