import copy
import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from exactree import InputError, equivalent, minimize, parse, verify
from tests.effort import settings_for
from tests.forest_brute_force import ENGINES, Units, whole_output_at, wide_forests
from tests.minimize_brute_force import holds, output_at, points_of
from tests.random_models import features, forests, random_forest, randoms, trees


@st.composite
def pairs(draw):
    listed = st.just(draw(features()))
    kind = draw(st.sampled_from([trees, forests]))
    a, b = draw(kind(listed, constrained=draw(st.booleans()))), draw(kind(listed, 2))
    return a, b | {"constraints": a.get("constraints", [])}


@settings_for(300)
@given(pairs())
def test_the_regions_hold_exactly_the_points_that_differ(pair):
    a, b = pair
    assume(points := points_of(a))
    differing = [point for point in points if output_at(a, point) != output_at(b, point)]
    result = equivalent(a, b, regions=10_000, data=points)
    assert (result.answer, result.more_regions) == ("no" if differing else "yes", False)
    assert result.differing_rows == sum(region.rows for region in result.regions) == len(differing)
    for point in points:
        found = [(r.a, r.b) for r in result.regions if all(holds(t, point) for t in r.where)]
        assert found == [(output_at(a, point), output_at(b, point))] * (point in differing)


@given(pairs())
def test_the_counterexample_is_a_point_of_the_domain_where_they_differ(pair):
    assume(points_of(pair[0]))
    point = equivalent(*pair).counterexample
    assume(point is not None)
    a, b = (parse(json.dumps(document)) for document in pair)
    assert a.predict([point])[0] != b.predict([point])[0]


def numeric(kind, le, **more):
    nodes = [{"feature": "x", "le": le, "if_true": 1, "if_false": 2}, {"label": 0}, {"label": 1}]
    return {
        "format": "exactree/1",
        "features": [{"name": "x", "type": kind, **more}],
        "nodes": nodes,
    }


def test_adjacent_floats_are_different_thresholds():
    result = equivalent(numeric("real", 1.0), numeric("real", 1.0000000000000002))
    assert result.counterexample == {"x": 1.0000000000000002}


def test_no_integer_lies_between_1_and_1_point_9():
    assert equivalent(numeric("integer", 1), numeric("integer", 1.9))


def test_features_match_by_name_and_may_be_absent():
    assert equivalent("p(q(1,0),0)", "q(p(1,0),r(0,0))")


def test_true_is_not_the_label_1():
    leaves = ({"format": "exactree/1", "features": [], "nodes": [{"label": v}]} for v in (1, True))
    assert equivalent(*leaves).answer == "no"


@pytest.mark.parametrize("other", [numeric("integer", 1), numeric("real", 1, min=0)])
def test_domains_that_disagree_are_an_error(other):
    with pytest.raises(InputError, match=r'domains disagree.*"x"'):
        equivalent(numeric("real", 1), other)


def test_a_tree_made_under_constraints_is_compared_under_them():
    rules, model = [{"exactly_one": ["p", "q"]}], "p(q(0,1),q(2,0))"
    small = minimize(model, constraints=rules).tree
    assert equivalent(model, small, constraints=rules)
    with pytest.raises(InputError, match="different constraints"):
        equivalent(model, small)


def test_a_tree_made_for_rows_is_compared_on_them():
    rows, model = [[1, 0], [0, 1]], "p(q(0,1),q(2,0))"
    small = minimize(model, scope="data", data=rows).tree
    assert equivalent(model, small, scope="data", data=rows).scope == "data"
    assert equivalent(model, small, scope="data", data=rows)
    assert not equivalent(model, "p(1,0)", scope="data", data=rows)


def test_an_unknown_answer_is_neither_true_nor_false():
    result = equivalent("p(0,1)", "p(0,1)", time_limit=0)
    assert (result.answer, result.stopped_by) == ("unknown", "time")
    with pytest.raises(ValueError, match="unknown"):
        bool(result)


@st.composite
def near_copies(draw, kinds=(forests, wide_forests)):
    """Another order, precision or tie-break, a changed leaf, or another model altogether."""
    listed, random = st.just(draw(features())), draw(randoms)
    a = draw(draw(st.sampled_from(kinds))(listed, constrained=draw(st.booleans())))
    b = copy.deepcopy(a)
    for change in random.sample(
        ["order", "precision", "leaf", "labels", "names", "drop", "other", ""], 2
    ):
        if change == "order":
            random.shuffle(b["trees"])
        elif change == "precision":
            b["precision"] = "float32" if a["precision"] == "float64" else "float64"
        elif change == "drop":
            b["trees"] = b["trees"][1:] or b["trees"]
        elif change == "other":
            return a, draw(trees(listed) | forests(listed)) | {
                "constraints": a.get("constraints", [])
            }
        leaves = [n for tree in b["trees"] for n in tree["nodes"] if "scores" in n]
        if change == "leaf" and leaves:
            random.choice(leaves)["scores"][-1] += random.choice([1e-9, 0.1])
        elif change in ("labels", "names"):
            order = random.sample(range(len(b["labels"])), len(b["labels"]))
            moved = [leaf["scores"] for leaf in leaves if change == "labels"]
            for listing in (b["labels"], *moved):
                listing[:] = [listing[at] for at in order]
    return a, b


LINKS = [None, None, *({"kind": k, "scale": 2.0} for k in ("logistic", "identity", "softmax"))]


