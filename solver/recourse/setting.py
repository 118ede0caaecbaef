"""All that the people of one table share: the model on its grid, the columns and the target."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from exactree.check.answers.advice import Terms, decisions
from exactree.check.answers.claims import named_label
from exactree.formats.domain_file import named_feature
from exactree.model.columns.spellings import paired
from exactree.model.dataset import Dataset
from exactree.model.domain import Constraint, Domain, OneHot
from exactree.model.errors import InputError, placed, quote
from exactree.model.forest import Model
from exactree.model.table import Table
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.distances import scales_of
from exactree.problem.forests.narrowing import Narrowing
from exactree.problem.forests.prove import SubjectOptions
from exactree.problem.options import Poll
from exactree.problem.recourse.choices import Chooser
from exactree.problem.recourse.columns import Lever, read_relations
from exactree.problem.recourse.options import Action, RecourseOptions
from exactree.problem.recourse.reach import Reach
from exactree.problem.recourse.target import Target
from exactree.solver.forests.subject import Subject
from exactree.solver.recourse.people import People

_NO_CODES = np.zeros(0)
# In fewer rows, unrelated flags may be one-hot by chance.
_ROWS_THAT_SHOW_ONE_HOT = 30
# Fewer rows may all have round values by chance.
_ROWS_THAT_SHOW_DECIMALS = 30
_ROWS_SAMPLED = 2000


class Setting:
    """`codes` is [person, axis], for those of the `people` who were read."""

    def __init__(
        self, model: Model, rows: Table, data: Table | None, options: RecourseOptions, poll: Poll
    ) -> None:
        if model.task == "regression":
            raise InputError("a regression has no label that one could want", "model")
        self.options = options
        self._subject = subject = Subject(
            model, None, SubjectOptions(constraints=options.constraints)
        )
        self.model, domain = subject.model, subject.domain
        self.label = named_label(options.label, self.model, "label")
        actions = self._read_actions(domain)
        pairs = [
            _names(pair, domain, f"relations[{n}]") for n, pair in enumerate(options.relations)
        ]
        relations = read_relations(pairs, domain.by_name)
        needed = subject.used.union(*relations)
        with placed("rows"):
            self.people = self.population = People.readable(subject, rows, needed)
        if data is not None:
            with placed("data"):
                self.population = People.whole(subject, data, needed)
                if not data.height:
                    raise InputError("there are no rows")
        self._narrow()
        # The grid keeps every category, since an action may lead to one that nobody has yet.
        self.cells = cells = Cells([self.model], subject.narrowing.domain, poll)
        self.names = [axis.feature.name for axis in cells.grid]
        self.columns = subject.completed(self.people.columns, self.people.height)
        self.codes = np.array([self.columns[name] for name in self.names]).T
        self.codes = self.codes.reshape(self.people.height, len(self.names))
        self.fixed = [name for name in self.names if name in needed and name not in actions]
        self.levers = [self._lever(name, actions.get(name), name in needed) for name in self.names]
        spans = {
            lever.feature.name: lever.span
            for lever in self.levers
            if lever.axis.ordered and lever.span is not None
        }
        self.scale = scales_of(cells, options.scale, spans)
        self.relations = [(cells.axis_of[a], cells.axis_of[b]) for a, b in relations]
        self.chooser = Chooser(self.levers, [self.scale[n] for n in self.names], self.relations)
        self.target = Target(
            self.model, cells, self.model.classes.index(self.label), options.cutoff
        )
        self.terms = Terms(
            model=self.model,
            domain=cells.domain,
            label=self.label,
            cutoff=options.cutoff,
            actions={name: dict(action) for name, action in actions.items()},
            spans=spans,
            relations=relations,
            max_changes=options.max_changes,
        )

    @property
    def inferred_groups(self) -> list[str]:
        """Say which columns were taken for one-hot, since advice keeps them so."""
        return [
            f"{', '.join(map(quote, rule.features))} are one-hot in the data, and stay so"
            for rule in self._inferred_rules
        ]

    @property
    def has_data(self) -> bool:
        return self.population is not self.people

    def declined_share_of_data(self) -> float:
        """Estimate it from evenly spaced rows of the population."""
        population = self.population
        rows = np.arange(0, population.height, population.height // _ROWS_SAMPLED + 1)
        sample = {name: codes[rows] for name, codes in population.columns.items()}
        columns = self._subject.completed(sample, len(rows))
        labels, _ = decisions(self.model, columns, len(rows), self.label, self.options.cutoff)
        return sum(label != self.label for label in labels) / len(rows)

    def cramped_columns(self, codes: list[float]) -> list[str]:
        """Name the columns in which only the want of `data` may keep this person from a value."""
        if self.has_data:
            return []
        grouped = {name for rule in self._inferred_rules for name in rule.features}
        return [
            name
            for name, lever, reach, own in zip(
                self.names, self.levers, self._reaches, codes, strict=True
            )
            if reach.falls_short(own) or (name in grouped and lever.action is not None)
        ]

    @cached_property
    def _reaches(self) -> list[Reach]:
        whole = Cells([self.model], self._subject.domain, lambda: None)
        shows_decimals = self.people.height >= _ROWS_THAT_SHOW_DECIMALS
        related = {at for pair in self.relations for at in pair}
        return [
            Reach(lever, whole.grid[whole.axis_of[name]], shows_decimals, at in related)
            for at, (name, lever) in enumerate(zip(self.names, self.levers, strict=True))
        ]

    @property
    def _inferred_rules(self) -> list[OneHot]:
        stated, rules = self._subject.domain.constraints, self.cells.domain.constraints
        return [rule for rule in rules if isinstance(rule, OneHot) and rule not in stated]

    def _read_actions(self, domain: Domain) -> dict[str, Action]:
        if (given := self.options.actions) is None:
            return dict.fromkeys(domain.by_name, Action())
        actions = map(Action.model_validate, given.values())
        return dict(zip(_names(given, domain, "actions"), actions, strict=True))

    def _narrow(self) -> None:
        """Narrow the grid to the people and the population. It must hold the values of both."""
        subject, tables = self._subject, (self.people, self.population)
        names = self.people.columns.keys() & self.population.columns.keys()
        both = {name: np.concatenate([table.columns[name] for table in tables]) for name in names}
        height = self.people.height + self.population.height
        if not height:
            return
        narrowing = Narrowing.of(subject.domain, True, Dataset(subject.domain, both, height))
        rules = narrowing.domain.constraints
        if self.population.height < _ROWS_THAT_SHOW_ONE_HOT:
            rules = tuple(r for r in rules if r in subject.domain.constraints or _are_dummies(r))
        subject.narrowing = replace(narrowing, domain=replace(narrowing.domain, constraints=rules))

    def _lever(self, name: str, action: Action | None, matters: bool) -> Lever:
        domain, population = self._subject.domain, self.population
        lever = Lever(
            self.cells.grid[self.cells.axis_of[name]],
            domain.by_name[name],
            # A fitted tree does not record the type of a column that it left out.
            None if domain.by_name[name].is_withheld and not matters else action,
            population.columns.get(name, _NO_CODES),
            population.raw[name] if name in population.columns else _NO_CODES,
            None if domain.rows is None else np.unique(domain.row_columns[name]),
        )
        if not matters:
            lever.action = None
        return lever


def _are_dummies(rule: Constraint) -> bool:
    """Say whether its columns are named as the dummies of one column are, such as job_fixed."""
    stems = {condition.test.feature.partition("_")[:2] for condition in rule.conditions}
    return len(stems) == 1


def _names(given: Iterable[str], domain: Domain, place: str) -> list[str]:
    """Match them to features as columns are, in whatever case or spacing."""
    given = list(given)
    absent = [name for name in given if name not in domain.by_name]
    features = paired(absent, [name for name in domain.by_name if name not in given])
    return [named_feature(features.get(name, name), domain, place).name for name in given]
