"""The nodes of a tree, and the test that a binary node makes."""

from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from operator import is_
from typing import NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError
from exactree.model.feature import Feature, Value
from exactree.polling import polled

MOST_LISTED_TESTS = 20_000_000


class Test(NamedTuple):
    """`feature ≤ le`, `feature in values`, `feature is missing`, or a boolean feature itself."""

    feature: str
    le: float | None = None
    values: tuple[Value, ...] | None = None
    is_missing: bool = False
    missing_as: bool = False

    def holds(self, feature: Feature, codes: NDArray[np.float64]) -> NDArray[np.bool_]:
        if self.is_missing:
            return np.isnan(codes)
        if self.le is not None:
            outcome = codes <= self.le
        elif self.values is not None:
            outcome = np.isin(codes, [feature.codes[value] for value in self.values])
        else:
            outcome = codes > 0.5
        return outcome | np.isnan(codes) if self.missing_as else outcome


class Effect(NamedTuple):
    """By how much the mean outcome under the arm `of` exceeds that under `against`, at 95%."""

    of: Value
    against: Value
    value: float
    low: float
    high: float


class Observed(NamedTuple):
    """What a leaf's rows really had, where its counts or its output do not say so.

    `shares` are those of each label, under the sample weights. `mean` is that of the targets.
    `total` adds up the counts or events, and `exposure` their exposures. `curve` has each time with
    the share that lasted beyond it. `effect` is that of a treatment.
    """

    shares: tuple[float, ...] | None = None
    mean: float | None = None
    total: float | None = None
    exposure: float | None = None
    curve: tuple[tuple[float, float], ...] | None = None
    effect: Effect | None = None


class Leaf(NamedTuple):
    """`label` is None only in a summing forest, whose leaves speak through `scores`.

    `counts` are the training rows of each label. A regression leaf has its `rows` instead, their
    total `weight` if they were weighted, and as `spread` their standard deviation.
    """

    label: Value | None
    counts: tuple[float, ...] | None = None
    scores: tuple[float, ...] | None = None
    rows: int | None = None
    spread: float | None = None
    weight: float | None = None
    observed: Observed | None = None

    @property
    def children(self) -> tuple[int, ...]:
        return ()

    def output(self) -> "Leaf":
        """The label with its scores, which are the class shares if only counts are known."""
        if self.scores is None and self.counts is not None and (total := sum(self.counts)) > 0:
            return Leaf(self.label, scores=tuple(count / total for count in self.counts))
        return Leaf(self.label, scores=self.scores)


class Split(NamedTuple):
    test: Test
    if_true: int
    if_false: int

    @property
    def feature(self) -> str:
        return self.test.feature

    @property
    def children(self) -> tuple[int, ...]:
        return self.if_true, self.if_false


class Case(NamedTuple):
    values: tuple[Value, ...]
    child: int
    is_missing: bool = False


class Multiway(NamedTuple):
    """Its cases hold each value of a categorical feature, and missing if allowed, once."""

    feature: str
    cases: tuple[Case, ...]

    @property
    def children(self) -> tuple[int, ...]:
        return tuple(case.child for case in self.cases)

    def test_of(self, case: Case) -> Test:
        return Test(self.feature, values=case.values, missing_as=case.is_missing)


Node = Leaf | Split | Multiway
Kind = TypeVar("Kind", Leaf, Split)


def of_kind(kind: type[Kind], nodes: Sequence[Node]) -> tuple[NDArray[np.intp], list[Kind]]:
    """The positions of such nodes, and the nodes. No loop runs in Python, for large forests."""
    is_wanted = bytes(map(is_, map(type, polled(nodes)), repeat(kind)))
    wanted = cast(list[Kind], list(compress(nodes, is_wanted)))
    return np.flatnonzero(np.frombuffer(is_wanted, np.bool_)), wanted


def parents_first(nodes: Sequence[Node]) -> list[int]:
    order = [0]
    for at in order:
        order += nodes[at].children
    return order


def preorder(nodes: Sequence[Node]) -> Iterator[tuple[int, int]]:
    """Positions and depths, with each true branch before its false branch."""
    stack = [(0, 0)]
    while stack:
        at, depth = stack.pop()
        yield at, depth
        stack += [(child, depth + 1) for child in reversed(nodes[at].children)]


def require_short_paths(nodes: Sequence[Node], most_in_one: int | None = None) -> None:
    """For output that repeats each leaf's path, which grows with the square of the depth."""
    paths = (depth for at, depth in preorder(nodes) if isinstance(nodes[at], Leaf))
    if (tests := sum(min(depth, most_in_one or depth) for depth in paths)) > MOST_LISTED_TESTS:
        cause = f"its leaves' paths have {tests:,} tests in all"
        raise InputError(f"{cause}, and at most {MOST_LISTED_TESTS:,} are listed", "model")


def labels_of(nodes: Sequence[Node], listed: Sequence[Value] | None) -> list[Value]:
    """The labels that a tree lists or, if it lists none, those of its leaves, sorted."""
    if listed is not None:
        return list(listed)
    return sorted({n.label for n in nodes if isinstance(n, Leaf) and n.label is not None})


def probabilities(leaf: Leaf, labels: Sequence[Value]) -> Sequence[float]:
    scores = leaf.output().scores
    if scores is not None and len(scores) == len(labels):
        return scores
    return [float(label == leaf.label) for label in labels]
