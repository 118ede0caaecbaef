"""The claims that were put to a model, each checked again as far as a report can."""

import time
from collections.abc import Sequence

from exactree.check.answers.claims import broken_at, read_claim
from exactree.claims import Claim
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, placed
from exactree.model.forest import Model
from exactree.problem.forests.prove import ProveResult, SubjectOptions
from exactree.reporting.results import Solved
from exactree.reporting.samples import Sample
from exactree.solver.forests.prove import prove
from exactree.solver.forests.subject import Subject

_PROVING_SECONDS = 10  # for all the claims together
_UNCHECKED = "That is what its result says. It could not be proven again for this report"


def checks_of(results: Sequence[Solved], model: Model, sample: Sample | None) -> list[str]:
    """Say for each result of `prove` how it was checked.

    A result does not name its model, so each is tried on this one.
    """
    checks, end = [], time.monotonic() + _PROVING_SECONDS
    for done, solved in enumerate(results):
        with placed(solved.place):
            seconds = max(end - time.monotonic(), 0) / (len(results) - done)
            checks.append(_check(solved, model, sample, seconds))
    return checks


def _check(solved: Solved, model: Model, sample: Sample | None, seconds: float) -> str:
    result: ProveResult = solved.result
    options = solved.options or SubjectOptions()
    decider = Subject(model, None, options).model  # under a cutoff, another function than the model
    parts = read_claim(result.claim, decider, result.keep == "output")
    if result.counterexample is not None:
        _replay(result, parts, decider)
        return "This model was asked again for this report, and fails there."
    if result.answer == "unknown":
        return ""
    if result.domain is not None and sample is None:
        return f"{_UNCHECKED}, which was not given its rows."
    data = sample.table if sample and result.domain is not None else None
    asked = options.model_dump() | {"keep": result.keep, "time_limit": seconds}
    again = prove(model, result.claim, data=data, **asked)
    if sample and again.conditions is not None and again.domain != result.domain:
        beyond = (
            "within whose ranges it is false"
            if again.answer == "no"
            else "of which it says nothing"
        )
        return f"{_UNCHECKED}: it was asked with other rows than {sample.name}, {beyond}."
    if again.answer == "no":
        advice = "if it was proven under missing or constraints, add those to it as options"
        raise InputError(f"is about another model: this one breaks the claim; {advice}")
    if again.answer == "unknown":
        return f"{_UNCHECKED}, since time ran out."
    return "The solver proved it again, of this very model, for this report."


def _replay(result: ProveResult, parts: list[Claim], model: Model) -> None:
    point, versus = result.counterexample or {}, result.versus or result.counterexample or {}
    first, second = (
        Dataset.within(model.domain, [each], model.domain.by_name).columns
        for each in (point, versus)
    )
    if not any(broken_at(part, model, first, second, 1)[0] for part in parts):
        raise InputError("is about another model: this one keeps the claim at its counterexample")
