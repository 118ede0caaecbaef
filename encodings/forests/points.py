"""A query as a formula, after Kantchelian, Tygar and Joseph (2016).

A variable for each plane, chained in order, and one for each loose atom say where the point is.
Each leaf has a variable that implies its conditions, and leaves with equal boxes share it.
"""

from collections.abc import Sequence
from itertools import pairwise

from exactree.encodings.formula import FALSE, TRUE, Assignment, Formula
from exactree.model.errors import InternalError
from exactree.problem.boxes import Box, all_atoms, atoms_in, lowest_atom
from exactree.problem.forests.query import Atoms, Hunt, Query, run_length


class PointEncoding:
    def __init__(self, formula: Formula, query: Query) -> None:
        self._formula, self._query = formula, query
        self._conditions: dict[tuple[int, int], int] = {}
        self._leaves: dict[frozenset[tuple[int, int]], int] = {}
        self._up_to = [self._point_has_one_atom(axis) for axis in range(len(query.grid))]
        self.point_is_within(query.within)
        for goal in query.goals:
            groups = []
            for term in goal.terms:
                leaves = [self._leaf(box) for box in term.boxes]
                formula.exactly_one(leaves)
                groups.append(list(zip(leaves, term.weights.tolist(), strict=True)))
            if goal.need > 0:
                formula.sum_at_least(groups, goal.need)

    @classmethod
    def of(cls, formula: Formula, hunt: Hunt) -> "PointEncoding":
        encoding = cls(formula, hunt.query)
        encoding.point_is_within(hunt.within)
        if hunt.costs is not None:
            encoding.charge_each_move([costs.tolist() for costs in hunt.costs], hunt.anchor)
        return encoding

    def point_is_within(self, within: Sequence[int]) -> None:
        for axis, atoms in enumerate(within):
            self._formula.clause(self._holds(axis, atoms))

    def point_is_outside(self, box: Box) -> None:
        self._formula.clause(*(-self._holds(axis, atoms) for axis, atoms in box.items()))

    def charge_each_move(self, costs: Sequence[Sequence[int]], anchor: Atoms) -> None:
        """Along a run, each plane that is crossed costs what the next atom costs more."""
        for at, axis in enumerate(self._query.grid):
            run, cost = run_length(axis), costs[at]
            charges = [(self._loose(at, atom), cost[atom]) for atom in range(run, axis.atoms)]
            if run:
                middle = min(anchor[at], run - 1)
                charges.append((self._up_to[at][run - 1], cost[middle]))
                for atom in range(middle):
                    charges.append((self._up_to[at][atom], cost[atom] - cost[atom + 1]))
                for atom in range(middle + 1, run):
                    onward = self._holds(at, (1 << run) - (1 << atom))
                    charges.append((onward, cost[atom] - cost[atom - 1]))
            for literal, amount in charges:
                if amount:
                    self._formula.charge(literal, amount)

    def decode(self, holds: Assignment) -> Atoms:
        point = []
        for at, axis in enumerate(self._query.grid):
            loose = (self._loose(at, atom) for atom in range(run_length(axis), axis.atoms))
            truths = [*map(holds, (*self._up_to[at], *loose))]
            if not any(truths):
                raise InternalError(f"the point has no value of {axis.feature.name}")
            point.append(truths.index(True))
        return point

    def _loose(self, axis: int, atom: int) -> int:
        return self._formula.variable("is", axis, atom)

    def _point_has_one_atom(self, at: int) -> list[int]:
        """For each atom of the run, the literal for: the point is in the run, and no higher."""
        axis, formula = self._query.grid[at], self._formula
        up_to = [formula.variable("up_to", at, atom) for atom in range(run_length(axis))]
        for lower, higher in pairwise(up_to):
            formula.clause(-lower, higher)
        loose = [self._loose(at, atom) for atom in range(len(up_to), axis.atoms)]
        formula.exactly_one([*up_to[-1:], *loose])
        return up_to

    def _leaf(self, box: Box) -> int:
        key = frozenset(box.items())
        if key not in self._leaves:
            leaf = self._leaves[key] = self._formula.variable("leaf", len(self._leaves))
            conditions = [self._holds(axis, atoms) for axis, atoms in box.items()]
            for condition in conditions:
                self._formula.clause(-leaf, condition)
            self._formula.clause(leaf, *(-condition for condition in conditions))
        return self._leaves[key]

    def _holds(self, axis: int, atoms: int) -> int:
        """The literal for: the point's atom is one of these."""
        if (axis, atoms) not in self._conditions:
            self._conditions[axis, atoms] = self._condition(axis, atoms)
        return self._conditions[axis, atoms]

    def _condition(self, at: int, atoms: int) -> int:
        axis, up_to, formula = self._query.grid[at], self._up_to[at], self._formula
        if atoms in (0, all_atoms(axis)):
            return TRUE if atoms else FALSE
        run = atoms & (1 << len(up_to)) - 1
        options = [self._loose(at, atom) for atom in atoms_in(atoms ^ run)]
        if run and lowest_atom(run) == 0:
            options.append(up_to[run.bit_length() - 1])
        elif run:
            under, up_to_end = up_to[lowest_atom(run) - 1], up_to[run.bit_length() - 1]
            between = formula.variable("between", at, lowest_atom(run), run.bit_length() - 1)
            formula.clause(-between, -under)
            formula.clause(-between, up_to_end)
            formula.clause(between, under, -up_to_end)
            options.append(between)
        if len(options) == 1:
            return options[0]
        either = formula.variable("among", at, len(self._conditions))
        formula.clause(-either, *options)
        for option in options:
            formula.clause(either, -option)
        return either
