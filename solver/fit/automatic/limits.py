"""Makes a limit on a rate hold on new rows, and not only on those that chose the tree.

An exact search under a floor on sensitivity picks out just the cases that are cheapest to miss, and
new cases do not oblige. So the floor is reached by a price on the teacher's missed cases, which the
folds choose. Any other limit is tightened by as much as the folds fall short of it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from exactree.evaluation.measures import Measured, wilson
from exactree.evaluation.outcomes import Outcomes
from exactree.model.errors import quote
from exactree.model.outline import arm_text
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.results import Estimate
from exactree.problem.fit.training import Training
from exactree.solver.fit.automatic.estimate import held_out
from exactree.solver.fit.automatic.learner import Attempt, Learner
from exactree.solver.fit.automatic.study import Finding, Study
from exactree.solver.fit.automatic.trials import Trials
from exactree.solver.fit.solving import solve
from exactree.solver.fit.validation.samples import outcomes_of

# A higher price on a missed case raises these rates, and lowers those.
_RAISED, _LOWERED = ("sensitivity", "npv"), ("specificity", "precision")
_PRICE_RANGE, _HALVINGS = 5.0, 6  # in logarithms, on each side of the price that evens the labels
_NEAR_PRICES = 1.0  # the same, on each side of the folds' price
_TIE_BREAK = 1e-3  # the cost of mixing up two labels of which neither is the positive one
_MOST_TIGHTENINGS = 3
_DEVIATIONS = 2 * 1.96  # in the width of an interval
_MARGIN = 0.5  # standard errors, by which the folds must keep a tightened limit
_SHARE_SLACK = 0.01  # by which a share may miss its limit on new rows


class Limit(NamedTuple):
    option: str
    rate: str
    value: float

    @property
    def sign(self) -> int:
        return 1 if self.option == "at_least" else -1

    def shortfall(self, found: Measured | None) -> float:
        """Say by how much a held-out rate fails to keep it with a margin. Under 0, it keeps it."""
        if found is None:
            return -1.0
        error = _standard_error(found)
        margin = max(2 * error - _SHARE_SLACK, 0) if self.rate == "share" else _MARGIN * error
        # A rate that is perfect can do no better, however few its rows.
        goal = min(max(self.value + self.sign * margin, 0), 1)
        return self.sign * (goal - found.value)


def _standard_error(found: Measured) -> float:
    return (found.high - found.low) / _DEVIATIONS


def limits_of(options: FitOptions) -> list[Limit]:
    given = (("at_least", options.at_least), ("at_most", options.at_most))
    return [Limit(name, *each) for name, rates in given for each in (rates or {}).items()]


def with_limits(options: FitOptions, limits: list[Limit]) -> FitOptions:
    rates: dict[str, Any] = {"at_least": {}, "at_most": {}}
    for option, rate, value in limits:
        rates[option][rate] = value
    return options.model_copy(update={name: each or None for name, each in rates.items()})


def priced_limit(options: FitOptions) -> Limit | None:
    """Give the floor that a price is to reach, which is the one that says what to seek."""
    floors = {each.rate: each for each in limits_of(options) if each.option == "at_least"}
    return next((floors[rate] for rate in (*_RAISED, *_LOWERED) if rate in floors), None)


def cost_matrix(training: Training, missed: float, false_alarm: float = 1.0) -> list[list[float]]:
    costs = (
        _TIE_BREAK * min(missed or 1, false_alarm or 1) * np.ones((len(training.labels or ()),) * 2)
    )
    costs[training.positive], costs[:, training.positive] = missed, false_alarm
    np.fill_diagonal(costs, 0)
    return costs.tolist()


def kept_on_new_rows(study: Study, options: FitOptions, sets_the_costs: bool) -> Finding:
    """Choose the costs and the tightened limits under which the folds keep the user's limits."""
    training, floor = study.sample.training, priced_limit(options)
    if floor is None or not sets_the_costs:
        return _with_tightened_limits(study, options)
    others = [each for each in limits_of(options) if each != floor]

    def priced(price: float) -> FitOptions:
        costs = {"cost_matrix": cost_matrix(training, price)}
        return with_limits(options, others).model_copy(update=costs)

    price, step = _boldest_price(floor, training, lambda price: study.trials(priced(price)))
    limits, trials = _tightened(others, lambda each: study.trials(with_limits(priced(price), each)))

    @cache
    def learnt(price: float) -> Learner:
        return study.learner(with_limits(priced(price), limits)).learn()

    if trials.each:
        price = _price_of_the_same_share(_measured(trials)["share"].value, price, learnt)
    if learnt(price).plan is None and limits != others:
        limits = others  # No tree keeps the tightened limits, so the user's own are the problem.
        learnt.cache_clear()
    kept = floor
    for safer in (_price(math.log(price) + step * (2**at - 1)) for at in range(_HALVINGS + 2)):
        chosen, found = study.proven(learnt(safer), learnt(safer).least_penalty)
        if found.plan is None:
            break
        rates = outcomes_of(found.problem.tree(found.plan), study.training, options).measured()
        reached = rates[floor.rate].value if floor.rate in rates else floor.value
        if reached >= floor.value:
            kept = floor._replace(value=max(math.floor(1000 * reached) / 1000, floor.value))
            break
    # The floor is now stated as a rule too, which that tree most likely obeys already.
    chosen = with_limits(chosen, [*limits_of(chosen), kept])
    problem = FitProblem.of(found.problem.training, chosen, chosen.penalty or 0, study.run.poll)
    found = solve(problem, study.run, "search", filter(None, [found.plan]))
    label = _positive_in_words(training)
    note = f"To keep that {floor.rate} on new rows, missing a case of {label} was made to cost "
    note += f"{safer:g} times as much as a false alarm."
    # What the floor costs is in that price, so the problem without the rule would tell nothing.
    return Finding(Attempt(chosen, replace(found, unruled=None)), trials, (note,))


