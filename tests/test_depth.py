"""A deep tree costs no more than its size. Work is counted in bytes, and never timed."""

import gc
import tracemalloc

import pytest

import exactree
from benchmarks.limits import chain
from exactree import InputError
from exactree.formats.models import as_model
from exactree.formats.solver_answer import true_variables
from exactree.problem.minimize.options import SmallerTreeOptions
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.reporting.rules import rules_of


def planned(tree):
    return MinimizeProblem(tree, SmallerTreeOptions(), "size").plan_of(tree, lambda: None)


def peak_bytes(work, length, is_mirrored):
    document = chain(length).tree
    for node in document["nodes"] * is_mirrored:
        if "feature" in node:
            node["if_true"], node["if_false"] = node["if_false"], node["if_true"]
    tree = as_model(document)
    gc.collect()  # which empties the free lists, whose blocks would be reused untraced
    tracemalloc.start()
    try:
        work(tree)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize(
    "work",
    [planned, lambda tree: exactree.equivalent(tree, tree), rules_of],
    ids=["plan", "equivalent", "report"],
)
def test_four_times_the_depth_takes_about_four_times_the_memory(work, is_mirrored):
    assert peak_bytes(work, 1200, is_mirrored) < 7 * peak_bytes(work, 300, is_mirrored)


def test_the_report_tells_a_long_path_in_parts_that_join_up():
    tree = as_model(chain(70).tree)
    rules = {rule["node"]: rule["conditions"] for rule in rules_of(tree)}
    path = rules[140]
    while path[0].startswith("node"):
        path = rules[int(path[0].split()[1])] + path[1:]
    assert path == [f"not x{at}" for at in range(70)]
    assert "<td>node 64 is reached</td>" in exactree.report(tree).html


def test_influences_along_a_chain_are_exact_as_floats():
    # With all before it false, flipping a test changes the label unless a later leaf undoes it.
    influences = exactree.theory.influence(chain(200).tree).influences[:100]
    assert [row.influence for row in influences] == pytest.approx(
        [2 / 3 / 2**at for at in range(100)], rel=1e-14, abs=0
    )


def test_rules_that_would_fill_gigabytes_are_refused():
    with pytest.raises(InputError, match="at most 20,000,000 are listed"):
        exactree.export(chain(6400).tree, format="rules")


def test_unclosed_lists_from_a_solver_are_not_searched_to_the_end_again_and_again():
    with pytest.raises(InputError, match="has 0 values"):
        true_variables("solution: [\n" * 300_000, 3)
