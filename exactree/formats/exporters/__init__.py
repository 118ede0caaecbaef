"""Trees in the forms in which other programs take them."""

import hashlib
import json
import pkgutil
from dataclasses import replace
from typing import Any, Literal, get_args

from exactree.formats import expect
from exactree.formats.exporters import sql
from exactree.formats.exporters.remarks import with_remark
from exactree.formats.exporters.sql import Dialect
from exactree.formats.models import as_model
from exactree.model.columns.codes import label_position
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree

__all__ = ["Dialect", "FileFormat", "Returns", "digest_of", "export"]

FileFormat = Literal["json", "rules", "sql", "python", "c", "dot", "svg", "pmml", "onnx"]
Returns = Literal["label", "probability", "leaf"]

# Each is imported when it is needed, so that a command starts soon.
_WRITERS = {
    "rules": "rules:write",
    "python": "python:write",
    "c": "c:write",
    "dot": "drawings:write_dot",
    "svg": "drawings:write_svg",
    "pmml": "pmml:write",
    "onnx": "onnx:write",
    "sklearn": "sklearn:build",
}


def export(
    model: Any,
    *,
    format: FileFormat | Literal["sklearn"] = "json",
    returns: Returns = "label",
    positive: Value | None = None,
    dialect: Dialect = "standard",
) -> Any:
    """A tree as text; for `onnx`, as bytes; for `sklearn`, as a fitted estimator.

    `json` is the tree file, and is the one format that takes a forest too. The export `returns`
    the label, the leaf's position in `nodes`, or the probability of the label `positive`, which
    by default is the last of the sorted labels. `dialect` is for `sql`.
    """
    expect.choice(format, "format", (*get_args(FileFormat), "sklearn"))
    expect.choice(returns, "returns", get_args(Returns))
    if expect.choice(dialect, "dialect", get_args(Dialect)) != "standard" and format != "sql":
        raise InputError("only the format sql has dialects", "dialect")
    if positive is not None and returns != "probability":
        raise InputError('it is used only where returns is "probability"', "positive")
    model = as_model(model)
    if format == "json" and returns == "label":
        return json.dumps(model.to_dict()) + "\n"
    if not isinstance(model, Tree):
        subject = format if returns == "label" else f"returning the {returns}"
        raise InputError(f"{subject} takes one tree; minimize turns this forest into one")
    tree = _returning(model, returns, positive)
    if format == "json":
        return export(tree)
    _require_readable(tree, format)
    if format == "sql":
        written = sql.write(tree, dialect)
    else:
        written = pkgutil.resolve_name(f"{__name__}.{_WRITERS[format]}")(tree)
    return with_remark(written, format, model.purpose, returns)


def digest_of(model: Any) -> str:
    """Give the SHA-256 of a model's tree file, by which reports and jobs name the model."""
    return hashlib.sha256(export(model).encode()).hexdigest()


def _require_readable(tree: Tree, format: str) -> None:
    """Refuse an export that would read a tested column in another way than the tree does."""
    takes_text = format in ("sql", "python", "pmml")
    for name in sorted(tree.tested) if format not in ("rules", "dot", "svg") else ():
        unit, order, _, words = tree.domain.by_name[name].reading
        if unit:
            how, cure = f"in the unit {unit}", "plain numbers"
        elif order and takes_text:
            how, cure = "as dates that are not like 2024-01-31", "true dates, or dates like that"
        elif words and takes_text:
            how, cure = f"with {quote(words[0])} as a gap", "empty cells in that word's place"
        else:
            continue
        cause = f"the tree reads it {how}, which the {format} export cannot; fit it on {cure}"
        raise InputError(cause, f"column {quote(name)}")


def _returning(tree: Tree, returns: Returns, positive: Value | None) -> Tree:
    """For a probability or a leaf, the regression tree that predicts it."""
    leaves = {at: node for at, node in enumerate(tree.nodes) if isinstance(node, Leaf)}
    if returns == "leaf":
        leaves = {at: Leaf(at) for at in leaves}
    elif returns == "probability":
        shares = tree.shares()[:, label_position(tree.classes, positive)].tolist()
        leaves = {at: Leaf(shares[at]) for at in leaves}
    elif "link" in tree.meta and tree.task == "classification":  # its scores are a forest's totals
        shares = tree.shares().tolist()
        leaves = {at: leaf._replace(scores=tuple(shares[at])) for at, leaf in leaves.items()}
    nodes = tuple(leaves.get(at, node) for at, node in enumerate(tree.nodes))
    return (
        replace(tree, nodes=nodes) if returns == "label" else Tree(tree.domain, nodes, "regression")
    )
