"""What the solver's results say of a model, each as the statement that the page and terminal give.

These are the solver's word. The report checks that each result is about this model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import ValidationError

from exactree.formats.exporters import digest_of
from exactree.model.errors import InputError
from exactree.model.forest import Model
from exactree.problem.fit.alternatives import AlternativesResult
from exactree.problem.fit.results import FitResult
from exactree.problem.minimize.frontier import Approximation
from exactree.problem.recourse.results import RecourseResult
from exactree.reporting.proofs import checks_of
from exactree.reporting.results import Solved
from exactree.reporting.samples import Sample
from exactree.statements.claims import claim_words, judged
from exactree.statements.fits import doubts_about
from exactree.statements.statement import Statement, Verdict
from exactree.statements.words import percent

_WITHOUT_A_RESULT = {
    "queued": ("Queued", "It is still waiting for a worker."),
    "running": ("Running", "It is still being decided."),
    "cancelled": ("Stopped", "It was stopped before it had an answer."),
    "failed": ("Failed", "Its job failed."),
}


class Finding(NamedTuple):
    """A statement, and how the report checked it."""

    statement: Statement
    check: str = ""


def finding_of(solved: Solved, model: Model, original: str | None) -> Finding:
    """Say what a result shows about the model.

    `original` names the model that a minimised tree or a stand-in was made from.
    """
    result, asked = solved.result, solved.asked
    if result is None:
        raise InputError("is a job that has no result", solved.place)
    if isinstance(result, RecourseResult):
        if solved.model not in (None, digest_of(model)):
            raise InputError("is about another model", solved.place)
        checked = "its job names this very model" if solved.model else "it does not name its model"
        return Finding(solved.statements()[0], f"This is what the solver's result says; {checked}.")
    if original is not None:
        solved = solved._replace(asked=replace(asked, names={**asked.names, "model": original}))
    parts = getattr(result, "steps", None) or getattr(result, "points", None) or [result]
    trees = [getattr(part, "tree", None) for part in parts]
    trees = list(result.trees) if isinstance(result, AlternativesResult) else trees
    if model not in trees:
        raise InputError("is about another tree", solved.place)
    check, statements = (
        "This is what the solver's result says of this very tree.",
        solved.statements(),
    )
    if isinstance(result, FitResult):
        proof = statements[-1]
        return Finding(replace(proof, notes=[*proof.notes, *doubts_about(result)]), check)
    return Finding(statements[trees.index(model)], check)


def statement_of_a_claim(solved: Solved) -> Statement:
    """Give a claim's statement or, if its job has no result, what became of that job."""
    if solved.result is not None:
        return solved.statements()[0]
    asked = solved.asked
    words = claim_words(asked.option("claim"), asked.option("keep") or "label", False, asked)
    rows = [f"It was asked with {asked.name('data', '')}."] if "data" in asked.names else []
    if solved.verdict is None:
        label, fate = _WITHOUT_A_RESULT.get(solved.state, _WITHOUT_A_RESULT["failed"])
        return Statement("open", label, judged("is not settled", words), [fate, *rows])
    fates = {"yes": "was proven", "no": "was refuted"}
    fate = fates.get(str(solved.verdict.get("answer")), "was not settled")
    fate = "was empty" if solved.verdict.get("is_empty") else fate
    verdict: Verdict = "refuted" if fate == fates["no"] else "open"
    details = [f"It {fate}, but its job has been deleted or has expired.", *rows]
    return Statement(verdict, f"Deleted, and {fate}", judged("has lost its job", words), details)


def claims_of(claims: Sequence[Solved], model: Model, sample: Sample | None) -> list[Finding]:
    """Give every claim once, with its state. Those that have a result are checked again."""
    answered = [each for each in claims if each.result is not None]
    checks = iter(checks_of(answered, model, sample))
    findings: list[Finding] = []
    for solved in claims:
        check = "" if solved.result is None else next(checks)
        if (finding := Finding(statement_of_a_claim(solved), check)) not in findings:
            findings.append(finding)
    return findings


def tally_of(claims: Sequence[Finding]) -> Iterator[str]:
    """Count the claims by their states, with the proven and the refuted first."""
    labels = [claim.statement.label.lower() for claim in claims]
    for label in dict.fromkeys(["proven", "refuted", *labels]):
        if label in labels:
            yield f"{labels.count(label)} {label.replace(', and was', ' after it was')}"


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
