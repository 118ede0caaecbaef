"""Threads that share a minimisation find the optimum of one alone."""

from contextlib import contextmanager

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from exactree import minimize
from exactree.solver.minimize.search import engine, prove
from tests.effort import settings_for
from tests.minimize_brute_force import INFINITE, optimum, points_of
from tests.random_models import forests, numbers_with_gaps, random_forest, random_tree, trees

models = st.one_of(
    trees(most_size=20), trees(most_size=20, constrained=True), forests(numbers_with_gaps(3), 5)
)


@contextmanager
def short_slices(work):
    """Have the other threads join even a small problem, and keep the improver from ending it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prove, "_FIRST_WORK", work)
        patch.setattr(engine, "_HEAD_START", 10**15)
        yield


@settings_for(60)
@given(models, st.sampled_from([None, None, 4]))
def test_threads_minimise_as_brute_force_does(document, max_depth):
    assume(0 < len(points := points_of(document)) <= 256)
    options = {"max_depth": max_depth, "splits": "value"}
    best = optimum(document, points, **options)
    with short_slices(4):
        result = minimize(document, threads=3, engine="search", **options)
    expected = ("optimal", best) if best < INFINITE else ("infeasible", None)
    assert (result.status, result.size) == expected


@pytest.mark.parametrize(
    ("document", "max_depth"),
    [(random_tree(3000, 9, seed=1), None), (random_forest(9, 10), None), (random_forest(9, 10), 9)],
)
def test_threads_agree_with_one_on_a_larger_model(document, max_depth):
    alone = minimize(document, max_depth=max_depth, threads=1)
    with short_slices(300):
        result = minimize(document, max_depth=max_depth, threads=4, engine="search")
    assert (result.status, result.size) == (alone.status, alone.size)
