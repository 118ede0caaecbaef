"""The ways in which a claim could fail. Every point at which it does reaches all goals of some way.

A point that reaches them need not break the claim, since the goals leave room for rounding.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, permutations, product
from typing import Any, NamedTuple

import numpy as np

from exactree.check.answers.claims import broken_at
from exactree.check.answers.equivalence import Comparison
from exactree.check.answers.outputs import differ
from exactree.check.certificates.forests.cells import Box, Cells
from exactree.check.certificates.forests.pairing import Pairing, Reading
from exactree.check.certificates.forests.totals import Form, Goal, Totals
from exactree.check.certificates.trees.tests import members
from exactree.claims import Bound, Change, Claim, Then
from exactree.model.domain import Columns, Never
from exactree.model.forest import Forest, Model
from exactree.model.nodes import Leaf
from exactree.model.probabilities import Link

Way = Iterable[Goal]
_LINK_ROUNDING = Fraction(1, 2**40)  # of a probability, or as a share of a tolerance


class Question(NamedTuple):
    cells: Cells
    sides: Sequence[Totals]
    premises: list[Goal]  # of every way
    ways: Iterable[Way]
    is_broken_at: Callable[[Columns, Columns], bool]


def open_ways(question: Question) -> list[list[Goal]]:
    """Give the ways to fail that the goals' greatest values alone do not rule out."""
    if not all(question.cells.within.values()) or any(g.is_out_of_reach for g in question.premises):
        return []
    found = []
    for way in question.ways:
        goals = []
        for goal in way:
            if goal.is_out_of_reach:
                break
            goals.append(goal)
        else:
            found.append(goals)
    return found


def constraints_of(cells: Cells, point: int) -> Iterator[Goal]:
    for rule in cells.domain.constraints:
        terms = []
        for test, outcome in rule.conditions:
            axis, met = cells.axis(test.feature, point), cells.passing(test) ^ outcome - 1
            sides = {1: cells.within[axis] & met, 0: cells.within[axis] & ~met}
            counts = [count for count, atoms in sides.items() if atoms]
            terms.append(([{axis: sides[count]} for count in counts], counts))
        most = len(terms) - 1 if isinstance(rule, Never) else 1
        yield Goal([(boxes, [-count for count in counts]) for boxes, counts in terms], -most)
        if not isinstance(rule, Never) and rule.kind == "exactly_one":
            yield Goal(terms, 1)


def of_a_claim(claim: Claim, model: Model, cells: Cells) -> Question:
    def is_broken_at(point: Columns, versus: Columns) -> bool:
        return bool(broken_at(claim, model, point, versus, 1)[0])

    if isinstance(claim, Change):
        return _of_a_change(claim, model, cells, is_broken_at)
    for test, outcome in claim.conditions:
        cells.within[test.feature, 0] &= cells.passing(test) ^ outcome - 1
    totals = Totals(model, cells, isinstance(claim, Then))
    ways = _other_labels(claim, totals) if isinstance(claim, Then) else _past(claim, totals)
    return Question(cells, [totals], list(constraints_of(cells, 0)), ways, is_broken_at)


def _other_labels(claim: Then, totals: Totals) -> Iterator[Way]:
    labels = totals.model.classes
    label = labels.index(claim.label)
    return ([totals.beats(other, label)] for other in range(len(labels)) if other != label)


def _past(claim: Bound, totals: Totals) -> Iterator[Way]:
    """Give the ways in which a score can pass a limit.

    A limit that is just met, as a probability's is, needs the model's own arithmetic.
    """
    form: Form = {at: claim.sign * factor for at, factor in totals.score.items()}
    ends = (totals.ends[:, -1] / totals.divisor).astype(np.float64)
    if (
        sum(ends[int(factor > 0), at] * factor for at, factor in form.items())
        > claim.sign * claim.limit
    ):
        is_whole = (
            not any((table % 2**-8).any() for table in totals.tables) and totals.sizes.sum() < 2**13
        )
        slack = 0 if is_whole and totals.divisor == 1 else totals.error(form)
        yield [
            totals.at_least(form, Fraction(claim.sign * claim.limit) * totals.divisor - slack, True)
        ]


def _of_a_change(claim: Change, model: Model, cells: Cells, is_broken_at: Any) -> Question:
    low, high = ((claim.features[0], point) for point in (0, 1))
    if claim.direction:
        cells.within[low] &= (1 << np.count_nonzero(~np.isnan(cells.codes[low[0]])).item()) - 1
    cells.within |= {(name, 1): cells.within[name, 0] for name in claim.features}
    premises = [*constraints_of(cells, 0), *constraints_of(cells, 1)]
    if claim.direction:
        atoms = cells.within[low]
        boxes = [{low: 1 << at, high: atoms & -2 << at} for at in members(atoms >> 1)]
        premises.append(Goal([(boxes, [0] * len(boxes))], 0))

    def is_in_order(box: Box) -> bool:
        first, second = (box.get(axis, cells.within[axis]) for axis in (low, high))
        return not claim.direction or next(members(first)) < second.bit_length() - 1

    of_labels = model.task == "classification" and not claim.of_score
    first, second = (Totals(model, cells, of_labels, point) for point in (0, 1))
    pairing = Pairing(first, second, [(at, at) for at in range(len(first.trees))], is_in_order)
    ranks: Any = model.classes
    if claim.label is not None:
        ranks = [int(label == claim.label) for label in ranks]

    def falls(form: Form) -> Iterator[Goal]:
        yield from pairing.some_score_moves(form)
        yield pairing.above(Reading.of(first, form), Reading.of(second, form), 0)

    # Without a direction the two points may swap, so a change is a fall in one of the two orders.
    sign = claim.direction or 1
    ways: Iterable[Way] = (
        [falls({at: sign * factor for at, factor in claim.factors or first.score.items()})]
        if not of_labels
        else (
            chain(
                pairing.some_score_moves({before: 1, after: -1}),
                first.wins(before),
                second.wins(after),
            )
            for before, after in permutations(range(len(ranks)), 2)
            if ranks[before] != ranks[after] and (ranks[before] > ranks[after]) == (sign > 0)
        )
    )
    return Question(cells, [first, second], premises, ways, is_broken_at)


