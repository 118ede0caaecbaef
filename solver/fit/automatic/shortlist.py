"""Chooses the few tests among which the best tree is then found and proven.

Greedy trees suggest the first tests. A tree that has been found then suggests more: for each of
its nodes, the best test of the whole table to put there.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.nodes import Split
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.plans import parted, rows_along
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions.top import Top
from exactree.problem.fit.training import Training
from exactree.problem.plan import Cut, Groups, Plan, Threshold, children_of, route
from exactree.solver import kernels
from exactree.solver.fit.automatic.subsets import readable_subsets
from exactree.solver.fit.listing.coarse import coarsened
from exactree.solver.fit.solving import solve
from exactree.solver.runtime.run import Run

Reals = NDArray[np.float64]
Gains = defaultdict[Cut, float]

_TREES, _DEPTH = 6, 5  # of the greedy trees
_SHAPE = 0.1  # of the random weights, which are as if a tenth of the rows were drawn
# Two thresholds of a column that part fewer than this share of the rows otherwise are as one.
_NEAR = 0.04
_SCOUTED_TESTS, _SCOUTED_DEPTH, _SCOUTED_PENALTY, _SCOUTED_WORK = 72, 3, 0.005, 2 * 10**8
_MOST_LOGARITHMS = 30  # With more labels, Gini impurity steers, which takes none.
_UNITS = 2**30  # by which sums are scaled, since the kernels take a side to weigh at least 1


class Shortlister:
    """`problem` has every test that may be shortlisted, and all cuts and plans are on its grid."""

    def __init__(self, training: Training, options: FitOptions, run: Run) -> None:
        kernels.load("greedy", run)
        from exactree.solver.fit.search.candidates import Candidates

        self._options, self._run = options, run
        wide: dict[str, Any] = {}
        if options.splits != "multiway":
            wide["subsets"] = readable_subsets(training, options) | (options.subsets or {})
            for name, sets in _given_subsets(training, options).items():
                wide["subsets"][name] = wide["subsets"][name] + sets
        elif options.top is None:
            wide["splits"] = "value"
        self.problem = FitProblem.of(training, options.model_copy(update=wide), 0, run.poll)
        self._candidates = Candidates(self.problem, run, for_search=False)
        self._stats, self._criterion = _steering(self.problem)

    def greedy(self, trees: int = _TREES) -> tuple[list[Cut], Plan]:
        """Give the tests of so many greedy trees, by what they gain there, and the first tree.

        The first is grown on the rows as they are, and the others on rows with random weights.
        """
        gains: Gains = defaultdict(float)
        random, plans = np.random.default_rng(0), []
        for tree in range(trees):
            stats = self._stats.copy()
            if tree:
                stats[:, :-1] *= random.gamma(_SHAPE, 1 / _SHAPE, len(stats))[:, None]
            plans.append(self._grown(stats, gains))
        return self._distinct(gains), plans[0]

    def near(self, plan: Plan) -> list[Cut]:
        """Give the best test for each node, with all else left as it is, and for each leaf."""
        problem, stats = self.problem, self._stats
        reached = list(rows_along(problem, plan, np.arange(len(stats))))
        sums = np.array([stats[rows].sum(axis=0) for rows in reached])
        children, gains = children_of(plan), defaultdict[Cut, float](float)
        ends = _subtree_ends(children)
        for level in _levels(children):
            self._run.poll()
            choices = np.zeros((len(stats), 4))
            choices[:, -1] = problem.counts
            for at in level:
                atoms, rows = problem.atoms[reached[at]], reached[at]
                for side, child in enumerate(children[at]):
                    leaves = child + route(plan[child : ends[child]], problem.grid, atoms)
                    choices[rows, side] = self._fit(stats[rows], sums, leaves)
            choices[:, :2] -= choices[:, :2].min(axis=1, keepdims=True)
            choices[:, 2] = choices[:, :2].max(axis=1)
            nodes = [reached[at] for at in level]
            for at, cut in zip(level, self._best_cuts(nodes, choices, "gains"), strict=True):
                if cut is not None:
                    step: Any = plan[at]
                    new, old = (
                        _chosen(choices, parted(problem, c, reached[at])) for c in (cut, step)
                    )
                    gains[cut] += new - old
        ends_of_paths = [reached[at] for at, step in enumerate(plan) if isinstance(step, int)]
        self._split(ends_of_paths, stats, gains)
        return [cut for cut in _ranked(gains) if gains[cut] > 0]

    def options_for(self, cuts: Iterable[Cut]) -> dict[str, Any]:
        """Give the options `thresholds` and `subsets` with only these tests and the user's."""
        options, grid = self._options, self.problem.grid
        cuts = [*cuts, *(s for s in self.problem.outline.start or () if not isinstance(s, int))]
        thresholds = options.model_dump(include={"thresholds"})["thresholds"] or {}
        subsets = dict(options.subsets or {})
        for at, axis in enumerate(grid):
            feature, own = axis.feature, [cut for cut in cuts if cut.axis == at]
            if feature.name in thresholds or feature.name in subsets:
                continue
            if not own:
                thresholds[feature.name] = []
            elif feature.is_numeric and axis.size > 1 and options.bins is None:
                ranks = {cut.rank for cut in own if isinstance(cut, Threshold) and cut.rank >= 0}
                values = axis.thresholds[sorted(ranks) or [0]].tolist()
                thresholds[feature.name] = [feature.value_of(value) for value in values]
            elif axis.subsets:
                # A test of gaps alone comes with any other, so it takes the first subset.
                groups = (cut.groups[0] for cut in own if isinstance(cut, Groups))
                sets = {tuple(a for a in group if a < axis.size) for group in groups} - {()}
                listed = sorted(sets) or axis.subsets[:1]
                subsets[feature.name] = [[feature.values[a] for a in each] for each in listed]
        return {"thresholds": thresholds, "subsets": subsets}

    def scouted(self) -> Plan:
        """Give the best shallow tree on a few thresholds of every column.

        Greedy trees never find tests that gain only together, as in a parity.
        """
        problem = self.problem.without_rules().with_limits(depth=_SCOUTED_DEPTH, leaves=None)
        problem = problem.with_penalty(_SCOUTED_PENALTY * scale_of(problem))
        coarse, refined = coarsened(problem, _SCOUTED_TESTS, [])
        with self._run.stage() as stage:
            stage.most_work = _SCOUTED_WORK
            return refined(solve(coarse, stage, "search").plan or [0])

    def _grown(self, stats: Reals, gains: Gains) -> Plan:
        from exactree.solver.fit.search.greedy import preorder_of

        level = [np.arange(len(stats))]
        levels: list[list[Cut | None]] = []
        while level and len(levels) < _DEPTH:
            cuts, level = self._split(level, stats, gains)
            levels.append(cuts)
        return preorder_of(levels)

    def _split(
        self, nodes: list[Any], stats: Reals, gains: Gains
    ) -> tuple[list[Cut | None], list[Any]]:
        """Split each node by its best test, note what that gains, and give the tests and parts."""
        self._run.poll()
        cuts, parts = self._best_cuts(nodes, stats, self._criterion), []
        for cut, rows in zip(cuts, nodes, strict=True):
            if cut is not None:
                parts += (sides := parted(self.problem, cut, rows))
                sums = np.array([stats[side].sum(axis=0) for side in sides])
                whole = sums.sum(axis=0, keepdims=True)
                gains[cut] += self._fit(sums, sums).sum() - self._fit(whole, whole).sum()
        return cuts, parts

    def _best_cuts(self, nodes: list[Any], stats: Reals, criterion: str) -> list[Cut | None]:
        from exactree.solver.kernels.fit.layout import CRITERIA

        return self._candidates.best_cuts(nodes, stats, CRITERIA.index(criterion))

    def _fit(self, rows: Reals, leaves: Reals, reached: Any = slice(None)) -> Reals:
        """Say how well each row is served by the leaf that it reaches: a constant less its loss."""
        means = leaves[:, :-2] / np.maximum(leaves[:, -2:-1], 1)
        if self._criterion == "squares":
            gains, losses = 2 * means, (means**2).sum(axis=1)
        else:
            gains, losses = np.log(np.maximum(means, 1e-9)), means.sum(axis=1)
        return np.einsum("ij,ij->i", rows[:, :-2], gains[reached]) - rows[:, -2] * losses[reached]

    def _distinct(self, gains: Gains) -> list[Cut]:
        """Rank the tests. A threshold gives its gain to a better one nearby."""
        problem, height = self.problem, self.problem.training.data.height
        axes = {cut.axis for cut in gains}
        below = {at: np.cumsum(np.bincount(problem.atoms[:, at], problem.counts)) for at in axes}

        def is_near(a: Cut, b: Cut) -> bool:
            if not (isinstance(a, Threshold) and isinstance(b, Threshold) and a.axis == b.axis):
                return False
            low, high = sorted(below[a.axis][cut.rank] if cut.rank >= 0 else 0 for cut in (a, b))
            return high - low <= min(_NEAR * height, low / 3, (height - high) / 3)

        kept: Gains = defaultdict(float)
        for cut in _ranked(gains):
            kept[next((other for other in kept if is_near(cut, other)), cut)] += gains[cut]
        return _ranked(kept)


