"""For each person of a table, the reasons for a decision, and advice that would change it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from exactree.formats.models import as_model
from exactree.model.columns.arrays import require_known_gaps
from exactree.model.columns.codes import require_scalars
from exactree.model.errors import placed, quote
from exactree.model.feature import Value
from exactree.model.table import Table, as_row, as_table
from exactree.polling import poll
from exactree.problem.options import as_plain
from exactree.problem.recourse.options import RecourseOptions
from exactree.problem.recourse.results import RecourseResult
from exactree.solver import kernels
from exactree.solver.recourse.certifying import certified
from exactree.solver.recourse.desk import Desk
from exactree.solver.recourse.notices import Notices
from exactree.solver.recourse.setting import Setting
from exactree.solver.runtime.progress import OnProgress
from exactree.solver.runtime.run import Cancel, Run, Stopped
from exactree.solver.runtime.unprepared import unknown_if_unprepared


@RecourseOptions.documents
@unknown_if_unprepared
def recourse(
    model: Any,
    rows: Any,
    *,
    data: Any = None,
    progress: OnProgress | None = None,
    cancel: Cancel | None = None,
    **options: Any,
) -> RecourseResult:
    """Give each row ranked reasons and the nearest advice, or prove that no allowed change helps.

    `data` is the population, by default `rows`. It gives ranges, categories, decimals and scales.
    For `progress`, `incumbent` counts the rows, and `lower_bound` those that are finished.
    """
    settings = RecourseOptions.of(**as_plain(options))
    with Run(settings, cancel) as run:
        model = as_model(model, rows)
        with placed("rows"):
            table = as_table(_as_rows(rows), model.domain.absent_is_missing)
        with placed("data"):
            require_known_gaps(model.domain, data)
            population = None if data is None else as_table(data, model.domain.absent_is_missing)
        setting = Setting(model, table, population, settings, poll)
        notices = Notices(setting, table.height, _groups(table, settings.group))
        run.end_preparation()
        with suppress(Stopped):
            try:
                _advise(setting, notices, run, progress)
            except MemoryError:
                run.halt("memory")
        result = notices.result(run)
        return certified(result, setting, run) if settings.certificate else result


def _advise(setting: Setting, notices: Notices, run: Run, progress: OnProgress | None) -> None:
    if not notices.declined:
        return
    setting.cells.poll = run.poll
    kernels.load("recourse", run)
    from exactree.solver.recourse.adviser import Adviser

    Desk(Adviser(setting, run), notices, run, progress).work()


def _as_rows(rows: Any) -> Any:
    """Take one person, as a dict of values or a series, for a table of one row."""
    is_one = isinstance(rows, Mapping) or getattr(rows, "ndim", 2) == 1
    if (
        is_one
        and hasattr(rows, "items")
        and all(cell is None or np.isscalar(cell) for _, cell in rows.items())
    ):
        return [as_row(rows)]
    return rows


def _groups(table: Table, name: str | None) -> list[Value | None] | None:
    if name is None:
        return None
    with placed("group"):
        column = table.split_off(name)[1]
        require_scalars(column.astype(object), f"column {quote(name)}")
    return [None if cell != cell else cell for cell in column.tolist()]
