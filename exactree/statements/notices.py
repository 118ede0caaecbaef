"""What `recourse` shows of a table of people, and of each of them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from exactree.model.outline import plain
from exactree.statements.explanations import DISTANCES
from exactree.statements.inputs import cutoff_words
from exactree.statements.statement import Asked, Statement, Values, said, unanswered
from exactree.statements.words import counted, exact, listed, number, percent, sentence, stop_of

_DIRECTIONS = {"up": "may only rise", "down": "may only fall", "any": "may change"}


@dataclass(frozen=True)
class Person:
    """One person's answer in words. `row` counts from 1, and `caveat` says what is missing."""

    row: int
    outcome: str
    is_declined: bool
    reasons: list[str]
    advice: list[str]
    caveat: str


def people_of(result: Any, asked: Asked) -> Iterator[Person]:
    for row, notice in enumerate(result.rows, 1):
        if notice.label is None:
            caveat = sentence(f"not answered: {notice.error or 'a limit came first'}")
            yield Person(row, "", False, [], [], caveat)
            continue
        caveat = ""
        if notice.status == "infeasible":
            caveat = f"No allowed change gives {asked.label(result.label)}."
        elif not notice.is_complete:
            caveat = sentence(f"the search is unfinished: {notice.error or 'a limit came first'}")
        advice = list(map(_advice, notice.advice))
        reasons, is_declined = list(map(str, notice.reasons)), notice.label != result.label
        yield Person(row, asked.label(notice.label), is_declined, reasons, advice, caveat)


def _advice(piece: Any) -> str:
    """Word a piece of advice. A result of an earlier release lacks the person's own values."""
    changes = []
    for name, new in piece.printed.items():
        own = f" from {exact(piece.before[name])}" if name in piece.before else ""
        changes.append(f"{plain(name)}{own} to {exact(new)}")
    return f"Change {listed(changes)}"


def of_notices(result: Any, asked: Asked) -> list[Statement]:
    if result.label is None:
        return [unanswered(result)]
    wanted, people = asked.label(result.label), asked.name("rows", "the table")
    read = [row for row in result.rows if row.label is not None]
    statuses = Counter(row.status for row in read if row.label != result.label)
    headline = f"{statuses.total():,} of the {counted(len(read), 'person', 'people')} of {people} "
    headline += f"{'does' if statuses.total() == 1 else 'do'} not get {wanted}."
    details = said(
        f"There is advice for {statuses['optimal'] + statuses['feasible']:,} of them, and no "
        f"allowed change helps {result.without_recourse:,}.",
        statuses["unknown"] and f"The search did not settle {statuses['unknown']:,}.",
        len(read) < len(result.rows)
        and f"{counted(len(result.rows) - len(read), 'row')} could not be answered.",
        result.stopped_by and f"{stop_of(result.stopped_by)} before all were finished.",
    )
    conditions = [*allowed_changes(result, asked), f"The distance is {DISTANCES[result.norm]}."]
    notes = [sentence(warning) for warning in result.warnings]
    values = [_groups(result, wanted)] if result.groups else []
    if result.status == "optimal":
        return [Statement("proven", "Proven nearest", headline, details, conditions, notes, values)]
    return [Statement("open", "Unfinished", headline, details, conditions, notes, values)]


def allowed_changes(result: Any, asked: Asked) -> list[str]:
    """List what the advice had to keep to, which is also what "no allowed change" is about."""
    actions, most = asked.option("actions"), asked.option("max_changes")
    fixed = listed([plain(name) for name in result.fixed])
    pairs = [f"{plain(a)} stays at most {plain(b)}." for a, b in asked.option("relations") or ()]
    population = asked.name("data", asked.name("rows", "the data"))
    return said(
        asked.options is None and "Only the changes that the options of its run allowed.",
        *(_action(name, action) for name, action in (actions or {}).items()),
        f"These cannot change: {fixed}." if fixed else "No column is fixed.",
        most is not None and f"One piece of advice changes at most {counted(most, 'column')}.",
        *pairs,
        asked.option("constraints") and "The constraints that its run was given are kept.",
        f"A new value lies within the range of {population}, and has no more decimals.",
        actions and "A missing value is filled in only where a column may change without limits.",
        result.cutoff is not None and cutoff_words(result.label, result.cutoff, asked),
    )


def _action(name: str, action: str | Mapping[str, Any]) -> str:
    parts: Any = {"direction": action} if isinstance(action, str) else action
    words = said(
        f"{plain(name)} {_DIRECTIONS[parts.get('direction', 'any')]}",
        parts.get("to") is not None and f"only to {' or '.join(map(plain, parts['to']))}",
        parts.get("most") is not None and f"by at most {number(parts['most'], 12)}",
        parts.get("step") is not None and f"in steps of {number(parts['step'], 12)}",
    )
    return ", ".join(words) + "."


def _groups(result: Any, wanted: str) -> Values:
    def of(part: int, whole: int) -> str:
        return f"{part:,}\n({percent(part / whole)})" if whole else "0"

    head = [plain(result.group), "People", f"Not {wanted}", "Of those, no way out"]
    rows = [
        [
            exact(each.group),
            f"{each.rows - each.unread:,}",
            of(each.declined, each.rows - each.unread),
            of(each.without_recourse, each.declined),
            "–" if each.median_distance is None else number(each.median_distance, 3),
        ]
        for each in result.groups
    ]
    return Values(f"Each group of {plain(result.group)}", [*head, "Median distance"], rows)
