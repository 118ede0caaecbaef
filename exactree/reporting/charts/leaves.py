"""Charts of what each leaf of a fitted tree records of its rows."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from exactree.evaluation.measures import Measured, wilson
from exactree.model.nodes import Leaf
from exactree.model.outline import compared_arms
from exactree.model.tree import Tree
from exactree.reporting.charts.chart import Chart
from exactree.reporting.charts.plot import COLOURS, GREY, Axis, Plot
from exactree.statements.limits import positive_of
from exactree.statements.words import counted, number, percent

_Z = 1.96  # 95% of a normal distribution lies within this many deviations
_MOST_LEAVES, _LINE = 40, 20
_OWN_ROWS = "On the rows that chose the tree, so the 95% intervals are optimistic."


class _Figure(NamedTuple):
    """What is shown of each leaf, and how that is found and written."""

    title: str
    axis: str
    of: Callable[[Any], Measured | None]
    write: Callable[[float], str] = number


def leaf_charts(tree: Tree, has_rows_set_aside: bool = False) -> Iterator[Chart]:
    """Only a fitted tree has them, since an import may repeat a leaf with its rows."""
    leaves = {at: node for at, node in enumerate(tree.nodes) if isinstance(node, Leaf)}
    if not tree.domain.is_open or not 1 < len(leaves) <= _MOST_LEAVES:
        return
    if tree.purpose.loss == "survival":
        yield from _survival_curves(leaves)
    elif figure := _figure_for(tree, leaves):
        caption = "On the rows that were set aside, with 95% intervals."
        yield from _intervals(leaves, figure, caption if has_rows_set_aside else _OWN_ROWS)


def _figure_for(tree: Tree, leaves: dict[int, Leaf]) -> _Figure | None:
    if tree.purpose.treatment:
        effects = (leaf.observed and leaf.observed.effect for leaf in leaves.values())
        arms = {compared_arms(each.of, each.against) for each in effects if each}
        axis = arms.pop() if len(arms) == 1 else "the two arms that each leaf names"
        return _Figure("Each leaf's effect", f"Mean outcome: {axis}", _effect)
    if tree.purpose.loss == "poisson":
        return _Figure("Each leaf's rate", "Count for each unit of exposure", _rate)
    if not tree.classes:
        return _Figure("Each leaf's mean", "Mean of its rows", _mean)
    if tree.purpose.loss is not None:
        return None
    positive = tree.purpose.positive if tree.purpose.positive in tree.classes else max(tree.classes)
    at = tree.classes.index(positive)

    def share(leaf: Leaf) -> Measured | None:
        rows = sum(leaf.counts or ())
        return wilson(leaf.counts[at] / rows, rows) if leaf.counts and rows else None

    axis = f"Share of its rows that have {positive_of(tree, {})}"
    return _Figure("Each leaf's rate", axis, share, percent)


def _effect(leaf: Leaf) -> Measured | None:
    effect = leaf.observed and leaf.observed.effect
    return Measured(effect.value, effect.low, effect.high) if effect else None


def _rate(leaf: Leaf) -> Measured | None:
    """Give the score interval of a Poisson count, which has a width even for a count of 0."""
    if leaf.observed is None or leaf.observed.total is None or not leaf.observed.exposure:
        return None
    count, exposure = leaf.observed.total, leaf.observed.exposure
    middle, margin = count + _Z**2 / 2, _Z * math.sqrt(count + _Z**2 / 4)
    return Measured(count / exposure, (middle - margin) / exposure, (middle + margin) / exposure)


def _mean(leaf: Any) -> Measured | None:
    if leaf.spread is None or (leaf.rows or 0) < 2:
        return None
    has_its_own = leaf.observed is not None and leaf.observed.mean is not None
    mean = leaf.observed.mean if has_its_own else leaf.label
    margin = _Z * leaf.spread / math.sqrt(leaf.rows - 1)
    return Measured(mean, mean - margin, mean + margin)


def _intervals(leaves: dict[int, Leaf], figure: _Figure, caption: str) -> Iterator[Chart]:
    found = [(measured, at) for at, leaf in leaves.items() if (measured := figure.of(leaf))]
    if not found:
        return
    found.sort()
    is_effect = figure.of is _effect
    ends = [end for measured, _ in found for end in measured] + ([0] if is_effect else [])
    names = [(place, f"leaf {at}") for place, (_, at) in enumerate(found)]
    rows = Axis("", -0.6, len(found) - 0.4, names)
    plot = Plot(Axis.around(figure.axis, ends, figure.write), rows, _LINE * len(found) + _LINE)
    if is_effect:
        plot.line([(0, rows.low), (0, rows.high)], GREY, "No effect", is_dashed=True)
    words = []
    for place, (measured, at) in enumerate(found):
        plot.line([(measured.low, place), (measured.high, place)], COLOURS[0])
        plot.dot((measured.value, place), COLOURS[0])
        words.append("leaf {}: {}, from {} to {}".format(at, *map(figure.write, measured)))
    yield Chart(figure.title, caption, f"{figure.axis}. {'; '.join(words)}.", plot.svg())


def _survival_curves(leaves: dict[int, Leaf]) -> Iterator[Chart]:
    curves = {at: n.observed.curve for at, n in leaves.items() if n.observed and n.observed.curve}
    shown = sorted(sorted(curves, key=lambda at: -(leaves[at].rows or 0))[: len(COLOURS)])
    if not shown:
        return
    times = [0, *(curves[at][-1][0] for at in shown)]
    plot = Plot(Axis.around("Time", times), Axis.around("Still without the event", (0, 1), percent))
    words = []
    for at, colour in zip(shown, COLOURS, strict=False):
        steps = [(0.0, 1.0)]
        for time, share in curves[at]:
            steps += [(time, steps[-1][1]), (time, share)]
        plot.line(steps, colour, f"leaf {at}: {counted(leaves[at].rows or 0, 'row')}")
        words.append(f"leaf {at}: {percent(steps[-1][1])} last beyond {number(steps[-1][0])}")
    caption = "Kaplan–Meier curves of the training rows"
    caption += f", for the {len(shown)} largest leaves." if len(shown) < len(leaves) else "."
    yield Chart("Survival in each leaf", caption, f"{'; '.join(words)}.", plot.svg())
