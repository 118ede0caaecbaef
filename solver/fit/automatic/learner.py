"""Finds a small tree for some rows in rounds, each an exact search on a shortlist of tests.

Every round has an allowance of counted work, so the tree is the same on every machine.
"""

import copy
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.plans import best_pruning, moved, pruned
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.training import Training
from exactree.problem.plan import Cut, Plan, depth_of, leaves_of
from exactree.solver.fit.automatic.shortlist import Shortlister, scale_of
from exactree.solver.fit.lattice.size import lattice_size, suits_a_lattice
from exactree.solver.fit.solving import Solution, solve, unsolved
from exactree.solver.runtime.run import Run


class Round(NamedTuple):
    tests: int
    depth: int


# A shallow search can take many tests, and hands its best to deeper ones that can take few.
_ROUNDS = {
    "tree": (Round(36, 4), Round(20, 5), Round(14, 6)),
    "list": (Round(28, 4), Round(14, 9)),
    "walked tree": (Round(20, 2), Round(16, 3), Round(12, 4)),
    "walked list": (Round(24, 2), Round(16, 4), Round(10, 7)),
}
_MOST_REFINEMENTS = 4
_WORK, _PROOF_WORK = 150_000_000, 1_200_000_000  # about a nanosecond each
# Under rules a round may do this many times the work, on as many tests as a small lattice holds.
_RULED_WORK, _MOST_WAYS = 2, 1_500_000
# A test on noise gains about this many rows' worth of a single leaf's loss. A teacher has none.
_NOISE, _MOST_PENALTY, _LEAST_PENALTY = 6, 0.1, 1e-4


class Attempt(NamedTuple):
    """A whole problem, as the options that state it, and how far it was solved."""

    options: FitOptions
    solution: Solution


