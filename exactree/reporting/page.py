"""One self-contained HTML page about a tree or a forest, for a reviewer."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from exactree import theory
from exactree.evaluation.results import Evaluation
from exactree.formats.exporters import digest_of, export
from exactree.formats.models import as_model
from exactree.model.columns.codes import label_position
from exactree.model.document import constraint_to_dict
from exactree.model.errors import InputError, placed
from exactree.model.forest import Model, trees_of
from exactree.model.nodes import Leaf
from exactree.model.outline import arm_text
from exactree.model.table import Table, as_table
from exactree.model.tree import Tree
from exactree.model.views.purpose import Purpose
from exactree.problem.fit.results import FitResult
from exactree.problem.options import Settings
from exactree.problem.recourse.results import RecourseResult
from exactree.problem.results import Facts
from exactree.reporting import figures, jobs
from exactree.reporting.charts.held_out import held_out_charts
from exactree.reporting.charts.leaves import leaf_charts
from exactree.reporting.charts.outline import label_text, outline_of
from exactree.reporting.claims import claim_of
from exactree.reporting.findings import approximation_in, claims_of, finding_of, tally_of
from exactree.reporting.rechecks import rechecks_of
from exactree.reporting.results import read_results
from exactree.reporting.rules import rules_of
from exactree.reporting.samples import Sample
from exactree.reporting.templating import PAGES
from exactree.statements.limits import tightened_limits
from exactree.statements.measures import has_probabilities, measures_of
from exactree.statements.words import stop_of
from exactree.theory.guarantees import GuaranteeOptions, Interval, training_intervals
from exactree.theory.labelled import labelled

_INFLUENCE_SECONDS = 5
_MOST_DRAWN_LEAVES = 128
_WIDEST_GUARANTEE = 0.5  # one that leaves more of the shares open tells a reviewer too little
PAGES.filters["figure"] = figures.figure
PAGES.globals["label_text"] = label_text


class ReportOptions(Settings):
    target: str | None = Field(None, description="The column of the data that holds the labels.")
    group: str | None = Field(None, description="Also measure the rows of each of its values.")
    weight_column: str | None = Field(
        None, description="The column with each row's weight. Default: that of the fit's result."
    )
    names: dict[Literal["model", "data", "held_out", "original"], str] = Field(
        {},
        description="What to call the model, the data, the held_out rows, and the original that "
        "a tree was made from. The command gives the names of its files.",
    )


class HtmlReport(Facts):
    html: str

    def __bytes__(self) -> bytes:
        return self.html.encode()

    def _repr_html_(self) -> str:
        return self.html


@ReportOptions.documents
def report(
    model: Any,
    *,
    results: Any = None,
    certificate: Any = None,
    data: Any = None,
    held_out: Any = None,
    **options: Any,
) -> HtmlReport:
    """Describe a model: what the solver's `results` and a `certificate` say of it, and how it does
    on the rows of `data` and `held_out`, whose labels are in the column `target`."""
    settings, model = (
        ReportOptions.of(**options),
        as_model(model, held_out if data is None else data),
    )
    if settings.target is not None and data is None and held_out is None:
        raise InputError("needs data", "target")
    for name in ("group", "weight_column"):
        if getattr(settings, name) is not None and settings.target is None:
            raise InputError("needs a target", name)
    if certificate is not None and not isinstance(model, Tree):
        raise InputError("is about a tree, and the model is a forest", "certificate")
    solved = read_results(results)
    makers = [each for each in solved if not each.is_a_claim]
    findings = [finding_of(each, model, settings.names.get("original")) for each in makers]
    fit = next((each for each in makers if isinstance(each.result, FitResult)), None)
    estimate = fit and fit.result.estimate
    fitted_under = next(
        (e.options for e in makers if not isinstance(e.result, RecourseResult)), None
    )
    asked = None if fitted_under is None else fitted_under.model_dump()
    positive = _positive(model, fitted_under)
    samples = _samples(model, {"held_out": held_out, "data": data}, settings, fitted_under)
    claims = claims_of([e for e in solved if e.is_a_claim], model, samples[-1] if samples else None)
    original = settings.names.get("original", "the model that it was made from")
    page = PAGES.get_template("page.html").render(
        **_about_the_model(model),
        predicts=jobs.prediction_words(
            model, {k: v for e in solved for k, v in e.asked.outcomes.items()}
        ),
        **(_about_a_tree(model, samples, fitted_under) if isinstance(model, Tree) else {}),
        settings=settings,
        samples=samples,
        measured=[sample for sample in samples if isinstance(sample.evaluation, Evaluation)],
        positive=positive,
        measures=measures_of(
            model, asked, arm_text(positive) if Purpose.of(model.meta).treatment else positive
        ),
        approximation=approximation_in(model, original),
        findings=findings,
        of_the_tree=[
            f
            for f, each in zip(findings, makers, strict=True)
            if not isinstance(each.result, RecourseResult)
        ],
        certified=claim_of(certificate, model, data) if certificate is not None else None,
        claims=claims,
        tally=", ".join(tally_of(claims)),
        performance=fit and fit.statements()[0],
        charts=list(held_out_charts(model, estimate)) if isinstance(model, Tree) else [],
        comparisons=list(figures.comparisons(model, estimate, samples)),
        calibration=figures.calibration(estimate, samples) if _has_shares(model) else None,
    )
    return HtmlReport(html=page)


def _positive(model: Model, options: Any) -> Any:
    """The label that calibration and the groups' rates are about."""
    labels, named = sorted(model.classes), getattr(options, "positive", None)
    if named is None and (recorded := Purpose.of(model.meta).positive) in labels:
        named = recorded
    return labels[label_position(labels, named)] if labels else None


