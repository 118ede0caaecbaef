"""Which tree, of at most so many nodes, has the least loss plus leaf costs?"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.encodings.formula import TRUE, Formula
from exactree.encodings.template import Family, Slot, Template
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions.restriction import Restriction
from exactree.problem.fit.restrictions.top import Top


class FitStatement(NamedTuple):
    """The part of a FitProblem that a formula states."""

    family: Family
    atoms: NDArray[np.int32]
    costs: NDArray[np.int64]
    counts: NDArray[np.int64]
    merged: NDArray[np.intp]
    leaf_cost: int
    most_leaves: int
    restrictions: tuple[Restriction, ...]

    @classmethod
    def of(cls, problem: FitProblem) -> "FitStatement":
        shape = problem.costs.shape[1], problem.limits.depth, bool(problem.restriction(Top))
        family = Family(problem.grid, problem.splits, *shape)
        rows = problem.atoms, problem.costs, problem.counts, problem.merged
        return cls(family, *rows, problem.leaf_cost, problem.most_leaves, problem.restrictions)

    @property
    def least_cost(self) -> int:
        """Every tree pays for one leaf, and for each row's cheapest label. The formula's
        objective is what it pays on top."""
        return int(self.costs.min(axis=1).sum()) + self.leaf_cost

    def nodes_that_suffice(self, upper: int) -> int:
        """Each node adds a leaf, so a tree that costs less than `upper` has at most so many."""
        nodes = self.most_leaves - 1
        if self.leaf_cost:
            nodes = min(nodes, max(upper - 1 - self.least_cost, 0) // self.leaf_cost)
        return self.family.most_nodes(nodes)


class _Tree:
    """What a restriction sees of the formula."""

    def __init__(self, template: Template, statement: FitStatement) -> None:
        self.formula, self.template = template.formula, template
        self._arrivals: dict[Slot, list[tuple[int, int]]] = {slot: [] for slot in template.slots}
        self._merged = statement.merged.tolist()
        self._paths: list[list[tuple[Slot, tuple[int, int]]]] = []
        counts_rows = any(each.counts_rows for each in statement.restrictions)
        for row, atoms in enumerate(statement.atoms.tolist()):
            paths = list(template.route(row, atoms, atoms, exactly=counts_rows))
            _each_row_pays_for_its_label(template, row, paths, statement.costs[row].tolist())
            self._paths += [paths] if counts_rows else []
            for slot, conditions in paths if counts_rows else ():
                arrives = self.formula.variable("arrives", row, *slot)
                for condition in conditions:
                    self.formula.clause(-arrives, condition)
                self._arrivals[slot].append((arrives, int(statement.counts[row])))

    def arrivals(self) -> dict[Slot, list[tuple[int, int]]]:
        return self._arrivals

    def predicts(self, label: int) -> list[int]:
        formula, template = self.formula, self.template
        gets = [formula.variable("gets", row, label) for row in range(len(self._paths))]
        for literal, paths in zip(gets, self._paths, strict=True):
            for slot, (reaches, takes) in paths:
                says = template.says[slot][label]
                formula.clause(-reaches, -takes, -says, literal)
                formula.clause(-reaches, -takes, -template.is_leaf[slot], says, -literal)
        return [gets[row] for row in self._merged]


def encode_fit(formula: Formula, statement: FitStatement, nodes: int) -> Template:
    template = Template(formula, statement.family, nodes)
    tree = _Tree(template, statement)
    for restriction in statement.restrictions:
        restriction.state(tree)
    for leaf in template.extra_leaves() if statement.leaf_cost else ():
        formula.charge(leaf, statement.leaf_cost)
    formula.charge(-TRUE, 1)  # so that even a problem with nothing to pay has an objective
    return template


def _each_row_pays_for_its_label(
    template: Template, row: int, paths: list[tuple[Slot, tuple[int, int]]], costs: list[int]
) -> None:
    """Each step up from one of the row's costs to the next is charged on its own."""
    formula, levels = template.formula, sorted(set(costs))
    for step in range(1, len(levels)):
        pays = formula.variable("pays", row, step)
        formula.charge(pays, levels[step] - levels[step - 1])
        for slot, (reaches, takes) in paths:
            labels = zip(template.says[slot], costs, strict=True)
            cheaper = (says for says, cost in labels if cost < levels[step])
            formula.clause(-reaches, -takes, -template.is_leaf[slot], pays, *cheaper)
