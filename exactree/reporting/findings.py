"""What the solver said of a tree: that it is the best, among which trees, or that it is not sure.

These are the solver's word. The report checks only that each result is about this tree.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError

from exactree.model.errors import InputError
from exactree.model.forest import Model
from exactree.model.views.purpose import Purpose
from exactree.problem.fit.alternatives import AlternativesResult
from exactree.problem.fit.results import FitPathResult, FitResult
from exactree.problem.minimize.frontier import Approximation, FrontierResult
from exactree.problem.minimize.results import MinimizeResult
from exactree.reporting.results import Solved
from exactree.reporting.words import counted, number, percent, sentence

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
_RULES = ("monotone", "fairness", "max_columns", "top", "at_least", "at_most", "min_rows_per_arm")
_SPLITS = {
    "value": "one value against the rest",
    "subset": "any set of values",
    "multiway": "one branch for each value",
}


class Finding(NamedTuple):
    is_proven: bool
    sentences: list[str]
    limits: list[str]
    notes: Sequence[str] = ()


def finding_of(solved: Solved, model: Model, original: str) -> Finding:
    """Say what a result shows about the model.

    `original` names the model that a minimised tree or a stand-in was made from.
    """
    result, limits = solved.result, list(_limits(solved.result, solved.options))
    found = None
    if isinstance(result, FitResult) and result.tree == model:
        found = _of_a_fit(result, solved.options, model)
    elif isinstance(result, MinimizeResult) and result.tree == model:
        found = _of_a_minimum(result, original)
    elif isinstance(result, FitPathResult):
        found = _of_a_step(result, model)
    elif isinstance(result, AlternativesResult) and model in result.trees:
        found = _of_an_alternative(result, model)
    elif isinstance(result, FrontierResult):
        found = _of_a_stand_in(result, model, original)
    if found is None:
        raise InputError("is about another tree", solved.place)
    if not isinstance(result, FitResult):
        return Finding(*found, limits)
    return Finding(*found, limits, [*result.notes, *map(sentence, result.warnings)])


def approximation_in(model: Model, original: str) -> str | None:
    """What a stand-in's own file says. `meta` is free, so another entry of that name is none."""
    try:
        about = Approximation.model_validate(model.meta.get("approximates"))
    except ValidationError:
        return None
    whole = {
        "rows": f"the {about.points or 0:,} rows that it was found from",
        "sample": f"{about.points or 0:,} random points of the domain",
        "domain": "the whole domain, weighed uniformly",
        "marginals": "the points whose features are drawn independently, each as in its rows",
    }[about.of]
    share = percent(about.disagreement)
    how = f"They disagree on {share} of {whole}."
    if model.task == "regression":
        how = f"It misses {share} of the variance of that model's predictions on {whole}."
    return f"This tree only approximates {original}. {how}"


def _scored_on(model: Model) -> str:
    if Purpose.of(model.meta).is_taught:
        return "against a teacher's predictions for the training rows"
    return "on the training rows"


def _of_a_fit(result: FitResult, options: Any, model: Model) -> tuple[bool, list[str]]:
    score, bound = number(result.objective or 0), number(result.lower_bound or 0)
    verdict = f"No tree within the limits below has a lower score {_scored_on(model)}."
    if result.status != "optimal":
        verdict = f"A better tree may exist within the limits below, but none is below {bound}."
    loss, purpose = _LOSSES.get(result.loss, result.loss), Purpose.of(model.meta)
    if purpose.treatment:
        loss = "estimated mean outcome" + ("" if purpose.better == "lower" else ", negated,")
    elif getattr(options, "cost_matrix", None):
        loss = "mean cost of errors"
    meaning = f"the {loss} plus {number(result.penalty or 0)} for each leaf"
    sentences = [verdict, f"The score is {meaning}, and this tree's is {score}."]
    if result.teacher == "ensemble":
        sentences.append(
            "The teacher is an ensemble that was fitted to those rows. The score is about its "
            "predictions, and not about the targets or new rows."
        )
    if result.unrestricted_objective is not None:
        sentences.append(f"Without the rules, {number(result.unrestricted_objective)} was found.")
    return result.status == "optimal", sentences


