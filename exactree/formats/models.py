"""A model from whatever form the user has it in. The format is recognised from the content."""

import importlib
import os
import re
from typing import Any

from exactree.formats import strict_json, tree_file, ubjson
from exactree.formats.files import decode, read_with
from exactree.formats.notation import parse_notation
from exactree.model.columns.arrays import has_rounded_integers, require_known_gaps
from exactree.model.errors import InputError, quote
from exactree.model.forest import Model
from exactree.model.tree import Tree

_PICKLE = re.compile(rb"\x80[\x02-\x05]|c(copy_reg|copyreg|sklearn|xgboost|lightgbm)[\w.]*\n\w+\n")
_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"\x78\x01", b"\x78\x9c", b"\x78\xda", b"\xfd7zXZ")
_JSON_AFTER_A_PREAMBLE = re.compile(r'\s*(```|//|#)[^\n]*\n\s*\{\s*"')
# Possessive, or a long run of spaces takes quadratic time.
_FILE_NAME = re.compile(r"\s*+[^(),\n]*\.[A-Za-z]{2,7}\s*|\s*[.~]*/[^(),\n]++\s*")
_NOTATION = re.compile(r"\s*+[^\s(),]*+\s*+(\(|$)")
_XGBOOST_DUMP = re.compile(r'\s*+(booster\[0\]:|0:(\[|leaf=)|\[?\s*+"?\s*+\{\s*+\\?"nodeid)')
# After a mark in later versions, three numbers and then room for more.
_OLD_XGBOOST = re.compile(rb"binf|.{4}..\0\0..\0\0.{20}\0{100}", re.DOTALL)
_SAVE_MODEL = 'in XGBoost, write the model with save_model("model.json")'
_LIGHTGBM_TEXT = re.compile(r"\s*tree\s+version=")


# The estimators of the first two descend from scikit-learn's.
_LIBRARIES = ("xgboost", "lightgbm", "catboost", "sklearn")


def _importer(name: str) -> Any:
    """Each is imported when it is needed, so that a command starts soon."""
    return importlib.import_module(f"exactree.formats.importers.{name}")


def load(path: str | os.PathLike[str]) -> Model:
    """Read the tree or forest in a file."""
    return read_with(parse, path)


def parse(text: str | bytes) -> Model:
    """Read a tree file, the notation, or a model of XGBoost, LightGBM, CatBoost, ONNX or PMML."""
    if not isinstance(text, str):
        content = bytes(text)
        if _PICKLE.match(content):
            advice = "load it yourself and pass the estimator, or save it as JSON, ONNX or PMML"
            raise InputError(f"a pickle can run code, so none is read; {advice}")
        if content.startswith(b"PAR1") or (content.startswith(b"PK") and b"xl/workbook" in content):
            raise _no_model("a table")
        if content.startswith(_COMPRESSED):
            raise InputError("the file is compressed; unpack it first")
        if content.startswith(b"CBM1"):
            advice = 'write the model with save_model("model.json", format="json", pool=pool)'
            raise InputError(f"CatBoost's binary format is not read; in CatBoost, {advice}")
        if _OLD_XGBOOST.match(content):
            raise InputError(f"XGBoost's old binary format is not read; {_SAVE_MODEL}")
        if ubjson.is_ubjson(content):
            return _importer("xgboost").from_document(ubjson.loads(content))
        if content.startswith(b"\x08"):  # the first field of an ONNX model is its version
            return _importer("onnx").from_bytes(content)
        text = decode(content)
    text = text.removeprefix("\ufeff")
    if not text.strip():
        raise InputError("the model is empty")
    if _XGBOOST_DUMP.match(text):
        raise InputError(f"a dump of XGBoost lacks the base score and objective; {_SAVE_MODEL}")
    if "\0" in text:
        raise _no_model("a binary file of another kind")
    if re.match(r"\s*<(!doctype html|html)\b", text, re.IGNORECASE):
        raise _no_model("a web page")
    if text.lstrip().startswith(("{", "[")) or _JSON_AFTER_A_PREAMBLE.match(text):
        return _from_document(strict_json.loads(text))
    if re.match(r"\s*<[?!\w]", text) and text.rstrip()[-1] != ")":
        return _importer("pmml").from_text(text)
    if _LIGHTGBM_TEXT.match(text):
        return _importer("lightgbm").from_text(text)
    if _FILE_NAME.fullmatch(text):  # it would pass for one leaf with that label
        raise InputError(f"expected a model, not the name of a file, {quote(text.strip())}")
    try:
        return parse_notation(text)
    except InputError:
        if _NOTATION.match(text) and not _is_table(text):
            raise
        raise _no_model("a table" if _is_table(text) else "other text") from None


def _is_table(text: str) -> bool:
    lines = [re.sub(r'"[^"]*+"', "", line) for line in text.strip().split("\n", 3)[:3]]
    counts = ({line.count(sign) for line in lines} for sign in ",;\t|")
    is_even = len(lines) > 1 and any(len(count) == 1 and count != {0} for count in counts)
    is_closed = lines[:1] and lines[0].count("(") == lines[0].count(")")
    return bool(is_even and is_closed) or "@relation" in text[:10_000].lower()


def _no_model(what: str) -> InputError:
    accepted = "a tree file, the notation p(1,0), XGBoost's JSON or UBJSON, LightGBM's text or JSON"
    return InputError(
        f"this is {what}, not a model; a model is {accepted}, CatBoost's JSON, ONNX or PMML"
    )


def as_model(model: Any, data: Any = None) -> Model:
    """From a model of ours, a JSON document, a file's content, or another library's object.

    `data` has rows as the library would be given them, since their types bear on its answers.
    """
    imported = _imported(model, data)
    require_known_gaps(imported.domain, data)
    if has_rounded_integers(imported.domain, data):
        return _importer("pipelines").on_float32(imported)
    return imported


def _imported(model: Any, data: Any) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, dict):
        return _from_document(model)
    if isinstance(model, str | bytes | bytearray):
        return parse(model if isinstance(model, str) else bytes(model))
    if isinstance(model, os.PathLike):
        raise InputError("expected a model, not a path; exactree.load reads a file")
    _importer("wrappers").require_own_predictions(model)
    if isinstance(getattr(model, "tree_", None), Tree) or not hasattr(model, "fit"):
        return _from_object(model)
    return _importer("pipelines").from_object(model, _from_object, data)


def _from_object(model: Any) -> Model:
    if isinstance(getattr(model, "tree_", None), Tree):  # an estimator of ours
        return model.tree_
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    for library in _LIBRARIES:
        if library in libraries:
            return _importer(library).from_object(model)
    if type(model).__name__ == "ModelProto":
        return _importer("onnx").from_bytes(model.SerializeToString())
    raise InputError(f"expected a model, not {type(model).__name__}")


def _from_document(document: Any) -> Model:
    if isinstance(document, dict) and "format" not in document:
        if "learner" in document:
            return _importer("xgboost").from_document(document)
        if "features_info" in document:
            return _importer("catboost").from_document(document)
        if "tree_info" in document:
            return _importer("lightgbm").from_document(document)
    if not isinstance(document, dict) or document.keys().isdisjoint(("format", "nodes", "trees")):
        raise _no_model("JSON of another kind")
    if str(document.get("format")).startswith("exactree-certificate"):
        raise _no_model("a certificate")
    return tree_file.from_dict(document)
