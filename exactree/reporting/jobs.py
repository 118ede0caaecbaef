"""The job that a model was fitted for, which decides what the report says first."""

from collections.abc import Mapping

from exactree.model.forest import Model
from exactree.model.outline import plain
from exactree.model.views.purpose import Purpose
from exactree.statements.statement import Asked

_PREDICTS = {
    "poisson": "a rate: the count to expect for each unit of exposure",
    "survival": "a hazard ratio: the risk of the event, over that of all the training rows",
}
_OF_A_LEAF = {
    "poisson": "the count of the leaf's rows for each unit of their exposure",
    "survival": "the events of the leaf's rows, over those to expect at the whole table's risk",
}


def prediction_words(model: Model, outcomes: Mapping[str, str]) -> str:
    """Say what the model gives for a row, with any names that its labels were given."""
    purpose = Purpose.of(model.meta)
    if not model.classes:
        return _PREDICTS.get(purpose.loss or "", "a number")
    names = {
        plain(each): Asked(outcomes=outcomes).label(each) for each in sorted(model.classes)[:10]
    }
    labels = ", ".join(own if own == name else f"{own} ({name})" for own, name in names.items())
    if len(model.classes) > 10:
        labels += ", …"
    if purpose.treatment:
        return f"the arm of {plain(purpose.treatment)} to give, which is one of {labels}"
    return f"one of {labels}"


def leaf_words(model: Model) -> str:
    """Say what the figure beside each leaf is."""
    purpose = Purpose.of(model.meta)
    if purpose.treatment:
        return "the estimated difference in mean outcome between the two arms that it names"
    if model.classes:
        return "the share of the leaf's rows that have its label"
    return _OF_A_LEAF.get(purpose.loss or "", "the mean target of the leaf's rows")
