"""A model on derived and treated fields, as one on the values that a row has."""

from dataclasses import replace

from exactree.formats.importers.pmml.fields import Fields
from exactree.formats.importers.steps.derived import Derived, as_values, gaps_of
from exactree.formats.importers.steps.folding import folded
from exactree.formats.importers.steps.rules import rules_for
from exactree.model.domain import Condition, Never
from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature
from exactree.model.forest import Model, on_domain
from exactree.model.nodes import Test


def on_raw_inputs(model: Model, fields: Fields) -> Model:
    """Where the trees take no gap in a field, the values that would give one leave the domain."""
    inner = dict(model.domain.by_name)
    raw = {name: fields.inputs[name].raw or inner[name] for name in inner if name in fields.inputs}
    columns = {name: fields.column(name) for name in inner}
    constraints = list(model.domain.constraints)
    for name, column in columns.items():
        if not inner[name].missing and column.source and _needs_a_rule(column, raw[column.source]):
            inner[name] = replace(inner[name], missing=True)
            constraints.append(Never((Condition(Test(name, is_missing=True), True),)))
    domain = replace(model.domain, features=tuple(inner.values()), constraints=tuple(constraints))
    model = folded(on_domain(model, domain), list(columns.values()), list(raw.values()))
    for name, column in columns.items():
        source = model.domain.by_name.get(column.source or "")
        if not inner[name].missing and source and _leaves_gaps(inner[name], column, source):
            cause = "some numbers make it missing, and then the trees have no prediction"
            raise InputError(cause, f"field {quote(name)}")
    return model


def _needs_a_rule(column: Derived, raw: Feature) -> bool:
    """Folding cannot drop a value of a boolean. Nor may it drop one of text that takes unseen
    values: a dropped word would pass for unseen, and without those " p" would pass for "p"."""
    if raw.type != "boolean" and not isinstance(raw.unseen_as, str):
        return False
    values = (*raw.values, *column.listed) if raw.values else (False, True)
    return bool(gaps_of(column.of(as_values(values))).any())


def _leaves_gaps(inner: Feature, column: Derived, raw: Feature) -> bool:
    """Folding cannot drop a single number either, unless all that it may be are listed."""
    if raw.is_numeric:
        return rules_for([Test(inner.name, is_missing=True)], inner, column, raw) != [False]
    return raw.unseen_as is not None and bool(gaps_of(column.of(as_values(column.listed))).any())
