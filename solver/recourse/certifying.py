"""The certificate of a table's advice: each row's first piece is the nearest, or there is none."""

from contextlib import suppress
from typing import Any

from exactree.check.certificates.certificate import FORMAT
from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.forests.nearest import Advising, Person
from exactree.polling import polled
from exactree.problem.recourse.columns import Lever
from exactree.problem.recourse.results import RecourseResult
from exactree.solver.certificates.boxes import (
    Cases,
    NotEmpty,
    attempted,
    cases_of,
    written_cases,
    written_domain,
)
from exactree.solver.recourse.setting import Setting
from exactree.solver.runtime.run import Run


def certified(result: RecourseResult, setting: Setting, run: Run) -> RecourseResult:
    """Add a certificate of the proven rows. A warning says which rows it leaves out, if any."""
    people = _proven_people(result, setting)
    certificate, reason = None, "no row's answer is proven"
    if people:
        certificate, reason = attempted(lambda: _certificate(people, setting, run), run)
    changes: dict[str, Any] = {"certificate": certificate, "seconds": run.seconds}
    if certificate is None:
        changes["stopped_by"] = run.stopped_by
        changes["warnings"] = [*result.warnings, f"there is no certificate, since {reason}"]
    elif (count := len(certificate["problem"]["people"])) < len(result.rows):
        warning = f"the certificate covers {count} of the {len(result.rows)} rows, which it names"
        changes["warnings"] = [*result.warnings, warning]
    return result.model_copy(update=changes)


def _proven_people(result: RecourseResult, setting: Setting) -> list[dict[str, Any]]:
    features, people = setting.cells.domain.by_name, []
    for place, codes in zip(setting.people.places, setting.codes.tolist(), strict=True):
        notice = result.rows[place]
        if notice.status not in ("optimal", "infeasible"):
            continue
        row = {n: features[n].value_of(code) for n, code in zip(setting.names, codes, strict=True)}
        changes = notice.advice[0].changes if notice.advice else {}
        is_hopeless = notice.status == "infeasible"
        people.append(
            {"number": int(place) + 1, "row": row, "changes": None if is_hopeless else changes}
        )
    return people


def _certificate(people: list[dict[str, Any]], setting: Setting, run: Run) -> dict[str, Any]:
    levers = (lever for lever in setting.levers if lever.action is not None)
    problem = {
        "question": "recourse",
        "model": setting.model.to_dict(),
        "domain": written_domain(setting.cells.domain),
        "label": setting.label,
        **setting.options.model_dump(include={"cutoff", "norm", "max_changes"}),
        "scale": setting.scale,
        "actions": {lever.feature.name: _action(lever) for lever in levers},
        "relations": [[setting.names[at] for at in pair] for pair in setting.relations],
        "people": people,
    }
    advising = Advising(problem, setting.model)
    kept, related, parts = list[dict[str, Any]](), list[int](), list[Cases]()
    for written, person in polled(zip(people, advising.people, strict=True), 1):
        if found := _cases_for(person, advising, run):
            if found[1]:
                related.append(len(kept))
            kept.append(written)
            parts += found[0]
    if not kept:
        raise NotEmpty
    return {
        "format": FORMAT,
        "problem": problem | {"people": kept},
        "tree": None,
        "value": "yes",
        "lower_bound": None,
        "evidence": {"kind": "boxes", "related": related, "cases": written_cases(parts, run)},
    }


def _cases_for(person: Person, advising: Advising, run: Run) -> tuple[list[Cases], bool] | None:
    """Give a person's cases, and whether they need the relations, which take a finer grid."""
    for keeps_relations in (False, True) if advising.has_relations else (False,):
        with suppress(NotEmpty, Rejected):
            return cases_of(advising.regions_of(person, keeps_relations), run), keeps_relations
    return None


def _action(lever: Lever) -> dict[str, Any]:
    """Write a column's action, with what the data says of its values."""
    assert lever.action is not None
    listed = {"to": list(map(lever.feature.value_of, lever.listed.tolist()))}
    if lever.feature.type == "categorical":
        return listed
    if lever.span is None:
        return {"to": []}
    written = lever.action.model_dump(exclude={"to"}, exclude_defaults=True)
    written |= {"min": lever.span[0], "max": lever.span[1], "decimals": lever.decimals.places}
    if lever.decimals.are_rounded:
        written["is_noisy"] = True
    return written if lever.action.to is None else written | listed
