"""One self-contained HTML page about a tree, for an auditor."""

from collections import Counter
from typing import Any

import jinja2
from pydantic import Field

from exactree import theory
from exactree.evaluation.evaluate import evaluate
from exactree.evaluation.results import TITLES, Evaluation
from exactree.formats.exporters import export
from exactree.formats.models import as_model
from exactree.model import outline
from exactree.model.document import constraint_to_dict
from exactree.model.errors import InputError
from exactree.model.table import Table, as_table
from exactree.model.tree import Tree
from exactree.problem.options import Settings
from exactree.problem.results import Facts
from exactree.reporting.claims import claim_of
from exactree.reporting.rules import rules_of
from exactree.theory.guarantees import GuaranteeOptions, training_intervals
from exactree.theory.labelled import Labelled, labelled

_INFLUENCE_SECONDS = 5
_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters["plain"] = outline.plain


class ReportOptions(Settings):
    target: str | None = Field(None, description="The column of the data that holds the labels.")
    group: str | None = Field(None, description="Also measure the rows of each of its values.")


class HtmlReport(Facts):
    html: str

    def __bytes__(self) -> bytes:
        return self.html.encode()

    def _repr_html_(self) -> str:
        return self.html


@ReportOptions.documents
def report(model: Any, *, certificate: Any = None, data: Any = None, **options: Any) -> HtmlReport:
    """Describe a tree: its picture and rules, what its certificate proves, and how it does on
    the rows of `data`, whose labels are in the column `target`, also by `group`."""
    settings, tree = ReportOptions.of(**options), as_model(model)
    target = settings.target
    if not isinstance(tree, Tree):
        raise InputError("expected a tree, not a forest; minimise it first", "model")
    if target is not None and data is None:
        raise InputError("needs data", "target")
    if settings.group is not None and target is None:
        raise InputError("needs a target", "group")
    rows = None if data is None else as_table(data, tree.domain.absent_is_missing)
    guarantees = confusion = evaluation = None
    if rows is not None and target is not None:
        evaluation = _evaluation(tree, rows, target, settings.group)
        rows, column = rows.split_off(target)
        if tree.task == "classification":
            training = labelled(tree, rows, column)
            guarantees = training_intervals(tree, training, rows, GuaranteeOptions().failure)
            confusion = _confusion(tree, training)
    page = _PAGES.get_template("page.html").render(
        tree=tree,
        picture=export(tree, format="svg"),
        claim=None if certificate is None else claim_of(certificate, tree),
        constraints=[constraint_to_dict(rule, tree.domain) for rule in tree.domain.constraints],
        rules=rules_of(tree, rows),
        rows=rows,
        guarantees=guarantees,
        confusion=confusion,
        evaluation=evaluation,
        titles=TITLES,
        labels=list(dict.fromkeys(label for pair in sorted(confusion or ()) for label in pair)),
        influences=_influences(tree, rows),
    )
    return HtmlReport(html=page)


def _evaluation(tree: Tree, rows: Table, target: str, group: str | None) -> Evaluation | str:
    """The result or, unless groups were asked for, the reason why there is none."""
    try:
        return evaluate(tree, rows, target=target, group=group)
    except InputError as error:
        if group is not None:
            raise
        return f"They are not shown: {error}."


def _confusion(tree: Tree, data: Labelled) -> Counter[tuple[Any, Any]]:
    """Rows by true and predicted label, both spelled as the tree spells them."""
    said = tree.predict_codes(data.rows.columns, data.rows.height).tolist()
    return Counter(zip((data.labels[at] for at in data.target), said, strict=True))


def _influences(tree: Tree, rows: Any) -> Any:
    """The result, or the reason why there is none."""
    try:
        result = theory.influence(tree, data=rows, time_limit=_INFLUENCE_SECONDS)
    except InputError as error:
        return f"They are not shown: {error}."
    return "They took too long to compute." if result.stopped_by else result.influences
