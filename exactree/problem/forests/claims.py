"""The queries whose points are the counterexamples to a claim."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from exactree.claims import Bound, Change, Then
from exactree.model.forest import Model
from exactree.problem.boxes import Box, all_values, atoms_in, lowest_atom
from exactree.problem.forests.cells import Cells, leaves_of
from exactree.problem.forests.query import Atoms, Goal, Query, Steps
from exactree.problem.forests.sums import Form, Pairing, Sums, some_score_moves


class OnePoint:
    """For a rule or a bound."""

    def __init__(self, claim: Then | Bound, model: Model, cells: Cells) -> None:
        self._claim, self._model, self._cells = claim, model, cells
        self.within = cells.where(claim.conditions)
        self.moved: dict[int, int] = {}

    def points(self, atoms: Atoms) -> tuple[Atoms, Atoms]:
        return atoms, atoms

    def queries(self) -> Iterator[Query]:
        claim, cells = self._claim, self._cells
        if not all(self.within):
            return
        sums = Sums(self._model, cells, self.within, of_labels=isinstance(claim, Then))
        rules = list(cells.goals_of_the_domain())
        for goal in self._ways_to_break(sums):
            yield Query(cells.grid, self.within, [*rules, goal], sums.steps)

    def _ways_to_break(self, sums: Sums) -> Iterator[Goal]:
        if isinstance(claim := self._claim, Then):
            label = sums.labels.index(claim.label)
            yield from (sums.beats(at, label) for at in range(len(sums.labels)) if at != label)
            return
        form, limit = claim.sign * sums.score, claim.sign * claim.limit
        low, high = (ends[-1] / sums.divisor for ends in sums.extremes)
        # A limit that is met with equality, as a probability's is, needs the exact bound.
        if form @ np.where(form > 0, high, low).astype(np.float64) > limit:
            least = max(limit * sums.divisor, -float(np.finfo(np.float64).max))
            is_exact = sums.divisor == 1 and sums.is_exact
            slack = 0 if is_exact else sums.own_error(form)
            yield sums.at_least(form, least, strict=True, slack=slack)


class TwoPoints:
    """For a change. The second point has axes of its own, `moved`, for the features that change.

    Each tree is set beside itself at the two points, so that what it gives both cancels.
    """

    def __init__(self, claim: Change, model: Model, cells: Cells) -> None:
        self._claim, self._model, self._cells = claim, model, cells
        axes = [cells.axis_of[name] for name in claim.features]
        self.moved = {axis: len(cells.grid) + at for at, axis in enumerate(axes)}
        self._grid = (*cells.grid, *(cells.grid[axis] for axis in axes))
        self.within = [*cells.within, *(cells.within[axis] for axis in axes)]
        # With nothing in the way, an output that falls somewhere falls between two neighbours.
        self._by_neighbours = cells.domain.constrained.isdisjoint(claim.features)
        if claim.direction:
            values = all_values(cells.grid[axes[0]])
            self.within[axes[0]], self.within[-1] = values >> 1, values - 1

    def points(self, atoms: Atoms) -> tuple[Atoms, Atoms]:
        count = len(self._cells.grid)
        return atoms[:count], [atoms[self.moved.get(axis, axis)] for axis in range(count)]

    def queries(self) -> Iterator[Query]:
        claim, cells = self._claim, self._cells
        if not all(self.within) or self._model.tested.isdisjoint(claim.features):
            return
        of_labels = self._model.task == "classification" and not claim.of_score
        first = Sums(self._model, cells, self.within, of_labels)
        second = Sums(self._model, cells, self.within, of_labels)
        second.steps = [self._on_moved_axes(steps) for steps in first.steps]
        pairings = list(self._pairings(first, second))
        rules = [*cells.goals_of_the_domain(), *cells.goals_of_the_domain(self.moved)]
        rules += [Goal.inside(self._in_order())] if claim.direction else []

        def total_falls(form: Form) -> Goal:
            falls = [(boxes, (ours - theirs) @ form) for boxes, ours, theirs in pairings]
            return Goal.of(falls, 0, strict=True)

        def query(form: Form, labels: tuple[int, int] | None = None) -> Iterator[Query]:
            """The form is greater at the first point."""
            if (moves := some_score_moves(pairings, form)).is_out_of_reach:
                return
            falls = [(boxes, (ours - theirs) @ form) for boxes, ours, theirs in pairings]
            error = first.error if labels or not first.labels else first.error_of_a_difference
            goals = [moves, Goal.of(falls, 0, 2 * error(form), strict=True)]
            ways = [goals]
            if labels:
                goals += [*first.wins(labels[0]), *second.wins(labels[1])]
            elif first.is_exact and error(form):
                # Only the division rounds. It is monotone, so one of the two exact sums must move.
                ways = [[*goals, total_falls(part)] for part in np.diag(form)]
            for way in ways:
                yield Query(self._grid, self.within, [*rules, *way], [*first.steps, *second.steps])

        if claim.factors:
            rises = np.sum([factor * first.form(at) for at, factor in claim.factors], axis=0)
            yield from query(claim.direction * rises)
            return
        if not of_labels:
            yield from query((claim.direction or 1) * first.score)
            return
        order = sorted(range(len(first.labels)), key=first.labels.__getitem__)
        rank = {label: (claim.direction or 1) * at for at, label in enumerate(order)}
        if claim.label is not None:
            rank = {at: claim.direction * int(first.labels[at] == claim.label) for at in order}
        for before, after in permutations(order, 2):
            cells.poll()
            if rank[before] > rank[after]:
                yield from query(first.form(before, after), (before, after))

    def _on_moved_axes(self, steps: Steps) -> Steps:
        return [step and (self.moved.get(step[0], step[0]), step[1]) for step in steps]

    def _in_order(self) -> list[Box]:
        [(axis, other)] = self.moved.items()
        return [{axis: 1 << a, other: self._later(1 << a)} for a in atoms_in(self.within[axis])]

    def _later(self, atoms: int) -> int:
        """Where the second point can be if the first is among these."""
        return atoms << 1 if self._by_neighbours else self.within[-1] & -2 << lowest_atom(atoms)

    def _pairings(self, first: Sums, second: Sums) -> Iterator[Pairing]:
        """Of the trees that test a changing feature. The pairs of leaves cover all the points
        that are in order."""
        axis, other = next(iter(self.moved.items()))
        for at, steps in enumerate(first.steps):
            if not any(step and step[0] in self.moved for step in steps):
                continue
            boxes, ours, theirs = [], [], []
            for leaf, box in zip(*first.leaves[at], strict=True):
                self._cells.poll()
                if self._claim.direction and axis in box:
                    box = {**box, other: self._later(box[axis])}
                leaves, parts = leaves_of(second.steps[at], self.within, box, self._cells.poll)
                if self._claim.direction and self._by_neighbours:
                    parts = [{**p, axis: p[other] >> 1} if other in p else p for p in parts]
                boxes += parts
                ours += [leaf] * len(leaves)
                theirs += leaves
            yield Pairing(boxes, first.tables[at][ours], first.tables[at][theirs])