def _ranked(gains: Gains) -> list[Cut]:
    """Put the greatest gain first. The last digits must not decide, as they differ by machine."""
    return sorted(gains, key=lambda cut: -np.float32(gains[cut]))


def scale_of(problem: FitProblem) -> float:
    """Give what a single leaf loses beyond the least, of which penalties are a share."""
    if problem.loss.is_relative:
        return 1.0
    return float(problem.loss_of(problem.single_leaf) - problem.loss.least) or 1.0


def _steering(problem: FitProblem) -> tuple[Reals, str]:
    """Give the sums by which tests are judged, and their criterion. Errors alone guide badly."""
    training = problem.training
    if problem.loss.criterion == "rate":
        return np.column_stack([problem.loss.sums().columns, problem.counts]), "rate"
    sums, weights = training.sums(problem.merged, len(problem.atoms))
    has_labels = training.labels is not None and training.row_costs is None
    if has_labels and (stakes := training.cost_matrix.max(axis=1)).any():
        sums = sums * stakes / stakes.max()  # A label matters as much as its worst mistake.
        weights = sums.sum(axis=1)
    stats = np.column_stack([sums * _UNITS, weights * _UNITS, problem.counts])
    is_by_entropy = has_labels and sums.shape[1] <= _MOST_LOGARITHMS
    return np.ascontiguousarray(stats), "entropy" if is_by_entropy else "squares"


def _given_subsets(training: Training, options: FitOptions) -> dict[str, list[list[Any]]]:
    """Give the sets that `top` asks about, on the columns that have a choice of sets."""
    given: dict[str, list[list[Any]]] = {}
    top = Top.of(options, training)
    for node in top.tree.nodes if top else ():
        if isinstance(node, Split) and node.test.values:
            is_open = node.feature not in (options.subsets or {}) | (options.thresholds or {})
            if is_open and len(training.data.domain.by_name[node.feature].values) >= 3:
                given.setdefault(node.feature, []).append(list(node.test.values))
    return given


def _chosen(choices: Reals, sides: list[Any]) -> float:
    return float(sum(choices[rows, :2].sum(axis=0).max() for rows in sides))


def _levels(children: list[list[int]]) -> Iterable[list[int]]:
    """Give the positions of the binary tests, depth by depth."""
    level = [0]
    while level:
        if binary := [at for at in level if len(children[at]) == 2]:
            yield binary
        level = [child for at in level for child in children[at]]


def _subtree_ends(children: list[list[int]]) -> list[int]:
    ends = list(range(1, len(children) + 1))
    for at in reversed(range(len(children))):
        if children[at]:
            ends[at] = ends[children[at][-1]]
    return ends