def _with_tightened_limits(study: Study, options: FitOptions) -> Finding:
    limits, trials = _tightened(
        limits_of(options), lambda each: study.trials(with_limits(options, each))
    )
    learner = study.learner(with_limits(options, limits)).learn()
    penalty = learner.least_penalty
    if trials.each:
        penalty = trials.best_penalty(penalty)
    attempt = study.proven(learner, penalty)
    if attempt.solution.plan is None and limits != limits_of(options):
        # No tree keeps the tightened limits, so the user's own are the problem.
        learner, trials = study.learner(options).learn(), study.trials(options)
        attempt = study.proven(learner, learner.least_penalty)
    return Finding(attempt, trials)


def _boldest_price(
    limit: Limit, training: Training, trials_at: Callable[[float], Trials]
) -> tuple[float, float]:
    """Give the boldest price at which the folds keep a floor, and a step towards safer logarithms.

    It needs no margin, since the folds' trees learn from fewer rows than the one that is returned.
    Folds may keep it only because some pick every row. That is no rule, so a price at which they
    come within the noise of the floor is then taken, and the notes say what they reached.
    """
    weights, has = training.own_weights, training.target == training.positive
    even = math.log(max(weights[~has].sum(), 1e-9) / max(weights[has].sum(), 1e-9))
    way = 1 if limit.rate in _RAISED else -1
    bold, safe = even - way * _PRICE_RANGE, even + way * _PRICE_RANGE
    nearly: dict[float, float] = {}
    for _ in range(_HALVINGS):
        trials = trials_at(_price(middle := (bold + safe) / 2))
        found = _measured(trials).get(limit.rate) if trials.each else None
        if found and not _gives_up(trials):
            least = limit.value - _MARGIN * _standard_error(found)
            if least <= found.value < limit.value:
                nearly[middle] = found.value
        if trials.each and (found is None or found.value >= limit.value):
            safe = middle
        else:
            bold = middle
    step = safe - bold
    if nearly and _gives_up(trials_at(_price(safe))):
        safe = max(nearly, key=lambda middle: (nearly[middle], -way * middle))
    return _price(safe), step


