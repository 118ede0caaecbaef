"""An answer about a model's points: one that is shown, or cases which show that there is none."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import chain
from typing import Any

from exactree.check.answers.claims import broken_at, read_claim
from exactree.check.answers.equivalence import Comparison, disagreements
from exactree.check.answers.regions import Space
from exactree.check.certificates.claims import INFINITE, Rejected, Shown, exact
from exactree.check.certificates.drat import require_refuted
from exactree.check.certificates.forests.cells import Cells
from exactree.check.certificates.forests.formula import Formula
from exactree.check.certificates.forests.nearest import TOLERANCE, Advising
from exactree.check.certificates.forests.regions import Region, regions_of
from exactree.check.certificates.forests.subject import read_subject
from exactree.check.certificates.forests.ways import (
    Question,
    of_a_claim,
    of_a_comparison,
    open_ways,
)
from exactree.claims import Change, Claim
from exactree.formats import expect
from exactree.formats.tree_file import from_dict
from exactree.model.dataset import Dataset
from exactree.model.domain import Columns, Domain
from exactree.model.forest import require_outputs
from exactree.model.nodes import Test
from exactree.polling import poll

_KINDS = ("point", "walk", "pairing", "boxes", "drat")


class Proving:
    """The subject of a certificate of `prove`.

    The claim is made on `domain`, where `categories` has the only values of some features.
    """

    def __init__(self, problem: dict[str, Any]) -> None:
        expect.entries(
            problem, "problem", ("question", "model", "claim", "keep", "domain", "categories")
        )
        self.model, self.domain = read_subject(problem)
        listed = expect.entries(problem["categories"], "categories", (), self.domain.by_name)
        self._allowed = [
            Test(n, values=tuple(values), missing_as=True) for n, values in listed.items()
        ]
        of_score = expect.choice(problem["keep"], "keep", ("label", "output")) == "output"
        self._parts: list[Claim] = read_claim(problem["claim"], self.model, of_score)

    def is_broken_at(self, points: list[Columns]) -> bool:
        for point in points:  # the model's constraints and rows hold, whatever `domain` lists
            self.model.domain.require_inside(point)
        features = self.domain.by_name
        is_inside = all(
            t.holds(features[t.feature], p[t.feature])[0] for t in self._allowed for p in points
        )
        return is_inside and any(
            broken_at(c, self.model, points[0], points[-1], 1)[0] for c in self._parts
        )

    def questions(self, _pairs: Any) -> Iterator[Question]:
        for claim in self._parts:
            tests = [] if isinstance(claim, Change) else [test for test, _ in claim.conditions]
            cells = Cells(self.domain, [self.model], tests)
            for test in self._allowed:
                cells.within[test.feature, 0] &= cells.passing(test)
            yield of_a_claim(claim, self.model, cells)


class Comparing:
    def __init__(self, problem: dict[str, Any]) -> None:
        expect.entries(problem, "problem", ("question", "a", "b", "keep", "tolerance"))
        a, b = from_dict(problem["a"]), from_dict(problem["b"])
        whole_output = expect.choice(problem["keep"], "keep", ("label", "output")) == "output"
        tolerance = expect.number(problem["tolerance"], "tolerance")
        for model in (a, b) if whole_output else ():
            require_outputs(model)
        if a.domain != b.domain:
            raise Rejected("the two models are not on one domain")
        if tolerance and (tolerance < 0 or a.task != b.task or (a.classes and not whole_output)):
            raise Rejected("problem.tolerance does not suit these models")
        self.domain, self._comparison = a.domain, Comparison(a, b, whole_output, tolerance)

    def is_broken_at(self, points: list[Columns]) -> bool:
        return len(self._comparison.differing_rows(points[0], 1)) > 0

    def questions(self, pairs: Any) -> Iterator[Question]:
        yield of_a_comparison(self._comparison, Cells(self.domain, self._comparison[:2], ()), pairs)

    def agree_on_a_walk(self) -> bool:
        """Row by row, or through every region in which both are constant."""
        (a, b, whole_output, tolerance), domain = self._comparison, self.domain
        if domain.rows is not None:
            return not len(self._comparison.differing_rows(domain.row_columns, len(domain.rows)))
        return not tolerance and not any(disagreements(a, b, Space(domain, poll), whole_output))


def subject_of(problem: dict[str, Any]) -> Proving | Comparing:
    return Proving(problem) if problem["question"] == "prove" else Comparing(problem)


def check_answer(certificate: dict[str, Any], load_rules: Callable[[], None]) -> str:
    if certificate["tree"] is not None or certificate["lower_bound"] is not None:
        raise Rejected("the answer to this question has no tree and no bound")
    subject, evidence = subject_of(certificate["problem"]), certificate["evidence"]
    kind = expect.choice(evidence["kind"], "evidence.kind", _KINDS)
    if kind == "point":
        points = expect.entries(evidence, "evidence", ("kind", "points"))["points"]
        if not subject.is_broken_at([_columns(subject.domain, point) for point in points]):
            raise Rejected("evidence.points is no counterexample")
        return "no"
    if kind == "walk":
        if not (isinstance(subject, Comparing) and subject.agree_on_a_walk()):
            raise Rejected("a walk does not show that two models agree")
        return "yes"
    if kind == "boxes":
        expect.entries(evidence, "evidence", ("kind", "pairs", "cases"))
        regions = chain.from_iterable(map(regions_of, subject.questions(evidence["pairs"])))
        _require_empty(regions, evidence["cases"], load_rules)
        return "yes"
    expect.entries(evidence, "evidence", ("kind", "pairs", "refutations"))
    refutations = iter(evidence["refutations"] if kind == "drat" else ())
    for question in subject.questions(evidence["pairs"]):
        if ways := open_ways(question):
            if (refutation := next(refutations, None)) is None:
                raise Rejected("the pairing of the trees does not settle the question")
            formula = Formula(question, ways)
            for point in expect.entries(refutation, "refutation", ("left_out", "cnf", "proof"))[
                "left_out"
            ]:
                formula.leave_out(point)
            require_refuted(formula.text(), refutation)
    return "yes"


def check_advice(certificate: dict[str, Any], load_rules: Callable[[], None]) -> Shown:
    """Check a certificate of `explain` or `recourse`."""
    subject = Advising(certificate["problem"])
    evidence = expect.entries(certificate["evidence"], "evidence", ("kind", "related", "cases"))
    expect.choice(evidence["kind"], "evidence.kind", ("boxes",))
    shown, bound = Shown("yes"), None
    if certificate["problem"]["question"] == "explain":
        [person] = subject.people
        bound = subject.bound_of(person)
        shown = Shown(None)
        if person.distance != INFINITE:
            distance = Fraction(person.distance)
            shown = Shown(distance, TOLERANCE * distance if bound < distance else Fraction())
    stated = certificate["lower_bound"]
    if certificate["tree"] is not None:
        raise Rejected("it holds a tree, which its question does not ask for")
    if (None if stated is None else exact(stated)) != bound:
        raise Rejected("its lower bound does not go with the changes that it lists")
    related = set(expect.items(evidence["related"], "related", may_be_empty=True))
    _require_empty(subject.regions(related), evidence["cases"], load_rules)
    return shown


def _require_empty(regions: Iterable[Region], cases: Any, load_rules: Callable[[], None]) -> None:
    load_rules()
    from exactree.check.certificates.forests.cases import require_empty

    require_empty(regions, cases)


def _columns(domain: Domain, point: dict[str, Any]) -> Columns:
    return Dataset.within(domain, [point] if point else [[]], domain.by_name).columns
