"""All that the web page shows of a job's result, so that the page words and rounds nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from exactree.problem.fit.results import FitResult
from exactree.problem.recourse.results import RecourseResult
from exactree.reporting import figures
from exactree.reporting.charts.chart import Chart
from exactree.reporting.charts.held_out import held_out_charts
from exactree.reporting.charts.leaves import leaf_charts
from exactree.reporting.handouts import Card, card_of
from exactree.reporting.results import Solved
from exactree.statements.fits import doubts_about
from exactree.statements.limits import positive_of
from exactree.statements.measures import measures_of
from exactree.statements.notices import Person, people_of
from exactree.statements.statement import Statement, Values

_MOST_MEASURES = 3  # the most telling, since the report has them all


@dataclass(frozen=True)
class Shown:
    """A result with many trees has a statement for each. A fit has its quality, then its proof.

    In a cell of `measures`, a second line holds a meaning or an interval. Their title is a caveat.
    """

    statements: Sequence[Statement]
    warnings: Sequence[str] = ()
    measures: Values | None = None
    charts: Sequence[Chart] = ()
    card: Card | None = None
    people: Sequence[Person] = ()


def shown_of(solved: Solved) -> Shown:
    result = solved.result
    statements = solved.statements() if hasattr(result, "statements") else []
    if isinstance(result, RecourseResult):
        return Shown(statements, people=list(people_of(result, solved.asked)))
    if not isinstance(result, FitResult) or result.tree is None:
        return Shown(statements)
    options = result.chosen or solved.asked.options or {}
    charts = [
        *held_out_charts(result.tree, result.estimate),
        *leaf_charts(result.tree, bool(options.get("set_aside"))),
    ]
    return Shown(statements, doubts_about(result), _measures(result), charts, card_of(result.tree))


def _measures(result: FitResult) -> Values | None:
    if result.tree is None or result.estimate is None:
        return None
    [comparison] = figures.comparisons(result.tree, result.estimate, [])
    headings, columns = zip(*comparison.columns, strict=True)
    rows = [
        [
            f"{title}\n{meaning}",
            *("\n".join(figures.figure(c, name)).strip() or "–" for c in columns),
        ]
        for name, title, meaning in measures_of(
            result.tree, result.chosen, positive_of(result.tree, {})
        )
        if figures.figure(columns[0], name)[0]
    ]
    return Values(comparison.caveat, ["", *headings], rows[:_MOST_MEASURES])
