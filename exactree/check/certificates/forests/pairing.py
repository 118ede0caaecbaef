"""Two models' trees side by side, or one model's at two points, so that what they share cancels."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.forests.cells import Box
from exactree.check.certificates.forests.totals import Form, Goal, Scores, Totals, values_of
from exactree.polling import polled


class Reading(NamedTuple):
    """A number that lies within `slack` of a form of the exact sums, plus `offset`."""

    form: Form
    slack: Fraction
    offset: int = 0

    @classmethod
    def of(cls, totals: Totals, form: Form, scale: Fraction | float = 1) -> "Reading":
        scaled: Form = {
            at: factor * Fraction(scale) / totals.divisor for at, factor in form.items()
        }
        return cls(scaled, totals.error(scaled))

    def __neg__(self) -> "Reading":
        return Reading({at: -factor for at, factor in self.form.items()}, self.slack, -self.offset)


class Pairing:
    """Sets the trees of two sides beside each other, so that what they share cancels.

    `pairs` names a tree of each side. Any pairs will do: a tree that is in none stands alone.

    `is_possible` says whether a box holds a point that matters.
    """

    def __init__(
        self,
        first: Totals,
        second: Totals,
        pairs: Sequence[Sequence[int]],
        is_possible: Callable[[Box], bool] = lambda _: True,
    ) -> None:
        self.first, self.second, self._pairs, self._is_possible = first, second, pairs, is_possible
        self._alone = []
        for side, totals in enumerate((first, second)):
            paired, every = [pair[side] for pair in pairs], set(range(len(totals.trees)))
            if len(every & set(paired)) < len(paired):
                raise Rejected("evidence.pairs names a tree twice, or one that is not there")
            self._alone.append([at for at in sorted(every - set(paired)) if totals.sizes[at].any()])

    @cached_property
    def _overlays(self) -> list[tuple[list[Box], Scores, Scores]]:
        first, second = self.first, self.second
        overlays: list[Any] = []
        for ours, theirs in self._pairs:
            found = [
                (leaf, other, part)
                for leaf, box in first.cells.leaves(first.trees[ours], first.point, {})
                for other, part in first.cells.leaves(second.trees[theirs], second.point, box)
                if self._is_possible(part)
            ]
            leaves, others = [each[0] for each in found], [each[1] for each in found]
            boxes = [part for _, _, part in found]
            overlays.append((boxes, first.tables[ours][leaves], second.tables[theirs][others]))
        for boxes, scores in (first.leaves[at] for at in self._alone[0]):
            overlays.append((boxes, scores, np.zeros((len(boxes), second.sizes.shape[1]))))
        for boxes, scores in (second.leaves[at] for at in self._alone[1]):
            overlays.append((boxes, np.zeros((len(boxes), first.sizes.shape[1])), scores))
        return overlays

    @cached_property
    def adds_alike(self) -> bool:
        """Whether the two sides have the same totals wherever their trees give the same scores."""
        a, b = self.first, self.second
        is_in_order = all(i < k and j < m for (i, j), (k, m) in pairwise(self._pairs))
        is_exact = all(each.is_exact for each in (a, b))
        return (
            (is_exact or (is_in_order and not any(self._alone)))
            and (a.precision, a.divisor) == (b.precision, b.divisor)
            and [(type(x), x) for x in a.model.classes] == [(type(x), x) for x in b.model.classes]
        )

    def some_score_moves(self, form: Form | None) -> Iterator[Goal]:
        """Give a goal that every difference in the totals meets.

        Some tree gives the first side more of a total with a positive factor, or less of one with a
        negative one. Adding floats in one order is monotone, so without that the form is no greater
        there. With no form: some tree gives the two sides different scores.
        """
        if not self.adds_alike:
            return
        terms = []
        for boxes, ours, theirs in polled(self._overlays, 16):
            signs = np.sign(ours - theirs)
            moves = signs != 0 if form is None else signs[:, list(form)] * list(form.values()) > 0
            terms.append((boxes, moves.any(axis=1).astype(int).tolist()))
        yield Goal([term for term in terms if max(term[1], default=1)], 1)

    def above(self, ours: Reading, theirs: Reading, gap: Fraction | int) -> Goal:
        """Give the goal that the first side's number is more than `gap` above the second's."""
        terms = []
        for boxes, first, second in polled(self._overlays, 1):
            both = zip(values_of(first, ours.form), values_of(second, theirs.form), strict=True)
            terms.append((boxes, [a - b for a, b in both]))
        return Goal(terms, gap - ours.slack - theirs.slack - ours.offset + theirs.offset, True)
