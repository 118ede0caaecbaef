"""A PMML 4.4 TreeModel. A node's first child has its test, and the second takes the rest."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from xml.etree.ElementTree import tostring
from xml.sax.saxutils import quoteattr

from exactree.formats.exporters.categories import forms_of, has_words
from exactree.formats.importers.pmml.spellings import bare_word, truth_as_number
from exactree.model.columns.spellings import gap_words, ignores_padding
from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Leaf, Test, probabilities
from exactree.model.tree import Tree
from exactree.model.views.binary import binary_nodes

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DEEPEST_INDENT = 40


def write(tree: Tree) -> str:
    features, labels, taken = tree.domain.features, tree.classes, set(tree.domain.by_name)
    target = _fresh("prediction", taken)
    predicted = Feature(target, "categorical" if labels else "real", tuple(labels))
    tested = [feature for feature in features if feature.name in tree.tested]
    truths = {f.name: _fresh(f"number({f.name})", taken) for f in tested if f.type == "boolean"}
    read = (replace(f, missing=f.missing or tree.domain.is_open) for f in tested if has_words(f))
    words = {f.name: f for f in read if ignores_padding(f) or gap_words(f)}
    readers = truths | {name: _fresh(f"word({name})", taken) for name in words}
    fields = [truth_as_number(new, old) for old, new in truths.items()]
    fields += [bare_word(readers[name], feature) for name, feature in words.items()]
    derived = [tostring(field, "unicode") for field in fields]
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4">',
        ' <Header><Application name="exactree"/></Header>',
        " <DataDictionary>",
        *(f"  {_data_field(f, f.name in truths, _gaps(f, tree))}" for f in features),
        f"  {_data_field(predicted, False, [])}",
        " </DataDictionary>",
        f' <TreeModel functionName="{tree.task}" splitCharacteristic="binarySplit">',
        "  <MiningSchema>",
        *(f"   {_mining_field(feature, tree, feature.name in words)}" for feature in features),
        f"   {_element('MiningField', name=target, usageType='target')}",
        "  </MiningSchema>",
        *[f"  {_element('LocalTransformations', ''.join(derived))}"] * bool(derived),
        *_nodes(tree, labels, readers),
        " </TreeModel>",
        "</PMML>\n",
    ]
    return "\n".join(lines)


def _fresh(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _gaps(feature: Feature, tree: Tree) -> list[str]:
    """PMML lists each spelling of a missing value, so these are the usual cases of each."""
    if feature.name not in tree.tested or not tree.domain.is_open:
        return []
    cases = (str.lower, str.upper, str.title, lambda word: word.replace("nan", "NaN"))
    return sorted({case(word) for word in gap_words(feature) for case in cases})


def _element(tag: str, inside: str = "", **attributes: Value | None) -> str:
    written = "".join(f" {key}={_quoted(v)}" for key, v in attributes.items() if v is not None)
    return f"<{tag}{written}>{inside}</{tag}>" if inside else f"<{tag}{written}/>"


def _quoted(value: Value | None) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if _NOT_IN_XML.search(text):
        raise InputError(f"XML cannot hold the control character in {quote(text)}")
    return quoteattr(text)


def _data_field(feature: Feature, is_read_as_text: bool, gaps: Sequence[str]) -> str:
    optype = "continuous" if feature.is_numeric else "categorical"
    if feature.is_numeric:
        ends = {"leftMargin": feature.min, "rightMargin": feature.max}
        bounded = feature.type != "date" and (feature.min is not None or feature.max is not None)
        inside = _element("Interval", "", closure="closedClosed", **ends) if bounded else ""
        # PMML's integers may have only 32 bits, and a double holds all of ours.
        is_small = feature.type == "integer" and max(map(abs, feature.span)) < 2**31
        kind = "date" if feature.type == "date" else "integer" if is_small else "double"
    else:
        values = [value for value in feature.values if value != feature.unseen_as]
        inside = "".join(_element("Value", value=value) for value in values)
        kind = "string" if is_read_as_text else _data_type(feature.values or [True])
    inside += "".join(_element("Value", value=word, property="missing") for word in gaps)
    return _element("DataField", inside, name=feature.name, optype=optype, dataType=kind)


def _data_type(values: Sequence[Value]) -> str:
    if isinstance(values[0], bool | str):
        return "string" if isinstance(values[0], str) else "boolean"
    return "integer" if all(isinstance(v, int) and abs(v) < 2**31 for v in values) else "double"


def _mining_field(feature: Feature, tree: Tree, may_be_padded: bool) -> str:
    is_open = tree.domain.is_open
    takes_any = may_be_padded or feature.unseen_as is not None or (is_open and feature.values)
    invalid = "asIs" if takes_any else None
    return _element(
        "MiningField",
        name=feature.name,
        missingValueTreatment=None if feature.missing or is_open else "returnInvalid",
        invalidValueTreatment="asMissing"
        if is_open and feature.name not in tree.tested
        else invalid,
    )


def _nodes(tree: Tree, labels: Sequence[Value], readers: Mapping[str, str]) -> Iterator[str]:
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
            stack.append((node.if_true, _predicate(node.test, tree, readers), depth + 1))


def _shares(leaf: Leaf, labels: Sequence[Value]) -> str:
    shares = probabilities(leaf, labels)
    if leaf.output().scores is None or min(shares, default=-1) < 0 or abs(sum(shares) - 1) > 1e-6:
        return ""
    counts = leaf.counts if leaf.counts and len(leaf.counts) == len(labels) else shares
    return "".join(
        _element("ScoreDistribution", value=label, recordCount=count, probability=share)
        for label, count, share in zip(labels, counts, shares, strict=True)
    )


def _predicate(test: Test, tree: Tree, readers: Mapping[str, str]) -> str:
    """A comparison with a missing value is unknown, which by default counts as false."""
    comparisons: list[tuple[str, Value | None]] = []
    feature, field = tree.domain.by_name[test.feature], readers.get(test.feature, test.feature)
    if test.le is not None:
        comparisons.append(("lessOrEqual", feature.written(test.le)))
    elif test.values is not None:
        comparisons += [("equal", value) for value in forms_of(test.values, feature)]
    elif not test.is_missing:
        comparisons.append(("greaterThan", 0.5))
    if test.is_missing or test.missing_as:
        comparisons.append(("isMissing", None))
    simple = [
        _element("SimplePredicate", field=field, operator=operator, value=value)
        for operator, value in comparisons
    ]
    if len(simple) < 2:
        return simple[0] if simple else "<False/>"
    return _element("CompoundPredicate", "".join(simple), booleanOperator="or")
