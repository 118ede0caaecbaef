import random
from itertools import combinations, product

import pytest

from benchmarks.cases import dimacs
from exactree import InputError, decide, minimize
from exactree.theory import hard_instance, independent_set


@pytest.mark.parametrize("features", range(8))
def test_the_minimiser_proves_lemma_1(features):
    for ones in range(features + 1):
        instance = hard_instance("one-hot", features=features, ones=ones)
        result = minimize(instance.tree)
        assert (result.status, result.size) == ("optimal", instance.minimum)
    assert hard_instance("one-hot", features=6, ones=4).minimum == 12  # the paper's example


@pytest.mark.parametrize("seed", range(8))
def test_the_minimiser_proves_lemma_2(seed):
    chance = random.Random(seed)
    edges = [edge for edge in combinations(range(1, 8), 2) if chance.random() < 0.4]
    instance = hard_instance("edges", graph=dimacs(7, edges))
    points = list(product((0, 1), repeat=7))
    is_edge = [tuple(v + 1 for v in range(7) if point[v]) in edges for point in points]
    assert instance.tree.predict(points).tolist() == is_edge
    result = minimize(instance.tree)
    assert (result.status, result.size) == ("optimal", instance.minimum)


@pytest.mark.parametrize(
    ("edges", "wanted", "answer"), [([], 2, "yes"), ([(1, 2)], 1, "yes"), ([(1, 2)], 2, "no")]
)
def test_the_reduction_answers_the_independent_set_question(edges, wanted, answer):
    graph = dimacs(2, edges)
    instance = hard_instance("independent-set", graph=graph, at_least=wanted)
    result = decide(instance.tree, max_size=instance.max_size)
    assert result.answer == answer
    if result:
        assert len(independent_set(result.tree, graph).vertices) == wanted


def test_the_set_read_from_a_path_leaves_out_each_vertex_with_a_later_neighbour():
    assert independent_set("v2(0,v1(0,v3(0,1)))", dimacs(3, [(1, 2), (2, 3)])).vertices == [1, 3]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("e 1 2", "line 1: expected `p edge"),
        ("p edge 2 1\r\ne 1 3", "line 2: an edge joins"),
        ("p edge 999999 0", "at most 100 vertices"),
        (dimacs(5, [(1, v) for v in range(2, 6)]), "more than 3 edges"),
    ],
)
def test_a_bad_graph_is_refused(graph, message):
    with pytest.raises(InputError, match=message):
        hard_instance("independent-set", graph=graph, at_least=1)
