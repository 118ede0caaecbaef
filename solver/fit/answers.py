"""The last steps of every fit: check the tree on the raw rows, and report it."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from exactree.check.answers.fitted import RawRows, Score
from exactree.check.answers.losses import recount
from exactree.check.answers.rules import broken_option
from exactree.model.errors import InputError, InternalError, placed
from exactree.model.tree import Tree
from exactree.model.views.purpose import Purpose
from exactree.problem.fit.losses.kinds.shares import Shares
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.plans import best_pruning, plan_of
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions.top import Top
from exactree.problem.fit.results import FitResult
from exactree.problem.fit.training import Training
from exactree.problem.plan import Plan
from exactree.problem.results import Result, Status
from exactree.solver.fit.estimating.policies import doubts_about_leaves, policy_notes, with_effects
from exactree.solver.fit.solving import TOLERANCE, Solution, Watch
from exactree.solver.inputs import start_tree
from exactree.solver.runtime.progress import OnProgress, Progress
from exactree.solver.runtime.run import Run

_ROUNDING_NOTE = (
    "The search ended, but the weights or costs are so far apart that their rounding leaves a gap "
    "between the tree and its lower bound."
)


class Checked(NamedTuple):
    tree: Tree
    score: Score
    objective: float


def raw_rows(training: Training) -> RawRows:
    """Give the rows as the checks see them."""
    labels = training.labels or ()
    return RawRows(
        training.table,
        training.y,
        training.sample_weight,
        dict(zip(labels, map(float, training.class_weight), strict=True)),
        training.cost_matrix,
        training.positive,
        training.learnt_costs,
        training.sides,
        training.order and tuple(labels[at] for at in training.order),
        training.taught,
    )


def checked(problem: FitProblem, plan: Plan, options: LearnOptions) -> Checked:
    """Build the plan's tree, and recount its loss and its rules with code that no engine uses."""
    routed, rows, loss = problem.routed(plan), raw_rows(problem.training), problem.loss
    tree, claimed = routed.tree(), float(loss.value(routed.reached, routed.labels))
    score = recount(loss.name, tree, rows)
    scale = 1.0 if loss.is_relative else abs(claimed - float(loss.least))
    allowed = float(TOLERANCE) * scale + score.rounding + loss.excess + loss.shortfall
    if not abs(score.share - claimed) <= allowed:
        raise InternalError(f"a tree loses {score.share}, where {claimed} was claimed")
    if option := broken_option(tree, rows, _asked(problem.training, options)):
        raise InternalError(f"a tree does not meet the option {option}")
    tree = replace(tree, meta=_purpose(problem.training, options).to_meta())
    return Checked(
        with_effects(tree, problem.training),
        score,
        score.share + float(problem.penalty) * tree.leaves,
    )


def plans_from(start: Any, problem: FitProblem, options: LearnOptions) -> list[Plan]:
    """Check a user's tree to go on from, and give it as it is and at its best pruning."""
    training = problem.training
    with placed("start"):
        tree = start_tree(start, training.data.domain)
        if option := broken_option(tree, raw_rows(training), _asked(training, options)):
            raise InputError(f"it does not meet the option {option}")
        if not problem.grid:
            return []
        return [plan := plan_of(problem, tree), best_pruning(problem, plan)]


def _purpose(training: Training, options: LearnOptions) -> Purpose:
    kind, labels = options.loss_kind, training.labels
    is_plain = kind.criterion != "rate" and training.row_costs is None
    return Purpose(
        loss=None if is_plain else kind.name,
        positive=labels[training.positive]
        if labels and labels[training.positive] != labels[-1]
        else None,
        is_taught=training.taught is not None,
        is_weighted_by_class=len(set(training.class_weight)) > 1,
        treatment=options.treatment,
        better=options.better,
        covariates=list(training.data.columns) if options.treatment else None,
        asked=None,
        **options.side_columns(),
    )


