import csv
import pickle
from itertools import pairwise

import pytest

import exactree
from exactree import InputError, InternalError, decide, load, minimize
from exactree.formats.tables import read_table
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.solver.minimize import minimizing
from exactree.solver.runtime import race
from tests.random_models import random_forest, random_tree

TREE = "p(q(3,r(1,2)),r(q(0,1),2))"
ENGINES = ["search", "sat", "cpsat"]


def document(features, nodes, **more):
    return {"format": "exactree/1", "features": features, "nodes": nodes, **more}


def split(feature, if_true, if_false, **test):
    return {"feature": feature, "if_true": if_true, "if_false": if_false, **test}


@pytest.mark.parametrize("engine", ["auto", *ENGINES])
def test_the_papers_tree_goes_from_5_to_4(engine):
    result = minimize(TREE, engine=engine)
    assert (result.status, result.input_size, result.size) == ("optimal", 5, 4)
    assert (result.lower_bound, result.stopped_by) == (4, None)
    assert decide(TREE, max_size=3, engine=engine).answer == "no"


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("name", "size"),
    [("balance-scale-depth5", 4), ("car-evaluation-depth5", 5), ("monk1-train-full", 7)],
)
def test_each_engine_proves_small_real_trees(engine, name, size, shared):
    result = minimize(load(shared / f"data/trees/{name}.json"), engine=engine)
    assert (result.status, result.size, result.engine) == ("optimal", size, engine)


@pytest.mark.parametrize("references", ["minimize.csv", "forests.csv"])
def test_the_reference_optima_are_matched(references, shared):
    with open(shared / "references" / references) as file:
        rows = [row for row in csv.DictReader(file) if row["smallest_size"]]
    for row in rows:
        if int(row["smallest_size"]) < 500:  # the benchmark has the one beyond
            result = minimize(load(shared / "data" / row["model"]), time_limit=300)
            found = (row["model"], result.status, result.size)
            assert found == (row["model"], "optimal", int(row["smallest_size"]))


def test_what_is_known_about_compas_makes_its_tree_smaller(shared):
    tree = load(shared / "data/trees/compas-binary-full.json")
    ages = [name for name in tree.domain.by_name if name.startswith("age")]
    rules = [
        {"never": [{"feature": young}, {"feature": older, "not": True}]}
        for young, older in pairwise(ages)
    ] + [{"exactly_one": [name for name in tree.domain.by_name if name.startswith("priors")]}]
    rows = read_table(shared / "data/osdt/compas-binary.csv")
    results = minimize(tree, constraints=rules), minimize(tree, scope="data", data=rows)
    assert [(r.status, r.size) for r in results] == [("optimal", 35), ("optimal", 25)]
    suggested = exactree.suggest_constraints(rows, model=tree).constraints
    assert all(rule in suggested for rule in rules)


def test_two_thresholds_with_one_meaning_become_one():
    nodes = [split("x", 1, 2, le=1), {"label": "A"}, split("x", 3, 4, le=2)]
    model = document([{"name": "x", "type": "real"}], [*nodes, {"label": "A"}, {"label": "B"}])
    assert minimize(model).tree.to_dict()["nodes"][0] == split("x", 1, 2, le=2)


def test_leaves_with_other_shares_merge_only_when_labels_are_kept():
    leaves = [{"label": "a", "counts": counts} for counts in ([60, 40], [90, 10])]
    model = document([{"name": "p", "type": "boolean"}], [split("p", 1, 2), *leaves])
    by_label, by_output = minimize(model), minimize(model, keep="output")
    assert [(r.keep, r.size) for r in (by_label, by_output)] == [("label", 0), ("output", 1)]
    assert {node.scores for node in by_output.tree.nodes[1:]} == {(0.6, 0.4), (0.9, 0.1)}


def test_a_regression_forest_keeps_its_sums():
    stumps = [{"nodes": [split(name, 1, 2), {"label": 0.5}, {"label": 2}]} for name in "pq"]
    features = [{"name": name, "type": "boolean"} for name in "pq"]
    forest = {"format": "exactree/1", "features": features, "task": "regression"}
    tree = minimize(forest | {"combine": "sum", "trees": stumps}).tree
    assert tree.predict([[1, 1], [1, 0], [0, 0]]).tolist() == [1.0, 2.5, 4.0]


def colours(count, node, labels):
    feature = {"name": "c", "type": "categorical", "values": list(range(count))}
    return document([feature], [node, *({"label": label} for label in labels)])


@pytest.mark.parametrize(
    ("node", "labels", "splits"),
    [
        (split("c", 1, 2, **{"in": [0]}), "ab", "value"),
        (split("c", 1, 2, **{"in": [0, 1, 2]}), "ab", "value"),
        (split("c", 1, 2, **{"in": [0, 1]}), "ab", "subset"),
        (
            {"feature": "c", "cases": [{"in": [v], "child": v + 1} for v in range(4)]},
            "abcd",
            "multiway",
        ),
    ],
)
def test_the_split_family_is_the_inputs_by_default(node, labels, splits):
    result = minimize(colours(4, node, labels))
    assert (result.splits, result.status, result.size) == (splits, "optimal", 1)


