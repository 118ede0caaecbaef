"""Chooses the few tests among which the best tree is then found and proven.

Greedy trees are grown on resampled rows, and each test earns what it gains in them. Few and
well-tried tests make a proof possible, and leave the optimal tree less room to follow noise.
"""

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.plans import parted
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions.subsets import cuts_in_order
from exactree.problem.fit.restrictions.top import Top
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis
from exactree.problem.plan import Cut, Groups, Threshold
from exactree.solver import kernels
from exactree.solver.runtime.run import Run

_BINS = 24
_TREES = 16
_DEPTH = 5
_MOST_SINGLE_VALUES = 30  # of one column
# Two thresholds of a column that part fewer than this share of the rows otherwise are as one.
_NEAR = 0.03


def shortlist(training: Training, options: FitOptions, tests: int, run: Run) -> dict[str, Any]:
    """The options `thresholds` and `subsets` that leave about so many tests."""
    thresholds, subsets = options.model_dump(include={"thresholds"})["thresholds"] or {}, {}
    if options.splits != "multiway":
        subsets = _subsets_to_try(training, options) | (options.subsets or {})
    loose: dict[str, Any] = {"subsets": subsets}
    if options.splits == "multiway" and options.top is None:
        loose["splits"] = "value"
    if options.bins is None:
        loose |= {"bins": _BINS, "binning": "target"}
    problem = FitProblem.of(training, options.model_copy(update=loose), 0, run.poll)
    cuts = _best(problem, _gains(problem, run), tests)
    if top := Top.of(options, training):
        cuts += [step for step in top.plan(problem.grid) or () if not isinstance(step, int)]
    chosen: dict[str, Any] = {"thresholds": thresholds, "subsets": dict(options.subsets or {})}
    for at, axis in enumerate(problem.grid):
        feature, own = axis.feature, [cut for cut in cuts if cut.axis == at]
        if feature.name in thresholds or feature.name in chosen["subsets"]:
            continue
        if not own:
            thresholds[feature.name] = []
        elif feature.is_numeric and axis.size > 1 and options.bins is None:
            ranks = {max(cut.rank, 0) for cut in own if isinstance(cut, Threshold)}
            values = axis.thresholds[sorted(ranks)].tolist()
            thresholds[feature.name] = [feature.value_of(value) for value in values]
        elif axis.subsets:
            sets = {_values_asked(axis, cut) for cut in own if isinstance(cut, Groups)}
            chosen["subsets"][feature.name] = [[feature.values[a] for a in s] for s in sorted(sets)]
    return chosen


def _values_asked(axis: Axis, cut: Groups) -> tuple[int, ...]:
    """A test of gaps alone comes with any other, so it takes the first subset."""
    return tuple(atom for atom in cut.groups[0] if atom < axis.size) or (axis.subsets or [()])[0]


def _subsets_to_try(training: Training, options: FitOptions) -> dict[str, list[list[Any]]]:
    subsets = {}
    for name in training.data.columns:
        feature = training.data.domain.by_name[name]
        if len(feature.values) < 3 or name in (options.thresholds or ()):
            continue
        axis = Axis(feature, np.empty(0))
        atoms = axis.atoms_of(training.data.columns[name])
        rows = np.bincount(atoms, minlength=axis.size)[: axis.size]
        commonest = np.argsort(-rows, stable=True)[:_MOST_SINGLE_VALUES].tolist()
        sets: list[tuple[int, ...]] = [(atom,) for atom in commonest]
        if options.splits == "subset" and _values_differ(training, atoms, axis.atoms):
            sets += cuts_in_order(training, name)
        subsets[name] = [[feature.values[atom] for atom in atoms] for atoms in sets]
    return subsets


def _values_differ(training: Training, atoms: NDArray[Any], size: int) -> bool:
    """Whether the target differs between the values by clearly more than chance (an F test).

    An order made of noise has cuts that look good on the rows that gave it.
    """
    sums, weights = training.sums(atoms, size)
    apart, own = training.sums(np.arange(len(atoms)), len(atoms))
    common = (sums.sum(axis=0) ** 2).sum() / weights.sum()
    between, total = (_explained(*each).sum() - common for each in ((sums, weights), (apart, own)))
    freedom = max(int(np.count_nonzero(weights)) - 1, 1)
    noise = (total - between) / max(len(atoms) - freedom - 1, 1)
    return bool(between / freedom > noise * (1 + 3 * math.sqrt(2 / freedom)))


def _explained(sums: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    return (sums**2).sum(axis=-1) / np.maximum(weights, 1e-300)


def _gains(problem: FitProblem, run: Run) -> Counter[Cut]:
    """What each test gains in all the greedy trees. The first is grown on the rows as they are."""
    kernels.load("greedy", run)
    from exactree.solver.fit.search.candidates import Candidates
    from exactree.solver.kernels.fit.layout import SQUARES, WEIGHT

    candidates, size = Candidates(problem, run, for_search=False), len(problem.atoms)
    sums, weights = problem.training.sums(problem.merged, size)
    plain = np.column_stack([sums * 2**30, weights * 2**30, problem.counts])
    gains: Counter[Any] = Counter()
    random = np.random.default_rng(0)
    for tree in range(_TREES):
        stats = plain.copy()
        if tree:
            stats[:, : WEIGHT + 1] *= random.gamma(problem.counts, 1 / problem.counts)[:, None]
        level = [np.arange(size)]
        for _ in range(_DEPTH):
            run.poll()
            cuts = candidates.best_cuts(level, stats, SQUARES)
            splits = [
                (c, parted(problem, c, rows)) for c, rows in zip(cuts, level, strict=True) if c
            ]
            for cut, parts in splits:
                sides = np.array([stats[rows].sum(axis=0) for rows in parts])
                sides = np.vstack([sides, sides.sum(axis=0)])
                gains[cut] += _explained(sides[:, :WEIGHT], sides[:, WEIGHT]) @ (1, 1, -1)
            if not (level := [rows for _, parts in splits for rows in parts]):
                break
    return gains


def _best(problem: FitProblem, gains: Counter[Cut], tests: int) -> list[Cut]:
    """A threshold gives its gain to a better one nearby. A small table keeps all of its tests."""
    if len(every := list(problem.cuts())) <= tests:
        return every
    below = [np.cumsum(np.bincount(column, problem.counts)) for column in problem.atoms.T]
    height = problem.training.data.height

    def is_near(a: Cut, b: Cut) -> bool:
        if not (isinstance(a, Threshold) and isinstance(b, Threshold) and a.axis == b.axis):
            return False
        low, high = sorted(below[a.axis][cut.rank] if cut.rank >= 0 else 0 for cut in (a, b))
        return high - low <= min(_NEAR * height, low / 3, (height - high) / 3)

    kept: Counter[Cut] = Counter()
    for cut, gain in gains.most_common():
        kept[next((other for other in kept if is_near(cut, other)), cut)] += gain
    return [cut for cut, _ in kept.most_common(tests)]
