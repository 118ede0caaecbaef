"""Every engine, objective, split family, constraint kind and scope against brute force."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import exactree
from exactree.solver.minimize.rows import searcher
from exactree.solver.minimize.search import engine as engine_module
from exactree.solver.minimize.search import prove
from tests.minimize_brute_force import INFINITE, optimum, output_at, points_of
from tests.random_models import features, forests, numbers_with_gaps, plain_features, randoms, trees

choices = st.fixed_dictionaries(
    {
        "splits": st.sampled_from(["value", "subset", "multiway"]),
        "objective": st.sampled_from(["size", "size", "leaves", "depth"]),
        "max_depth": st.sampled_from([None, None, 2, 3, 4]),
    }
)
models = st.one_of(trees(), trees(constrained=True), forests(), forests(constrained=True))
booleans = features(("boolean",), most=4)


def assert_agrees(document, points, options, engine="search", reach=INFINITE, **extra):
    assume(points)
    best = optimum(document, points, **options)
    assume(best == INFINITE or best <= reach)
    result = exactree.minimize(document, engine=engine, threads=1, **options, **extra)
    if best == INFINITE:
        assert (result.status, result.tree, result.lower_bound) == ("infeasible", None, None)
        return
    value = getattr(result, options.get("objective", "size"))
    assert (result.status, value, result.lower_bound) == ("optimal", best, best)
    answer, keep = result.tree.to_dict(), options.get("keep", "label")
    assert all(output_at(answer, p, keep) == output_at(document, p, keep) for p in points)


@settings(max_examples=500)
@given(models, choices)
def test_search_finds_the_optimum(document, options):
    assert_agrees(document, points_of(document), options)


@settings(max_examples=200)
@given(trees(plain_features(5), 24) | forests(plain_features(4), 6), choices)
def test_the_plane_bounds_cut_off_no_optimum(document, options):
    assume(len(points := points_of(document)) <= 256)
    assert_agrees(document, points, options)


@settings(max_examples=300)
@given(forests(numbers_with_gaps(4), 5), choices)
def test_a_forest_s_missing_values_may_go_either_way_at_each_test(document, options):
    assume(len(points := points_of(document)) <= 256)
    assert_agrees(document, points, options)


@given(trees(numbers_with_gaps(3)) | models, choices)
def test_missing_values_can_be_left_out_of_the_domain(document, options):
    complete = [point for point in points_of(document) if None not in point.values()]
    without = [{**feature, "missing": False} for feature in document["features"]]
    assume(complete)
    best = optimum(document | {"features": without}, complete, **options)
    result = exactree.minimize(document, missing=False, **options)
    assert result.lower_bound == (None if best == INFINITE else best)
    assert result.tree is None or exactree.equivalent(document, result.tree, missing=False)


@given(trees(booleans, 10, constrained=True) | forests(booleans, constrained=True), choices)
def test_impossible_points_are_free(document, options):
    assert_agrees(document, points_of(document), options)


@pytest.mark.parametrize("engine", ["sat", "cpsat"])
@settings(max_examples=120)
@given(models, choices)
def test_outside_solvers_find_the_optimum(engine, document, options):
    assume(options["max_depth"] != 4)
    reach = 3 if options["objective"] == "depth" else 6
    assert_agrees(document, points_of(document), options, engine, reach)


@pytest.mark.parametrize("engine", ["search", "sat", "cpsat"])
@settings(max_examples=60)
@given(models, choices, randoms)
def test_on_given_rows_any_threshold_may_be_used(engine, document, options, random):
    points = points_of(document)
    rows = random.sample(points, min(len(points), 20 if engine == "search" else 6))
    assert_agrees(document, rows, options, engine, scope="data", data=rows)


@settings(max_examples=200)
@given(models, choices, randoms)
def test_tails_lead_to_the_optimum_in_every_family(document, options, random):
    points = points_of(document)
    rows = random.sample(points, min(len(points), 30))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine_module, "_FEW_PLANES", -1)
        patch.setattr(searcher, "_FIRST_ROWS", random.choice([3, 30]))
        assert_agrees(document, rows, options, scope="data", data=rows)


@given(models, choices)
def test_search_on_lazily_added_examples_finds_the_optimum(document, options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prove, "_MOST_BOXES", 0)
        assert_agrees(document, points_of(document), options)


@given(forests(most_size=2))
def test_the_whole_output_is_kept_on_request(document):
    assert_agrees(document, points_of(document), {"splits": "value", "keep": "output"})


@pytest.mark.parametrize("engine", ["search", "sat", "cpsat"])
@settings(max_examples=30)
@given(trees(most_size=5))
def test_decide_says_yes_from_the_optimum_on(engine, document):
    best = optimum(document, points_of(document))
    assume(0 < best <= 6)
    yes = exactree.decide(document, max_size=best, splits="value", engine=engine)
    no = exactree.decide(document, max_size=best - 1, splits="value", engine=engine)
    assert (yes.answer, yes.tree.size) == ("yes", best)
    assert (no.answer, no.tree, no.lower_bound) == ("no", None, best)
