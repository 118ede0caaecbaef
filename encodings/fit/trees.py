"""Which tree, of at most so many nodes, has the least loss plus leaf costs?"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.encodings.formula import TRUE, Formula
from exactree.encodings.template import Family, Slot, Template
from exactree.model.errors import InputError
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.rates import Inequalities
from exactree.problem.fit.restrictions.restriction import TreeRule
from exactree.problem.fit.subproblem import Limits

_MOST_WHOLE = 2**50  # that the terms of an inequality may come to


class WholeInequality(NamedTuple):
    """The sum of `costs[row, label]` over the rows' labels is at most `bound`."""

    costs: NDArray[np.int64]
    bound: int


class FitStatement(NamedTuple):
    """The part of a FitProblem that a formula states."""

    family: Family
    atoms: NDArray[np.int32]
    costs: NDArray[np.int64]
    counts: NDArray[np.int64]
    leaf_cost: int
    most_leaves: int
    limits: Limits
    inequalities: list[WholeInequality]
    rules: tuple[TreeRule, ...]

    @classmethod
    def of(cls, problem: FitProblem) -> "FitStatement":
        if problem.limits.is_list or not all(rule.has_clauses for rule in problem.tree_rules):
            raise InputError("no formula states a shape, or a limit on the rows of an arm")
        shape = problem.costs.shape[1], problem.limits.depth, problem.given_leaves > 1
        family = Family(problem.grid, problem.splits, *shape)
        rows = problem.atoms, problem.costs, problem.counts
        if (inequalities := whole_inequalities(problem.inequalities)) is None:
            raise InputError("a formula takes rules on rates only under small whole weights")
        rules = problem.limits, inequalities, problem.tree_rules
        return cls(family, *rows, problem.leaf_cost, problem.most_leaves, *rules)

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


def whole_inequalities(inequalities: Inequalities) -> list[WholeInequality] | None:
    """Multiply each until all of its numbers are whole. Give None if they grow too large."""
    rates, whole = inequalities.rates, []
    if (rates.amounts % 1).any():
        return None
    for (factors, bound), size in zip(inequalities.each, inequalities.sizes, strict=True):
        scale = math.lcm(*(factor.denominator for factor in factors.values()))
        if scale * Fraction(size) > _MOST_WHOLE:
            return None
        scaled = np.zeros(rates.amounts.shape[1])
        scaled[list(factors)] = [float(factor * scale) for factor in factors.values()]
        whole.append(
            WholeInequality(rates.costs(scaled).astype(np.int64), math.floor(bound * scale))
        )
    return whole


Paths = list[tuple[Slot, tuple[int, int]]]


class _Tree(NamedTuple):
    """What a rule on the tree sees of the formula."""

    formula: Formula
    template: Template


def _each_leaf_has_enough_rows(
    template: Template, paths: list[Paths], statement: FitStatement
) -> None:
    formula = template.formula
    arrivals: dict[Slot, list[tuple[int, int]]] = {slot: [] for slot in template.slots}
    for row, own in enumerate(paths):
        for slot, conditions in own:
            arrives = formula.variable("arrives", row, *slot)
            for condition in conditions:
                formula.clause(-arrives, condition)
            arrivals[slot].append((arrives, int(statement.counts[row])))
    for slot, rows in arrivals.items():
        formula.at_least_if(template.is_leaf[slot], rows, statement.limits.min_rows)


def _each_inequality_holds(template: Template, paths: list[Paths], statement: FitStatement) -> None:
    """Each is stated as what the rows save on their dearest labels, so that no term is negative."""
    formula, labels = template.formula, range(statement.family.labels)
    gets = [[formula.variable("gets", row, at) for at in labels] for row in range(len(paths))]
    for literals, own in zip(gets, paths, strict=True):
        for slot, (reaches, takes) in own:
            for literal, says in zip(literals, template.says[slot], strict=True):
                formula.clause(-reaches, -takes, -template.is_leaf[slot], says, -literal)
    for costs, bound in statement.inequalities:
        dearest = costs.max(axis=1)
        saved = dearest[:, None] - costs
        terms = [(gets[row][at], int(saved[row, at])) for row, at in np.argwhere(saved).tolist()]
        formula.at_least_if(TRUE, terms, int(dearest.sum()) - bound)


def encode_fit(formula: Formula, statement: FitStatement, nodes: int) -> Template:
    """State the fit over a template of so many nodes, which is built for the limit on depth."""
    template, limits = Template(formula, statement.family, nodes), statement.limits
    counts_rows = bool(limits.min_rows or statement.inequalities)
    paths: list[Paths] = []
    for row, atoms in enumerate(statement.atoms.tolist()):
        own = list(template.route(row, atoms, atoms, exactly=counts_rows))
        _each_row_pays_for_its_label(template, row, own, statement.costs[row].tolist())
        if counts_rows:
            paths.append(own)
    if limits.leaves is not None:
        formula.clause(formula.at_most(template.extra_leaves(), limits.leaves - 1))
    if limits.min_rows:
        _each_leaf_has_enough_rows(template, paths, statement)
    if statement.inequalities:
        _each_inequality_holds(template, paths, statement)
    for rule in statement.rules:
        rule.state(_Tree(formula, template))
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
