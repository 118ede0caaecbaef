"""What `minimize` and `frontier` show of a smaller tree for a model."""

from typing import Any

from exactree.statements.inputs import which_inputs
from exactree.statements.limits import which_trees
from exactree.statements.statement import Asked, Statement, said, unanswered
from exactree.statements.words import counted, leaves, past_the_cap, percent, sentence, stop_of

_MEASURES = {"size": "tests", "leaves": "leaves", "depth": "levels"}
_MODEL = "the model that it was made from"


def _conditions(result: Any, asked: Asked) -> list[str]:
    options = None if asked.options is None else {"max_depth": asked.option("max_depth")}
    return [*which_inputs(result, asked), *which_trees(result, options, None)]


def of_a_minimum(result: Any, asked: Asked) -> list[Statement]:
    conditions = _conditions(result, asked)
    notes = said(*map(sentence, result.notes), result.uncertified and str(result.uncertified))
    if result.status == "infeasible":
        headline = "No tree within these limits always agrees with the model."
        return [Statement("refuted", "Proven", headline, conditions=conditions, notes=notes)]
    if result.tree is None:
        return [unanswered(result, notes)]
    is_proven, measure = result.status == "optimal", _MEASURES[result.minimized]
    headline = (
        f"The smallest tree{'' if is_proven else ' found'} has {counted(result.size, 'test')}, "
        f"where the model has {result.input_size:,}."
    )
    kept = "answer" if result.keep == "label" else "label and scores"
    details = [f"It gives the same {kept} as {asked.name('model', _MODEL)}."]
    if is_proven:
        details.append(f"No tree with fewer {measure} does.")
        return [Statement("proven", "Proven smallest", headline, details, conditions, notes)]
    details += said(
        result.stopped_by and f"{stop_of(result.stopped_by)} first.",
        past_the_cap(result.stopped_by, False),
        f"A smaller one may exist, but it has at least {result.lower_bound} {measure}.",
    )
    return [Statement("open", "Not proven smallest", headline, details, conditions, notes)]


def of_stand_ins(result: Any, asked: Asked) -> list[Statement]:
    """Give one statement for each tree."""
    whole = "all possible inputs"
    if result.sampled:
        whole = f"{counted(result.sampled, 'random point')} of the model's domain"
    elif result.scope == "data":
        rows = counted(result.rows, "row") if result.rows else "rows"
        whole = f"the {rows} of {asked.name('data', 'the data')}"
        whole += " that have no gap" if asked.option("missing") is False else ""
    conditions = _conditions(result, asked)
    return [
        _of_a_stand_in(point, result.held_out, whole, conditions, asked) for point in result.points
    ] or [unanswered(result)]


def _of_a_stand_in(
    point: Any, held_out: int | None, whole: str, conditions: list[str], asked: Asked
) -> Statement:
    size, share = leaves(point.leaves), percent(max(1 - point.disagreement, 0))
    is_regression = point.tree.task == "regression"
    headline = f"With {size}, the stand-in agrees with the model on {share} of {whole}."
    if is_regression:
        headline = f"With {size}, the stand-in explains {share} of the variance of the model's "
        headline += f"predictions on {whole}."
    details = [f"No tree with at most {size} comes closer to {asked.name('model', _MODEL)} there."]
    if not point.proven:
        details = [f"A tree of {size} may disagree on as little as {percent(point.lower_bound)}."]
    if point.fidelity is not None and point.cart_fidelity is not None:
        reached = f"follows the model on {percent(point.fidelity)} of them, and CART on "
        reached += percent(point.cart_fidelity)
        if is_regression:
            reached = f"has an R² of {point.fidelity:.3f} on them, and CART of "
            reached += f"{point.cart_fidelity:.3f}"
        details.append(f"Found without {held_out} of the rows, such a tree {reached}.")
    notes = ["These figures say how close it is to the model, and not how often either is right."]
    if point.proven:
        return Statement("proven", "Proven closest", headline, details, conditions, notes)
    return Statement("open", "Best found", headline, details, conditions, notes)
