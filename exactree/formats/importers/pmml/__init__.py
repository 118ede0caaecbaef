"""A PMML TreeModel, or a MiningModel of them, as JPMML evaluates it."""

from dataclasses import replace

from exactree.formats.importers import parts
from exactree.formats.importers.pmml.ensembles import read_ensemble
from exactree.formats.importers.pmml.fields import Fields, read_xml
from exactree.formats.importers.pmml.trees import Trees
from exactree.formats.importers.steps.folding import folded
from exactree.model.errors import InputError, quote
from exactree.model.forest import Model

_NOT_MODELS = ("Header", "MiningBuildTask", "DataDictionary", "TransformationDictionary")


def from_text(text: str) -> Model:
    with parts.reading("PMML"):
        root = read_xml(text)
        models = [child for child in root if child.tag not in (*_NOT_MODELS, "Extension")]
        if root.tag != "PMML" or not models:
            raise InputError("the XML holds no PMML model")
        if (element := models[0]).tag not in ("TreeModel", "MiningModel"):
            cause = "only a TreeModel or a MiningModel of trees"
            raise InputError(f"a {quote(element.tag)} is not supported, {cause}")
        fields = Fields(root, element)
        trees = Trees(element, fields)
        model: Model
        if element.tag == "TreeModel":
            model = trees.alone()
        else:
            model = read_ensemble(element, trees)
            model = replace(model, meta={**model.meta, **parts.DEPLOYED})
        if fields.derived:
            columns = [fields.column(name) for name in model.domain.by_name]
            model = folded(model, columns, [model.domain.by_name[n] for n in fields.inputs])
        return parts.checked(model)
