"""The optimal sparse tree, in the integer form that engines see."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, reduce
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError
from exactree.model.fitted import fitted_tree
from exactree.model.tree import Tree
from exactree.problem.fit.cuts import cuts_on
from exactree.problem.fit.losses.labels import LabelLoss
from exactree.problem.fit.losses.loss import Loss
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.penalty import equivalent_fraction
from exactree.problem.fit.restrictions import RESTRICTIONS
from exactree.problem.fit.restrictions.restriction import Restriction
from exactree.problem.fit.restrictions.top import Top
from exactree.problem.fit.rows import GridRules, MergedRows, merged_rows
from exactree.problem.fit.subproblem import Limits
from exactree.problem.fit.training import Training
from exactree.problem.options import Poll, Splits
from exactree.problem.plan import Cut, Plan, leaves_of, route, to_nodes

# Kernels add a few costs in int64.
_MOST_COST = 2**57
_MOST_LEAVES = 2**30
_BYTES_FOR_A_LOSS = 24  # for each row and label, while it is worked out

Kind = TypeVar("Kind", bound=Restriction)


@dataclass(frozen=True, eq=False)
class FitProblem(MergedRows):
    """Find the plan of least `cost`: `error_cost` × its loss + `leaf_cost` × its leaves.

    A plan's leaves number the labels. `price`, if given, is `leaf_cost` / `error_cost`.
    """

    loss: Loss
    restrictions: tuple[Restriction, ...]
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
        """Raises MemoryError if the losses would take more than `memory` bytes.

        `only` narrows the tests further than the options do.
        """
        restrictions = tuple(filter(None, (kind.of(options, training) for kind in RESTRICTIONS)))
        rows = merged_rows(training, options, (*restrictions, *only), poll)
        if _BYTES_FOR_A_LOSS * len(rows.atoms) * len(training.labels or ()) > memory:
            raise MemoryError
        return cls(
            **vars(rows),
            loss=options.loss_kind.of(rows),
            restrictions=restrictions,
            splits=options.splits,
            penalty=Fraction(penalty),
        )

    def with_restriction(self, new: Restriction) -> "FitProblem":
        """It takes the place of one of its kind."""
        others = (each for each in self.restrictions if each.name != new.name)
        return replace(self, restrictions=(*others, new))

    def restriction(self, kind: type[Kind]) -> Kind | None:
        return next((each for each in self.restrictions if isinstance(each, kind)), None)

    @property
    def rules(self) -> tuple[Restriction, ...]:
        """The restrictions that are about the whole tree."""
        return tuple(each for each in self.restrictions if not each.decomposes)

    def without_rules(self) -> "FitProblem":
        """Every plan that both allow has the same cost in both."""
        kept = tuple(each for each in self.restrictions if each.decomposes)
        return replace(self, restrictions=kept, price=self._price)

    @cached_property
    def limits(self) -> Limits:
        return reduce(lambda limits, each: each.narrowed(limits), self.restrictions, Limits())

    def with_penalty(self, penalty: float | Fraction) -> "FitProblem":
        return replace(self, penalty=Fraction(penalty), price=None)

    @property
    def error_cost(self) -> int:
        return self._price.denominator

    @property
    def leaf_cost(self) -> int:
        return self._price.numerator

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
        leaves = self.most_leaves if self.restriction(Top) else 1
        return min(self.error_cost * self._leaf_loss + self.leaf_cost * leaves + 1, 4 * _MOST_COST)

    @cached_property
    def most_leaves(self) -> int:
        """Some optimal tree has no more leaves than this."""
        arity = max([2, *(cut.arity for cut in self.multiway_cuts)])
        # A node that leaves all rows together can go, so there are fewer nodes than rows.
        caps = [1 + (len(self.atoms) - 1) * (arity - 1)]
        if any(each.needs_idle_tests for each in self.restrictions):
            cells = math.prod(axis.atoms for axis in self.grid[:64])
            caps = [min(cells, _MOST_LEAVES) * (arity - 1) + self._given_leaves]
        if self.limits.leaves is not None:
            caps.append(self.limits.leaves)
        if self.limits.depth is not None:
            caps.append(arity ** min(self.limits.depth, 64))
        if self.limits.min_rows:
            caps.append(max(1, self.training.data.height // self.limits.min_rows))
        # The tests that are given, with one label in all their leaves, meet every other rule.
        if self.penalty and (self._given_leaves == 1 or isinstance(self.loss, LabelLoss)):
            caps.append(int(self._leaf_loss * self.loss.unit / self.penalty) + self._given_leaves)
        return min(caps)

    @property
    def _given_leaves(self) -> int:
        return top.tree.leaves if (top := self.restriction(Top)) else 1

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

    def cost(self, plan: Plan) -> int | None:
        """None if the plan breaks a restriction."""
        reached, leaves = route(plan, self.grid, self.atoms), leaves_of(plan)
        if not all(each.allows(plan, self, reached) for each in self.restrictions):
            return None
        if self.rules:
            tree = self.tree(plan)
            if not all(each.holds_for(tree, self.training.raw) for each in self.rules):
                return None
        return self.error_cost * self._loss_at(plan, reached) + self.leaf_cost * leaves

    def loss_of(self, plan: Plan) -> Fraction:
        """The first term of the plan's objective."""
        return (
            self._loss_at(plan, route(plan, self.grid, self.atoms)) * self.loss.unit
            + self.loss.offset
        )

    def objective(self, plan: Plan) -> Fraction:
        return self.loss_of(plan) + self.penalty * leaves_of(plan)

    def objective_bound(self, cost: int) -> Fraction:
        """A lower bound on the objective, given one on `cost`."""
        surplus = self.penalty - self._price * self.loss.unit
        bound = Fraction(cost, self.error_cost) * self.loss.unit
        bound += surplus * (1 if surplus >= 0 else self.most_leaves)
        if not self.loss.exact:
            bound -= len(self.atoms) * self.loss.unit
        return max(bound, self.penalty) + self.loss.offset

    def tree(self, plan: Plan) -> Tree:
        """The plan in the user's terms, with each leaf's counts or mean."""
        training = self.training
        reached = route(plan, self.grid, self.atoms)
        leaves = self.loss.leaves(self, reached, [s if isinstance(s, int) else 0 for s in plan])
        numbered: Plan = [at if isinstance(step, int) else step for at, step in enumerate(plan)]
        nodes = to_nodes(numbered, self.grid, leaves, self.splits == "multiway")
        rows = reached[self.merged], training.target, training.weights
        tree = fitted_tree(training.data.domain, nodes, training.labels, *rows)
        return reduce(lambda tree, each: each.finished(tree), self.restrictions, tree)

    def _loss_at(self, plan: Plan, reached: NDArray[np.intp]) -> int:
        return self.loss.total(reached, np.array([s if isinstance(s, int) else 0 for s in plan]))

    @cached_property
    def _leaf_loss(self) -> int:
        return self._loss_at(self.single_leaf, np.zeros(len(self.atoms), np.intp))

    @cached_property
    def _price(self) -> Fraction:
        """A leaf in units of loss. Past the single leaf's loss, every price ranks alike."""
        if self.price is not None:
            return self.price
        price = min(self.penalty / self.loss.unit, Fraction(self._leaf_loss + 1))
        if not (isinstance(self.loss, LabelLoss) and self.loss.exact):
            return Fraction(round(price))
        finest = _MOST_COST // (4 * int(self.loss.errors.max(axis=1).sum() + 1))
        return equivalent_fraction(price, min(self.most_leaves, finest))
