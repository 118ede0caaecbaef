"""Trees, tests and values in words."""

import json
from collections.abc import Iterator, Sequence

from exactree.model.domain import Domain
from exactree.model.feature import Feature
from exactree.model.nodes import Leaf, Node, Split, Test

# Past this the indent stops growing, so that a long chain prints in linear space.
_WIDEST_INDENT = 160
_MOST_NAMES = 20


def lines(nodes: Sequence[Node], domain: Domain) -> Iterator[str]:
    stack = [(0, "", "")]
    while stack:
        at, lead, indent = stack.pop()
        node = nodes[at]
        if isinstance(node, Leaf):
            yield f"{lead}→ {plain(list(node.scores or ()) if node.label is None else node.label)}"
            continue
        if isinstance(node, Split):
            yield f"{lead}{describe(node.test, domain.by_name[node.feature])}?"
            branches = ["yes", "no"]
        else:
            yield f"{lead}{plain(node.feature)}?"
            branches = [
                ", ".join([*map(plain, case.values), *["missing"] * case.is_missing])
                for case in node.cases
            ]
        if len(indent) > _WIDEST_INDENT:
            indent = "…" + indent[-_WIDEST_INDENT:]
        for place in reversed(range(len(branches))):
            fork, rail = ("└─", "   ") if place == len(branches) - 1 else ("├─", "│  ")
            lead = f"{indent}{fork} {branches[place]}: "
            stack.append((node.children[place], lead, indent + rail))


def column_types(features: Sequence[Feature]) -> Iterator[str]:
    """One line for each type, with the features that have it."""
    for kind in sorted({feature.type for feature in features}):
        names = [
            plain(feature.name) + " (with gaps)" * feature.missing
            for feature in features
            if feature.type == kind
        ]
        more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        yield f"{kind} columns: {', '.join(names[:_MOST_NAMES])}{more}"


def describe(test: Test, feature: Feature) -> str:
    name = plain(test.feature)
    if test.is_missing:
        return f"{name} is missing"
    if test.le is not None:
        name += f" ≤ {feature.written(test.le)}"
    elif test.values is not None:
        listed = ", ".join(map(plain, test.values))
        name += f" = {listed}" if len(test.values) == 1 else f" in {{{listed}}}"
    return f"{name} or missing" if test.missing_as else name


def plain(value: object) -> str:
    """Text as it is, unless it is empty or would move a terminal's cursor."""
    if isinstance(value, str) and value and value.isprintable():
        return value
    return json.dumps(value)


def condition(test: Test, outcome: bool, feature: Feature) -> str:
    """What holds on one side of a test."""
    name = plain(test.feature)
    if test.is_missing:
        return f"{name} is {'' if outcome else 'not '}missing"
    if outcome:
        text = describe(test._replace(missing_as=False), feature)
    elif test.le is not None:
        text = f"{name} > {feature.written(test.le)}"
    elif test.values is None:
        text = f"not {name}"
    else:
        listed = ", ".join(map(plain, test.values))
        text = f"{name} ≠ {listed}" if len(test.values) == 1 else f"{name} not in {{{listed}}}"
    return f"({text} or missing)" if feature.missing and test.missing_as == outcome else text


def leaf_text(leaf: Leaf) -> str:
    rows = leaf.rows if leaf.counts is None else sum(leaf.counts)
    if rows is None:
        return plain(leaf.label)
    amount = {0.0: "no rows", 1.0: "1 row"}.get(rows, f"{rows:.10g} rows")
    spread = "" if leaf.spread is None else f", spread {leaf.spread:.4g}"
    return f"{plain(leaf.label)} ({amount}{spread})"
