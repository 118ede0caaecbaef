"""The claims that were put to a model, each checked as far as a report can."""

from typing import Any, NamedTuple

from exactree.check.answers.claims import Change, Claim, Then, broken_at, read_claim
from exactree.model import outline
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, placed
from exactree.model.forest import Model
from exactree.problem.forests.prove import ProveResult, written
from exactree.reporting.results import Solved
from exactree.reporting.words import listed, sentence


class Proof(NamedTuple):
    claim: str
    answer: str
    sentences: list[str]
    point: str | None = None


def proof_of(solved: Solved, model: Model) -> Proof:
    """A counterexample is put to the model again. A yes is the solver's word."""
    result: ProveResult = solved.result
    with placed(solved.place):
        parts = read_claim(result.claim, model, result.keep == "output")
        words = sentence(listed([_in_words(part, model) for part in parts]))
        if result.counterexample is not None:
            return Proof(
                words, "no", _replayed(result, parts, model), written(result.counterexample)
            )
    if result.answer == "unknown":
        return Proof(words, "unknown", ["A limit came before a proof or a counterexample."])
    return Proof(words, "yes", [_where(result, solved.options), *map(sentence, result.notes)])


def _replayed(result: ProveResult, parts: list[Claim], model: Model) -> list[str]:
    point, versus = result.counterexample or {}, result.versus or result.counterexample or {}
    first, second = (
        Dataset.within(model.domain, [each], model.domain.by_name).columns
        for each in (point, versus)
    )
    if not any(broken_at(part, model, first, second, 1)[0] for part in parts):
        raise InputError("is about another model: this one keeps the claim at its counterexample")
    if result.versus is None:
        return [f"At the point below the model gives {listed(list(map(str, result.outputs)))}."]
    changed = [name for name in point if point[name] != versus.get(name)]
    return [
        f"With {written({name: each[name] for name in changed})} the model gives {output}."
        for each, output in zip((point, versus), result.outputs, strict=False)
    ]


def _where(result: ProveResult, options: Any) -> str:
    if result.domain is not None:
        return (
            "It holds within the ranges, types and categories of the rows that it was asked with."
        )
    if options is None:
        return "It holds on the domain that the run was given, which its result does not record."
    narrowed = ["with no missing value"] * (not options.missing)
    narrowed += ["that keeps the run's constraints"] * bool(options.constraints)
    return sentence(f"it holds at every point of the domain {listed(narrowed)}".strip())


def _in_words(claim: Claim, model: Model) -> str:
    score = "the prediction" if model.task == "regression" else "the score"
    if isinstance(claim, Change):
        output = score if claim.of_score or model.task == "regression" else "the label"
        names = listed([outline.plain(name) for name in claim.features])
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
