"""Trees in the forms in which other programs take them."""

import json
from collections.abc import Callable
from typing import Any, Literal, get_args

from exactree.formats import expect
from exactree.formats.exporters import code, drawings, onnx, pmml, rules, sklearn, sql
from exactree.formats.models import as_model
from exactree.model.errors import InputError
from exactree.model.tree import Tree

FileFormat = Literal["json", "rules", "sql", "python", "c", "dot", "svg", "pmml", "onnx"]

_WRITERS: dict[str, Callable[[Tree], Any]] = {
    "rules": rules.write,
    "sql": sql.write,
    "python": code.write_python,
    "c": code.write_c,
    "dot": drawings.write_dot,
    "svg": drawings.write_svg,
    "pmml": pmml.write,
    "onnx": onnx.write,
    "sklearn": sklearn.build,
}


def export(model: Any, *, format: FileFormat | Literal["sklearn"] = "json") -> Any:
    """A tree as text; for `onnx`, as bytes; for `sklearn`, as a fitted estimator.

    `json` is the tree file, and is the one format that takes a forest too.
    """
    expect.choice(format, "format", (*get_args(FileFormat), "sklearn"))
    model = as_model(model)
    if format == "json":
        return json.dumps(model.to_dict()) + "\n"
    if not isinstance(model, Tree):
        raise InputError(f"{format} takes one tree; minimize turns this forest into one")
    return _WRITERS[format](model)
