"""The search by tails, against a recursion that tries every test."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

import exactree
from exactree.solver.kernels.minimize.rows import tails
from exactree.solver.kernels.minimize.rows.sample import Sample
from exactree.solver.kernels.minimize.rows.small import NO, UNDECIDED, YES
from exactree.solver.minimize.rows import searcher
from exactree.solver.minimize.search import engine
from exactree.solver.minimize.search.bits import bit_rows


def smallest(X, y):
    def mask(truths):
        return sum(1 << int(at) for at in np.flatnonzero(truths))

    lows = {mask(column <= value) for column in X.T for value in column}
    classes = [mask(y == label) for label in set(y)]

    @cache
    def best(rows):
        if sum(rows & members != 0 for members in classes) <= 1:
            return 0
        sides = {rows & low for low in lows} - {0, rows}
        return 1 + min(best(side) + best(rows ^ side) for side in sides)

    return best((1 << len(y)) - 1)


@st.composite
def tables(draw):
    """Distinct rows, labelled at random or by a small tree."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    spans = draw(st.sampled_from([(9, 9), (5, 5, 4), (7, 3, 2, 2), (2,) * 6, (14, 6)]))
    X = np.unique(random.integers(0, spans, (draw(st.integers(6, 150)), len(spans))), axis=0)
    y = random.integers(0, draw(st.sampled_from([2, 2, 3, 4])), len(X))
    tree = DecisionTreeClassifier(max_leaf_nodes=draw(st.integers(2, 20)), splitter="random")
    return X, tree.set_params(random_state=0).fit(X, y).predict(X)


@settings(max_examples=200)
@given(tables(), st.sampled_from([0, 1 << 20]), st.sampled_from([0, 1 << 30]))
def test_rows_need_a_size_exactly_up_to_their_optimum(table, memo_bytes, work):
    X, y = table
    best, alone = smallest(X, y), np.arange(len(y), dtype=np.int32)
    sample = Sample(X.T.astype(np.int16), y.astype(np.int32), alone)
    stack = tails.Stack(sample, memo_bytes)
    for size in (best + 2, best - 1, best, best + 1):
        stack.ask(bit_rows(np.ones((1, len(y)), bool))[0], size)
        answer = UNDECIDED
        while answer == UNDECIDED:
            stack.work = work
            answer = tails.decide(sample, stack, np.zeros(2, np.int64))
        assert answer == (YES if size <= best else NO)


@settings(max_examples=100)
@given(tables(), st.sampled_from([4, 1000]))
def test_a_sample_grows_until_its_tree_is_right_on_all_rows(table, first_rows):
    X, y = table
    grown = DecisionTreeClassifier(splitter="random", random_state=1).fit(X, y)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searcher, "_FIRST_ROWS", first_rows)
        patch.setattr(engine, "_FEW_PLANES", 0)
        result = exactree.minimize(grown, data=X, scope="data", threads=1)
    assert (result.status, result.size) == ("optimal", smallest(X, y))
    assert list(result.tree.predict(X)) == list(y)


def test_thresholds_move_so_that_a_tree_of_wide_rows_shrinks():
    X = np.random.default_rng(0).random((600, 12))
    y = (X[:, 3] > 0.5) ^ (X[:, 7] > 0.5)
    grown = DecisionTreeClassifier(random_state=0).fit(X, y)
    result = exactree.minimize(grown, data=X, scope="data", threads=1)
    assert (result.status, result.size) == ("optimal", 3)
    assert result.input_size > 10
