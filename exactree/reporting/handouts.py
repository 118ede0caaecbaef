"""Pages that are handed to someone: a notice for each declined person, and a checklist's card."""

from collections.abc import Sequence
from dataclasses import dataclass

from exactree.model import outline
from exactree.model.errors import InputError
from exactree.model.table import Table
from exactree.model.tree import Tree
from exactree.problem.fit.results import FitResult
from exactree.problem.recourse.results import RecourseResult
from exactree.reporting.results import Solved
from exactree.reporting.templating import PAGES
from exactree.statements.notices import allowed_changes, people_of
from exactree.statements.words import exact


@dataclass(frozen=True)
class Card:
    """A checklist: the label `if_any` if one of its `conditions` holds, and else `if_none`."""

    conditions: Sequence[str]
    if_any: str
    if_none: str


def card_of(tree: Tree) -> Card | None:
    if not tree.classes or (tree.rules or {}).get("shape") != "checklist":
        return None
    if (found := outline.checklist(tree.nodes, tree.domain, tree.classes, tree.purpose)) is None:
        return None
    items, last = found
    conditions = [condition for condition, _ in items]
    return Card(conditions, outline.plain(items[0][1].label), outline.plain(last.label))


def handout_of(solved: Solved, row: int | None, references: Sequence[str] | None) -> str:
    """Write the HTML. A notice calls its person by their reference, or else by their row."""
    result, asked = solved.result, solved.asked
    if isinstance(result, FitResult) and result.tree and (card := card_of(result.tree)):
        performance, proof = solved.statements()
        template = PAGES.get_template("card.html")
        return template.render(card=card, performance=performance, proof=proof, names=asked.names)
    if not isinstance(result, RecourseResult):
        raise InputError("only a recourse and a fitted checklist have pages to hand out", "id")
    people = [p for p in people_of(result, asked) if p.is_declined and row in (None, p.row)]
    if not people:
        raise InputError("no notice is due: nobody was declined", "" if row is None else "row")
    return PAGES.get_template("notices.html").render(
        people=people,
        references=references,
        wanted=asked.label(result.label),
        allowed=allowed_changes(result, asked),
        names=asked.names,
        digest=solved.model,
    )


def references_in(table: Table, name: str) -> list[str]:
    """Give the cells of the column that names each person. A rounded number could name another."""
    cells = table.with_written([name]).split_off(name)[1].tolist()
    if any(isinstance(cell, float) for cell in cells):
        raise InputError("it holds fractions or very long numbers, which may have been rounded")
    return [exact(cell) for cell in cells]
