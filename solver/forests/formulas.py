"""`prove`, `equivalent` and `explain` as formulas, and a solution as a checked point."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from exactree.check.answers.claims import broken_at, read_claim
from exactree.claims import Change, Claim
from exactree.encodings.forests.choice import ChoiceEncoding
from exactree.encodings.formula import Assignment, Formula
from exactree.model.errors import InputError
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.claims import OnePoint, TwoPoints
from exactree.problem.forests.differences import Differences
from exactree.problem.forests.equivalent import EquivalentOptions
from exactree.problem.forests.explain import ExplainOptions
from exactree.problem.forests.prove import ProveOptions
from exactree.problem.forests.query import Atoms, Hunt, Query
from exactree.solver.forests.equivalent import comparison_of
from exactree.solver.forests.explain import Explaining, explain
from exactree.solver.forests.prove import cells_for, statement_of
from exactree.solver.forests.subject import Subject
from exactree.solver.runtime.run import Run, Stopped

Facts = dict[str, Any]

_INCUMBENT_SECONDS = 2.0
_SPURIOUS = (
    "its point is no answer by the model's own arithmetic; if the solver is right, the point lies "
    "within the margin that the formula leaves for rounding, which the engines search on past"
)


class _Way(NamedTuple):
    """`checked` gives what a point of the hunt shows, or None if it is spurious."""

    hunt: Hunt
    checked: Callable[[Atoms], Facts | None]


def build(formula: Formula, header: dict[str, Any]) -> Callable[[Assignment], Facts]:
    """Fill the formula, and give the function that checks a solution of it."""
    options = header["options"]
    kind, ways_of = _QUESTIONS[
        "versus" if "versus" in header else "row" if "row" in options else "claim"
    ]
    settings = kind.of(**options)
    try:
        with Run(settings) as run:
            ways = [way for way in ways_of(header, settings, run) if _is_open(way.hunt)]
    except Stopped:
        raise InputError(f"the formula would pass the {run.stopped_by} limit") from None
    encoding = ChoiceEncoding(formula, [way.hunt for way in ways])

    def checked(holds: Assignment) -> Facts:
        at, point = encoding.decode(holds)
        is_within = all(
            atoms >> atom & 1 for atoms, atom in zip(ways[at].hunt.within, point, strict=True)
        )
        if not is_within or (facts := ways[at].checked(point)) is None:
            raise InputError(_SPURIOUS)
        return facts

    return checked


def _is_open(hunt: Hunt) -> bool:
    return all(hunt.within) and not hunt.query.is_out_of_reach


def _anywhere(query: Query) -> Hunt:
    return Hunt(query, query.within, [0] * len(query.grid))


def _ways_to_break(header: dict[str, Any], options: ProveOptions, run: Run) -> Iterator[_Way]:
    subject = Subject(header["model"], header.get("data"), options)
    parts = read_claim(options.claim, subject.model, options.keep == "output")
    cells = cells_for(parts, subject, run)

    def checked(claim: Claim, statement: OnePoint | TwoPoints, atoms: Atoms) -> Facts | None:
        sides = [cells.columns([cells.plain_codes(side)]) for side in statement.points(atoms)]
        if not broken_at(claim, subject.model, sides[0], sides[1], 1)[0]:
            return None
        point, versus = (subject.checked(columns)[0] for columns in sides)
        second = {"versus": versus} if isinstance(claim, Change) else {}
        return {"answer": "no", "counterexample": point, **second}

    for part in parts:
        statement = statement_of(part, subject, cells)
        for query in statement.queries():
            yield _Way(_anywhere(query), partial(checked, part, statement))


def _ways_to_differ(header: dict[str, Any], options: EquivalentOptions, run: Run) -> Iterator[_Way]:
    comparison, _ = comparison_of(header["model"], header["versus"], header.get("data"), options)
    domain = comparison.a.domain
    cells = Cells([comparison.a, comparison.b], domain, run.poll)

    def checked(atoms: Atoms) -> Facts | None:
        columns = cells.columns([cells.plain_codes(atoms)])
        if domain.broken_rules(columns, 1).any() or not len(comparison.differing_rows(columns, 1)):
            return None
        point = {f.name: f.value_of(columns[f.name][0]) for f in domain.features}
        return {"answer": "no", "counterexample": point}

    for query in Differences(comparison, cells).queries():
        yield _Way(_anywhere(query), checked)


def _ways_to_change(header: dict[str, Any], options: ExplainOptions, run: Run) -> Iterator[_Way]:
    """Adds `distance` to the header: one that suffices, which a short search finds."""
    if options.norm == "linf":
        raise InputError("no formula states linf, which the engines find by bisection", "norm")
    model, data = header["model"], header.get("data")
    if "distance" not in header:
        brief = header["options"] | {"time_limit": min(options.time_limit, _INCUMBENT_SECONDS)}
        header["distance"] = explain(model, data=data, **brief).distance
    if not isinstance(header["distance"], float | None):
        raise InputError("expected a number", "distance")
    explaining = Explaining(Subject(model, data, options), options, run)
    for hunt in explaining.hunts(header["distance"]):
        yield _Way(hunt, explaining.facts_of)


_QUESTIONS: dict[str, tuple[Any, Callable[..., Iterator[_Way]]]] = {
    "claim": (ProveOptions, _ways_to_break),
    "versus": (EquivalentOptions, _ways_to_differ),
    "row": (ExplainOptions, _ways_to_change),
}