def linked(pair, random):
    links = random.choices(LINKS, k=2) if random.random() < 0.3 else [random.choice(LINKS)] * 2
    return [
        document | ({"format": "exactree/2", "link": link} if link and "trees" in document else {})
        for document, link in zip(pair, links, strict=True)
    ]


def differ_at(a, b, points, keep):
    if keep == "label":
        return any(output_at(a, point) != output_at(b, point) for point in points)
    if any(whole_output_at(a, point) != whole_output_at(b, point) for point in points):
        return True
    ours, theirs = (parse(json.dumps(each)).predict_proba(points) for each in (a, b))
    return "trees" in b and bool((ours != theirs).any())


@pytest.mark.parametrize("engine", [*ENGINES, "auto"])
@settings_for(120)
@given(near_copies(), st.sampled_from(["label", "output"]), randoms)
def test_each_engine_agrees_with_brute_force(engine, pair, keep, random):
    (a, b), units = linked(pair, random), Units(random, pair[0])
    assume(points := points_of(a))
    result = equivalent(units(a), units(b), keep=keep, engine=engine, threads=1)
    assert result.answer == ("no" if differ_at(a, b, points, keep) else "yes")
    assert result or differ_at(a, b, [units.back(result.counterexample)], keep)


@pytest.mark.parametrize("engine", ENGINES)
@settings_for(80)
@given(near_copies(), randoms)
def test_the_tolerance_is_exactly_the_greatest_gap_in_probability(engine, pair, random):
    assume(points := points_of(pair[0]))
    assume(sorted(pair[0]["labels"]) == sorted(pair[1].get("labels", [])))
    a, b = (parse(json.dumps(document)) for document in linked(pair, random))
    gap = abs(a.predict_proba(points) - b.predict_proba(points)).max()
    options = {"keep": "output", "engine": engine, "threads": 1}
    assert equivalent(a, b, tolerance=gap or 1e-300, **options)
    assert gap < 1e-300 or not equivalent(a, b, tolerance=gap * 0.999, **options)


@pytest.mark.parametrize("link", [None, {"kind": "exp", "scale": 1.0}])
@settings_for(80)
@given(st.data())
def test_the_tolerance_is_exactly_the_greatest_gap_in_a_regression(link, data):
    pair = data.draw(near_copies([forests]) if link else near_copies())  # exp(1e9) is no number
    assume(points := points_of(pair[0]))
    assume(all(document.get("combine", "vote") != "vote" for document in pair))
    for document in pair:
        del document["labels"]
        document |= {"task": "regression", "format": "exactree/2"} | (
            {"link": link} if link else {}
        )
        for leaf in (n for tree in document["trees"] for n in tree["nodes"] if "scores" in n):
            leaf["label"] = leaf.pop("scores")[-1]
    a, b = (parse(json.dumps(document)) for document in pair)
    gap = abs(a.predict(points) - b.predict(points)).max()
    assert equivalent(a, b, tolerance=gap, engine="search")
    assert not gap or not equivalent(a, b, tolerance=gap * 0.999, engine="search")


def test_a_large_forest_equals_its_reordered_copy_with_no_search():
    forest = random_forest(200, 40)
    result = equivalent(forest, forest | {"trees": forest["trees"][::-1]}, keep="output")
    assert (result.answer, result.engine) == ("yes", "structure")


def test_a_tolerance_is_refused_where_it_means_nothing():
    with pytest.raises(InputError, match=r'tolerance: .*keep "output"'):
        equivalent("p(0,1)", "p(0,1)", tolerance=0.1)
    with pytest.raises(InputError, match="same labels, not 0, 1 against 0, 2"):
        equivalent("p(0,1)", "p(0,2)", tolerance=0.1, keep="output")


def constant(labels, scores, **keys):
    forest = {"format": "exactree/2", "features": [], "combine": "sum", "labels": labels}
    return forest | {"trees": [{"nodes": [{"scores": scores}]}], **keys}


def as_a_tree(forest):
    return minimize(forest, keep="output").tree


@pytest.mark.parametrize("form", [dict, as_a_tree])
@pytest.mark.parametrize("engine", ["auto", "search"])
def test_outputs_are_paired_by_label_and_go_through_the_link(form, engine):
    def answer(a, b):
        result = equivalent(form(a), form(b), keep="output", engine=engine, certificate=True)
        assert verify(result.certificate).value == result.answer
        return result.answer

    model = constant(["u", "v", "w"], [3, 2, 1])
    assert answer(model, constant(["w", "u", "v"], [1, 3, 2])) == "yes"
    assert answer(model, constant(["u", "w", "v"], [3, 2, 1])) == "no"
    assert answer(model, model | {"link": {"kind": "softmax", "scale": 3}}) == "no"
    assert answer(model, model | {"link": {"kind": "softmax", "scale": 1}}) == "yes"
    second = {"link": {"kind": "logistic"}}
    assert answer(constant([0, 1], [1, 2], **second), constant([1, 0], [2, 1], **second)) == "no"


def test_verify_rejects_a_yes_for_scores_of_other_labels_or_another_link():
    model = constant(["u", "v", "w"], [3, 2, 1])
    for change in ({"labels": ["u", "w", "v"]}, {"link": {"kind": "softmax", "scale": 3}}):
        for engine in ("auto", "search"):
            result = equivalent(model, model, keep="output", engine=engine, certificate=True)
            result.certificate["problem"]["b"] |= change | {"format": "exactree/2"}
            assert verify(result.certificate).answer == "no"
