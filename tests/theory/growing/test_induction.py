from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree import InputError, equivalent, minimize, parse
from exactree.theory import fit_low_rank, hard_instance, influence, top_down, top_down_monotone
from tests.minimize_brute_force import output_at, points_of
from tests.random_models import features, forests, randoms, trees

countable = features(("boolean", "integer", "categorical"), most=4)
models = trees(countable, 12) | forests(countable)


def brute_influence(document, name, points):
    """Over all pairs of a point and another value, for the feature, from the same list."""
    values = [point[name] for point in points]
    changed = [
        output_at(document, point) != output_at(document, point | {name: value})
        for point in points
        for value in dict.fromkeys(values)
        if value != point[name]
    ]
    return np.mean(changed)


@given(models)
def test_exact_influences_equal_brute_force(document):
    points = points_of(document)
    for data in (None, points):
        for row in influence(document, data=data).influences:
            assert row.influence == pytest.approx(brute_influence(document, row.feature, points))


def test_the_rows_give_each_feature_its_distribution():
    found = influence("p(q(1,0),0)", data=[[1, 1], [1, 0], [1, 0], [0, 0]]).influences
    assert [(row.feature, row.influence) for row in found] == [("q", 0.75), ("p", 0.25)]


def test_the_cube_is_never_listed():
    chain = parse("".join(f"x{at}(" for at in range(200)) + "1" + ",0)" * 200)
    assert {row.influence for row in influence(chain).influences} == {2.0**-199}


def test_sampled_intervals_hold_the_true_influences():
    result = influence(lambda x: x[0] and x[1], features=20, samples=2000)
    assert result.confidence == 0.95
    for row in result.influences:
        assert row.low <= 0.5 * (row.feature in ("x0", "x1")) <= row.high < row.low + 0.1


@given(models, st.sampled_from([0, 0.05, 0.3]))
def test_top_down_stays_within_its_error(document, error):
    points, result = points_of(document), top_down(document, error=error)
    wrong = result.tree.predict(points) != [output_at(document, point) for point in points]
    assert wrong.mean() == pytest.approx(result.error)
    assert result.error <= error + 1e-12


def test_top_down_needs_7_leaves_where_6_suffice():
    result = top_down(
        lambda x: 0x01AF >> sum(bit << at for at, bit in enumerate(x)) & 1, features=4
    )
    assert (result.leaves, result.error, result.sampled) == (7, 0, None)
    assert (minimize(result.tree).leaves, top_down(result.tree).leaves) == (6, 7)


@pytest.mark.parametrize("family", ["top-down", "top-down-monotone"])
def test_top_down_doubles_where_the_minimum_grows_by_a_step(family):
    trees = [hard_instance(family, levels=levels).tree for levels in (1, 2, 3, 4)]
    assert len(set(np.diff([minimize(tree).size for tree in trees]))) == 1
    steps = np.diff([top_down(tree).tree.size for tree in trees])
    assert steps.tolist() == [steps[0], 2 * steps[0], 4 * steps[0]]


def test_the_monotone_family_is_monotone():
    tree = hard_instance("top-down-monotone", levels=2).tree
    cube = tree.predict(list(product((0, 1), repeat=11))).reshape([2] * 11)
    assert all((np.diff(cube, axis=axis) >= 0).all() for axis in range(11))


def test_random_examples_are_enough_for_a_monotone_function():
    X = np.random.default_rng(0).integers(0, 2, (2000, 12))
    tree = top_down_monotone(X, (X[:, :3].sum(axis=1) >= 2).astype(int)).tree
    assert tree.size == 5
    assert equivalent(tree, "x0(x1(1,x2(1,0)),x1(x2(1,0),0))")


@settings(max_examples=60)
@given(randoms)
def test_the_rank_is_the_least_of_any_consistent_tree(random):
    table = {point: random.randrange(2) for point in product((0, 1), repeat=4)}
    table = dict(random.sample(sorted(table.items()), random.randint(1, 16)))

    @cache
    def least(points):
        if len({table[point] for point in points}) == 1:
            return 0
        halves = ([frozenset(p for p in points if p[at] == v) for v in (0, 1)] for at in range(4))
        ranks = ((least(low), least(high)) for low, high in halves if low and high)
        return min(max(a, b) + (a == b) for a, b in ranks)

    result = fit_low_rank(list(table), list(table.values()))
    assert (result.rank, result.error) == (least(frozenset(table)), 0)


def test_with_an_error_the_tree_is_cut_at_a_logarithmic_depth():
    X = np.random.default_rng(0).integers(0, 2, (20_000, 14))
    y = X.argmax(axis=1) % 2
    whole, cut = fit_low_rank(X, y), fit_low_rank(X, y, error=0.05)
    assert (whole.rank, whole.error, cut.tree.depth) == (1, 0, 5)
    assert whole.tree.depth > 10
    assert 0 < cut.error <= 0.05


def test_rows_that_contradict_each_other_are_named():
    with pytest.raises(InputError, match="row 2: an equal row"):
        fit_low_rank([[0], [1], [1]], [0, 0, 1])
