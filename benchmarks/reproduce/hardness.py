import random
from itertools import combinations

from benchmarks.cases import dimacs
from benchmarks.reproduce.page import require, table
from exactree import decide, minimize
from exactree.theory import hard_instance, independent_set

GRAPHS = {
    "one vertex": (1, []),
    "two vertices": (2, []),
    "an edge": (2, [(1, 2)]),
    "a path of three": (3, [(1, 2), (2, 3)]),
    "a triangle": (3, [(1, 2), (2, 3), (1, 3)]),
}


def proven(instances: list) -> list[object]:
    results = [minimize(instance.tree) for instance in instances]
    for instance, result in zip(instances, results, strict=True):
        require((result.status, result.size) == ("optimal", instance.minimum), "the lemmas")
    slowest = max(result.seconds for result in results)
    return [len(results), len(results), max(result.size for result in results), f"{slowest:.2f}"]


def reduction(name: str, wanted: int) -> list[object]:
    vertices, edges = GRAPHS[name]
    graph = dimacs(vertices, edges)
    sets = combinations(range(1, vertices + 1), wanted)
    truth = "yes" if any(not set(combinations(s, 2)) & set(edges) for s in sets) else "no"
    instance = hard_instance("independent-set", graph=graph, at_least=wanted)
    result = decide(instance.tree, max_size=instance.max_size, time_limit=30)
    require(result.answer in (truth, "unknown"), "the reduction")
    found = result.tree and independent_set(result.tree, graph).vertices
    require(found is None or len(found) >= wanted, "reading the set back")
    return [name, wanted, instance.tree.size, instance.max_size, truth, result.answer, found or ""]


def section() -> str:
    chance = random.Random(0)
    graphs = [
        dimacs(n, [edge for edge in combinations(range(1, n + 1), 2) if chance.random() < density])
        for n in range(2, 11)
        for density in (0.2, 0.4, 0.6, 0.8)
    ]
    one_hot = [
        hard_instance("one-hot", features=n, ones=m) for n in range(11) for m in range(n + 1)
    ]
    lemmas = table(
        ["Claim", "Instances", "Proven equal to it", "Largest minimum", "Slowest, s"],
        [
            ["Lemma 1: g(n, m), all m ≤ n ≤ 10", *proven(one_hot)],
            [
                "Lemma 2: N(V, E), random graphs of 2 to 10 vertices",
                *proven([hard_instance("edges", graph=graph) for graph in graphs]),
            ],
        ],
    )
    cases = [("one vertex", 1), ("two vertices", 2), ("an edge", 1), ("an edge", 2)]
    cases += [("a triangle", 1), ("a path of three", 2), ("a triangle", 2)]
    answers = table(
        ["Graph", "r", "Tree's size", "k", "Truth", "`decide`, 30 s", "Set read back"],
        (reduction(*case) for case in cases),
    )
    return f"""\
## Finding small equivalent decision trees is hard

Zantema and Bodlaender.

{lemmas}

Theorem 5 turns a graph and r into a tree and k. It adds a clique of n(r + 3) vertices, so even
three vertices make a hard instance.

{answers}
"""