def _samples(
    model: Model, tables: dict[Any, Any], settings: ReportOptions, fitted_under: Any
) -> list[Sample]:
    samples = []
    for argument, given in tables.items():
        if given is not None:
            with placed(argument):
                table = as_table(given, model.domain.absent_is_missing)
            name = settings.names.get(argument, "a table")
            reading = _read_as_in_the_fit(fitted_under, table)
            reading |= settings.model_dump(exclude={"names"}, exclude_none=True)
            target, positive = reading.pop("target", None), _positive(model, fitted_under)
            sample = Sample(argument, name, table, model, target, positive=positive, **reading)
            if not getattr(fitted_under, "missing", True):
                sample = sample.without_gaps()
            samples.append(sample.without_rows_set_aside(getattr(fitted_under, "set_aside", None)))
    return samples


def _read_as_in_the_fit(options: Any, table: Table) -> dict[str, Any]:
    """Give the fit's weights and chances of each arm, unless the table lacks their column."""
    given = {name: getattr(options, name, None) for name in ("weight_column", "propensity")}
    return {k: v for k, v in given.items() if not isinstance(v, str) or v in table.headers}


def _has_shares(model: Model) -> bool:
    if not has_probabilities(model):
        return False
    leaves = (node for node in trees_of(model)[0].nodes if isinstance(node, Leaf))
    return not isinstance(model, Tree) or any(leaf.output().scores for leaf in leaves)


def _about_the_model(model: Model) -> dict[str, Any]:
    # A booster's first "tree" is the score from which it starts.
    members = trees_of(model)
    if getattr(model, "combine", None) == "sum" and not members[0].size:
        members = members[1:]
    nodes = (node for tree in members for node in tree.nodes)
    return {
        "model": model,
        "purpose": Purpose.of(model.meta),
        "leaf_figure": jobs.leaf_words(model),
        "is_tree": isinstance(model, Tree),
        "members": members,
        "tests": Counter(node.feature for node in nodes if not isinstance(node, Leaf)),
        "digest": digest_of(model),
        "constraints": [constraint_to_dict(c, model.domain) for c in model.domain.constraints],
    }


def _about_a_tree(tree: Tree, samples: Sequence[Sample], fitted_under: Any) -> dict[str, Any]:
    seen = next((sample for sample in samples if sample.argument == "data"), None)
    return {
        "rules": rules_of(tree),
        "outline": outline_of(tree),
        "diagram": export(tree, format="svg") if tree.leaves <= _MOST_DRAWN_LEAVES else None,
        "supports": [np.bincount(sample.reached, minlength=len(tree.nodes)) for sample in samples],
        "guarantees": _guarantees(tree, seen) if seen else {},
        "rechecks": rechecks_of(tree, fitted_under, samples),
        "tightenings": tightened_limits(tree),
        "leaf_charts": list(leaf_charts(tree, bool(getattr(fitted_under, "set_aside", None)))),
        "influences": _influences(tree, seen),
    }


def _guarantees(tree: Tree, sample: Sample) -> dict[int, Interval]:
    """Give the guarantees of the leaves for which the bound says something."""
    if sample.target is None or tree.task != "classification":
        return {}
    if tree.purpose.treatment or sample.weight_column is not None:
        return {}  # the bound is about the plain shares of labels
    rows, column = sample.table.split_off(sample.target)
    try:
        found = training_intervals(
            tree, labelled(tree, rows, column), rows, GuaranteeOptions().failure
        )
    except InputError:
        return {}  # the bound needs every feature, and a target in every row
    return {at: each for at, each in found.items() if each.high - each.low <= _WIDEST_GUARANTEE}


def _influences(tree: Tree, sample: Sample | None) -> Any:
    """Give each feature's influence, or the reason why there is none."""
    try:
        result = theory.influence(tree, data=sample and sample.table, time_limit=_INFLUENCE_SECONDS)
    except InputError as error:
        return f"Influences are not shown: {error}."
    if result.stopped_by:
        return f"{stop_of(result.stopped_by)} before the influences were computed."
    return {row.feature: row.influence for row in result.influences}
