"""The queries whose points are those at which two models differ.

Their trees are first set side by side, so that what both models hold cancels before any search.
"""

import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from exactree.model.forest import Forest, Model
from exactree.model.probabilities import Link
from exactree.problem.forests.cells import Cells, leaves_of
from exactree.problem.forests.query import Goal, Query
from exactree.problem.forests.sums import Form, Pairing, Sums, some_score_moves

# Trees are alike if, laid over each other, they have at most so many boxes for each leaf.
_MOST_OVERLAY, _SMALL_OVERLAY = 2, 256
_LINK_ROUNDING = 2.0**-48  # of a probability


class _Reading(NamedTuple):
    """A number that lies within `slack` of `factor` × the form of the exact sums + `offset`."""

    form: Form
    factor: float
    slack: float
    offset: float = 0.0

    @classmethod
    def of(cls, sums: Sums, form: Form, scale: float = 1.0) -> "_Reading":
        factor = scale / sums.divisor
        return cls(form, factor, factor * (sums.error(form) + sums.own_error(form)))

    def near_a_tie(self, sums: Sums, farthest: float) -> "_Reading":
        """For the points at which this number, if it is a lead, is within `farthest` of 0."""
        if self.form.sum():
            return self
        error = sums.error_near_a_tie(self.form, (farthest + self.slack) / self.factor)
        return self._replace(slack=self.factor * (error + sums.own_error(self.form)))

    def __neg__(self) -> "_Reading":
        return self._replace(form=-self.form, offset=-self.offset)


