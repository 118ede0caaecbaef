"""Each bound on its own never passes the optimum, on the whole function or on any subproblem."""

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from exactree.formats.models import as_model
from exactree.problem.minimize.options import MinimizeOptions
from exactree.problem.minimize.planes import essential_planes, planes_tested
from exactree.problem.minimize.problem import CEILING, MinimizeProblem
from exactree.problem.minimize.witnesses import witnessed_planes
from exactree.solver.kernels.minimize.corners import corner_bound
from exactree.solver.kernels.minimize.fooling import NO_PROBES
from exactree.solver.minimize.search.boxes import searcher_on
from exactree.solver.minimize.search.forest import ForestDiagram
from exactree.solver.runtime.run import Run
from tests.minimize_brute_force import optimum, points_of
from tests.random_models import features, forests, numbers_with_gaps, plain_features, randoms, trees

OPTIONS = MinimizeOptions(splits="value")
ROOM = 1 << 24


def problem_of(document, splits="value", keep="label"):
    assume(0 < len(points := points_of(document)) <= 256)
    problem = MinimizeProblem(as_model(document), MinimizeOptions(splits=splits, keep=keep), "size")
    return problem, optimum(document, points, splits, keep=keep)


def on_diagram(problem):
    return ForestDiagram(problem.model, problem, Run(OPTIONS), ROOM).searcher()


def bounds_while_solving(searcher):
    """The lower bound after each further split."""
    bounds = [searcher.bounds(None).lower]
    for work in range(10**4):
        finished = searcher.solve(CEILING, None, work) >= 0
        bounds.append(searcher.bounds(None).lower)
        if finished:
            return bounds
    raise AssertionError("the search does not end")


@settings(max_examples=150)
@given(trees(plain_features(5), 20) | trees(most_size=12) | trees(constrained=True))
def test_planes_restrictions_and_fooling_sets_bound_from_below(document):
    problem, best = problem_of(document)
    run = Run(OPTIONS)
    target = problem.target_of(problem.plan_of(problem.model, run.poll))
    boxes = target.cover(10**4, run.poll)
    fooled, plain = (searcher_on(boxes, target.is_total, problem, run, ROOM) for _ in range(2))
    plain.probes = NO_PROBES
    plain.__post_init__()
    for bounds in map(bounds_while_solving, (fooled, plain)):
        assert bounds == sorted(bounds)
        assert bounds[-1] == best


@settings(max_examples=150)
@given(forests(plain_features(4), 6), randoms)
def test_corners_bound_from_below_whichever_way_they_face(document, random):
    problem, best = problem_of(document)
    searcher = on_diagram(problem)
    facing = searcher.diagram.facing
    facing[:] = np.random.default_rng(random.getrandbits(32)).integers(0, 2, facing.shape)
    assert (
        min(best, 1) <= corner_bound(searcher.store.memo, searcher.diagram, searcher.root) <= best
    )
    assert bounds_while_solving(searcher)[-1] == best


@settings(max_examples=150)
@given(forests(numbers_with_gaps(4), 5))
def test_the_part_without_missing_values_bounds_from_below(document):
    problem, best = problem_of(document)
    searcher = on_diagram(problem)
    bounds = bounds_while_solving(searcher)
    assert bounds == sorted(bounds)
    assert bounds[-1] == best == problem.cost(searcher.plan(None))


@given(trees() | forests())
def test_witnessed_planes_bound_from_below(document):
    problem, best = problem_of(document)
    assert witnessed_planes(problem, lambda: None) <= best


@settings(max_examples=300)
@given(trees(most_size=12) | trees(plain_features(5), 20), st.sampled_from(["subset", "multiway"]))
def test_a_tree_s_essential_planes_bound_from_below(document, splits):
    problem, best = problem_of(document, splits)
    plan = problem.plan_of(problem.model, lambda: None)
    planes = essential_planes(plan, problem.grid, lambda: None)
    assert min(best, 1) <= planes <= min(best, planes_tested(plan))


@settings(max_examples=300)
@given(
    forests(features(("categorical", "categorical", "integer", "boolean")), 6),
    st.sampled_from(["label", "output"]),
)
def test_the_diagram_alone_finds_the_smallest_tree_of_subsets(document, keep):
    problem, best = problem_of(document, "subset", keep)
    searcher = on_diagram(problem)
    bounds = bounds_while_solving(searcher)
    assert bounds == sorted(bounds)
    assert bounds[-1] == best == problem.cost(searcher.plan(None))
