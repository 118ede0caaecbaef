"""The optimal sparse tree, in the integer form that engines see."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache, partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError
from exactree.model.tree import Tree
from exactree.problem.fit.cuts import cuts_on
from exactree.problem.fit.described import described_tree
from exactree.problem.fit.losses.kinds.labels import LabelLoss
from exactree.problem.fit.losses.kinds.loss import Loss
from exactree.problem.fit.losses.kinds.penalty import equivalent_fraction
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.rates import Inequalities
from exactree.problem.fit.restrictions import RESTRICTIONS
from exactree.problem.fit.restrictions.restriction import Outline, RateRule, Restriction, TreeRule
from exactree.problem.fit.rows import GridRules, MergedRows, merged_rows
from exactree.problem.fit.subproblem import Limits
from exactree.problem.fit.training import Training
from exactree.problem.grid import Grid
from exactree.problem.options import Poll, Splits
from exactree.problem.plan import Cut, Plan, depth_of, leaves_of, route, to_nodes

# Kernels add a few costs in int64.
_MOST_COST = 2**57
_MOST_LEAVES = 2**30
_BYTES_FOR_A_LOSS = 24  # for each row and label, while it is worked out


@dataclass(frozen=True, eq=False)
class FitProblem(MergedRows):
    """Find the plan of least `cost`: `error_cost` × its loss + `leaf_cost` × its leaves.

    A plan's leaves number the labels. `price`, if given, is `leaf_cost` / `error_cost`.
    """

    loss: Loss
    restrictions: tuple[Restriction, ...]
    limits: Limits
    splits: Splits
    penalty: Fraction
    price: Fraction | None = None

    @classmethod
    def of(
        cls,
        training: Training,
        options: LearnOptions,
        penalty: float | Fraction,
        poll: Poll = lambda: None,
        memory: float = math.inf,
        only: Sequence[GridRules] = (),
    ) -> "FitProblem":
        """Put a table in integer form. `only` narrows the tests further than the options do.

        It raises MemoryError if the losses would take more than `memory` bytes.
        """
        restrictions = tuple(filter(None, (kind.of(options, training) for kind in RESTRICTIONS)))
        rows = merged_rows(training, options, (*restrictions, *only), poll)
        if _BYTES_FOR_A_LOSS * len(rows.atoms) * len(training.labels or ()) > memory:
            raise MemoryError
        return cls(
            **vars(rows),
            loss=options.loss_kind.of(rows, Fraction(penalty)),
            restrictions=restrictions,
            limits=reduce(lambda limits, each: each.narrowed(limits), restrictions, Limits()),
            splits=options.splits,
            penalty=Fraction(penalty),
        )

    def with_penalty(self, penalty: float | Fraction) -> "FitProblem":
        return replace(self, penalty=Fraction(penalty), price=None)

    def with_limits(self, **limits: int | None) -> "FitProblem":
        return replace(self, limits=self.limits._replace(**limits))  # type: ignore[arg-type]

    def without_rules(self) -> "FitProblem":
        """Drop the rules on rates and on the tree. A plan that obeys them keeps its cost."""
        kept = (each for each in self.restrictions if each not in self.rules)
        return replace(self, restrictions=tuple(kept), price=self._price)

    @cached_property
    def rules(self) -> tuple[Restriction, ...]:
        """The restrictions that tie subtrees together."""
        return tuple(each for each in self.restrictions if isinstance(each, RateRule | TreeRule))

    @cached_property
    def tree_rules(self) -> tuple[TreeRule, ...]:
        return tuple(each for each in self.restrictions if isinstance(each, TreeRule))

    @cached_property
    def inequalities(self) -> Inequalities:
        """Those of all the rules on rates."""
        parts = [each.inequalities(self) for each in self.rules if isinstance(each, RateRule)]
        return Inequalities.joined(parts, len(self.atoms), self.label_count)

    @cached_property
    def outline(self) -> Outline:
        """That of all the rules on the tree."""
        return self._outline_of(self.tree_rules)

    def gives_the_start(self, rule: TreeRule) -> bool:
        """Whether the rule says which tests every tree begins with."""
        return self._outline_of([rule]).start != [0]

    def _outline_of(self, rules: Sequence[TreeRule]) -> Outline:
        outline = Outline(np.zeros(len(self.grid), np.int64), np.zeros(self.label_count), None, [0])
        for rule in rules:
            outline = rule.outlined(outline, self)
        return outline

    @property
    def label_count(self) -> int:
        """How many labels a plan's leaves may have. A regression's leaves are all 0."""
        return len(self.training.labels or (0,))

    @property
    def given_leaves(self) -> int:
        """How many leaves the tests have that every tree must begin with."""
        return leaves_of(self.outline.start or [0]) if self.tree_rules else 1

    @property
    def error_cost(self) -> int:
        return self._price.denominator

    @property
    def leaf_cost(self) -> int:
        return self._price.numerator

    @cached_property
    def doubt(self) -> int:
        """By how much the kernels' cost of a tree may differ from `cost`."""
        return self.loss.doubt(self.most_leaves)

    @cached_property
    def costs(self) -> NDArray[np.int64]:
        """[row, label]: what predicting the label costs on a merged row."""
        if not (isinstance(self.loss, LabelLoss) and self.loss.is_additive):
            raise InputError(f"no formula states the loss {self.loss.name}")
        return self.loss.errors * self.error_cost

    @cached_property
    def single_leaf(self) -> Plan:
        return [self.loss.best_leaf(slice(None))[0]]

    @cached_property
    def ceiling(self) -> int:
        """More than the best plan costs, if there is one."""
        if self._fallback is None:
            most = self.error_cost * self.loss.worst() + self.leaf_cost * self.most_leaves
        else:
            most = self.error_cost * self._fallback + self.leaf_cost * self.given_leaves
        # Engines take a tree that is within their doubt of the ceiling for no better.
        return min(most + 1 + 4 * self.doubt, 4 * _MOST_COST)

    @cached_property
    def most_leaves(self) -> int:
        """Some optimal tree has no more leaves than this."""
        arity = max([2, *(cut.arity for cut in self.multiway_cuts)])
        # A node that leaves all rows together can go, so there are fewer nodes than rows.
        caps = [1 + (len(self.atoms) - 1) * (arity - 1)]
        if any(each.needs_idle_tests for each in self.tree_rules):
            cells = math.prod(axis.atoms for axis in self.grid[:64])
            caps = [min(cells, _MOST_LEAVES) * (arity - 1) + self.given_leaves]
        if self.limits.leaves is not None:
            caps.append(self.limits.leaves)
        if self.limits.depth is not None:
            depth = self.limits.depth
            caps.append(depth + 1 if self.limits.is_list else arity ** min(depth, 64))
        if self.limits.min_rows:
            caps.append(max(1, self.training.data.height // self.limits.min_rows))
        # Each further leaf must save its penalty, out of what the fallback loses.
        if self.penalty and self._fallback is not None:
            caps.append(int(self._fallback * self.loss.unit / self.penalty) + self.given_leaves)
        return min(caps)

    def cuts(self) -> Iterator[Cut]:
        for at, axis in enumerate(self.grid):
            yield from cuts_on(at, axis, self.splits)

    @cached_property
    def multiway_cuts(self) -> list[Cut]:
        """The cuts with more than two children."""
        if self.splits != "multiway":
            return []
        categorical = ((at, axis) for at, axis in enumerate(self.grid) if not axis.ordered)
        return [c for at, axis in categorical for c in cuts_on(at, axis, "multiway") if c.arity > 2]

    def routed(self, plan: Plan) -> "RoutedPlan":
        labels = np.array([step if isinstance(step, int) else 0 for step in plan], np.intp)
        return RoutedPlan(self, plan, self._reached(tuple(plan)), labels)

    @cached_property
    def _reached(self) -> Callable[[Any], NDArray[np.intp]]:
        """Routes a plan. The best one is priced, bounded and described in turn, so it keeps one."""
        return lru_cache(1)(partial(route, grid=self.grid, atoms=self.atoms))

    def cost(self, plan: Plan) -> int | None:
        """Give the plan's cost, or None if it breaks a restriction."""
        routed = self.routed(plan)
        if not routed.is_within(self.limits):
            return None
        if self.rules:
            if self.inequalities.each and not self.inequalities.hold(routed.said):
                return None
            if not all(each.allows(routed) for each in self.tree_rules):
                return None
        total = self.loss.total(routed.reached, routed.labels)
        return self.error_cost * total + self.leaf_cost * leaves_of(plan)

    def loss_of(self, plan: Plan) -> Fraction:
        """Give the first term of the plan's objective."""
        routed = self.routed(plan)
        return self.loss.value(routed.reached, routed.labels)

    def objective(self, plan: Plan) -> Fraction:
        return self.loss_of(plan) + self.penalty * leaves_of(plan)

    def objective_bound(self, cost: int, cheapest: Plan | None = None) -> Fraction:
        """Turn a lower bound on `cost` into one on the true objective, with all rounding taken off.

        `cheapest` is a plan that has this cost, if one is known.
        """
        loss = self.loss
        surplus = self.penalty - self._price * loss.unit
        if cheapest is not None and self._ranks_as_the_penalty_does:
            leaves = leaves_of(cheapest)
        else:
            leaves = self.given_leaves if surplus >= 0 else self.most_leaves
        # The kernels may have priced one tree too high, and the incumbent too low.
        bound = Fraction(cost - 2 * self.doubt, self.error_cost) * loss.unit + surplus * leaves
        return max(bound + loss.offset - Fraction(loss.excess), self.penalty + loss.least)

    def tree(self, plan: Plan) -> Tree:
        """Give the plan in the user's terms, with each leaf's counts or mean."""
        return self.routed(plan).tree()

    @cached_property
    def _fallback(self) -> int | None:
        """The least loss of the given tests with one label in all their leaves, if that complies.

        Such a tree obeys the rules on the tree, unless they ask for a usual label. Only a label
        loss is free to label it so.
        """
        everything, loss = np.zeros(len(self.atoms), np.intp), self.loss
        is_free = isinstance(loss, LabelLoss)
        if self.given_leaves > 1 and (not is_free or self.outline.usual_label is not None):
            return None
        choices = [np.array(self.single_leaf)]
        if self.rules and self.inequalities.each:
            choices = list(np.arange(self.label_count)[:, None]) if is_free else choices
            said = (loss.said(everything, labels)[everything] for labels in choices)
            choices = [c for c, s in zip(choices, said, strict=True) if self.inequalities.hold(s)]
        return min((loss.total(everything, labels) for labels in choices), default=None)

    @cached_property
    def _dearest_leaf(self) -> int:
        """At this price or any higher one, a tree with fewer leaves beats every other."""
        return 1 + (self.loss.worst() if self._fallback is None else self._fallback)

    @cached_property
    def _finest_price(self) -> int | None:
        """The greatest denominator of a price, if the loss is exact and so lets it have one."""
        if not (isinstance(self.loss, LabelLoss) and self.loss.exact):
            return None
        return _MOST_COST // (4 * (self.loss.worst() + 1))

    @cached_property
    def _price(self) -> Fraction:
        """A leaf in units of loss."""
        if self.price is not None:
            return self.price
        price = min(self.penalty / self.loss.unit, Fraction(self._dearest_leaf))
        if self._finest_price is None:
            return Fraction(math.floor(price))
        return equivalent_fraction(price, min(self.most_leaves, self._finest_price))

    @cached_property
    def _ranks_as_the_penalty_does(self) -> bool:
        """Whether the cheapest plan is also the best under the penalty, in the loss's units."""
        if self._price >= self._dearest_leaf:
            return True
        return self._finest_price is not None and self.most_leaves <= self._finest_price


@dataclass(frozen=True, eq=False)
class RoutedPlan:
    """A plan with each merged row's leaf, as a position in it, and each position's label."""

    problem: FitProblem
    plan: Plan
    reached: NDArray[np.intp]
    labels: NDArray[np.intp]

    @property
    def rows(self) -> MergedRows:
        return self.problem

    @property
    def grid(self) -> Grid:
        return self.problem.grid

    @property
    def leaf_labels(self) -> NDArray[np.intp]:
        """The label that the leaf at each position predicts."""
        return self.problem.loss.said(self.reached, self.labels)

    @property
    def said(self) -> NDArray[np.intp]:
        """The label that each merged row gets."""
        return self.leaf_labels[self.reached]

    def is_within(self, limits: Limits) -> bool:
        leaves = leaves_of(self.plan)
        if limits.leaves is not None and leaves > limits.leaves:
            return False
        if limits.depth is not None and depth_of(self.plan) > limits.depth:
            return False
        if limits.is_list and leaves != depth_of(self.plan) + 1:
            return False
        if not limits.min_rows:
            return True
        sizes = np.bincount(self.reached, self.problem.counts)
        return np.count_nonzero(sizes >= limits.min_rows) == leaves

    def has_weight_in_every_leaf(self) -> bool:
        weights = self.problem.loss.sums().columns[:, -1]
        return np.count_nonzero(np.bincount(self.reached, weights)) == leaves_of(self.plan)

    def tree(self) -> Tree:
        problem, training = self.problem, self.problem.training
        leaves = problem.loss.leaves(problem, self.reached, self.labels)
        numbered: Plan = [at if isinstance(s, int) else s for at, s in enumerate(self.plan)]
        nodes = to_nodes(numbered, self.grid, leaves, problem.splits == "multiway")
        tree = described_tree(training, type(problem.loss), nodes, self.reached[problem.merged])
        return reduce(lambda tree, each: each.finished(tree), problem.restrictions, tree)
