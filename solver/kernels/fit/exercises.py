"""Compile or load the kernels, in groups, so that a fit waits only for those that it needs."""

import numpy as np

from exactree.solver.kernels.fit.intervals.layout import IntervalLayout
from exactree.solver.kernels.fit.intervals.state import Chains
from exactree.solver.kernels.fit.layout import GAINS, NARROW_WEIGHT, SQUARES, RowSums
from exactree.solver.kernels.fit.memo import Memo, adopt, reindex
from exactree.solver.kernels.fit.pairs.layout import PairLayout
from exactree.solver.kernels.fit.screens.layout import ScreenLayout
from exactree.solver.kernels.fit.search import Crew, search, start
from exactree.solver.kernels.fit.stack import NODE, Stack


def greedy() -> None:
    for layout in (_pair_layout(), _interval_layout(2, 1), _screen_layout()):
        layout.best_tests([np.arange(1)], np.ones((1, 4)), SQUARES)


def core() -> None:
    crew = Crew(Memo(1), np.zeros((0, 1), np.uint64), np.zeros(0, np.int64), 0)
    stack = _stack()
    start(stack, 0)
    stack.level = -1
    search(crew, stack, 0, 0, 0, np.zeros(2, np.int64))
    reindex(crew.memo, 0)
    adopt(crew.memo, crew.log, np.zeros(1, NODE))


def pairs() -> None:
    _pair_layout().brancher(_stack())


def screens() -> None:
    _screen_layout().brancher(_stack())


def intervals() -> None:
    for gains in (2, 3):
        for weight in (1, 2**15):
            _interval_layout(gains, weight).brancher(_stack())


def wide_intervals() -> None:
    """Other criteria, large weights and a limit on rows per leaf."""
    for gains, criterion in ((1, SQUARES), (2, SQUARES), (2, GAINS), (3, GAINS)):
        _interval_layout(gains, NARROW_WEIGHT, criterion, min_rows=2).brancher(_stack())


def _pair_layout() -> PairLayout:
    return PairLayout(np.ones((1, 1), np.uint64), np.ones((1, 4)), 0)


def _interval_layout(
    gains: int, weight: float, criterion: int = GAINS, min_rows: int = 0
) -> IntervalLayout:
    chains = Chains(np.zeros(1, np.int32), np.zeros(1, np.int32), np.arange(2), 1)
    stats = np.full((1, gains + 2), float(weight))
    return IntervalLayout(chains, RowSums(stats, np.zeros(1), criterion, min_rows))


def _screen_layout() -> ScreenLayout:
    return ScreenLayout(np.ones((1, 1), np.uint64), RowSums(np.ones((1, 4)), np.zeros(1), GAINS, 0))


def _stack() -> Stack:
    return Stack(1, 1, False)
