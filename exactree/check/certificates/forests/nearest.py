"""The answers of `explain` and `recourse`: a change that works, and that no nearer one does."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.advice import decisions
from exactree.check.answers.claims import named_label
from exactree.check.certificates.claims import INFINITE, Bound, Rejected
from exactree.check.certificates.forests.actions import Action, Numbers, changes_to, codes_of
from exactree.check.certificates.forests.cells import Box, Cells
from exactree.check.certificates.forests.outcomes import ways_to_another_label, ways_to_get
from exactree.check.certificates.forests.regions import Atoms, Region, WholeGoal
from exactree.check.certificates.forests.subject import read_subject
from exactree.check.certificates.forests.totals import Goal, Totals
from exactree.check.certificates.forests.ways import constraints_of
from exactree.check.certificates.trees.tests import mask_of
from exactree.formats import expect
from exactree.model.dataset import Dataset
from exactree.model.domain import Columns
from exactree.model.forest import Model
from exactree.model.nodes import Test
from exactree.polling import poll, polled

TOLERANCE = Fraction(1, 10**9)  # of a sum of changes, as a share of it
_COST_BITS = 44
_SHARED = ("question", "model", "domain", "label", "norm", "scale")
_KEYS = {
    "explain": (*_SHARED, "categories", "fixed", "row", "changes"),
    "recourse": (*_SHARED, "cutoff", "actions", "relations", "max_changes", "people"),
}


class Person(NamedTuple):
    """A row's codes, and the distance of its advice, which is infinite if it has none."""

    codes: dict[str, float]
    distance: Bound


class Reach(NamedTuple):
    """For each atom of one column: the least change that leads there, and whether any does."""

    changes: Numbers
    is_allowed: NDArray[np.bool_]
    own_atom: int