def test_many_categories_that_nothing_tells_apart_count_as_one():
    feature = {"name": "c", "type": "categorical", "values": list(range(60))}
    nodes = [split("c", 1, 2, **{"in": list(range(20))}), {"label": 0}]
    nodes += [split("c", 3, 4, **{"in": list(range(40))}), {"label": 1}, {"label": 0}]
    result = minimize(document([feature], nodes), engine="search")
    assert (result.status, result.size) == ("optimal", 1)


def test_a_minimised_tree_refuses_points_outside_its_domain():
    model = "p(q(0,1),q(2,0))"
    by_rule = minimize(model, constraints=[{"exactly_one": ["p", "q"]}]).tree
    by_rows = minimize(model, scope="data", data=[[1, 0], [0, 1]]).tree
    for tree in (by_rule, by_rows):
        reloaded = pickle.loads(pickle.dumps(exactree.minimize(tree.to_dict()).tree))
        assert reloaded.predict([[0, 1]]).tolist() == [2]
        with pytest.raises(InputError, match="row 2: outside the domain"):
            reloaded.predict([[0, 1], [1, 1]])
        assert len(reloaded.predict([[1, 1]], check_domain=False)) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"constraints": [{"never": [{"feature": "p", "not": v}]} for v in (True, False)]},
            "empty",
        ),
        ({"scope": "data"}, "needs rows"),
        ({"scope": "data", "data": []}, "empty"),
        ({"data": [[0, 0, 0]]}, "only with the scope"),
        ({"engine": "gurobi"}, "^engine"),
        ({"time_limt": 3}, "unknown option"),
        ({"start": "p(0,1)"}, "not equivalent"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        minimize(TREE, **options)


def test_a_start_tree_is_the_incumbent():
    result = minimize(TREE, start=minimize(TREE).tree, time_limit=0)
    assert (result.status, result.size, result.stopped_by) == ("feasible", 4, "time")


def test_a_wrong_tree_never_leaves(monkeypatch):
    right = MinimizeProblem.tree
    swapped = lambda self, plan: right(self, [*plan[:-1], plan[-1] ^ 1])  # noqa: E731
    monkeypatch.setattr(MinimizeProblem, "tree", swapped)
    with pytest.raises(InternalError, match="checker"):
        minimize(TREE)


def test_a_chain_deeper_than_any_recursion_limit_is_minimised():
    nodes = []
    for at in range(3000):
        nodes += [split("x", 2 * at + 1, 2 * at + 2, le=at), {"label": at // 2 % 2}]
    result = minimize(document([{"name": "x", "type": "integer"}], [*nodes, {"label": 0}]))
    assert (result.status, result.size) == ("optimal", 1500)


@pytest.mark.parametrize("kind", ["boolean", "real", "one feature"])
def test_a_long_chain_is_proven_without_a_search(kind):
    names = ["f0" if kind == "one feature" else f"f{at}" for at in range(3000)]
    nodes = []
    for at, name in enumerate(names):
        test = {} if kind == "boolean" else {"le": at, "missing_as": at % 3 == 2}
        nodes += [split(name, 2 * at + 1, 2 * at + 2, **test), {"label": at % 2}]
    declared = {"type": "boolean"} if kind == "boolean" else {"type": "real", "missing": True}
    features = [{"name": name, **declared} for name in dict.fromkeys(names)]
    result = minimize(document(features, [*nodes, {"label": 0}]), threads=1)
    assert (result.status, result.size, result.statistics.subproblems) == ("optimal", 3000, 0)


def test_a_forest_s_categories_count_by_the_classes_that_it_tells_apart():
    """Five trees part 32 values by their bits, and the vote tells only two classes apart."""
    values = [f"v{number}" for number in range(32)]
    with_bit = [[v for at, v in enumerate(values) if at >> bit & 1] for bit in range(5)]
    trees = [
        {"nodes": [split("c", 1, 2, **{"in": v}), {"label": 1}, {"label": 0}]} for v in with_bit
    ]
    features = [{"name": "c", "type": "categorical", "values": values}]
    forest = {"format": "exactree/1", "features": features, "labels": [0, 1], "combine": "vote"}
    result = minimize(forest | {"trees": trees}, threads=1)
    assert (result.status, result.size) == ("optimal", 1)


@pytest.mark.parametrize("polls", [1, 30, 10**6])
@pytest.mark.parametrize("model", [random_tree(30, 6, 1), random_forest(5, 6)])
def test_the_first_moment_on_the_caller_s_thread_changes_no_answer(model, polls, monkeypatch):
    monkeypatch.setattr(minimizing, "_SMALL_MODEL", 0)
    raced = minimize(model, threads=1)
    monkeypatch.setattr(minimizing, "_SMALL_MODEL", 100)
    monkeypatch.setattr(race, "_MOMENT_POLLS", polls)
    result = minimize(model, threads=1)
    assert (result.status, result.tree, result.statistics) == (
        "optimal",
        raced.tree,
        raced.statistics,
    )