def with_the_limits_asked_for(tree: Tree, asked: LearnOptions) -> Tree:
    """Record each limit on a rate that the automatic fit tightened, as the user gave it."""
    looser: dict[str, dict[str, float]] = {}
    for option in ("at_least", "at_most"):
        kept = (tree.rules or {}).get(option, {})
        for rate, limit in (getattr(asked, option) or {}).items():
            if kept.get(rate, limit) != limit:
                looser.setdefault(option, {})[rate] = limit
    return replace(
        tree, meta={**tree.meta, **tree.purpose._replace(asked=looser or None).to_meta()}
    )


def _asked(training: Training, options: LearnOptions) -> dict[str, Any]:
    """Give the options in the form that the checks take."""
    asked = options.model_dump(exclude_none=True, exclude={"top"})
    if top := Top.of(options, training):
        asked["top"] = top.tree
    if directions := asked.pop("monotone", None):
        labels, share_of = training.labels, None
        if labels and issubclass(options.loss_kind, Shares):
            is_ordered = options.positive is None and training.order is not None
            share_of = labels[(training.order or ())[-1] if is_ordered else training.positive]
        asked["monotone"] = {"directions": directions, "share_of": share_of}
    return asked


def result_of(solution: Solution, options: LearnOptions, run: Run) -> FitResult:
    """Report a solution. Its tree is optimal only if its recounted objective meets the bound."""
    problem, plan = solution.problem, solution.plan
    status: Status = "infeasible" if solution.is_closed else "unknown"
    facts: dict[str, Any] = dict.fromkeys(
        ("tree", "objective", "lower_bound", "errors", "leaves", "depth")
    )
    if plan is not None:
        tree, score, objective = checked(problem, plan, options)
        bound = _shown_bound(solution, objective, score.rounding)
        status = "optimal" if solution.is_closed and bound == objective else "feasible"
        facts = {"tree": tree, "objective": objective, "lower_bound": bound}
        facts |= {"errors": score.reported(tree.task), "leaves": tree.leaves, "depth": tree.depth}
        facts["notes"] = policy_notes(tree, problem.training, options)
        if solution.is_closed and status != "optimal":
            facts["notes"] += (_ROUNDING_NOTE,)
        if solution.unruled is not None:
            facts |= _without_rules(solution.unruled, objective)
    return FitResult(
        status=status,
        **facts,
        penalty=float(problem.penalty),
        bins=problem.bins,
        loss=problem.loss.name,
        teacher="none" if problem.training.taught is None else "ensemble",
        warnings=problem.training.doubts + doubts_about_leaves(facts["tree"], problem.training),
        covers=next(filter(None, (each.covers() for each in problem.restrictions)), None),
        skipped=problem.training.skipped,
        engine=solution.engine,
        seconds=run.seconds,
        stopped_by=solution.stopped_by,
        statistics=run.tally.statistics(),
        scope="data",
        splits=problem.splits,
    )


def _shown_bound(solution: Solution, objective: float, rounding: float) -> float:
    """Give the bound, or the objective itself if a closed search has brought it that near."""
    loss = solution.problem.loss
    scale = max(Fraction(objective) - loss.least, Fraction(loss.is_relative))
    is_met = Fraction(objective) - solution.bound <= TOLERANCE * scale + Fraction(rounding)
    return objective if solution.is_closed and is_met else min(float(solution.bound), objective)


def _without_rules(unruled: Solution, objective: float) -> dict[str, float]:
    if unruled.plan is not None:
        objective = min(float(unruled.problem.objective(unruled.plan)), objective)
    bound = _shown_bound(unruled, objective, 1e-13 * abs(objective))
    return {"unrestricted_objective": objective, "unrestricted_bound": bound}


def watching(
    progress: OnProgress | None, run: Run, answer: Callable[[Solution], Result]
) -> Watch | None:
    """Tell `progress` of each solution so far. `answer` gives the verb's result for one."""
    if progress is None:
        return None

    def watch(solution: Solution) -> None:
        value, bound = None, float(solution.bound)
        if solution.plan is not None:
            value = float(solution.problem.objective(solution.plan))
            bound = min(bound, value)
        progress(Progress(run.seconds, value, bound, lambda: answer(solution)))

    return watch
