"""A PMML TreeModel, or a MiningModel of them, as JPMML evaluates it."""

from dataclasses import replace
from xml.etree.ElementTree import Element

from exactree.formats.importers import parts
from exactree.formats.importers.pmml.ensembles import read_ensemble
from exactree.formats.importers.pmml.fields import Fields, read_xml
from exactree.formats.importers.pmml.raw_inputs import on_raw_inputs
from exactree.formats.importers.pmml.trees import Trees
from exactree.formats.importers.pmml.vocabulary import require_known
from exactree.model.errors import InputError, quote
from exactree.model.forest import Model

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
        return parts.checked(model if fields.are_raw else on_raw_inputs(model, fields))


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