class Learner:
    """`options` give the most leaves, and a depth only if the user did.

    `plan` is the best so far, on the grid of `problem`, which has every test that may be used.
    The rows may be a part of a table of `height` rows, for which the options are meant.
    """

    def __init__(self, training: Training, options: FitOptions, height: int, run: Run) -> None:
        self._whole, options = options, _for_a_part(options, training.data.height, height)
        self._training = training = training.with_costs(options)
        self._options, self._run = options, run
        self._shortlister = Shortlister(training, options, run)
        self.problem = problem = self._shortlister.problem
        self.least_penalty = least_penalty(problem)
        self._ranked, greedy = self._shortlister.greedy()
        self._is_ruled = bool(problem.rules) or not problem.loss.is_additive
        shape = "list" if problem.limits.is_list else "tree"
        self._has_lattices = bool(problem.rules) and suits_a_lattice(problem)
        is_walked = self._is_ruled and not self._has_lattices
        self._rounds = self._within_limits(_ROUNDS[f"walked {shape}" if is_walked else shape])
        self._proven: Attempt | None = None
        self._plans_at: dict[float, Plan] = {}
        priced = problem.with_penalty(self.least_penalty)
        self.plan = unsolved(priced, [best_pruning(priced, greedy)]).plan

    def learn(self, rounds: int | None = None) -> "Learner":
        """Play so many of the rounds, by default all."""
        if self._training.taught is None:
            self._scout()
        for each in self._rounds[:rounds]:
            if self._training.taught is None:
                self._refine(each)
            else:
                self._play(each)
        return self

    def _scout(self) -> None:
        """Look for a shallow tree that greedy ones miss, and put its tests first among theirs.

        It is refined at its own depth, where no further test can patch a misplaced threshold.
        """
        greedy, scouted = self.plan, self._shortlister.scouted()
        if not self._is_ruled and self.problem.cost(scouted) is not None:
            self.plan = scouted
            self._refine(
                Round(self._rounds[0].tests, min(depth_of(scouted), self._rounds[0].depth))
            )
            scouted = self.plan
            objective = self.problem.with_penalty(self.least_penalty).objective
            self.plan = min(filter(None, (scouted, greedy)), key=objective)
        self._ranked = list(dict.fromkeys([*_tests_of(scouted), *self._ranked]))

    def _refine(self, each: Round) -> None:
        """Repeat a round while it helps, since sharp targets repay an exact threshold."""
        for _ in range(_MOST_REFINEMENTS):
            if not self._play(each):
                return

    def plan_at(self, penalty: float) -> Plan | None:
        """Give a good plan for a higher penalty, from the tests of the best one."""
        if self.plan is None:
            return None
        if not self._is_ruled:
            return best_pruning(self.problem.with_penalty(penalty), self.plan)
        # Each higher penalty goes on from the smaller tree of a lower one, which has fewer tests.
        known = self._plans_at | {self.least_penalty: self.plan}
        lower = max((each for each in known if each <= penalty), default=self.least_penalty)
        if lower < penalty:
            each = Round(0, max(depth_of(known[lower]), 1))
            found = self.plan_of(self._attempt(each, penalty, _WORK, known[lower]).solution)
            known[lower] = self._plans_at[penalty] = found or known[lower]
        return known[lower]

    def pruned_to(self, leaves: int) -> Plan:
        """Give the plan's best pruning to so many leaves."""
        problem = self.problem.with_penalty(self.least_penalty)
        return pruned(problem, self.plan or [0], np.arange(len(problem.atoms)), leaves)[0]

    def plan_with(self, leaves: int) -> Plan:
        """Give a good plan of fewer leaves, by one more round around that pruning."""
        smaller, plan = copy.copy(self), self.pruned_to(leaves)
        smaller._options = self._options.model_copy(update={"max_leaves": leaves})
        each = self._rounds[min(1, len(self._rounds) - 1)]
        each = each._replace(depth=max(each.depth, depth_of(plan)))
        return self.plan_of(smaller._attempt(each, 0, _WORK, plan).solution) or plan

    @property
    def is_exact(self) -> bool:
        """Whether the plan makes no mistake at all, with too few leaves for that to be chance."""
        problem, plan = self.problem, self.plan or [0]
        scale = float(problem.loss_of(problem.single_leaf) - problem.loss.least)
        is_perfect = problem.loss_of(plan) - problem.loss.least <= 1e-9 * scale
        return is_perfect and self.least_penalty * leaves_of(plan) < scale / 2

    def full_penalty(self) -> float:
        """Give the highest penalty that surely costs the plan no leaf. It shortens a proof."""
        if self.plan is None or self._is_ruled or (leaves := leaves_of(self.plan)) < 2:
            return self.least_penalty
        problem, rows = self.problem.with_penalty(0), np.arange(len(self.problem.atoms))
        smaller = pruned(problem, self.plan, rows, leaves - 1)[0]
        gain = (problem.loss_of(smaller) - problem.loss_of(self.plan)) / (
            leaves - leaves_of(smaller)
        )
        is_full = leaves == problem.limits.leaves
        return max(_short(float(gain) / 2), self.least_penalty) if is_full else self.least_penalty

    def on_all_rows(self, training: Training, penalty: float, plan: Plan | None) -> Attempt:
        """State the whole table's problem on a plan's own tests, and solve nothing.

        So few tests leave few distinct rows, however many the table has.
        """
        depth = self._options.max_depth or max(depth_of(plan or [0]), self._rounds[0].depth)
        options = self._options_for(_tests_of(plan), depth, penalty, self._whole)
        problem = FitProblem.of(training.with_costs(options), options, penalty, self._run.poll)
        return Attempt(options, unsolved(problem, self._starts(plan, problem)))

    def proven(self, penalty: float) -> Attempt:
        """Solve the largest problem around the plan whose proof is within the allowance."""
        plan = self.plan_at(penalty)
        tests, depth = self._rounds[min(1, len(self._rounds) - 1)]
        depth = self._options.max_depth or max(depth, depth_of(plan or [0]))
        for each, work in ((Round(tests, depth), _PROOF_WORK), (Round(0, depth), _PROOF_WORK)):
            attempt = self._attempt(each, penalty, work, plan)
            if attempt.solution.is_closed and attempt.solution.plan is not None:
                return attempt
            plan = self.plan_of(attempt.solution) or plan
        if self._is_ruled and self._proven is not None and self._options.max_depth is None:
            # A rule may put even that out of reach, where a round's problem was within it.
            options, solution = self._proven
            problem = solution.problem.with_penalty(penalty)
            solved = self._solved(problem, filter(None, [solution.plan]), math.inf)
            return Attempt(options.model_copy(update={"penalty": penalty}), solved)
        return self._attempt(Round(0 if plan else tests, depth), penalty, math.inf, plan)

    def _play(self, each: Round) -> bool:
        """Play a round, and say whether it found a better plan."""
        attempt = self._attempt(each, penalty := self.full_penalty(), _WORK, self.plan)
        if (plan := self.plan_of(attempt.solution)) is None:
            return False
        if attempt.solution.is_closed:
            self._proven = attempt
        objective = self.problem.with_penalty(penalty).objective
        is_better = self.plan is None or objective(plan) < objective(self.plan)
        if is_better:
            self.plan, self._plans_at = plan, {}
        return is_better

    def _attempt(self, each: Round, penalty: float, work: float, plan: Plan | None) -> Attempt:
        """Search among the plan's own tests, then those near them, and then the greedy trees'."""
        own = _tests_of(plan)
        room = max(each.tests - len(own), 0)
        near = self._shortlister.near(plan) if plan and room else []
        while True:
            ranked = [*own, *near[: (2 * room + 2) // 3], *self._ranked]
            cuts = list(dict.fromkeys(ranked))[: len(own) + room]
            options = self._options_for(cuts, each.depth, penalty, self._options)
            problem = FitProblem.of(self._training, options, penalty, self._run.poll)
            if not (room and self._has_lattices) or lattice_size(problem, _MOST_WAYS):
                break
            room = min(room - 1, room * 3 // 4)
        if self._has_lattices:
            work *= _RULED_WORK
        return Attempt(options, self._solved(problem, self._starts(plan, problem), work))

    def _solved(self, problem: FitProblem, starts: Iterable[Plan], work: float) -> Solution:
        with self._run.stage() as stage:
            stage.most_work = work
            solution = solve(problem, stage, "search", starts)
        if not solution.is_closed and work < math.inf:
            self._run.poll()
        return solution

    def _starts(self, plan: Plan | None, problem: FitProblem) -> list[Plan]:
        if plan is None or (problem.multiway_cuts and not self.problem.multiway_cuts):
            return []
        return [start := moved(plan, self.problem, problem), best_pruning(problem, start)]

    def plan_of(self, solution: Solution) -> Plan | None:
        """Give the plan of one of its attempts on the grid of `problem`."""
        return solution.plan and moved(solution.plan, solution.problem, self.problem)

    def _options_for(
        self, cuts: list[Cut], depth: int, penalty: float, options: FitOptions
    ) -> FitOptions:
        chosen = self._shortlister.options_for(cuts) | {"max_depth": depth, "penalty": penalty}
        return FitOptions.of(**options.model_dump() | chosen)

    def _within_limits(self, rounds: tuple[Round, ...]) -> list[Round]:
        """The user's depth is the last round's. Otherwise the leaves and `top` may need more."""
        given, leaves = self._options.max_depth, self.problem.limits.leaves or 1
        least = depth_of(self.problem.outline.start or [0]) + 1
        if not (self._is_ruled or self.problem.limits.is_list):
            least = max(least, min(leaves - 1, self._training.data.height).bit_length())
        last = (
            given
            if given is not None
            else min(max(rounds[-1].depth, least), max(leaves - 1, least))
        )
        depths = [min(max(each.depth, least), last) for each in rounds[:-1]] + [last]
        kept: dict[int, Round] = {}
        for each, depth in zip(rounds, depths, strict=True):
            kept.setdefault(depth, Round(each.tests, depth))
        return list(kept.values())


def _for_a_part(options: FitOptions, rows: int, height: int) -> FitOptions:
    """Scale the limits on rows to a part of the table."""
    names = ("min_samples_leaf", "min_rows_per_arm")
    given = {name: least for name in names if (least := getattr(options, name))}
    return options.model_copy(update={k: max(v * rows // height, 1) for k, v in given.items()})


def least_penalty(problem: FitProblem) -> float:
    """Give the penalty below which leaves are not worth reading, or would only follow noise."""
    # A leaf that changes only which label some rows get must change enough of them.
    share = _LEAST_PENALTY * (10 if problem.loss.criterion == "gains" else 1)
    if problem.training.taught is None:
        share = min(max(_NOISE / telling_rows(problem.training), share), _MOST_PENALTY)
    return _short(share * scale_of(problem))


def telling_rows(training: Training) -> float:
    """Say how many rows of equal weight and even labels would tell as much as these do."""
    weights = training.own_weights / training.own_weights.max()
    rows = float(weights.sum() ** 2 / (weights @ weights))
    if training.labels is None or training.row_costs is not None:
        return rows
    shares = np.bincount(training.target, weights) / weights.sum()
    return max(rows * -2 * float(shares[shares > 0] @ np.log(shares[shares > 0])), 1.0)


def _tests_of(plan: Plan | None) -> list[Cut]:
    return list(dict.fromkeys(step for step in plan or () if not isinstance(step, int)))


def _short(penalty: float) -> float:
    return min(float(f"{penalty:.2g}"), 1e9)
