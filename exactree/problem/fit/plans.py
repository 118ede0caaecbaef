"""Plans for a fit: labelled, pruned, and read from a user's tree."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError, quote
from exactree.model.nodes import Leaf, Multiway, Split
from exactree.model.tree import Tree
from exactree.problem.fit.cuts import cut_for
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.rows import RowNumbers
from exactree.problem.options import Poll
from exactree.problem.plan import Cut, Plan, Threshold, children_of, parts_of

# For each number of leaves worth having: the least cost, and how many go to each child.
_Choices = dict[int, tuple[int, tuple[int, ...]]]


def parted(problem: FitProblem, cut: Cut, rows: RowNumbers) -> list[RowNumbers]:
    """The rows that go to each child."""
    return parts_of(cut, problem.grid, problem.atoms, rows)


def rows_along(problem: FitProblem, plan: Plan, rows: RowNumbers) -> Iterator[RowNumbers]:
    """The rows that reach each step."""
    pending = [rows]
    for step in plan:
        yield (here := pending.pop())
        if not isinstance(step, int):
            pending += reversed(parted(problem, step, here))


def pruned(
    problem: FitProblem,
    plan: Plan,
    rows: RowNumbers,
    max_leaves: int | None,
    poll: Poll = lambda: None,
) -> tuple[Plan, int]:
    """The best way to turn subtrees into leaves and to label them, and its cost on these rows.

    The cost leaves out the scatter of a regression. Of equal ways it has the fewest leaves.
    """
    leaves = []
    for here in rows_along(problem, plan, rows):
        poll()
        leaves.append(problem.loss.best_leaf(here))
    children = children_of(plan)
    choices: list[_Choices] = [{} for _ in plan]
    for at in reversed(range(len(plan))):
        poll()
        split: _Choices = {0: (0, ())} if children[at] else {}
        for child in children[at]:
            split = _combined(split, choices[child], max_leaves)
        leaf = problem.error_cost * leaves[at][1] + problem.leaf_cost
        choices[at] = _frontier({1: (leaf, ())} | split, max_leaves)
    count = max(choices[0])
    best: Plan = []
    pending = [(0, count)]
    while pending:
        at, share = pending.pop()
        best.append(leaves[at][0] if share == 1 else plan[at])
        pending += reversed(list(zip(children[at], choices[at][share][1], strict=False)))
    return best, choices[0][count][0]


def best_pruning(problem: FitProblem, plan: Plan) -> Plan:
    """Prune and label a whole plan in the best way that keeps to the limit on leaves."""
    return pruned(problem, plan, np.arange(len(problem.atoms)), problem.limits.leaves)[0]


def moved(plan: Plan, source: FitProblem, target: FitProblem) -> Plan:
    """Give a plan on another grid of the same columns. A threshold moves to the next one there."""
    places = {axis.feature.name: at for at, axis in enumerate(target.grid)}
    steps = list(plan)
    for at, cut in enumerate(plan):
        if not isinstance(cut, int):
            axis = source.grid[cut.axis]
            steps[at] = cut = cut._replace(axis=places[axis.feature.name])
            if isinstance(cut, Threshold) and cut.rank >= 0 and axis.feature.is_numeric:
                inner = target.grid[cut.axis].thresholds[:-1]
                steps[at] = cut._replace(rank=int(inner.searchsorted(axis.thresholds[cut.rank])))
    return steps


def _combined(first: _Choices, second: _Choices, max_leaves: int | None) -> _Choices:
    both: _Choices = {}
    for count, (cost, shares) in first.items():
        for more, (added, _) in second.items():
            if count + more not in both or cost + added < both[count + more][0]:
                both[count + more] = cost + added, (*shares, more)
    return _frontier(both, max_leaves)


def _frontier(choices: _Choices, max_leaves: int | None) -> _Choices:
    """Those that beat all with fewer leaves; with no limit on leaves, only the last of them."""
    kept: _Choices = {}
    least = math.inf
    for count in sorted(choices):
        if choices[count][0] < least and (max_leaves is None or count <= max_leaves):
            if max_leaves is None:
                kept.clear()
            kept[count], least = choices[count], choices[count][0]
    return kept


def plan_of(problem: FitProblem, tree: Tree) -> Plan:
    """The tree's tests, less those that no row answers both ways. An unknown label is 0."""
    axes = {axis.feature.name: at for at, axis in enumerate(problem.grid)}
    labels: Any = {label: at for at, label in enumerate(problem.training.labels or ())}
    plan: Plan = []
    pending = [0]
    while pending:
        node = tree.nodes[pending.pop()]
        if isinstance(node, Leaf):
            plan.append(labels.get(node.label, 0))
            continue
        at = axes[node.feature]
        children = _child_of_each_atom(problem, at, node)
        cut, order = cut_for(at, problem.grid[at], children)
        plan += [] if cut is None else [cut]
        pending += [node.children[child] for child in reversed(order)]
    return plan


def _child_of_each_atom(problem: FitProblem, at: int, node: Split | Multiway) -> NDArray[Any]:
    axis = problem.grid[at]
    codes = problem.training.data.columns[node.feature]
    tests = [node.test] if isinstance(node, Split) else list(map(node.test_of, node.cases))
    taken = np.full(len(codes), len(tests))
    for child, test in enumerate(tests):
        taken[test.holds(axis.feature, codes)] = child
    atoms = axis.atoms_of(codes)
    children = np.full(axis.atoms, taken[0])
    children[atoms] = taken
    if not np.array_equal(children[atoms], taken):
        raise InputError(f"a test on {quote(node.feature)} parts the rows of one bin")
    return children