def _of_a_minimum(result: MinimizeResult, original: str) -> tuple[bool, list[str]]:
    kept = "label" if result.keep == "label" else "label and scores"
    where = "on the rows that it was given" if result.scope == "data" else "on the domain below"
    measure = {"size": "tests", "leaves": "leaves", "depth": "levels"}[result.minimized]
    verdict = f"No tree with fewer {measure} does, within the limits below."
    if result.status != "optimal":
        verdict = f"A smaller one may exist, but it has at least {result.lower_bound} {measure}."
    size = counted(result.input_size or 0, "test")
    same = f"This tree gives the same {kept} as {original}, of {size}, {where}."
    return result.status == "optimal", [same, verdict]


def _of_a_step(result: FitPathResult, model: Model) -> tuple[bool, list[str]] | None:
    if (step := next((step for step in result.steps if step.tree == model), None)) is None:
        return None
    best = f"the best {_scored_on(model)}" if step.proven else "the best that was found"
    penalties = f"from {number(step.min_penalty)} to {number(step.max_penalty)}"
    return step.proven, [f"This tree is {best} when each leaf costs {penalties}."]


def _of_an_alternative(result: AlternativesResult, model: Any) -> tuple[bool, list[str]]:
    own, is_whole = result.scores[result.trees.index(model)].objective, result.status == "optimal"
    best = f"the best{'' if is_whole else ' that was found'} is {number(result.objective or 0)}"
    count = f"{'' if is_whole else 'at least '}{result.count:,}"
    return is_whole, [
        f"This tree scores {number(own)} {_scored_on(model)}, where {best}.",
        f"The trees within {percent(result.within)} of that number {count}.",
    ]


def _of_a_stand_in(
    result: FrontierResult, model: Model, original: str
) -> tuple[bool, list[str]] | None:
    if (point := next((point for point in result.points if point.tree == model), None)) is None:
        return None
    size = counted(point.leaves, "leaf", "leaves")
    sentences = [
        f"No tree with at most {size} comes closer to {original}, where that was measured."
    ]
    if not point.proven:
        sentences = [f"A tree of {size} may disagree on as little as {percent(point.lower_bound)}."]
    if point.fidelity is not None and point.cart_fidelity is not None:
        sentences.append(
            f"Found without {result.held_out} of the rows, such a tree follows the model on "
            f"{percent(point.fidelity)} of them, and CART on {percent(point.cart_fidelity)}."
            if model.task == "classification"
            else f"Found without {result.held_out} of the rows, such a tree has an R² of "
            f"{point.fidelity:.3f} on them, and CART of {point.cart_fidelity:.3f}."
        )
    return point.proven, sentences


def _limits(result: Any, options: Any) -> Iterable[str]:
    """Among which trees the solver looked."""

    def option(name: str) -> Any:
        return getattr(options, name, None)

    if options is None:
        yield "Any limits that the run was given, which its result does not record."
    if option("max_depth") is not None:
        yield f"A depth of at most {option('max_depth')}."
    if option("max_leaves") and not isinstance(result, FrontierResult):
        yield f"At most {counted(option('max_leaves'), 'leaf', 'leaves')}."
    if option("min_samples_leaf"):
        yield f"At least {counted(option('min_samples_leaf'), 'row')} in each leaf."
    if option("leaf_exponent"):
        yield f"At least n^{option('leaf_exponent'):g} of the n rows in each leaf."
    if option("ignore"):
        yield f"No test of {', '.join(option('ignore'))}."
    if any(map(option, ("class_weight", "weight_column", "cost_matrix"))):
        yield "Rows and errors are weighted as the run was told."
    if option("shape") not in (None, "tree"):
        yield f"The shape of a {option('shape')}."
    if option("set_aside"):
        yield f"The training rows are those left when {percent(option('set_aside'))} are set aside."
    if any(map(option, _RULES)):
        yield "The rules that it was fitted under, which are checked below."
    if (tests := getattr(result, "tests", None)) is not None:
        yield f"Only the {counted(tests, 'test')} on a shortlist, and not every possible test."
    elif option("thresholds") or option("subsets"):
        yield "Only tests from a list, and not every threshold or set of values."
    elif covers := getattr(result, "covers", None):
        yield f"The tests that were tried are {covers}."
    elif result.splits:
        yield f"Any threshold on a number, and {_SPLITS[result.splits]} for a category."
    if bins := getattr(result, "bins", None):
        yield f"Numbers are cut into {bins} bins."
