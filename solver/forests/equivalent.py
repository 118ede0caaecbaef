"""Do two models compute the same function?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from exactree.check.answers.equivalence import Comparison, Disagreement, disagreements
from exactree.check.answers.regions import Point, Space
from exactree.model.dataset import Dataset
from exactree.model.document import condition_to_dict
from exactree.model.domain import Domain
from exactree.model.errors import InputError, placed, quote
from exactree.model.forest import Model, on_domain
from exactree.model.tree import Tree
from exactree.problem.forests.common_domain import on_common_domain
from exactree.problem.forests.equivalent import Difference, EquivalentOptions, EquivalentResult
from exactree.problem.results import Conditions
from exactree.solver.forests.certifying import certified_comparison
from exactree.solver.forests.comparing import Comparing
from exactree.solver.inputs import (
    constrained,
    counted_rows,
    read_model,
    require_a_point,
    scoped,
)
from exactree.solver.runtime.run import Cancel, Run, Stopped
from exactree.solver.runtime.unprepared import unknown_if_unprepared

_MOST_WALKED_SIZE = 24


@EquivalentOptions.documents
@unknown_if_unprepared
def equivalent(
    a: Any, b: Any, *, data: Any = None, cancel: Cancel | None = None, **options: Any
) -> EquivalentResult:
    """Compare two trees or forests at every point of their domain.

    With `data`, also count the rows on which they differ.
    """
    settings = EquivalentOptions.of(**options)
    whole_output = settings.keep == "output"
    with Run(settings, cancel) as run:
        comparison, notes = comparison_of(a, b, data, settings)
        a, b, domain = comparison.a, comparison.b, comparison.a.domain
        rows, left_out = (None, 0) if data is None else counted_rows(domain, data, settings.missing)
        if domain.rows is not None and rows is None:
            rows = Dataset.rows_of(domain)
        differing = None
        point: Point | None = None
        if rows is not None:
            differing = comparison.differing_rows(rows.columns, rows.height)
            if len(differing):
                first = differing[0]
                point = {f.name: f.value_of(rows.columns[f.name][first]) for f in domain.features}
        listed: list[Difference] = []
        complete = domain.rows is not None and point is None
        comparing, engine = Comparing(comparison, settings.engine, run), "checker"
        with suppress(Stopped):
            if not complete and (point is None or settings.regions):
                space = Space(domain, run.poll)
                require_a_point(space)
                if point is None and not _is_for_the_checker(comparison, settings):
                    try:
                        point = comparing.counterexample()
                    finally:
                        engine = comparing.finder.engine
                    complete = point is None and comparing.stopped_by is None
                if engine == "checker" or (point is not None and settings.regions):
                    for found, region in _differences(a, b, space, whole_output, rows):
                        point = found.point if point is None else point
                        if len(listed) == settings.regions:
                            break
                        listed.append(region)
                    else:
                        complete = True
        result = EquivalentResult(
            answer="no" if point is not None else "yes" if complete else "unknown",
            counterexample=point,
            regions=listed,
            more_regions=not complete,
            differing_rows=None if differing is None else len(differing),
            keep=settings.keep,
            tolerance=settings.tolerance,
            conditions=Conditions(
                labels=sorted(a.classes),
                missing=settings.missing,
                constraints=settings.constraints or [],
                rows_left_out=left_out,
            ),
            notes=notes + ([] if complete else comparing.notes),
            engine=engine,
            seconds=run.seconds,
            stopped_by=run.stopped_by or comparing.stopped_by,
            statistics=None if engine == "checker" else run.tally.statistics(),
            scope="domain" if domain.rows is None else "data",
            splits=None,
        )
        return certified_comparison(result, comparison, run) if settings.certificate else result


def comparison_of(
    a: Any, b: Any, data: Any, settings: EquivalentOptions
) -> tuple[Comparison, list[str]]:
    """The two models on one domain, with notes on how that was found."""
    with placed("a"):
        a = read_model(a, settings, data)
    with placed("b"):
        b = read_model(b, settings, data)
    a, b, notes = on_common_domain(a, b)
    domain = _shared_domain(a.domain, b.domain, settings, data)
    return _comparison(on_domain(a, domain), on_domain(b, domain), settings), notes


def _comparison(a: Model, b: Model, settings: EquivalentOptions) -> Comparison:
    if settings.tolerance:
        labels = [{(isinstance(label, bool), label) for label in m.classes} for m in (a, b)]
        if a.task == "classification" and settings.keep != "output":
            raise InputError('it is for probabilities, which need keep "output"', "tolerance")
        if labels[0] != labels[1]:
            listed = (", ".join(map(quote, m.classes[:5])) or "none" for m in (a, b))
            cause = f"it needs models with the same labels, not {' against '.join(listed)}"
            raise InputError(cause, "tolerance")
        if settings.regions:
            raise InputError("regions are listed only with a tolerance of 0", "regions")
    return Comparison(a, b, settings.keep == "output", settings.tolerance)


def _is_for_the_checker(comparison: Comparison, settings: EquivalentOptions) -> bool:
    """It walks a tree beside any model quickly, and small forests sooner than kernels load."""
    a, b, _, tolerance = comparison
    has_a_tree = isinstance(a, Tree) or isinstance(b, Tree)
    is_small = a.size + b.size <= _MOST_WALKED_SIZE
    return settings.engine == "auto" and not tolerance and (has_a_tree or is_small)


def _shared_domain(a: Domain, b: Domain, settings: EquivalentOptions, data: Any) -> Domain:
    """The options' constraints and rows apply to both, so a model that has them agrees."""
    bare_a, bare_b = (replace(domain, constraints=(), rows=None) for domain in (a, b))
    bare = bare_a.joined(bare_b)
    extra = constrained(bare, settings.constraints).constraints
    if settings.scope == "data" and data is not None:
        columns = counted_rows(bare, data, settings.missing)[0].columns
        a.require_inside(columns)
        b.require_inside(columns)
        a, b = bare_a, bare_b
    shared = a.with_constraints(extra).joined(b.with_constraints(extra))
    return scoped(shared, settings.scope, data, settings.missing)


def _differences(
    a: Model, b: Model, space: Space, whole_output: bool, rows: Dataset | None
) -> Iterator[tuple[Disagreement, Difference]]:
    domain = space.domain
    for found in disagreements(a, b, space, whole_output):
        conditions = list(space.conditions_of(found.region))
        count = None
        if rows is not None:
            inside = np.ones(rows.height, np.bool_)
            for test, outcome in conditions:
                codes = rows.columns[test.feature]
                inside &= test.holds(domain.by_name[test.feature], codes) == outcome
            count = int(inside.sum())
        if count or domain.rows is None:
            where = [condition_to_dict(*condition, domain) for condition in conditions]
            yield found, Difference(where=where, a=found.a.label, b=found.b.label, rows=count)
