"""Cut a tree back to the size that its rows can support."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from exactree.model.errors import InputError
from exactree.model.nodes import Leaf, Multiway, Node, Split, parents_first
from exactree.model.tree import Tree
from exactree.polling import polled
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.training import Training
from exactree.problem.options import Options
from exactree.problem.results import Facts, Timed, TreeField
from exactree.solver.fit.search.engine import cart_plan
from exactree.solver.runtime.race import within_limits
from exactree.solver.runtime.run import Cancel, Run
from exactree.solver.runtime.unprepared import unknown_if_unprepared
from exactree.theory.estimates import LEAF, Estimate, above, risk
from exactree.theory.labelled import Labelled, classification_tree, labelled

Method = Literal["srm", "cv", "none"]


class PruneOptions(Options):
    method: Method = Field("srm", description="Which pruning gives `tree`.")
    folds: int = Field(5, ge=2, le=1000, description="For cv: how many parts are held out in turn.")
    seed: int = Field(0, ge=0, le=2**31, description="For cv: which rows fall in each fold.")


class Pruned(Facts):
    tree: TreeField
    size: int
    errors: int = Field(description="On the given rows.")
    risk: float = Field(description="The error rate that the VC estimate predicts on new rows.")


class PruneResult(Timed):
    tree: TreeField | None
    methods: dict[Method, Pruned] = Field(description="Only cv can be cut off by a limit.")

    def __str__(self) -> str:
        lines = [
            f"{name}: size {row.size}, errors {row.errors}, risk {row.risk:.4f}"
            for name, row in self.methods.items()
        ]
        return "\n".join([*lines, f"{self.tree or 'no tree'}{self._stop_note()}"])


@PruneOptions.documents
@unknown_if_unprepared
def prune(
    model: Any, X: Any, y: Any, *, cancel: Cancel | None = None, **options: Any
) -> PruneResult:
    """Prune a tree on the rows that it was grown from, in each of three ways.

    `srm` replaces a subtree with a leaf wherever that does not raise the risk bound on the
    subtree's rows. `cv` is cost-complexity pruning, at the penalty that does best for CART trees
    grown again in each fold. `none` leaves the tree whole. All give each leaf its majority label.
    """
    settings = PruneOptions.of(**options)
    with Run(settings, cancel) as run:
        tree = classification_tree(model)
        data = labelled(tree, X, y)
        trees: dict[Method, Tree] = {"srm": by_risk(tree, data), "none": _cut(tree, data, set())}
        if data.rows.height < settings.folds and settings.method == "cv":
            raise InputError(f"must be at most the {data.rows.height} rows", "folds")
        if data.rows.height >= settings.folds:
            penalty = within_limits(lambda: _validated_penalty(data, settings, run), run)
            if penalty is not None:
                trees["cv"] = _by_cost(tree, data, penalty * data.rows.height)
        return PruneResult(
            tree=trees.get(settings.method),
            methods={name: _described(pruned) for name, pruned in trees.items()},
            seconds=run.seconds,
            stopped_by=run.stopped_by,
        )


def estimated_dimension(tree: Tree) -> float:
    estimates: dict[int, Estimate] = {}
    for at in reversed(parents_first(tree.nodes)):
        below = [estimates[child] for child in tree.nodes[at].children]
        estimates[at] = above(below, len(tree.domain.features)) if below else LEAF
    return estimates[0].dimension


def by_risk(tree: Tree, data: Labelled) -> Tree:
    def is_no_better(rows: int, leaf_errors: int, errors: int, estimate: Estimate, _: int) -> bool:
        return risk(leaf_errors, rows, LEAF.dimension) <= risk(errors, rows, estimate.dimension)

    return _bottom_up(tree, data, is_no_better)


def _by_cost(tree: Tree, data: Labelled, leaf_cost: float) -> Tree:
    def is_no_better(_: int, leaf_errors: int, errors: int, __: Estimate, leaves: int) -> bool:
        return leaf_errors <= errors + leaf_cost * (leaves - 1)

    return _bottom_up(tree, data, is_no_better)


def _bottom_up(
    tree: Tree, data: Labelled, is_no_better: Callable[[int, int, int, Estimate, int], bool]
) -> Tree:
    """Prune from the leaves up.

    `is_no_better(rows, errors as a leaf, errors, estimate, leaves)` judges a pruned subtree.
    """
    rows = data.counts.sum(axis=1).tolist()
    as_leaf = (data.counts.sum(axis=1) - data.counts.max(axis=1)).tolist()
    kept: dict[int, tuple[int, Estimate, int]] = {}
    cut = set()
    for at in polled(reversed(parents_first(tree.nodes))):
        kept[at] = as_leaf[at], LEAF, 1
        if children := tree.nodes[at].children:
            errors, estimates, leaves = zip(*(kept[child] for child in children), strict=True)
            subtree = sum(errors), above(estimates, len(tree.domain.features)), sum(leaves)
            if is_no_better(rows[at], as_leaf[at], *subtree):
                cut.add(at)
            else:
                kept[at] = subtree
    return _cut(tree, data, cut)


def _cut(tree: Tree, data: Labelled, cut: set[int]) -> Tree:
    """Make leaves of the nodes in `cut`. A leaf that no row reaches keeps its label."""
    order = [0]
    nodes: list[Node] = []
    for at in order:
        node, counts, first = tree.nodes[at], data.counts[at], len(order)
        if isinstance(node, Leaf) or at in cut:
            label = data.labels[int(counts.argmax())]
            if isinstance(node, Leaf) and counts[data.labels.index(node.label)] == counts.max():  # type: ignore[arg-type]
                label = node.label  # type: ignore[assignment]
            nodes.append(Leaf(label, tuple(counts.tolist())))
            continue
        order += node.children
        if isinstance(node, Split):
            nodes.append(Split(node.test, first, first + 1))
        else:
            cases = (case._replace(child=first + n) for n, case in enumerate(node.cases))
            nodes.append(Multiway(node.feature, tuple(cases)))
    return replace(tree, nodes=tuple(nodes), labels=tuple(data.labels))


def _described(tree: Tree) -> Pruned:
    counts = np.array([node.counts for node in tree.nodes if isinstance(node, Leaf)])
    errors = int(counts.sum() - counts.max(axis=1).sum())
    bound = risk(errors, int(counts.sum()), estimated_dimension(tree))
    return Pruned(tree=tree, size=tree.size, errors=errors, risk=bound)


def _validated_penalty(data: Labelled, options: PruneOptions, run: Run) -> float:
    """Choose the penalty for pruning by cross-validation.

    The given tree has seen every row, so the folds need trees of their own.
    """
    height = data.rows.height
    folds = np.random.default_rng(options.seed).permutation(height) % options.folds
    penalties = 0.5 / 2.0 ** (np.arange(2 * height.bit_length() + 1) / 2)
    errors = np.zeros(len(penalties))
    table, y = data.rows.table(), np.array(data.target)
    training = Training.of(table, y, None, LearnOptions())
    for fold in range(options.folds):
        kept, held = (
            training.take(np.flatnonzero((folds == fold) == out)) for out in (False, True)
        )
        tree = cart(kept, run)
        seen = labelled(tree, kept.table, kept.y)
        for at, penalty in enumerate(penalties):
            run.poll()
            pruned = _by_cost(tree, seen, penalty * kept.data.height)
            errors[at] += (pruned.predict_codes(held.data.columns, len(held.y)) != held.y).sum()
    return float(penalties[errors.argmin()])


def cart(training: Training, run: Run) -> Tree:
    """The whole greedy tree."""
    problem = FitProblem.of(training, LearnOptions(), 0, run.poll)
    return problem.tree(cart_plan(problem, run))