class Differences:
    """The ways in which two models can differ.

    `comparison` is the two models, whether their whole outputs count, and the tolerance.
    """

    def __init__(self, comparison: tuple[Model, Model, bool, float], cells: Cells) -> None:
        self._comparison, self._cells = comparison, cells
        a, b, whole_output, self._tolerance = comparison
        self._a, self._b = (Sums(m, cells, cells.within, not whole_output) for m in (a, b))
        self._rules = list(cells.goals_of_the_domain())
        self._in_b = {
            ours: theirs
            for (ours, x), (theirs, y) in product(enumerate(a.classes), enumerate(b.classes))
            if x == y and isinstance(x, bool) == isinstance(y, bool)  # True is not the label 1
        }
        self.pairs: list[tuple[int, int]] = []  # the trees that are set side by side
        self._pairings, is_in_order = self._paired()
        self._has_same_labels = len(self._in_b) == len(a.classes) == len(b.classes)
        self._has_same_order = all(ours == theirs for ours, theirs in self._in_b.items())
        arithmetic = {(sums.precision, sums.divisor) for sums in (self._a, self._b)}
        is_exact = self._a.is_exact and self._b.is_exact
        # If so, the two models have the same totals wherever their trees give the same scores.
        self._add_alike = (
            (is_in_order or is_exact) and self._has_same_labels and len(arithmetic) == 1
        )

    def queries(self) -> Iterator[Query]:
        a, b, whole_output, tolerance = self._comparison
        if a.task != b.task:
            ways: Iterator[list[Goal]] = iter([[]])
        elif a.task == "regression":
            ways = self._values_differ()
        elif tolerance:
            ways = self._probabilities_differ()
        else:
            ways = self._totals_differ() if whole_output else self._labels_differ()
        steps = [*self._a.steps, *self._b.steps]
        for goals in ways:
            self._cells.poll()
            yield Query(self._cells.grid, self._cells.within, [*self._rules, *goals], steps)

    def greatest_gap(self) -> float | None:
        """A bound on how far the two scores are apart anywhere, if the models have scores."""
        a, b = self._a, self._b
        if len(a.labels) not in (0, 2) or not len(a.labels) == len(b.labels) == len(self._in_b):
            return None
        ours, theirs = _Reading.of(a, a.score), _Reading.of(b, b.score, self._lead_scale)
        return max(self._most_above(ours, theirs), self._most_above(-ours, -theirs))

    @cached_property
    def _lead_scale(self) -> float:
        """ONNX holds one label's share against a half, where a forest holds two shares: the same
        lead, halved. A label follows from a lead's sign, which no positive factor changes."""
        if not len(self._a.labels) == len(self._b.labels) == 2:
            return 1.0
        ours, theirs = (
            sum(float(np.ptp(scores @ sums.score)) for scores in sums.reached) / sums.divisor
            for sums in (self._a, self._b)
        )
        return next((k for k in (0.5, 2.0) if math.isclose(ours, k * theirs, rel_tol=0.01)), 1.0)

    def _labels_differ(self) -> Iterator[list[Goal]]:
        a, b = self._a, self._b
        in_a = {theirs: ours for ours, theirs in self._in_b.items()}
        for ours, theirs in product(range(len(a.labels)), range(len(b.labels))):
            if self._in_b.get(ours) == theirs:
                continue
            goals = []
            if ours in self._in_b and theirs in in_a:
                lead = _Reading.of(a, a.form(ours, in_a[theirs]))
                their_lead = _Reading.of(b, b.form(self._in_b[ours], theirs), self._lead_scale)
                goals = [*self._moves(lead.form), self._above(lead, their_lead, 0, strict=False)]
            if not any(goal.is_out_of_reach for goal in goals):
                yield [*goals, *a.wins(ours), *b.wins(theirs)]

    def _totals_differ(self) -> Iterator[list[Goal]]:
        """Equal totals give equal probabilities only under one link, and equal labels only if ties
        are broken in one order."""
        a, b = self._a, self._b
        if not (self._has_same_labels and _are_forests_with_one_link(a.model, b.model)):
            yield []
            return
        order = [self._in_b[label] for label in range(len(a.labels))]
        by_label = [pairing._replace(second=pairing.second[:, order]) for pairing in self._pairings]
        for label, twin in self._in_b.items():
            ours, theirs = _Reading.of(a, a.form(label)), _Reading.of(b, b.form(twin))
            for one, other in ((ours, theirs), (-ours, -theirs)):
                moves = [some_score_moves(by_label, one.form)] if self._add_alike else []
                yield [*moves, self._above(one, other, 0)]
        if not self._has_same_order:
            yield from self._labels_differ()

    def _values_differ(self) -> Iterator[list[Goal]]:
        a, b, tolerance = self._a, self._b, self._tolerance
        link, other = (getattr(sums.model, "link", None) for sums in (a, b))
        if link != other or (link and a.precision != b.precision):
            yield []
            return
        if link is not None:
            ends = np.array([[end[-1, 0] / s.divisor] for s in (a, b) for end in s.extremes])
            largest = float(np.abs(link(ends)).max())
            steepest = link.scale * (largest if link.kind == "exp" else 1)
            rounding = 2 * largest * float(np.finfo(a.precision).eps)
            tolerance = max(0, tolerance - rounding) / steepest if steepest else 0
        yield from self._apart(_Reading.of(a, a.score), _Reading.of(b, b.score), tolerance)

    def _probabilities_differ(self) -> Iterator[list[Goal]]:
        a, b = self._a, self._b
        tolerance = self._tolerance - _LINK_ROUNDING
        links = _link_of(a.model), _link_of(b.model)
        kinds = {
            "softmax" if k.kind == "logistic" and len(a.labels) == 2 else k.kind for k in links
        }
        if not len(self._in_b) == len(a.labels) == len(b.labels):
            yield []
        elif kinds == {"softmax"}:
            # A probability moves by at most a quarter of the most that two logits move apart.
            for label, other in permutations(self._in_b, 2):
                ours = _logit(a, label, other)
                theirs = _logit(b, self._in_b[label], self._in_b[other])
                goals = self._moves(ours.form) if links[0] == links[1] else []
                goals += self._logit_above(ours, theirs, tolerance)
                if not any(goal.is_out_of_reach for goal in goals):
                    yield goals
        elif kinds == {"logistic"} or kinds <= {"identity", "share"}:
            least = 4 * tolerance if kinds == {"logistic"} else tolerance
            for label, twin in self._in_b.items():
                ours, theirs = _probability(a, label), _probability(b, twin)
                # A share also rises where another total falls.
                rises = 2 * a.form(label) - 1 if "share" in kinds else ours.form
                is_monotone = links[0] == links[1] and math.isfinite(ours.slack + theirs.slack)
                for sign, higher, lower in ((1, ours, theirs), (-1, -ours, -theirs)):
                    moves = self._moves(sign * rises) if is_monotone else []
                    yield [*moves, self._above(higher, lower, least)]
        else:
            yield []

    def _logit_above(self, ours: _Reading, theirs: _Reading, tolerance: float) -> list[Goal]:
        """The logistic curve's slope is below exp(-|z|), so far out no gap makes a difference.

        Both logits are then within `farthest` of 0, where the models round less.
        """
        if len(self._a.labels) != 2 or tolerance <= 0:
            return [self._above(ours, theirs, 4 * tolerance)]
        gap = max(self._most_above(ours, theirs), tolerance)
        farthest = gap + math.log(gap / tolerance) + 1e-6
        near = ours.near_a_tie(self._a, farthest), theirs.near_a_tie(self._b, farthest)
        if (above := self._above(*near, 4 * tolerance)).is_out_of_reach:
            return [above]
        least = -(farthest + ours.slack) / ours.factor
        return [above, *(self._a.at_least(sign * ours.form, least) for sign in (1, -1))]

    def _apart(self, ours: _Reading, theirs: _Reading, gap: float) -> Iterator[list[Goal]]:
        for one, other in ((ours, theirs), (-ours, -theirs)):
            yield [*self._moves(one.form), self._above(one, other, gap)]

    def _moves(self, form: Form) -> list[Goal]:
        is_needed = self._add_alike and self._has_same_order
        return [some_score_moves(self._pairings, form)] if is_needed else []

    def _above(self, ours: _Reading, theirs: _Reading, gap: float, strict: bool = True) -> Goal:
        slack = ours.slack + theirs.slack + gap * _LINK_ROUNDING
        if not math.isfinite(slack):
            return Goal([], 0)
        boxes = (pairing.boxes for pairing in self._pairings)
        terms = list(zip(boxes, self._excesses(ours, theirs), strict=True))
        return Goal.of(terms, gap - ours.offset + theirs.offset, slack, strict)

    def _most_above(self, ours: _Reading, theirs: _Reading) -> float:
        most = math.fsum(excess.max() for excess in self._excesses(ours, theirs))
        return most + ours.slack + theirs.slack

    def _excesses(self, ours: _Reading, theirs: _Reading) -> list[Form]:
        return [
            first @ ours.form * ours.factor - second @ theirs.form * theirs.factor
            for _, first, second in self._pairings
        ]

    def _paired(self) -> tuple[list[Pairing], bool]:
        """Every tree that adds anything is in one pairing. True if they pair up in order."""
        a, b = self._a, self._b
        ours, theirs = ([at for at, s in enumerate(m.reached) if s.any()] for m in (a, b))
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for at in theirs:
            waiting[_tests_of(b, at)].append(at)
        twins = {at: twins.popleft() for at in ours if (twins := waiting[_tests_of(a, at)])}
        # Any two small trees have a small overlay, so that alone does not show an order.
        in_place = sum(twins.get(at) == twin for at, twin in zip(ours, theirs, strict=False))
        if len(ours) == len(theirs) and 2 * in_place >= len(twins):
            pairings, room = [], _SMALL_OVERLAY + _MOST_OVERLAY * sum(map(len, a.reached))
            for pair in zip(ours, theirs, strict=True):
                if (pairing := self._overlay(*pair, room)) is None:
                    break
                pairings.append(pairing)
                room -= len(pairing.boxes)
            else:
                self.pairs = list(zip(ours, theirs, strict=True))
                return pairings, True
        # A converter may have merged leaves, so those that are left are tried in their order.
        left = sorted(at for unmatched in waiting.values() for at in unmatched)
        rest = (at for at in ours if at not in twins and len(a.reached[at]) > 1)
        twins |= zip(list(rest), (at for at in left if len(b.reached[at]) > 1), strict=False)
        pairings, alone = [], set(theirs)
        for at in ours:
            (_, boxes), scores = a.leaves[at], a.reached[at]
            room = _MOST_OVERLAY * len(boxes)
            pairing = self._overlay(at, twins[at], room) if at in twins else None
            if pairing:
                alone.remove(twins[at])
                self.pairs.append((at, twins[at]))
            nothing = np.zeros((len(boxes), b.tables[0].shape[1]))
            pairings.append(pairing or Pairing(boxes, scores, nothing))
        for at in sorted(alone):
            nothing = np.zeros((len(b.reached[at]), a.tables[0].shape[1]))
            pairings.append(Pairing(b.leaves[at][1], nothing, b.reached[at]))
        return pairings, False

    def _overlay(self, ours: int, theirs: int, most: int) -> Pairing | None:
        a, b = self._a, self._b
        self._cells.poll()
        if a.leaves[ours][1] == b.leaves[theirs][1]:
            return Pairing(a.leaves[ours][1], a.reached[ours], b.reached[theirs])
        boxes, first, second = [], [], []
        for leaf, box in zip(*a.leaves[ours], strict=True):
            leaves, parts = leaves_of(b.steps[theirs], b.within, box, self._cells.poll)
            boxes += parts
            first += [leaf] * len(leaves)
            second += leaves
            if len(boxes) > most:
                return None
        return Pairing(boxes, a.tables[ours][first], b.tables[theirs][second])


