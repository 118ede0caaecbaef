"""What `fit` shows, and the verbs that give many fitted trees."""

from collections.abc import Mapping
from typing import Any

from exactree.model.outline import plain
from exactree.model.tree import Tree
from exactree.statements.limits import which_trees
from exactree.statements.performance import of_performance, on_its_own_rows
from exactree.statements.statement import Asked, Statement, said, unanswered
from exactree.statements.words import (
    counted,
    leaves,
    listed,
    number,
    past_the_cap,
    percent,
    sentence,
    stop_of,
)

_LOSSES = {
    "errors": "share of errors",
    "brier": "Brier score, relative to a single leaf's,",
    "log": "log loss, relative to a single leaf's,",
    "f1": "shortfall of F1 from 1",
    "squared_error": "share of unexplained variance",
    "cost_columns": "mean cost",
    "poisson": "Poisson deviance, relative to a single leaf's,",
    "gamma": "Gamma deviance, relative to a single leaf's,",
    "survival": "survival deviance, relative to a single leaf's,",
}
_TEACHER = (
    "The teacher is an ensemble that was fitted to those rows. The score is against the teacher's "
    "predictions, and says nothing of the targets or of new rows."
)


def of_a_fit(result: Any, asked: Asked) -> list[Statement]:
    """Give how well the tree does, and then what is proven of it."""
    options = result.chosen or asked.options
    limits = which_trees(result, options, result.tree)
    notes = said(
        *result.notes,
        result.skipped and f"Left out {counted(result.skipped, 'row')} with no target.",
        result.uncertified and str(result.uncertified),
    )
    if result.status == "infeasible":
        headline = "No tree can keep all of these limits together."
        return [Statement("refuted", "Proven", headline, conditions=limits, notes=notes)]
    if result.tree is None:
        return [unanswered(result, notes, is_a_fit=True)]
    meaning = f"the {_loss_words(result, options)} plus {number(result.penalty)} for each leaf"
    details = said(
        f"The score is {meaning}, and this tree's is {number(result.objective)}.",
        result.teacher == "ensemble" and _TEACHER,
    )
    if result.status == "optimal":
        headline = f"No tree within these limits has a lower score {_scored_on(result.tree)}."
        proof = Statement("proven", "Proven best", headline, details, limits, notes)
    else:
        below = f"is below {number(result.lower_bound)} {_scored_on(result.tree)}."
        verdict, headline = (
            "Not proven best",
            f"A better tree may exist within these limits, but none {below}",
        )
        if result.uncertified and result.uncertified.status == "optimal":
            verdict = "Not certified best"
            headline = f"The certificate shows only that no tree within these limits {below}"
        first = f"{stop_of(result.stopped_by)} first. {past_the_cap(result.stopped_by, True)}"
        stop = said(result.stopped_by and first.rstrip())
        proof = Statement("open", verdict, headline, [*stop, *details], limits, notes)
    return [of_performance(result, options), proof]


def doubts_about(result: Any) -> list[str]:
    """List what looked wrong in the table of a fit."""
    in_the_file = result.tree.meta.get("warnings", ()) if result.tree else ()
    of_columns = (result.tree.domain.warnings if result.tree else ()) or in_the_file
    return [sentence(plain(each)) for each in (*result.warnings, *of_columns)]


def _scored_on(tree: Tree) -> str:
    if tree.purpose.is_taught:
        return "against a teacher's predictions for the training rows"
    return "on the training rows"


def _loss_words(result: Any, options: Mapping[str, Any] | None) -> str:
    if (purpose := result.tree.purpose).treatment:
        return "estimated mean outcome" + ("" if purpose.better == "lower" else ", negated,")
    if (options or {}).get("cost_matrix"):
        return "mean cost of errors"
    return _LOSSES.get(result.loss, result.loss)


def of_a_path(result: Any, asked: Asked) -> list[Statement]:
    """Give one statement for each step."""
    statements = []
    notes = said(
        "A larger tree always looks better on its own rows, and may do worse on new ones.",
        result.stopped_by and f"{stop_of(result.stopped_by)}, so larger trees may be missing.",
        past_the_cap(result.stopped_by, True),
    )
    for step in result.steps:
        best = f"the best {_scored_on(step.tree)}" if step.proven else "the best that was found"
        penalties = f"from {number(step.min_penalty)} to {number(step.max_penalty)}"
        statements.append(
            Statement(
                "proven" if step.proven else "open",
                "Proven best" if step.proven else "Best found",
                f"This tree is {best} when each leaf costs {penalties}.",
                [f"With {leaves(step.leaves)}, it {on_its_own_rows(step.tree, asked.options)}."],
                which_trees(result, asked.options, step.tree),
                notes,
            )
        )
    return statements or [unanswered(result, is_a_fit=True)]


def of_alternatives(result: Any, asked: Asked) -> list[Statement]:
    """Give one statement for each tree."""
    is_whole, statements = result.status == "optimal", []
    count = counted(max(result.count, len(result.trees)), "tree scores", "trees score")
    headline = (
        f"{'' if is_whole else 'At least '}{count} within {percent(result.within)} of the best."
    )
    best = f"the best{'' if is_whole else ' that was found'} is {number(result.objective or 0)}"
    notes = said(
        "The count includes the same tests in another order. The trees that are given all predict "
        "differently.",
        result.stopped_by and f"{stop_of(result.stopped_by)} before all were counted.",
        past_the_cap(result.stopped_by, True),
    )
    for tree, score in zip(result.trees, result.scores, strict=True):
        tested = listed([plain(name) for name in sorted(tree.tested)]) or "nothing"
        details = [
            f"This tree scores {number(score.objective)} {_scored_on(tree)}, where {best}.",
            f"It has {leaves(tree.leaves)}, tests {tested}, and "
            f"{on_its_own_rows(tree, asked.options)}.",
        ]
        limits = which_trees(result, asked.options, tree)
        verdict: Any = ("proven", "Proven") if is_whole else ("open", "Best found")
        statements.append(Statement(verdict[0], verdict[1], headline, details, limits, notes))
    return statements or [unanswered(result, is_a_fit=True)]
