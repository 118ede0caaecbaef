from collections.abc import Iterator
from itertools import product
from unittest.mock import patch

import numpy as np

from benchmarks.reproduce.page import require, table
from exactree import Tree
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.training import Training
from exactree.solver.runtime.run import Run
from exactree.theory import estimates, prune
from exactree.theory.labelled import labelled
from exactree.theory.pruning import by_risk, cart

FUNCTIONS = {
    "F1": lambda x: x[:, :3].sum(axis=1) >= 2,
    "F2": lambda x: x[:, :4].sum(axis=1) >= 2,
    "F3": lambda x: x[:, 0] != x[:, 1],
}
METHODS = ("none", "cv", "srm")
# By (function, d, noise, percentage): the slides' errors and then sizes, for each method.
SLIDES = [
    {
        ("F1", 12, 0, 100): (0, 0, 0, 5, 5, 5),
        ("F2", 12, 0, 100): (0, 0, 0, 9, 9, 9),
        ("F3", 12, 0, 100): (3.9, 8.5, 3.9, 177.6, 83.3, 174.9),
    },
    {
        ("F2", 8, 0.2, 100): (38.1, 37.8, 35.3, 57.5, 3.8, 12.8),
        ("F2", 12, 0.2, 100): (35.5, 28.2, 21.0, 869.2, 4.2, 9),
    },
    {
        ("F1", 12, 0, 50): (0, 0, 0, 5, 5, 5),
        ("F1", 12, 0.01, 50): (3.6, 1.5, 1.5, 62.5, 5, 5),
        ("F1", 12, 0.05, 50): (12.2, 5, 5, 167, 5, 5),
        ("F1", 12, 0.1, 50): (21.7, 12.8, 10.6, 283.2, 5.2, 5),
        ("F1", 12, 0.2, 50): (35.7, 29.3, 20.6, 419.5, 2.6, 5),
    },
    {
        ("F3", 8, 0.05, 100): (19, 25.3, 15.8, 36.3, 8.4, 23.8),
        ("F3", 8, 0.05, 50): (23.7, 28.9, 23.4, 19.4, 4.4, 18.1),
        ("F3", 8, 0.05, 25): (27, 37.4, 27, 9.4, 1.3, 9.4),
        ("F3", 8, 0.05, 10): (41.7, 45, 41.7, 5.3, 0.9, 5.3),
    },
]
Half = tuple[np.ndarray, np.ndarray]
Setting = tuple[str, int, float, int]


def runs(setting: Setting, seed: int, repeats: int) -> Iterator[tuple[Tree, Half, Half]]:
    """A noisy sample of the cube, halved at random; each half in turn grows a tree."""
    function, width, noise, percentage = setting
    random = np.random.default_rng(seed)
    X = random.permutation(2**width)[: 2**width * percentage // 100, None] >> np.arange(width) & 1
    y = (FUNCTIONS[function](X) ^ (random.random(len(X)) < noise)).astype(int)
    for _ in range(repeats):
        halves = [(X[rows], y[rows]) for rows in np.array_split(random.permutation(len(X)), 2)]
        for train, test in (halves, halves[::-1]):
            options = LearnOptions()
            yield cart(Training.of(*train, None, options), Run(options)), train, test


def error(tree: Tree, rows: Half) -> float:
    return 100 * float((tree.predict(rows[0]) != rows[1]).mean())


def constants() -> str:
    """On samples of their own, not those of the tables."""
    settings = product(FUNCTIONS, (8, 12), (0.01, 0.1, 0.2), (25, 100))
    cases = [
        (tree, labelled(tree, *train), test)
        for setting in settings
        for tree, train, test in runs(setting, seed=1, repeats=1)
    ]
    first, second, levels = (0.1, 0.25, 0.5, 1, 2, 4), (0.5, 1, 2), (0.1, 0.01)
    errors = {}
    for a1, a2, nu in product(first, second, levels):
        with patch.multiple(estimates, A1=a1, A2=a2, NU=nu):
            errors[a1, a2, nu] = np.mean([error(by_risk(*case[:2]), case[2]) for case in cases])
    grid = table(
        ["a2, ν", *(f"a1 = {a1}" for a1 in first)],
        (
            [f"{a2}, {nu}", *(f"{errors[a1, a2, nu]:.2f}" for a1 in first)]
            for a2, nu in product(second, levels)
        ),
    )
    require(min(errors, key=errors.get) == (estimates.A1, estimates.A2, estimates.NU), "a1, a2, ν")
    return grid


def row(setting: Setting, theirs: tuple[float, ...]) -> list[object]:
    measured = []
    for tree, train, test in runs(setting, seed=0, repeats=5):
        pruned = prune(tree, *train).methods
        errors = [error(pruned[method].tree, test) for method in METHODS]
        measured.append(errors + [pruned[method].size for method in METHODS])
    cells = zip(np.mean(measured, axis=0), np.std(measured, axis=0), theirs, strict=True)
    return [*setting, *(f"{mean:.1f} ± {spread:.1f} ({was})" for mean, spread, was in cells)]


def section() -> str:
    header = [
        "F",
        "d",
        "Noise",
        "S %",
        *(f"{w}: {m}" for w in ("Error %", "Size") for m in METHODS),
    ]
    grid = constants()
    tables = "\n\n".join(table(header, (row(*case) for case in cases.items())) for cases in SLIDES)
    return f"""\
### Pruning

The slides leave a1, a2 and ν of the risk bound open. This is the mean test error, in percent, of
SRM pruning on 72 samples of their functions that the tables below do not use. exactree takes the
least: a1 = {estimates.A1}, a2 = {estimates.A2}, ν = {estimates.NU}.

{grid}

Their four tables follow, as mean ± deviation over ten runs, with their mean in brackets. They do
not say how rows were held out. Their unpruned sizes fit training on half of the sample, so we halve
it five times and train on each half.

{tables}

We grow by the Gini index. Our `cv` is CART's cost-complexity pruning, which trains on all the rows;
the slides do not describe theirs, which prunes the noisy functions too far. On F3, a parity, no
single feature gains anything, so sizes and errors depend on how soon chance picks the right ones.
There our SRM prunes harder than theirs, and in most rows errs more: one set of constants serves all
three functions.
"""