def of_a_comparison(comparison: Comparison, cells: Cells, pairs: Any) -> Question:
    a, b, whole_output, tolerance = comparison
    of_labels = not (whole_output or tolerance)
    pairing = Pairing(*(Totals(model, cells, of_labels) for model in (a, b)), pairs)  # type: ignore[call-arg, arg-type]
    if a.task == b.task == "classification" and of_labels:
        ways = _labels_differ(pairing)
    else:
        is_alike = isinstance(a, Forest) and isinstance(b, Forest) and a.task == b.task
        moves = list(pairing.some_score_moves(None)) if is_alike and _link(a) == _link(b) else []
        is_a_copy = any(goal.is_out_of_reach for goal in moves)
        ways = (
            iter(())
            if is_a_copy
            else (moves + goals for goals in _numbers_differ(pairing, tolerance))
        )

    def is_broken_at(point: Columns, _: Columns) -> bool:
        return len(comparison.differing_rows(point, 1)) > 0

    sides = [pairing.first, pairing.second]
    return Question(cells, sides, list(constraints_of(cells, 0)), ways, is_broken_at)


def _labels_differ(pairing: Pairing) -> Iterator[Way]:
    a, b = pairing.first, pairing.second
    for (ours, x), (theirs, y) in product(enumerate(a.model.classes), enumerate(b.model.classes)):
        if differ(Leaf(x), Leaf(y)):
            yield chain(
                pairing.some_score_moves({ours: 1, theirs: -1}), a.wins(ours), b.wins(theirs)
            )


def _link(model: Model) -> Link | None:
    if not isinstance(model, Forest):
        return None
    return model.link if model.task == "regression" else model.to_probabilities


def _numbers_differ(pairing: Pairing, tolerance: float) -> Iterator[list[Goal]]:
    """Give the ways in which two models' numbers can differ.

    Where no rule here relates the two outputs, there is one way, which every point takes.
    """
    a, b = pairing.first, pairing.second
    links, ours, theirs = (_link(a.model), _link(b.model)), a.model.classes, b.model.classes
    twins = {
        i: j
        for (i, x), (j, y) in product(enumerate(ours), enumerate(theirs))
        if not differ(Leaf(x), Leaf(y))
    }
    kinds = {"identity" if link is None else link.kind for link in links}
    gap = Fraction(tolerance) * (1 - _LINK_ROUNDING)
    readings: list[tuple[Reading | None, Reading | None]] = [(None, None)]
    if a.model.task != b.model.task or not len(twins) == len(ours) == len(theirs):
        pass
    elif not ours and links == (None, None):
        readings = [(Reading.of(a, {0: 1}), Reading.of(b, {0: 1}))]
    elif ours and tolerance and kinds <= {"softmax", "logistic" if len(ours) == 2 else ""}:
        # A probability moves by at most a quarter of the most that two logits move apart.
        gap, pairs = 4 * (gap - _LINK_ROUNDING), permutations(twins, 2)
        readings = [(_logit(a, i, j), _logit(b, twins[i], twins[j])) for i, j in pairs if i < j]
    elif ours and tolerance and kinds <= {"identity", "share"}:
        gap -= _LINK_ROUNDING
        readings = [(_probability(a, i), _probability(b, j)) for i, j in twins.items()]
    for one, other in readings:
        if one is None or other is None:
            yield []
        else:
            yield from ([pairing.above(*each, gap)] for each in ((one, other), (-one, -other)))


def _logit(totals: Totals, label: int, other: int) -> Reading:
    """The logarithm of one label's probability over another's."""
    link: Any = _link(totals.model)
    form: Form = {label: 1, other: -1} if link.kind == "softmax" else {1: label - other}
    return Reading.of(totals, form, link.scale)


def _probability(totals: Totals, label: int) -> Reading | None:
    if (link := _link(totals.model)) is None:
        return Reading.of(totals, {label: 1})
    if link.kind == "identity":
        is_the_rest = len(totals.model.classes) == 2 and label == 0
        second = Reading.of(totals, {1 if is_the_rest else label: 1}, link.scale)
        return (-second)._replace(offset=1) if is_the_rest else second
    # The totals' sum is nearly constant, and a share errs by no more than that sum strays.
    whole = Reading.of(totals, dict.fromkeys(range(len(totals.model.classes)), 1))
    terms = totals.at_least(whole.form, 0, False).terms
    low = sum(min(values) for _, values in terms) - whole.slack
    high = sum(max(values) for _, values in terms) + whole.slack
    if low <= 0 or any(table.min() < 0 for table in totals.tables):
        return None
    share = Reading.of(totals, {label: 1}, 1 / high)
    return share._replace(slack=share.slack + 1 - low / high)
