"""A model under a measure in which its features are independent, with exact probabilities."""

import math
from collections import Counter
from functools import cache
from itertools import starmap
from typing import Any

import numpy as np

from exactree.formats.models import as_model
from exactree.model.domain import Domain
from exactree.model.errors import InputError
from exactree.model.forest import on_domain
from exactree.polling import polled
from exactree.problem.boxes import Box, Router, all_atoms, all_values, atoms_in, lowest_atom, sides
from exactree.problem.minimize.measure import atom_masses
from exactree.problem.minimize.options import SmallerTreeOptions
from exactree.problem.minimize.problem import CEILING, MinimizeProblem
from exactree.problem.plan import Cut
from exactree.solver.inputs import rows_in
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run

# A region that is lighter than this share of a sum cannot change that sum as a float.
_NEGLIGIBLE = 2.0**-60


class Weighed:
    """A tree with a probability for each region of its domain.

    Each feature is uniform on its range or, given data, distributed as its column is.

    `changes[axis]` is the chance that drawing the feature again gives another value.
    """

    def __init__(self, model: Any, data: Any, run: Run) -> None:
        model = as_model(model)
        domain = Domain(model.domain.features)
        self.problem = MinimizeProblem(
            on_domain(model, domain), SmallerTreeOptions(splits="subset"), "size"
        )
        self._poll, self.grid = run.poll, self.problem.grid
        rows = None if data is None else rows_in(domain, data)
        if rows is not None and not rows.height:
            raise InputError("there are no rows", "data")
        self.changes, self._below = [], []
        for axis in polled(self.grid, 1):
            if rows is None:
                masses = atom_masses(axis)
                low, high = axis.feature.span
                repeats = float(low == high) if axis.feature.type == "real" else 1 / masses.sum()
            else:
                codes = rows.columns[axis.feature.name]
                masses = np.bincount(axis.atoms_of(codes), minlength=axis.atoms).astype(float)
                repeats = ((np.unique(codes, return_counts=True)[1] / rows.height) ** 2).sum()
            self.changes.append(1 - float(repeats))
            self._below.append([0.0, *(masses.cumsum() / masses.sum()).tolist()])
        self.mass = cache(self._mass)

    def unfold(self, run: Run) -> None:
        """Find a tree for the model. Nothing below works before that."""
        task = SharedTarget(self.problem, None)
        task.target(Board(self.problem.cost, CEILING), run)
        self._router = Router(task.plan or [], self.grid)

    def region_mass(self, region: Box) -> float:
        return math.prod(starmap(self.mass, region.items()), start=1.0)

    def label_masses(self, region: Box) -> Counter[int]:
        masses: Counter[int] = Counter()
        for part, label in self._router.leaves(region, self._poll):
            masses[label] += self.region_mass(part)  # type: ignore[assignment]
        return masses

    def crossings(self, region: Box) -> dict[Cut, float]:
        """For each cut: the chance that a point is in the region, and that drawing the cut's
        feature again within the region changes its label, the two points parting at that cut.

        Summed over an axis, that is the region's mass times the feature's influence there.
        """
        found: dict[Cut, float] = {}
        stack = [(0, region)]
        while stack:
            self._poll()
            at, part = stack.pop()
            cut, below = self._router.plan[at], self._router.below(at, part)
            below = [(child, inner) for child, inner in below if self.region_mass(inner)]
            stack += below
            if isinstance(cut, int) or len(below) < 2:
                continue
            [(first, one), (second, other)] = below
            within = self.mass(cut.axis, region.get(cut.axis) or all_atoms(self.grid[cut.axis]))
            differ = self._differing(
                cut.axis, (first, second), (one[cut.axis], other[cut.axis]), part
            )
            found[cut] = found.get(cut, 0) + 2 * differ / within
        return found

    def _differing(
        self, axis: int, nodes: tuple[int, int], masks: tuple[int, int], region: Box
    ) -> float:
        """The chance that two points, alike but for `axis`, get other labels from two nodes."""
        plan, children = self._router.plan, self._router.children
        shared = {at: atoms for at, atoms in region.items() if at != axis}
        total, stack = 0.0, [(*nodes, *masks, shared, self.region_mass(shared))]
        while stack:
            self._poll()
            a, b, mask_a, mask_b, shared, weight = stack.pop()
            if weight < total * _NEGLIGIBLE:
                continue
            if isinstance(plan[a], int):
                a, b, mask_a, mask_b = b, a, mask_b, mask_a
            cut = plan[a]
            if isinstance(cut, int):
                if cut != plan[b]:
                    total += weight * self.mass(axis, mask_a) * self.mass(axis, mask_b)
                continue
            parts = sides(cut, self.grid, {axis: mask_a} if cut.axis == axis else shared)
            # Leaves go on top, so that the total grows before the deep branches are weighed.
            branches = zip(children[a], parts, strict=True)
            for child, atoms in sorted(
                branches, key=lambda branch: isinstance(plan[branch[0]], int)
            ):
                if not (mass := self.mass(cut.axis, atoms)):
                    continue
                if cut.axis == axis:
                    stack.append((child, b, atoms, mask_b, shared, weight))
                else:
                    share = mass / self.mass(cut.axis, sum(parts))
                    stack.append(
                        (child, b, mask_a, mask_b, {**shared, cut.axis: atoms}, weight * share)
                    )
        return total

    def _mass(self, at: int, atoms: int) -> float:
        axis, below = self.grid[at], self._below[at]
        values = atoms & all_values(axis) if axis.ordered else 0
        run = below[values.bit_length()] - below[lowest_atom(values)] if values else 0.0
        return run + sum(below[atom + 1] - below[atom] for atom in atoms_in(atoms ^ values))
