"""Two imported models seldom declare their inputs alike. These are the points that both take, with
a note of each thing that is left out."""

from dataclasses import replace

from exactree.formats.importers import parts
from exactree.formats.importers.steps.derived import Derived
from exactree.formats.importers.steps.folding import folded
from exactree.model.alignment import aligned, renamed
from exactree.model.errors import quote
from exactree.model.feature import Feature, json_type
from exactree.model.forest import Model, on_domain

_MOST_NAMED = 5


def on_common_domain(a: Model, b: Model) -> tuple[Model, Model, list[str]]:
    """Give the two models on the inputs that both take, with notes on what bears on comparing."""
    a, b, notes = _on_common_inputs(a, b)
    if a.task != b.task:
        notes.append("one model gives labels and the other numbers, so they can hardly agree")
    elif a.classes and set(a.classes).isdisjoint(b.classes):
        ours, theirs = (", ".join(map(quote, m.classes[:_MOST_NAMED])) for m in (a, b))
        notes.append(
            f"the models have no label in common: one gives {ours}, and the other {theirs}"
        )
    return a, b, notes


def _on_common_inputs(a: Model, b: Model) -> tuple[Model, Model, list[str]]:
    """Models that state their own domains, as tree files do, are only paired by name."""
    is_deployed, is_trained = (
        any(mark.items() <= model.meta.items() for model in (a, b))
        for mark in (parts.DEPLOYED, parts.TRAINED)
    )
    if not (is_deployed or is_trained) or a.domain.rows is not None or b.domain.rows is not None:
        return *aligned(a, b), []
    notes = []
    names: dict[str, str] = {}
    if is_deployed and (names := _by_position(b, a)):
        b = renamed(b, names)
    elif is_deployed and (names := _by_position(a, b)):
        a = renamed(a, names)
    if names:
        old, new = map(quote, next(iter(names.items())))
        notes.append(f"features without names were paired by position, so that {old} is {new}")
    a, b = aligned(a, b)
    a, b = _taking_what_it_ignores(a, b), _taking_what_it_ignores(b, a)
    pairs = [(f, b.domain.by_name[f.name]) for f in a.domain.features if f.name in b.domain.by_name]
    common = {f.name: _common(f, twin) for f, twin in pairs if f != twin}
    left_out = {
        "missing values": [f.name for f, twin in pairs if f.missing != twin.missing],
        "some values": [f.name for f, twin in pairs if _takes(f) != _takes(twin)],
    }
    for what, where in left_out.items():
        if where:
            cause = f"only one of the models takes {what} of {_listed(where)}"
            notes.append(f"{cause}, so those are left out")
    if relisted := [f.name for f, twin in pairs if _list_other_categories(f, twin)]:
        cause = f"the models list different categories of {_listed(relisted)}"
        notes.append(f"{cause}, and each takes one that it does not list as unseen")
    return _restated(a, common), _restated(b, common), notes


def _listed(names: list[str]) -> str:
    return ", ".join(map(quote, names[:_MOST_NAMED])) + (", …" if len(names) > _MOST_NAMED else "")


def _list_other_categories(ours: Feature, theirs: Feature) -> bool:
    are_open = ours.unseen_as is not None and theirs.unseen_as is not None
    return are_open and set(ours.values) != set(theirs.values)


def _taking_what_it_ignores(model: Model, other: Model) -> Model:
    """A model that takes any category of a column, and tests none, may not know of what type they
    are. It gets the other model's."""
    used = model.tested | model.domain.constrained

    def retyped(feature: Feature) -> Feature:
        twin = other.domain.by_name.get(feature.name, feature)
        if feature.unseen_as is None or feature.name in used or not twin.values:
            return feature
        if json_type(feature.values[0]) == json_type(twin.values[0]):
            return feature
        listed = [value for value in twin.values if value != twin.unseen_as]
        return parts.open_categories(feature.name, listed, feature.missing)

    features = tuple(map(retyped, model.domain.features))
    if features == model.domain.features:
        return model
    return on_domain(model, replace(model.domain, features=features))


def _by_position(model: Model, other: Model) -> dict[str, str]:
    """New names for a model's features, if it has only numbered ones."""
    ours, theirs = list(model.domain.by_name), list(other.domain.by_name)
    numbered = [f"x{at}" for at in range(len(theirs) + 1)]
    if ours == numbered[:-1] and set(ours).isdisjoint(theirs):
        return dict(zip(ours, theirs, strict=True))
    # PMML's converters count from 1, and leave out what no tree tests.
    from_one = dict(zip(numbered[1:], theirs, strict=True))
    if ours and set(ours) <= from_one.keys() and model.tested != other.tested:
        is_unnamed = theirs == numbered[:-1] or set(ours).isdisjoint(theirs)
        if is_unnamed and {from_one[name] for name in model.tested} == other.tested:
            return {name: from_one[name] for name in ours}
    return {}


def _takes(feature: Feature) -> object:
    if feature.unseen_as is not None:
        return "any category"
    return feature.type, frozenset(feature.values), feature.span


def _common(ours: Feature, theirs: Feature) -> Feature | None:
    """None if they have nothing in common, which is for the caller to refuse."""
    missing = ours.missing and theirs.missing
    if ours.is_numeric and theirs.is_numeric:
        lows, highs = ({f.min for f in (ours, theirs)}, {f.max for f in (ours, theirs)})
        low = max((end for end in lows if end is not None), default=None)
        high = min((end for end in highs if end is not None), default=None)
        both = replace(ours if ours.is_whole else theirs, min=low, max=high, missing=missing)
        return both if both.span[0] <= both.span[1] else None
    kinds = {json_type(f.values[0]) == "string" if f.values else False for f in (ours, theirs)}
    if len(kinds) > 1:
        return None
    if ours.unseen_as is not None and theirs.unseen_as is not None:
        known = (v for f in (ours, theirs) for v in f.values if v != f.unseen_as)
        return parts.open_categories(ours.name, list(dict.fromkeys(known)), missing)
    closed, other = sorted((ours, theirs), key=lambda f: f.is_numeric or f.unseen_as is not None)
    if closed.is_numeric or closed.unseen_as is not None:
        return None
    if closed.values and other.values and other.unseen_as is None:
        closed = replace(closed, values=tuple(v for v in closed.values if v in other.codes))
    return replace(closed, missing=missing) if closed.values or closed.type == "boolean" else None


def _restated(model: Model, common: dict[str, Feature | None]) -> Model:
    features = tuple(common.get(f.name) or f for f in model.domain.features)
    if features == model.domain.features:
        return model
    return folded(model, [Derived(feature.name) for feature in features], features)
