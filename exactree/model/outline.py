"""Trees, tests and values in words."""

import json
from collections.abc import Iterator, Sequence

from exactree.model.domain import Domain
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Leaf, Node, Split, Test

# Past this the indent stops growing, so that a long chain prints in linear space.
_WIDEST_INDENT = 160
_MOST_NAMES = 20


def lines(nodes: Sequence[Node], domain: Domain, labels: Sequence[Value]) -> Iterator[str]:
    stack = [(0, "", "")]
    while stack:
        at, lead, indent = stack.pop()
        node = nodes[at]
        if isinstance(node, Leaf):
            yield f"{lead}→ {leaf_text(node, labels)}"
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
    # A column that was left out is held as one that takes any value, whatever it had.
    kinds = {f.name: "unused" if f.is_withheld and f.missing else f.type for f in features}
    for kind in sorted(set(kinds.values())):
        names = [
            plain(feature.name) + (" (with gaps)" if feature.missing and kind != "unused" else "")
            for feature in features
            if kinds[feature.name] == kind
        ]
        more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        yield f"{kind} columns: {', '.join(names[:_MOST_NAMES])}{more}"


def describe(test: Test, feature: Feature) -> str:
    name = plain(test.feature)
    if test.is_missing:
        return f"{name} is missing"
    if test.le is not None:
        name += f" ≤ {feature.shown(test.le)}"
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
        text = f"{name} > {feature.shown(test.le)}"
    elif test.values is None:
        text = f"not {name}"
    else:
        listed = ", ".join(map(plain, test.values))
        text = f"{name} ≠ {listed}" if len(test.values) == 1 else f"{name} not in {{{listed}}}"
    return f"({text} or missing)" if feature.missing and test.missing_as == outcome else text


def leaf_text(leaf: Leaf, labels: Sequence[Value]) -> str:
    """Its label and, as far as it records them, its rows and their spread or the label's share."""
    label = plain(list(leaf.scores or ()) if leaf.label is None else leaf.label)
    rows = leaf.rows if leaf.counts is None else sum(leaf.counts)
    if rows is None:
        return label
    about = [{0.0: "no rows", 1.0: "1 row"}.get(rows, f"{rows:.10g} rows")]
    shares = leaf.output().scores or ()
    if leaf.spread is not None and isinstance(leaf.label, float):
        about.append(f"spread {rounded(leaf.spread, 4)}")
        if leaf.spread > abs(leaf.label) * 1e-5:  # further digits would be noise
            label = rounded(leaf.label, 7)
    elif rows and len(shares) == len(labels) > 1 and leaf.label in labels:
        about.append(f"{rounded(100 * shares[labels.index(leaf.label)], 3)}%")
    return f"{label} ({', '.join(about)})"


def rounded(number: float, digits: int) -> str:
    """With that many significant digits, as 36880 and not as 3.688e+04."""
    return f"{float(f'{number:.{digits}g}'):.15g}"