class Advising:
    """The subject of a certificate of `explain` or `recourse`. Reading it checks the advice."""

    def __init__(self, problem: dict[str, Any], model: Model | None = None) -> None:
        expect.entries(problem, "problem", _KEYS[problem["question"]])
        self.model, self.domain = read_subject(problem, model)
        if self.model.task != "classification":
            raise Rejected("a regression has no label to change")
        if self.domain.rows is not None or self.model.domain.rows is not None:
            raise Rejected("the domain is a list of rows")
        features = self.domain.by_name
        self.norm = expect.choice(problem["norm"], "norm", ("l1", "l0", "linf"))
        scale = expect.entries(problem["scale"], "scale", features)
        self._scale = {name: expect.number(scale[name], "scale") for name in features}
        if min(self._scale.values(), default=1) <= 0:
            raise Rejected("problem.scale is not above 0")
        self._cutoff, self._most_changes = problem.get("cutoff"), problem.get("max_changes")
        if self._cutoff is not None and not 0 < expect.number(self._cutoff, "cutoff") <= 1:
            raise Rejected("problem.cutoff is no probability")
        if not (self._most_changes is None or type(self._most_changes) is int):
            raise Rejected("problem.max_changes is not a count")
        self._relations = [
            (features[a].name, features[b].name) for a, b in problem.get("relations", ())
        ]
        if any(a == b for a, b in self._relations):
            raise Rejected("problem.relations names a column twice")
        self._is_one_row = problem["question"] == "explain"
        people = self._read_explain(problem) if self._is_one_row else self._read_recourse(problem)
        before = self._columns([each["row"] for each in people])
        after = self._columns([each["row"] | (each["changes"] or {}) for each in people])
        self._own_label = self._labels(before, len(people))[0]
        self.people = list(self._checked(people, before, after))

    def _read_explain(self, problem: dict[str, Any]) -> list[dict[str, Any]]:
        features, label = self.domain.by_name, problem["label"]
        self._label = None if label is None else named_label(label, self.model, "label")
        listed = expect.entries(problem["categories"], "categories", (), features)
        codes = {name: codes_of(features[name], listed[name], "categories") for name in listed}
        fixed = {features[n].name for n in expect.items(problem["fixed"], "fixed", True)}
        self._actions = {
            name: Action(feature, feature.span, codes.get(name))
            for name, feature in features.items()
            if name not in fixed
        }
        return [problem]

    def _read_recourse(self, problem: dict[str, Any]) -> list[dict[str, Any]]:
        features = self.domain.by_name
        self._label = named_label(problem["label"], self.model, "label")
        actions = expect.entries(problem["actions"], "actions", (), features)
        self._actions = {name: Action.read(features[name], actions[name]) for name in actions}
        people = expect.items(problem["people"], "people")
        return [expect.entries(each, "people", ("number", "row", "changes")) for each in people]

    def _columns(self, rows: list[dict[str, Any]]) -> Columns:
        listed: list[Any] = [row or [] for row in rows]
        columns = Dataset.within(self.domain, listed, self.domain.by_name).columns
        self.model.domain.require_inside(columns)
        return columns

    def _labels(self, columns: Columns, height: int) -> list[Any]:
        if self._cutoff is None:
            return self.model.predict_codes(columns, height).tolist()
        return decisions(self.model, columns, height, self._label, self._cutoff)[0]  # type: ignore[arg-type]

    def _is_wanted(self, label: Any) -> bool:
        return bool(label != self._own_label if self._label is None else label == self._label)

    def _checked(self, people: list[Any], before: Columns, after: Columns) -> Iterator[Person]:
        labels = self._labels(after, len(people))
        for at, person in enumerate(polled(people, 16)):
            own, new = ({n: float(codes[at]) for n, codes in c.items()} for c in (before, after))
            if person["changes"] is None:
                yield Person(own, INFINITE)
                continue
            changed = [name for name in person["changes"] if not _is_same(own[name], new[name])]
            is_allowed = (
                all(name in self._actions for name in changed)
                and all(new[n] in self._actions[n].around(own[n], after[n][[at]]) for n in changed)
                and (self._most_changes is None or len(changed) <= self._most_changes)
                and not any({a, b} & {*changed} and new[a] > new[b] for a, b in self._relations)
            )
            if not (is_allowed and self._is_wanted(labels[at])):
                raise Rejected(f"the changes to row {at + 1} are not allowed, or do not work")
            changes = [float(self._changes(n, own[n], after[n][[at]])[0]) for n in changed]
            distance = max(changes, default=0) if self.norm == "linf" else math.fsum(changes)
            yield Person(own, Fraction(distance))

    def _changes(self, name: str, own: float, values: Numbers) -> Numbers:
        if self.norm == "l0":
            return np.ones(len(values))
        return changes_to(self.domain.by_name[name], own, values, self._scale[name])

    def bound_of(self, person: Person) -> Bound:
        """Give the distance below which the cases must show that nothing works."""
        if self.norm != "l1" or person.distance in (0, INFINITE):
            return person.distance
        return Fraction(math.nextafter(float(person.distance * (1 - TOLERANCE)), math.inf))

    @property
    def has_relations(self) -> bool:
        return bool(self._relations)

    def regions(self, related: Collection[int]) -> Iterator[Region]:
        """Give each person's regions. Relations count only for those who are listed."""
        for at, person in enumerate(self.people):
            yield from self.regions_of(person, at in related)

    def regions_of(self, person: Person, keeps_relations: bool) -> Iterator[Region]:
        """Without the relations there are more points, so what holds of them all holds with."""
        poll()
        if (bound := self.bound_of(person)) == 0:
            return
        if keeps_relations:
            cells = Cells(self.domain, [self.model], self._marks(person))
        else:
            cells = self._cells
        reaches = self._reaches(person, cells)
        if keeps_relations or self._is_one_row:
            cells.within = {(name, 0): mask_of(each.is_allowed) for name, each in reaches.items()}
            atoms, totals, ways = self._layout(cells)
        else:
            atoms, totals, ways = self._shared_layout
        limits = [*self._few_changes(reaches)]
        if keeps_relations:
            limits += [_in_order(pair, cells, reaches) for pair in self._relations]
        box = np.concatenate([np.zeros(0, np.bool_), *(r.is_allowed for r in reaches.values())])
        costs, budget = self._costs(reaches, bound)
        for goals in ways:
            every = [*goals, *map(atoms.whole, limits)]
            yield Region(atoms, box, every, [totals], self._is_wanted_at, costs, budget)

    def _is_wanted_at(self, point: Columns, _: Columns) -> bool:
        return self._is_wanted(self._labels(point, 1)[0])

    @cached_property
    def _cells(self) -> Cells:
        return Cells(self.domain, [self.model], ())

    @cached_property
    def _shared_layout(self) -> tuple[Atoms, Totals, list[list[WholeGoal]]]:
        return self._layout(self._cells)

    def _layout(self, cells: Cells) -> tuple[Atoms, Totals, list[list[WholeGoal]]]:
        atoms, totals = Atoms(cells), Totals(self.model, cells, self._cutoff is None)
        labels = self.model.classes
        if self._label is None:
            ways = ways_to_another_label(totals, labels.index(self._own_label))
        else:
            ways = ways_to_get(totals, labels.index(self._label), self._cutoff)
        premises = list(map(atoms.whole, constraints_of(cells, 0)))
        return atoms, totals, [[*premises, *map(atoms.whole, goals)] for goals in ways]

    def _reaches(self, person: Person, cells: Cells) -> dict[str, Reach]:
        """The model tells no two values of an atom apart, so each atom counts by its nearest."""
        reaches, bound = {}, float(self.bound_of(person))
        for name, codes in polled(cells.codes.items(), 16):
            own, changes = person.codes[name], np.full(len(codes), np.inf)
            if name in self._actions:
                values = self._actions[name].around(own, np.append(codes, own))
                np.minimum.at(changes, codes.searchsorted(values), self._changes(name, own, values))
            changes[own_atom := int(codes.searchsorted(own))] = 0
            reaches[name] = Reach(changes, changes < bound, own_atom)
        return reaches

    def _costs(self, reaches: Mapping[str, Reach], bound: Bound) -> tuple[Any, int]:
        """Round the changes down to whole costs. With no sum to bound, count the changes."""
        if bound != INFINITE and self.norm != "linf":
            power = 0 if self.norm == "l0" else _COST_BITS - math.frexp(bound)[1]
            costs = [np.ldexp(np.minimum(r.changes, float(bound)), power) for r in reaches.values()]
            budget = math.ceil(bound * Fraction(2) ** power)
        elif self._most_changes is not None and reaches:
            costs = [np.arange(len(r.changes)) != r.own_atom for r in reaches.values()]
            budget = max(min(self._most_changes, len(reaches)), -1) + 1
        else:
            return None, 1
        return np.concatenate(costs).astype(np.int64), budget

    def _few_changes(self, reaches: Mapping[str, Reach]) -> Iterator[Goal]:
        if self._most_changes is None:
            return
        terms = []
        for name, reach in reaches.items():
            own = 1 << reach.own_atom
            if others := mask_of(reach.is_allowed) & ~own:
                terms.append(([{(name, 0): own}, {(name, 0): others}], [0, -1]))
        yield Goal(terms, -self._most_changes)

    def _marks(self, person: Person) -> Iterator[Test]:
        """Give tests that put each value of a related column that matters in an atom of its own."""
        bound = float(self.bound_of(person))
        for name in dict.fromkeys(name for pair in self._relations for name in pair):
            own, values = person.codes[name], np.zeros(0)
            if name in self._actions:
                reach = math.inf if self.norm == "l0" else bound * self._scale[name]
                values = self._actions[name].within(own, reach)
            values = np.append(values, [] if math.isnan(own) else [own])
            yield from (Test(name, le=value) for value in values.tolist())
            if not math.isnan(own):
                yield Test(name, le=math.nextafter(own, -math.inf))


def _is_same(own: float, new: float) -> bool:
    return own == new or (math.isnan(own) and math.isnan(new))


def _in_order(pair: Sequence[str], cells: Cells, reaches: Mapping[str, Reach]) -> Goal:
    """After a change to either column, the first is not above the second.

    Each allowed value is the greatest of its atom, so the atoms' codes are what is compared.
    """
    (a, b), (first, second) = pair, (reaches[name] for name in pair)
    boxes: list[Box] = [{(a, 0): 1 << first.own_atom, (b, 0): 1 << second.own_atom}]
    for atom in polled(np.flatnonzero(first.is_allowed).tolist(), 64):
        if others := mask_of(~(cells.codes[a][atom] > cells.codes[b])):
            boxes.append({(a, 0): 1 << atom, (b, 0): others})
    return Goal([(boxes, [0] * len(boxes))], 0)
