"""The claims that were put to a model, each checked again as far as a report can."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from exactree.check.answers.claims import broken_at, has_a_score, read_claim, scores_on
from exactree.claims import Change, Claim, Then
from exactree.model import outline
from exactree.model.dataset import Dataset
from exactree.model.domain import Columns
from exactree.model.errors import InputError, placed
from exactree.model.forest import Model
from exactree.model.table import Table
from exactree.problem.forests.prove import Output, ProveResult, written
from exactree.reporting.results import Solved
from exactree.reporting.words import listed, sentence
from exactree.solver.forests.prove import prove

_PROVING_SECONDS = 10  # for all the claims together


class ReportedClaim(NamedTuple):
    """A claim in words, with its answer and with how the report checked that."""

    claim: str
    answer: str
    sentences: list[str]
    check: str = ""


def proofs_of(results: Sequence[Solved], model: Model, rows: Table | None) -> list[ReportedClaim]:
    """Give the report's entry for each result of `prove`.

    A result does not name its model, so each is tried on this one.
    """
    proofs, end = [], time.monotonic() + _PROVING_SECONDS
    for done, solved in enumerate(results):
        with placed(solved.place):
            seconds = max(end - time.monotonic(), 0) / (len(results) - done)
            proofs.append(_proof(solved, model, rows, seconds))
    return proofs


def _proof(solved: Solved, model: Model, rows: Table | None, seconds: float) -> ReportedClaim:
    result: ProveResult = solved.result
    parts = read_claim(result.claim, model, result.keep == "output")
    words = sentence(listed([_in_words(part, model) for part in parts]))
    if result.counterexample is not None:
        check = f"This model was asked again, and fails at: {written(result.counterexample)}"
        return ReportedClaim(words, "no", _replayed(result, parts, model), check)
    if result.answer == "unknown":
        return ReportedClaim(words, "unknown", ["A limit came before a proof or a counterexample."])
    check = "That is what its result says. It could not be proven again for this report."
    if _is_proven_again(solved, model, rows, seconds):
        check = "The solver proved it again, of this very model, for this report."
    return ReportedClaim(words, "yes", [_where(solved), *map(sentence, result.notes)], check)


def _is_proven_again(solved: Solved, model: Model, rows: Table | None, seconds: float) -> bool:
    result, options = solved.result, solved.options.model_dump() if solved.options else {}
    if result.domain is not None and rows is None:
        return False
    data = None if result.domain is None else rows
    again = prove(model, result.claim, data=data, keep=result.keep, time_limit=seconds, **options)
    if again.domain != result.domain:
        return False
    if again.answer == "no":
        advice = "if it was proven under missing or constraints, add those to it as options"
        raise InputError(f"is about another model: this one breaks the claim; {advice}")
    return again.answer == "yes"


def _replayed(result: ProveResult, parts: list[Claim], model: Model) -> list[str]:
    point, versus = result.counterexample or {}, result.versus or result.counterexample or {}
    first, second = (
        Dataset.within(model.domain, [each], model.domain.by_name).columns
        for each in (point, versus)
    )
    if not any(broken_at(part, model, first, second, 1)[0] for part in parts):
        raise InputError("is about another model: this one keeps the claim at its counterexample")
    if result.versus is None:
        return [f"At the point below the model gives {_output(model, first)}."]
    changed = [name for name in point if point[name] != versus.get(name)]
    return [
        f"With {written({n: each.get(n) for n in changed})} it gives {_output(model, columns)}."
        for each, columns in ((point, first), (versus, second))
    ]


def _output(model: Model, point: Columns) -> Output:
    score = float(scores_on(model, point, 1)[0]) if has_a_score(model) else None
    return Output(label=model.predict_codes(point, 1).tolist()[0], score=score)


def _where(solved: Solved) -> str:
    options: Any = solved.options
    if solved.result.domain is not None:
        return (
            "It holds within the ranges, types and categories of the rows that it was asked with."
        )
    if options is None:
        return "It holds on the domain that the run was given."
    narrowed = []
    if not options.missing:
        narrowed.append("with no missing value")
    if options.constraints:
        narrowed.append("that keeps the run's constraints")
    return sentence(f"it holds at every point of the domain {listed(narrowed)}".strip())


def _in_words(claim: Claim, model: Model) -> str:
    score = "the prediction" if model.task == "regression" else "the score"
    if isinstance(claim, Change):
        output = score if claim.of_score or model.task == "regression" else "the label"
        names = listed([outline.plain(name) for name in claim.features])
        if claim.label is not None:
            label = outline.plain(claim.label)
            if not claim.of_score:
                turn = "from" if claim.direction > 0 else "to"
                return f"the label never changes {turn} {label} as {names} grows"
            output = f"the probability of {label}"
        if not claim.direction:
            return f"changing only {names} never changes {output}"
        return f"{output} never {'falls' if claim.direction > 0 else 'rises'} as {names} grows"
    if isinstance(claim, Then):
        then = f"the label is {outline.plain(claim.label)}"
    else:
        then = f"{score} is at {'most' if claim.sign > 0 else 'least'} {claim.limit:g}"
    tests = [
        outline.condition(t, holds, model.domain.by_name[t.feature])
        for t, holds in claim.conditions
    ]
    return f"if {' and '.join(tests)}, then {then}" if tests else f"{then} everywhere"
