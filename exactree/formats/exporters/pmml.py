"""A PMML 4.4 TreeModel. A node's first child has its test, and the second takes the rest."""

import re
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import quoteattr

from exactree.model.binary import binary_nodes
from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Leaf, Test, probabilities
from exactree.model.tree import Tree

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DEEPEST_INDENT = 40


def write(tree: Tree) -> str:
    features, target = tree.domain.features, "prediction"
    while target in tree.domain.by_name:
        target += "_"
    labels = tree.classes
    predicted = Feature(target, "categorical" if labels else "real", tuple(labels))
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4">',
        ' <Header><Application name="exactree"/></Header>',
        " <DataDictionary>",
        *(f"  {_data_field(feature)}" for feature in (*features, predicted)),
        " </DataDictionary>",
        f' <TreeModel functionName="{tree.task}" splitCharacteristic="binarySplit">',
        "  <MiningSchema>",
        *(f"   {_mining_field(feature)}" for feature in features),
        f"   {_element('MiningField', name=target, usageType='target')}",
        "  </MiningSchema>",
        *_nodes(tree, labels),
        " </TreeModel>",
        "</PMML>\n",
    ]
    return "\n".join(lines)


def _element(tag: str, inside: str = "", **attributes: Value | None) -> str:
    written = "".join(f" {key}={_quoted(v)}" for key, v in attributes.items() if v is not None)
    return f"<{tag}{written}>{inside}</{tag}>" if inside else f"<{tag}{written}/>"


def _quoted(value: Value | None) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if _NOT_IN_XML.search(text):
        raise InputError(f"XML cannot hold the control character in {quote(text)}")
    return quoteattr(text)


def _data_field(feature: Feature) -> str:
    if feature.is_numeric:
        # PMML's integers may have only 32 bits, and a double holds all of ours.
        ends = {"leftMargin": feature.min, "rightMargin": feature.max}
        bounded = feature.min is not None or feature.max is not None
        inside = _element("Interval", "", closure="closedClosed", **ends) if bounded else ""
        is_small = feature.type == "integer" and max(map(abs, feature.span)) < 2**31
        kind = "integer" if is_small else "double"
        return _element("DataField", inside, name=feature.name, optype="continuous", dataType=kind)
    values = [value for value in feature.values if value != feature.unseen_as]
    inside = "".join(_element("Value", value=value) for value in values)
    kind = _data_type(feature.values or [True])
    return _element("DataField", inside, name=feature.name, optype="categorical", dataType=kind)


def _data_type(values: Sequence[Value]) -> str:
    if isinstance(values[0], bool | str):
        return "string" if isinstance(values[0], str) else "boolean"
    return "integer" if all(isinstance(v, int) and abs(v) < 2**31 for v in values) else "double"


def _mining_field(feature: Feature) -> str:
    return _element(
        "MiningField",
        name=feature.name,
        missingValueTreatment=None if feature.missing else "returnInvalid",
        invalidValueTreatment=None if feature.unseen_as is None else "asIs",
    )


def _nodes(tree: Tree, labels: Sequence[Value]) -> Iterator[str]:
    nodes = binary_nodes(tree.nodes, tree.domain)
    stack: list[tuple[int | None, str, int]] = [(0, "<True/>", 2)]
    while stack:
        at, predicate, depth = stack.pop()
        indent = " " * min(depth, _DEEPEST_INDENT)
        if at is None:
            yield f"{indent}</Node>"
        elif isinstance(node := nodes[at], Leaf):
            yield indent + _element("Node", predicate + _shares(node, labels), score=node.label)
        else:
            yield f"{indent}<Node>{predicate}"
            stack += [(None, "", depth), (node.if_false, "<True/>", depth + 1)]
            stack.append((node.if_true, _predicate(node.test), depth + 1))


def _shares(leaf: Leaf, labels: Sequence[Value]) -> str:
    shares = probabilities(leaf, labels)
    if leaf.output().scores is None or min(shares, default=-1) < 0 or abs(sum(shares) - 1) > 1e-6:
        return ""
    counts = leaf.counts if leaf.counts and len(leaf.counts) == len(labels) else shares
    return "".join(
        _element("ScoreDistribution", value=label, recordCount=count, probability=share)
        for label, count, share in zip(labels, counts, shares, strict=True)
    )


def _predicate(test: Test) -> str:
    """A comparison with a missing value is unknown, which by default counts as false."""
    comparisons: list[tuple[str, Value | None]] = []
    if test.le is not None:
        comparisons.append(("lessOrEqual", test.le))
    elif not test.is_missing:
        comparisons += [("equal", v) for v in ((True,) if test.values is None else test.values)]
    if test.is_missing or test.missing_as:
        comparisons.append(("isMissing", None))
    simple = [
        _element("SimplePredicate", field=test.feature, operator=operator, value=value)
        for operator, value in comparisons
    ]
    if len(simple) < 2:
        return simple[0] if simple else "<False/>"
    return _element("CompoundPredicate", "".join(simple), booleanOperator="or")