def _tests_of(sums: Sums, tree: int) -> Hashable:
    """What a tree and its copy in another format have in common."""
    return frozenset(condition for box in sums.leaves[tree][1] for condition in box.items())


def _are_forests_with_one_link(a: Model, b: Model) -> bool:
    """Say whether both are forests that make the same probabilities of the same totals."""
    if not (isinstance(a, Forest) and isinstance(b, Forest)):
        return False
    if a.to_probabilities != b.to_probabilities:
        return False
    # Of two labels, these links read only the total of the one that is listed second.
    if a.to_probabilities.kind in ("logistic", "identity") and len(a.classes) == 2:
        return a.classes == b.classes
    return True


def _link_of(model: Model) -> Link:
    """A lone tree's leaves hold their probabilities, which add up to 1 only as they are written."""
    return model.to_probabilities if isinstance(model, Forest) else Link("identity")


def _logit(sums: Sums, label: int, other: int) -> _Reading:
    """The logarithm of one label's probability over another's."""
    link = _link_of(sums.model)
    form = sums.form(label, other) if link.kind == "softmax" else sums.form(1) * (label - other)
    return _Reading.of(sums, form, link.scale)


def _probability(sums: Sums, label: int) -> _Reading:
    """Before the logistic curve, if there is one."""
    link = _link_of(sums.model)
    if link.kind != "share":
        if isinstance(sums.model, Forest) and len(sums.labels) == 2 and label == 0:
            return (-_Reading.of(sums, sums.form(1), link.scale))._replace(offset=1.0)
        return _Reading.of(sums, sums.form(label), link.scale)
    # The totals' sum is nearly constant, and a share errs by no more than that sum strays.
    whole = _Reading.of(sums, np.ones(len(sums.labels)))
    wholes = [scores.sum(axis=1) * whole.factor for scores in sums.reached]
    low = math.fsum(each.min() for each in wholes) - whole.slack
    high = math.fsum(each.max() for each in wholes) + whole.slack
    if low <= 0 or any(scores.min() < 0 for scores in sums.reached):
        return _Reading(sums.form(label), 1, math.inf)
    share = _Reading.of(sums, sums.form(label), 1 / high)
    return share._replace(slack=share.slack + 1 - low / high + _LINK_ROUNDING)
