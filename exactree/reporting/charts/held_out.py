"""Charts of how an automatic fit did on the rows that it held out."""

from collections.abc import Iterator
from functools import partial

from exactree.model.tree import Tree
from exactree.problem.fit.results import Estimate
from exactree.reporting.charts.chart import Chart
from exactree.reporting.charts.plot import COLOURS, GREY, Axis, Plot
from exactree.statements.limits import positive_of
from exactree.statements.measures import measures_of, written
from exactree.statements.words import leaves, number, percent

_OURS, _CART, _TEACHER = COLOURS[:3]


def held_out_charts(tree: Tree, estimate: Estimate | None) -> Iterator[Chart]:
    if estimate is not None:
        yield from _trade_off(tree, estimate)
        yield from _quality_by_size(tree, estimate)


def _trade_off(tree: Tree, estimate: Estimate) -> Iterator[Chart]:
    points = [(each.specificity, each.sensitivity) for each in (estimate.tree, estimate.cart)]
    ours, theirs = ((x, y) if x is not None and y is not None else None for x, y in points)
    if not estimate.curve or ours is None:
        return
    label = positive_of(tree, {})
    across, up = (Axis.around(name, (0, 1), percent) for name in ("Specificity", "Sensitivity"))
    plot = Plot(across, up)
    plot.line(estimate.curve, _OURS, "Other cutoffs on the leaves' scores")
    floors = [(each or {}).get("at_least", {}) for each in (tree.rules, tree.purpose.asked)]
    if floor := (floors[0] | floors[1]).get("sensitivity"):
        plot.line([(0, floor), (1, floor)], GREY, f"Asked for: {percent(floor)}", is_dashed=True)
    said = f"sensitivity {percent(ours[1])}, specificity {percent(ours[0])}"
    if theirs is not None:
        plot.dot(theirs, _CART, "CART")
    plot.dot(ours, _OURS, f"Chosen: {said}", is_ring=True)
    caption = f"On held-out rows. To find more of {label}, more of the others must be picked too."
    yield Chart(
        "Sensitivity against specificity", caption, f"The chosen point: {said}.", plot.svg()
    )


def _quality_by_size(tree: Tree, estimate: Estimate) -> Iterator[Chart]:
    if (sizes := estimate.sizes) is None:
        return
    ours = [(each.leaves, each.tree) for each in sizes.each if each.tree is not None]
    theirs = [(each.leaves, each.cart) for each in sizes.each if each.cart is not None]
    if len(ours) < 2:
        return
    [measure] = [m for m in measures_of(tree, None, None) if m.name == sizes.measure]
    write, own = partial(written, measure.name), estimate.tree[measure.name]
    # A policy's own figure is from other rows than the folds', so it has no place among theirs.
    chosen = [(tree.leaves, own)] if own is not None and estimate.folds > 1 else []
    most = max(size for size, _ in (*ours, *theirs, *chosen))
    taught = [] if sizes.teacher is None else [(1, sizes.teacher), (most, sizes.teacher)]
    counts = [(each.leaves, str(each.leaves)) for each in sizes.each]
    values = [value for _, value in (*ours, *theirs, *taught, *chosen)]
    plot = Plot(Axis("Leaves", 0.5, most + 0.5, counts), Axis.around(measure.title, values, number))
    for points, colour, name in ((theirs, _CART, "CART"), (ours, _OURS, "Such a tree")):
        if points:
            plot.line(points, colour, name)
        for point in points:
            plot.dot(point, colour)
    figures = [f"with {leaves(size)} {write(value)}" for size, value in ours]
    if taught:
        name = "The teacher, with no budget" if tree.purpose.treatment else "The teacher"
        plot.line(taught, _TEACHER, f"{name}: an ensemble of trees", is_dashed=True)
        figures.append(f"the teacher {write(taught[0][1])}")
    for point in chosen:
        plot.dot(point, _OURS, f"Chosen: {leaves(tree.leaves)}", is_ring=True)
    caption = f"On held-out rows, with the tests of the folds' trees. {measure.title}: "
    description = f"{measure.title}: {', '.join(figures)}."
    yield Chart("Quality against size", f"{caption}{measure.meaning}.", description, plot.svg())
