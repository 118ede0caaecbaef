"""TopDown, after Blanc, Lange and Tan: split the leaf with the most mass × influence."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from exactree.model.columns.codes import encode_labels
from exactree.model.columns.inference import infer
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value
from exactree.model.nodes import Leaf
from exactree.model.table import as_column
from exactree.model.tree import Tree
from exactree.problem.boxes import Box, sides
from exactree.problem.grid import Axis
from exactree.problem.minimize.frontier import Approximation
from exactree.problem.options import Options, Poll
from exactree.problem.plan import Cut, Plan, Threshold, to_nodes
from exactree.problem.results import Timed, TreeField
from exactree.solver.runtime.race import within_limits
from exactree.solver.runtime.run import Cancel, Run
from exactree.solver.runtime.unprepared import unknown_if_unprepared
from exactree.theory.growing.black_box import ask, require_width
from exactree.theory.growing.influences import SamplingOptions
from exactree.theory.growing.weighed import Weighed


class TopDownOptions(Options):
    error: float = Field(0, ge=0, le=1, description="ε: stop once the error is at most this.")


class _WithSampling(SamplingOptions, TopDownOptions):
    pass


class TopDownResult(Timed):
    tree: TreeField | None
    leaves: int | None
    error: float | None = Field(description="The share on which the tree's label is wrong.")
    sampled: int | None = Field(description="If not null, the error is on that many points.")

    def __str__(self) -> str:
        if self.tree is None:
            return f"no tree{self._stop_note()}"
        return f"leaves {self.leaves}, error {self.error:.6g}{self._stop_note()}\n{self.tree}"


class _Look(NamedTuple):
    """At one leaf: its best label and that label's error; its best cut, and the cut's sides."""

    label: int
    error: float
    score: float = 0
    cut: Cut | None = None
    parts: tuple[Any, ...] = ()


@dataclass
class _Growth:
    """The tree so far. It is valid after every step, so a limit loses nothing."""

    looks: list[_Look] = field(default_factory=list)
    children: dict[int, range] = field(default_factory=dict)

    def grow(self, root: Any, look: Callable[[Any], _Look], error: float, poll: Poll) -> bool:
        self.looks.append(look(root))
        waiting, wrong = [(0.0, 0)], self.looks[0].error
        while waiting and wrong > error:
            poll()
            at = heapq.heappop(waiting)[1]
            if (leaf := self.looks[at]).cut is None:
                continue
            below = [look(part) for part in leaf.parts]
            self.looks += below
            self.children[at] = range(len(self.looks) - len(below), len(self.looks))
            wrong += sum(child.error for child in below) - leaf.error
            for child in self.children[at]:
                heapq.heappush(waiting, (-self.looks[child].score, child))
        return True

    def result(
        self, tree_of: Callable[[Plan], Tree], sampled: int | None, run: Run
    ) -> TopDownResult:
        plan: Plan = []
        error, pending = 0.0, [0] if self.looks else []
        while pending:
            at = pending.pop()
            look, children = self.looks[at], self.children.get(at, ())
            plan.append(look.cut if children and look.cut else look.label)
            error += 0 if children else look.error
            pending += reversed(children)
        tree = tree_of(plan) if plan else None
        return TopDownResult(
            tree=tree,
            leaves=tree and tree.leaves,
            error=tree and error,
            sampled=sampled,
            seconds=run.seconds,
            stopped_by=run.stopped_by,
        )


@_WithSampling.documents
@unknown_if_unprepared
def top_down(
    model: Any, *, data: Any = None, cancel: Cancel | None = None, **options: Any
) -> TopDownResult:
    """Grow a tree that differs from a model or a function on at most the share `error`.

    The measure, and the options for a function, are those of `influence`.
    """
    settings, growth = _WithSampling.of(**options), _Growth()
    with Run(settings, cancel) as run:
        if callable(model):
            width = require_width(settings.features)
            with run.stage() as stage:
                queries = within_limits(
                    lambda: ask(model, width, settings.samples, settings.seed, stage.poll), stage
                )
            if queries is None:
                run.halt(stage.stopped_by)
                return growth.result(lambda _: model, None, run)
            sampled = settings.samples if 2**width > settings.samples else None
            return _on_rows(
                *queries[:3], lambda rows: queries.flips[rows].sum(axis=0), sampled, settings, run
            )
        weighed = Weighed(model, data, run)

        def grow() -> bool:
            weighed.unfold(run)
            return growth.grow(
                {}, lambda region: _look_at(weighed, region), settings.error, run.poll
            )

        within_limits(grow, run)
        result = growth.result(weighed.problem.tree, None, run)
        if result.tree is None or result.error is None:
            return result
        about = Approximation(
            disagreement=result.error, of="domain" if data is None else "marginals"
        )
        return result.model_copy(update={"tree": about.recorded_in(result.tree)})


@TopDownOptions.documents
@unknown_if_unprepared
def top_down_monotone(
    X: Any, y: Any, *, cancel: Cancel | None = None, **options: Any
) -> TopDownResult:
    """TopDown from uniform random examples alone, for a monotone function of boolean features.

    There a feature's influence is its correlation with the label, which needs no queries.
    """
    settings = TopDownOptions.of(**options)
    with Run(settings, cancel) as run:
        data, (labels, target) = infer(X), encode_labels(as_column(y))
        if len(target) != data.height or not 0 < len(labels) <= 2:
            raise InputError("expected one of at most two labels for each row", "target")
        points = _points(data)

        def correlations(rows: NDArray[np.intp]) -> NDArray[np.float64]:
            return np.abs((target[rows] - target[rows].mean()) @ points[rows])

        return _on_rows(data, labels, target, correlations, data.height, settings, run)


def _look_at(weighed: Weighed, region: Box) -> _Look:
    masses = weighed.label_masses(region)
    label = max(sorted(masses), key=masses.__getitem__)
    error = sum(mass for other, mass in masses.items() if other != label)
    crossings = weighed.crossings(region) if error else {}
    if not any(crossings.values()):
        return _Look(label, error)
    scores = np.bincount([cut.axis for cut in crossings], list(crossings.values()))
    cut = max((c for c in crossings if c.axis == scores.argmax()), key=crossings.__getitem__)
    parts = tuple({**region, cut.axis: side} for side in sides(cut, weighed.grid, region))
    return _Look(label, error, float(scores.max()), cut, parts)


def _points(data: Dataset) -> NDArray[np.bool_]:
    for feature in data.domain.features:
        if feature.type != "boolean" or feature.missing:
            raise InputError("must be boolean, with no gaps", f"column {quote(feature.name)}")
    return np.array(list(data.columns.values()), np.bool_).reshape(-1, data.height).T


def _on_rows(
    data: Dataset,
    labels: list[Value],
    target: NDArray[np.intp],
    scores_of: Callable[[NDArray[np.intp]], NDArray[Any]],
    sampled: int | None,
    options: TopDownOptions,
    run: Run,
) -> TopDownResult:
    points, growth = _points(data), _Growth()

    def look(rows: NDArray[np.intp]) -> _Look:
        counts = np.bincount(target[rows])
        label, error = int(counts.argmax()), float(len(rows) - counts.max()) / data.height
        splits = points[rows].any(axis=0) & ~points[rows].all(axis=0)
        if not (error and splits.any()):
            return _Look(label, error)
        scores = np.where(splits, scores_of(rows), -1)
        high = points[rows, scores.argmax()]
        cut = Threshold(int(scores.argmax()), 0)
        return _Look(label, error, float(scores.max()), cut, (rows[~high], rows[high]))

    def tree_of(plan: Plan) -> Tree:
        grid = tuple(Axis(feature, np.empty(0)) for feature in data.domain.features)
        return Tree(data.domain, to_nodes(plan, grid, [Leaf(label) for label in labels], False))

    within_limits(lambda: growth.grow(np.arange(data.height), look, options.error, run.poll), run)
    return growth.result(tree_of, sampled, run)
