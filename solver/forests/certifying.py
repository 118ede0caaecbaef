"""The certificate of an answer of `prove`, `equivalent` or `explain`."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, TypeVar

from exactree.check.answers.equivalence import Comparison
from exactree.check.certificates.certificate import FORMAT
from exactree.check.certificates.forests.certificate import subject_of
from exactree.check.certificates.forests.nearest import Advising
from exactree.check.certificates.forests.regions import regions_of
from exactree.model.feature import Value
from exactree.model.forest import trees_of
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.differences import Differences
from exactree.problem.forests.equivalent import EquivalentResult
from exactree.problem.forests.explain import ExplainResult
from exactree.problem.forests.prove import Point, ProveResult
from exactree.solver.certificates.boxes import attempted, cases_of, written_cases, written_domain
from exactree.solver.forests.subject import Subject
from exactree.solver.runtime.run import Run

A = TypeVar("A", ProveResult, EquivalentResult)
R = TypeVar("R", ProveResult, EquivalentResult, ExplainResult)


def certified_proof(result: ProveResult, subject: Subject, run: Run) -> ProveResult:
    def parts() -> tuple[dict[str, Any], dict[str, Any]]:
        problem = {"question": "prove", **_subject_of(subject)}
        problem |= {"claim": result.claim, "keep": result.keep}
        if result.counterexample is not None:
            points = [result.counterexample, *filter(None, [result.versus])]
            return problem, {"kind": "point", "points": points}
        return problem, _evidence(problem, [], run)

    return _certified(result, parts, run)


def certified_comparison(
    result: EquivalentResult, comparison: Comparison, run: Run
) -> EquivalentResult:
    def parts() -> tuple[dict[str, Any], dict[str, Any]]:
        a, b, _, tolerance = comparison
        problem = {"question": "equivalent", "a": a.to_dict(), "b": b.to_dict()}
        problem |= {"keep": result.keep, "tolerance": tolerance}  # type: ignore[dict-item]
        if result.counterexample is not None:
            return problem, {"kind": "point", "points": [result.counterexample]}
        if result.engine == "checker":
            return problem, {"kind": "walk"}
        pairs = [(at, at) for at in range(len(trees_of(a)))]
        if a != b:
            pairs = Differences(comparison, Cells([a, b], a.domain, run.poll_late)).pairs
        return problem, _evidence(problem, pairs, run)

    return _certified(result, parts, run)


def certified_explanation(
    result: ExplainResult, subject: Subject, points: list[Point], label: Value | None, run: Run
) -> ExplainResult:
    """Certify the counterfactual. `points` has the row, and the counterfactual if there is one."""

    def write() -> dict[str, Any]:
        row, changes = points[0], None
        if len(points) > 1:
            changes = {name: new for name, new in points[1].items() if new != row[name]}
        problem = {"question": "explain", **_subject_of(subject), "row": row, "changes": changes}
        problem |= {"label": label, **result.model_dump(include={"fixed", "norm", "scale"})}
        advising = Advising(problem, subject.model)
        [person] = advising.people
        cases = written_cases(cases_of(advising.regions(()), run), run)
        return {
            "format": FORMAT,
            "problem": problem,
            "tree": None,
            "value": None if changes is None else str(person.distance),
            "lower_bound": "infinity" if changes is None else str(advising.bound_of(person)),
            "evidence": {"kind": "boxes", "related": [], "cases": cases},
        }

    if result.status in ("optimal", "infeasible"):
        return _with_certificate(result, write, run)
    note = "there is no certificate, since the nearest counterfactual is not proven"
    return result.model_copy(update={"notes": [note]})


def _subject_of(subject: Subject) -> dict[str, Any]:
    domain, categories = subject.narrowing.domain, subject.narrowing.categories
    return {
        "model": subject.model.to_dict(),
        "domain": written_domain(domain),
        "categories": {
            name: [domain.by_name[name].values[code] for code in codes]
            for name, codes in categories.items()
        },
    }


def _evidence(problem: dict[str, Any], pairs: Sequence[Any], run: Run) -> dict[str, Any]:
    regions = chain.from_iterable(map(regions_of, subject_of(problem).questions(pairs)))
    listed = list(map(list, pairs))
    if parts := cases_of(regions, run):
        return {"kind": "boxes", "pairs": listed, "cases": written_cases(parts, run)}
    return {"kind": "pairing", "pairs": listed, "refutations": []}


def _certified(result: A, parts: Callable[[], tuple[Any, Any]], run: Run) -> A:
    def write() -> dict[str, Any]:
        problem, evidence = parts()
        claims = {"tree": None, "value": result.answer, "lower_bound": None}
        return {"format": FORMAT, "problem": problem, **claims, "evidence": evidence}

    return result if result.answer == "unknown" else _with_certificate(result, write, run)


def _with_certificate(result: R, write: Callable[[], dict[str, Any]], run: Run) -> R:
    """Add the certificate. The answer stands without one, and `notes` then says why."""
    certificate, reason = attempted(write, run)
    changes: dict[str, Any] = {"certificate": certificate, "seconds": run.seconds}
    if certificate is None:
        note = f"there is no certificate of this answer, since {reason}"
        changes |= {"stopped_by": run.stopped_by, "notes": [*result.notes, note]}
    return result.model_copy(update=changes)
