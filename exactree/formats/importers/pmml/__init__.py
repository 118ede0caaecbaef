"""A PMML TreeModel, or a MiningModel of them, as JPMML evaluates it."""

from dataclasses import replace
from xml.etree.ElementTree import Element

from exactree.formats.importers import parts
from exactree.formats.importers.pmml.ensembles import read_ensemble
from exactree.formats.importers.pmml.fields import Fields, read_xml
from exactree.formats.importers.pmml.trees import Trees
from exactree.formats.importers.pmml.vocabulary import require_known
from exactree.formats.importers.steps.derived import Derived, as_values, gaps_of
from exactree.formats.importers.steps.folding import folded
from exactree.formats.importers.steps.rules import rules_for
from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature
from exactree.model.forest import Model
from exactree.model.nodes import Test

_NOT_MODELS = ("Header", "MiningBuildTask", "DataDictionary", "TransformationDictionary")


def from_text(text: str) -> Model:
    with parts.reading("PMML"):
        root = read_xml(text)
        element = _first_scorable(root)
        require_known(element)
        fields = Fields(root, element)
        trees = Trees(element, fields)
        model: Model
        if element.tag == "TreeModel":
            model = trees.alone()
        else:
            model = read_ensemble(element, trees)
            model = replace(model, meta={**model.meta, **parts.DEPLOYED})
        return parts.checked(model if fields.are_raw else _on_raw_inputs(model, fields))


def _first_scorable(root: Element) -> Element:
    models = [child for child in root if child.tag not in (*_NOT_MODELS, "Extension")]
    if root.tag != "PMML" or not models:
        raise InputError("the XML holds no PMML model")
    scorable = [model for model in models if model.get("isScorable") not in ("false", "0")]
    if not scorable:
        raise InputError('each of its models has isScorable="false"')
    if scorable[0].tag not in ("TreeModel", "MiningModel"):
        cause = "only a TreeModel or a MiningModel of trees"
        raise InputError(f"a {quote(scorable[0].tag)} is not supported, {cause}")
    return scorable[0]


def _on_raw_inputs(model: Model, fields: Fields) -> Model:
    inner = model.domain.by_name
    raw = {name: fields.inputs[name].raw or inner[name] for name in inner if name in fields.inputs}
    model = folded(model, [fields.column(name) for name in inner], list(raw.values()))
    for name in (name for name, feature in inner.items() if not feature.missing):
        column = fields.column(name)
        source = model.domain.by_name.get(column.source or "")
        if source is not None and _may_be_missing(inner[name], column, source):
            cause = "some values make it missing, and then the trees have no prediction"
            raise InputError(cause, f"field {quote(name)}")
    return model


def _may_be_missing(inner: Feature, column: Derived, raw: Feature) -> bool:
    """Folding takes such values out of the domain. But it cannot take out a single number, and a
    category that it takes out would pass for an unseen one."""
    if raw.is_numeric:
        return rules_for([Test(inner.name, is_missing=True)], inner, column, raw) != [False]
    return raw.unseen_as is not None and bool(gaps_of(column.of(as_values(column.listed))).any())
