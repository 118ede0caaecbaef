"""Trees, tests and values in words."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from exactree.model.domain import Domain
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Leaf, Node, Observed, Split, Test
from exactree.model.views.purpose import Purpose

# Past this the indent stops growing, so that a long chain prints in linear space.
_WIDEST_INDENT = 160
_MOST_NAMES = 20
_FIGURE = re.compile(r"-?[0-9.]+|true|false")


def lines(
    nodes: Sequence[Node], domain: Domain, labels: Sequence[Value], purpose: Purpose
) -> Iterator[str]:
    stack = [(0, "", "")]
    while stack:
        at, lead, indent = stack.pop()
        node = nodes[at]
        if isinstance(node, Leaf):
            yield f"{lead}→ {leaf_text(node, labels, purpose)}"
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


def condition(test: Test, outcome: bool, feature: Feature, stands_alone: bool = False) -> str:
    """Say what holds on one side of a test. Among others, it needs brackets around an "or"."""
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
    if not (feature.missing and test.missing_as == outcome):
        return text
    return f"{text} or missing" if stands_alone else f"({text} or missing)"


def leaf_text(leaf: Leaf, labels: Sequence[Value], purpose: Purpose) -> str:
    label, about = leaf_parts(leaf, labels, purpose)
    return f"{label} ({', '.join(about)})" if about else label


def leaf_parts(leaf: Leaf, labels: Sequence[Value], purpose: Purpose) -> tuple[str, list[str]]:
    """Give a leaf's output and, as far as it records them, its rows and what they really had."""
    label = plain(list(leaf.scores or ()) if leaf.label is None else leaf.label)
    label = arm_text(leaf.label) if purpose.treatment else label
    rows = leaf.rows if leaf.counts is None else sum(leaf.counts)
    if rows is None:
        return output_text(label, purpose), []
    about, observed = [{0.0: "no rows", 1.0: "1 row"}.get(rows, f"{rows:.10g} rows")], leaf.observed
    if isinstance(leaf.label, float) and not labels:
        # Further digits would be noise.
        is_noisy = leaf.spread is None or leaf.spread > abs(leaf.label) * 1e-5
        label = (
            rounded(leaf.label, 7 if leaf.spread is not None else 4) if is_noisy and rows else label
        )
        about += _about_numbers(leaf, observed or Observed())
    elif observed and (effect := observed.effect):
        value, low, high = (rounded(number, 3) for number in effect[2:])
        about.append(f"{compared_arms(effect.of, effect.against)}: {value}, from {low} to {high}")
    elif rows and purpose.loss is None and leaf.label in labels:
        about += _about_labels(leaf, labels, purpose)
    return output_text(label, purpose), about


def output_text(label: str, purpose: Purpose) -> str:
    """Name what a leaf gives, where that is neither a label nor a mean."""
    name = {"poisson": "rate ", "survival": "hazard ratio "}.get(purpose.loss or "", "")
    return f"predicted {name}{label}" if name and purpose.is_taught else name + label


def _about_numbers(leaf: Leaf, observed: Observed) -> Iterator[str]:
    if observed.mean is not None:
        yield f"their mean {rounded(observed.mean, 7)}"
    if leaf.spread is not None:
        yield f"spread {rounded(leaf.spread, 4)}"
    if observed.total is not None and observed.exposure is not None:
        yield f"count {rounded(observed.total, 7)}, exposure {rounded(observed.exposure, 5)}"
    elif observed.total is not None:
        yield f"{rounded(observed.total, 7)} with the event"
    if observed.curve:
        halved = next((time for time, share in observed.curve if share <= 0.5), None)
        last, lasting = observed.curve[-1]
        yield (
            f"{_percent(lasting)} last beyond {rounded(last, 5)}"
            if halved is None
            else f"median {rounded(halved, 5)}"
        )


def _about_labels(leaf: Leaf, labels: Sequence[Value], purpose: Purpose) -> Iterator[str]:
    """Of two labels, every leaf gives the rate of the same one. Of more, it gives its own."""
    if len(leaf.counts or ()) != len(labels) or len(labels) < 2:
        return
    shown = leaf.label
    if purpose.positive in labels or len(labels) == 2:
        shown = purpose.positive if purpose.positive in labels else max(labels)
    at, counts = labels.index(shown), leaf.counts or ()
    predicted = (leaf.output().scores or counts)[at]
    has_other_scores = purpose.is_taught or purpose.is_weighted_by_class
    real = counts[at] / sum(counts) if has_other_scores else predicted
    if leaf.observed and leaf.observed.shares:
        real = leaf.observed.shares[at]
    yield f"{_percent(real)} {plain(shown)}"
    if purpose.is_taught and not purpose.is_weighted_by_class:
        yield f"predicted {_percent(predicted)}"


def _percent(share: float) -> str:
    return f"{rounded(100 * share, 3)}%"


def checklist(
    nodes: Sequence[Node], domain: Domain, labels: Sequence[Value], purpose: Purpose
) -> tuple[list[tuple[str, Leaf]], Leaf] | None:
    """Give each condition of a checklist with its leaf, and the leaf of the rows that meet none.

    It is None if the nodes are no such list.
    """
    items, node = [], nodes[0]
    positive = purpose.positive if purpose.positive in labels else max(labels)
    while isinstance(node, Split):
        ends = [
            isinstance(end := nodes[at], Leaf) and end.label == positive for at in node.children
        ]
        if not any(ends):
            return None
        leaf: Any = nodes[node.children[side := ends.index(True)]]
        # Whoever ticks the list must know where a gap goes, even if the fit met none.
        feature = replace(domain.by_name[node.feature], missing=True)
        items.append((condition(node.test, side == 0, feature, stands_alone=True), leaf))
        node = nodes[node.children[1 - side]]
    return (items, node) if items and isinstance(node, Leaf) else None


def checklist_lines(
    nodes: Sequence[Node], domain: Domain, labels: Sequence[Value], purpose: Purpose
) -> list[str] | None:
    if (found := checklist(nodes, domain, labels, purpose)) is None:
        return None
    items, last = found
    positive = plain(items[0][1].label)
    return [
        f"{positive} if any of these holds (a row counts under the first that it meets):",
        *(f"  [ ] {said} → {leaf_text(leaf, labels, purpose)}" for said, leaf in items),
        f"If none holds → {leaf_text(last, labels, purpose)}",
    ]


def arm_text(arm: Value | None) -> str:
    """An arm that is a number would read as a figure, so it is called an arm."""
    if isinstance(arm, str) and not _FIGURE.fullmatch(arm):
        return plain(arm)
    return f"arm {plain(arm).removesuffix('.0')}"


def compared_arms(of: Value, against: Value) -> str:
    return f"{arm_text(of)} against {arm_text(against)}"


def rounded(number: float, digits: int) -> str:
    """With that many significant digits, as 36880 and not as 3.688e+04."""
    return f"{float(f'{number:.{digits}g}'):.15g}"
