"""The certificate of an answer of `prove` or `equivalent`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from exactree.check.answers.equivalence import Comparison
from exactree.check.certificates.certificate import FORMAT
from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.forests.certificate import subject_of
from exactree.check.certificates.forests.ways import open_ways
from exactree.model.document import model_to_dict
from exactree.model.errors import InputError
from exactree.model.forest import trees_of
from exactree.polling import polling
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.differences import Differences
from exactree.problem.forests.equivalent import EquivalentResult
from exactree.problem.forests.prove import ProveResult
from exactree.solver.certificates.refute import refutation
from exactree.solver.certificates.shortfall import BY_LIMIT
from exactree.solver.forests.subject import Subject
from exactree.solver.runtime.run import Run, Stopped

R = TypeVar("R", ProveResult, EquivalentResult)
_OUT_OF_REACH = "the pairing of the trees does not settle it, and SAT found no proof"


def certified_proof(result: ProveResult, subject: Subject, run: Run) -> ProveResult:
    def parts() -> tuple[dict[str, Any], dict[str, Any] | None]:
        domain, categories = subject.narrowing.domain, subject.narrowing.categories
        written = model_to_dict(domain, "classification", None, {}, {})
        written.setdefault("constraints", [])
        problem = {
            "question": "prove",
            "model": subject.model.to_dict(),
            "claim": result.claim,
            "keep": result.keep,
            "domain": {k: written[k] for k in ("features", "constraints", "rows") if k in written},
            "categories": {
                n: [domain.by_name[n].values[c] for c in cs] for n, cs in categories.items()
            },
        }
        if result.counterexample is not None:
            points = [result.counterexample, *filter(None, [result.versus])]
            return problem, {"kind": "point", "points": points}
        return problem, _evidence(problem, [], run)

    return _certified(result, parts, run)


def certified_comparison(
    result: EquivalentResult, comparison: Comparison, run: Run
) -> EquivalentResult:
    def parts() -> tuple[dict[str, Any], dict[str, Any] | None]:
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


def _evidence(problem: dict[str, Any], pairs: Sequence[Any], run: Run) -> dict[str, Any] | None:
    evidence = {"kind": "pairing", "pairs": list(map(list, pairs)), "refutations": []}
    if not any(map(open_ways, subject_of(problem).questions(pairs))):
        return evidence
    refuted = refutation("solve_ways", (problem, pairs), run)
    return refuted and evidence | refuted


def _certified(result: R, parts: Callable[[], tuple[Any, Any]], run: Run) -> R:
    """The answer stands whether or not a certificate comes of it. `stopped_by` names the limit that
    came before one did."""
    if result.answer == "unknown":
        return result
    evidence, reason = None, _OUT_OF_REACH
    try:
        with suppress(Stopped), polling(run.poll_late):
            problem, evidence = parts()
    except (InputError, Rejected) as error:
        reason = f"its problem cannot be written down ({error})"
    changes: dict[str, Any] = {"seconds": run.seconds}
    if evidence is None:
        reason = BY_LIMIT[run.stopped_by] if run.stopped_by else reason
        changes["stopped_by"] = run.stopped_by
        changes["notes"] = [
            *result.notes,
            f"there is no certificate of this answer, since {reason}",
        ]
    else:
        claims = {"tree": None, "value": result.answer, "lower_bound": None}
        changes["certificate"] = {
            "format": FORMAT,
            "problem": problem,
            **claims,
            "evidence": evidence,
        }
    return result.model_copy(update=changes)
