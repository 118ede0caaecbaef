"""The function that a tree must compute, as engines ask about it."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import islice, product
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.problem.boxes import Box, Router, all_atoms, all_values, atoms_in, lowest_atom, sides
from exactree.problem.constraints import GridConstraint, feasible_parts
from exactree.problem.grid import Grid
from exactree.problem.minimize.unfold import Narrow
from exactree.problem.options import Poll, Splits
from exactree.problem.plan import Groups, Plan, route

Span = tuple[int, int]  # the atoms from one to another, inclusive


class Boxes(NamedTuple):
    """Labelled boxes of the domain: the atoms from `low` to `high` ([box, axis]) on each axis.

    They are *simple*: a box that meets each of several tests' sides also meets the region where
    all of them hold, if there is one. So the boxes that a region meets say all about it.
    """

    low: NDArray[np.int32]
    high: NDArray[np.int32]
    labels: NDArray[np.int32]
    # By (axis, atom): the categories that this one stands for, and that must go where it goes.
    alike: Mapping[tuple[int, int], tuple[int, ...]] = MappingProxyType({})

    def joined(self, other: "Boxes") -> "Boxes":
        low, high, labels = (np.concatenate(p) for p in zip(self[:3], other[:3], strict=True))
        return Boxes(low, high, labels)


@dataclass(frozen=True, eq=False)
class TreeTarget:
    """What a plan computes on the points of `region` that keep the constraints."""

    plan: Plan
    grid: Grid
    splits: Splits
    constraints: tuple[GridConstraint, ...] = ()
    region: Box = field(default_factory=dict)

    @property
    def is_total(self) -> bool:
        """Whether every point of the region matters."""
        return not self.constraints

    @cached_property
    def _router(self) -> Router:
        return Router(self.plan, self.grid)

    def window(self, region: Box, plan: Plan) -> "TreeTarget":
        """The target on one region, in which `plan` is known to compute it."""
        return replace(self, plan=plan, region=region)

    def cover(self, most: int, poll: Poll) -> Boxes | None:
        """Boxes that hold every point, or None if that takes more than `most`."""
        alike = self._alike() if self.splits == "subset" else {}
        leaves = self._router.leaves(self.region, poll)
        spans_of = cache(partial(self._spans, alike=alike))
        boxes = (
            (box, label) for leaf, label in leaves for box in self._simple(leaf, poll, spans_of)
        )
        listed = list(islice(boxes, most + 1))
        return self._boxes(listed)._replace(alike=alike) if len(listed) <= most else None

    def counterexamples(self, plan: Plan, most: int, poll: Poll) -> Boxes:
        """At least one box that the plan labels wrongly, if there is any, and at most `most`."""
        found: list[tuple[dict[int, Span], int]] = []
        for leaf, said in Router(plan, self.grid).leaves(self.region, poll):
            wrong = (
                (box, label)
                for part, label in self._router.leaves(leaf, poll)
                if label != said
                for box in islice(self._simple(part, poll), 1)
            )
            found += islice(wrong, 1)
            if len(found) == most:
                break
        return self._boxes(found)

    def _alike(self) -> dict[tuple[int, int], tuple[int, ...]]:
        """The classes of categories that nothing tells apart, by their axis and first atom.

        With subset tests a tree can send a whole class where it sends one of them.
        """
        masks = {*self.region.items(), *(c for rule in self.constraints for c in rule.conditions)}
        cuts = {cut for cut in self.plan if isinstance(cut, Groups)}
        masks |= {(cut.axis, side) for cut in cuts for side in sides(cut, self.grid, {})}
        classes = {at: [all_values(a)] for at, a in enumerate(self.grid) if not a.ordered}
        for at, mask in masks:
            if at in classes:
                classes[at] = [part for c in classes[at] for part in (c & mask, c & ~mask) if part]
        return {(at, lowest_atom(c)): tuple(atoms_in(c)) for at in classes for c in classes[at]}

    def _simple(
        self, region: Box, poll: Poll, spans_of: Callable[[int, int], list[Span]] | None = None
    ) -> Iterator[dict[int, Span]]:
        spans_of = spans_of or partial(self._spans, alike={})
        for part in feasible_parts(region, self.constraints, self.grid, poll):
            part = {**self._always_split, **part}
            for spans in product(*map(spans_of, part, part.values())):
                yield dict(zip(part, spans, strict=True))

    @cached_property
    def _always_split(self) -> Box:
        """Choose the axes on which a box must be cut into single atoms.

        A multiway cut below `is missing` has a side that no point reaches, so a box that spans such
        an axis is not simple.
        """
        return {
            at: all_atoms(axis)
            for at, axis in enumerate(self.grid)
            if self.splits == "multiway" and axis.feature.missing and not axis.ordered
        }

    def _spans(self, at: int, atoms: int, alike: Container[tuple[int, int]]) -> list[Span]:
        """Simple sets: a whole axis, a run of ordered values, one category, or missing."""
        axis = self.grid[at]
        if atoms == self.region.get(at, all_atoms(axis)) and at not in self._always_split:
            return [(0, axis.atoms - 1)]
        values = atoms & all_values(axis)
        spans = [(axis.size, axis.size)] if atoms != values else []
        if values and (
            axis.ordered or (values.bit_count() == axis.size and self.splits == "multiway")
        ):
            return [(lowest_atom(values), values.bit_length() - 1), *spans]
        return [
            *((atom, atom) for atom in atoms_in(values) if not alike or (at, atom) in alike),
            *spans,
        ]

    def _boxes(self, listed: Iterable[tuple[dict[int, Span], int]]) -> Boxes:
        listed = list(listed)
        low = np.zeros((len(listed), len(self.grid)), np.int32)
        high = low + np.array([axis.atoms - 1 for axis in self.grid], np.int32)
        for first, last, (box, _) in zip(low, high, listed, strict=True):
            for at, span in box.items():
                first[at], last[at] = span
        return Boxes(low, high, np.array([label for _, label in listed], np.int32))

    def narrower(self, poll: Poll) -> Narrow:
        """Narrow a region for `unfold`. What a region holds is a box that keeps the constraints."""

        def narrow(held: Box | bool, region: Box, axis: int) -> Box | None:
            if isinstance(held, dict) and (left := held.get(axis, -1) & region[axis]):
                return {**held, axis: left}
            return next(feasible_parts(region, self.constraints, self.grid, poll), None)

        return narrow

    held = True


@dataclass(frozen=True, eq=False)
class RowsTarget:
    """The labels of distinct rows. `atoms` is [row, axis]."""

    atoms: NDArray[np.int32]
    labels: NDArray[np.int32]
    grid: Grid

    is_total = False

    @property
    def held(self) -> NDArray[np.intp]:
        return np.arange(len(self.labels))

    def window(self, region: Box, plan: Plan) -> "RowsTarget":
        rows = self.held
        for axis in region:
            rows = rows[self._inside(rows, region, axis)]
        return RowsTarget(self.atoms[rows], self.labels[rows], self.grid)

    def cover(self, most: int, poll: Poll) -> Boxes | None:
        return Boxes(self.atoms, self.atoms, self.labels) if len(self.labels) <= most else None

    def counterexamples(self, plan: Plan, most: int, poll: Poll) -> Boxes:
        reached = route(plan, self.grid, self.atoms)
        said = np.array([step if isinstance(step, int) else -1 for step in plan])[reached]
        wrong = np.flatnonzero(said != self.labels)
        rows = wrong[np.unique(reached[wrong], return_index=True)[1][:most]]
        return Boxes(self.atoms[rows], self.atoms[rows], self.labels[rows])

    def narrower(self, poll: Poll) -> Narrow:
        """Narrow a region for `unfold`. What a region holds is its rows."""

        def narrow(held: NDArray[np.intp], region: Box, axis: int) -> NDArray[np.intp] | None:
            rows = held[self._inside(held, region, axis)]
            return rows if len(rows) else None

        return narrow

    def _inside(self, rows: NDArray[np.intp], region: Box, axis: int) -> NDArray[np.bool_]:
        mask = region[axis].to_bytes(self.grid[axis].atoms // 8 + 1, "little")
        atoms = self.atoms[rows, axis]
        return (np.frombuffer(mask, np.uint8)[atoms >> 3] >> (atoms & 7) & 1).astype(np.bool_)


Target = TreeTarget | RowsTarget