def _gives_up(trials: Trials) -> bool:
    """Whether some fold's tree gives every row the same label."""
    return any(len(trial.learner.plan or ()) == 1 for trial in trials.each)


def _price_of_the_same_share(
    share: float, price: float, learnt: Callable[[float], Learner]
) -> float:
    """Give the price at which the tree of all rows picks about the `share` that the folds' did.

    Its teacher is smoother than theirs, so the same price would give another kind of tree.
    """
    low, high = math.log(price) - _NEAR_PRICES, math.log(price) + _NEAR_PRICES
    distances = {price: math.inf}
    for _ in range(_HALVINGS - 1):
        learner = learnt(tried := _price(middle := (low + high) / 2))
        if learner.plan is None:
            break
        rows, tree = learner.problem.training, learner.problem.tree(learner.plan)
        more = outcomes_of(tree, rows, FitOptions()).measured()["share"].value - share
        distances[tried] = abs(more) * (2 if tree.leaves == 1 else 1)  # One leaf is no rule.
        low, high = (low, middle) if more > 0 else (middle, high)
    return min(distances, key=distances.__getitem__)


def _tightened(
    limits: list[Limit], trials_under: Callable[[list[Limit]], Trials]
) -> tuple[list[Limit], Trials]:
    """Tighten each limit until the folds keep it as it was asked, or no tree can keep it."""
    current, trials = limits, trials_under(limits)
    for _ in range(_MOST_TIGHTENINGS if trials.each else 0):
        found = _measured(trials)
        gaps = [max(limit.shortfall(found.get(limit.rate)), 0) for limit in limits]
        tighter = [
            each._replace(value=_rounded(each.value + each.sign * gap, each.sign)) if gap else each
            for each, gap in zip(current, gaps, strict=True)
        ]
        if tighter == current or len((again := trials_under(tighter)).each) < len(trials.each):
            break
        current, trials = tighter, again
    return current, trials


def notes_on(limits: list[Limit], estimate: Estimate | None, training: Training) -> Iterator[str]:
    """Say what each rate was on held-out rows, and where the rows are too few to show it."""
    has = (training.target == training.positive)[training.own_weights > 0]
    label = _positive_in_words(training)
    for limit in limits if estimate is not None else ():
        if (value := estimate.tree[limit.rate]) is None:  # type: ignore[union-attr]
            continue
        low, high = estimate.tree.intervals[limit.rate]  # type: ignore[union-attr]
        asked = f"{'at least' if limit.sign > 0 else 'at most'} {100 * limit.value:.4g}%"
        rate = "share of rows that get" if limit.rate == "share" else f"{limit.rate} of"
        said = f"The {rate} {label} was to be {asked}. On unseen rows it was {value:.1%}"
        said += f" (95% interval {low:.1%} to {high:.1%})"
        is_kept = limit.sign * (value - limit.value) >= -_SHARE_SLACK * (limit.rate == "share")
        yield f"{said}." if is_kept else f"{said}, which does not keep the limit."
    for limit in limits:
        cases = {"sensitivity": int(has.sum()), "specificity": int((~has).sum())}.get(limit.rate)
        if cases and limit.sign > 0 and (most := wilson(1.0, cases).low) < limit.value:
            yield (
                f"There are too few cases to support that {limit.rate}: even with no mistake on "
                f"these {cases:,}, it could be as low as {most:.1%}."
            )


def _positive_in_words(training: Training) -> str:
    """Name the label or the arm of interest, so that a number does not read as a figure."""
    positive = (training.labels or ())[training.positive]
    if isinstance(positive, str):
        return quote(positive)
    if training.trial is not None:
        return arm_text(positive)
    return f"the label {quote(positive).removesuffix('.0')}"


def _measured(trials: Trials) -> dict[str, Measured]:
    trees = trials.trees_at(trials.each[0].learner.least_penalty)
    return Outcomes.joined(held_out(trials, trees)).measured()


def _price(logarithm: float) -> float:
    return float(f"{math.exp(logarithm):.3g}")


def _rounded(limit: float, sign: int) -> float:
    return min(max(sign * math.ceil(sign * limit * 1000) / 1000, 0.0), 1.0)
