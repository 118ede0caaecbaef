import pytest
from hypothesis import assume, given

from exactree import InputError, minimize, prove
from tests.effort import settings_for
from tests.forest_brute_force import (
    ENGINES,
    Units,
    breaks,
    claim_holds,
    labels_of,
    models,
    score_at,
)
from tests.minimize_brute_force import is_possible, points_of
from tests.random_models import draw_test, random_forest, randoms


def draw_claim(random, document):
    listed, labels = document["features"], labels_of(document)
    keep = random.choice(["label", "output"]) if len(labels) == 2 else "label"
    ordered = [f["name"] for f in listed if f["type"] != "categorical"]
    tests = [draw_test(random, random.choice(listed)) for _ in range(random.randint(0, 3))]
    tests = [test | {"not": random.random() < 0.5} for test in tests]
    claims = [
        {"ignores": [f["name"] for f in random.sample(listed, random.randint(1, len(listed)))]},
        {"if": tests, "then": random.choice(labels)},
    ]
    for name in ordered[:2]:
        claims.append({"monotone": {name: random.choice(["increasing", "decreasing"])}})
    if len(labels) == 2:  # a limit that some point meets exactly
        limit = score_at(document, random.choice(points_of(document)))
        claims += [{"if": tests, bound: limit} for bound in ("at_most", "at_least")]
    return random.choice(claims), keep


@pytest.mark.parametrize("engine", ENGINES)
@settings_for(250)
@given(models(), randoms)
def test_the_answer_is_that_of_brute_force(engine, document, random):
    assume(points_of(document))
    claim, keep = draw_claim(random, document)
    units = Units(random, document)
    result = prove(units(document), units(claim), keep=keep, engine=engine, threads=1)
    assert result.answer == ("yes" if claim_holds(document, claim, keep) else "no")
    if not result:
        points = [units.back(point) for point in (result.counterexample, result.versus)]
        assert breaks(document, claim, *points, keep)
        for point in filter(None, points):
            assert is_possible(point, document.get("constraints", []))


def stumps(scores, precision="float64"):
    """A tree for each (feature, score of the label 1 if it is true, and if it is false)."""
    trees = [
        {
            "nodes": [
                {"feature": name, "if_true": 1, "if_false": 2},
                *({"scores": [0, score]} for score in ends),
            ]
        }
        for name, *ends in scores
    ]
    features = [{"name": name, "type": "boolean"} for name in sorted({s[0] for s in scores})]
    forest = {"format": "exactree/1", "features": features, "labels": [0, 1], "combine": "sum"}
    return forest | {"precision": precision, "trees": trees}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("precision", "answer"), [("float64", "no"), ("float32", "yes")])
def test_rounding_decides_a_tie(engine, precision, answer):
    """1e-9 is lost beside 1 in float32, and the tie then goes to the first label."""
    forest = stumps([("p", 1, 1), ("q", 1e-9, 0), ("r", -1, -2)], precision)
    assert prove(forest, {"if": [], "then": 0}, engine=engine).answer == answer
    assert prove(forest, {"ignores": ["q"]}, engine=engine).answer == answer


def test_trees_that_are_each_monotone_need_no_engine():
    forest = stumps([(f"x{at % 50}", 0.1 * at, -0.3) for at in range(300)], "float32")
    result = prove(forest, {"monotone": {"x7": "increasing"}}, keep="output")
    assert (result.answer, result.engine) == ("yes", "structure")


def test_a_fall_in_one_tree_that_another_makes_good_is_monotone():
    forest = stumps([("p", -0.1, 0), ("p", 0.3, 0), ("q", 0.1, -0.1)])
    assert prove(forest, {"monotone": {"p": "increasing"}}, keep="output")


def step(le, **feature):
    nodes = [{"feature": "age", "le": le, "if_true": 1, "if_false": 2}, {"label": 0}, {"label": 1}]
    features = [{"name": "age", "type": "real", **feature}]
    return {"format": "exactree/1", "features": features, "nodes": nodes}


def test_data_narrows_the_domain_and_the_result_says_so():
    claim = {"if": [], "then": 1}
    assert not prove(step(17.5), claim)
    result = prove(step(17.5), claim, data={"age": [18, 70]})
    assert result.domain["features"] == [{"name": "age", "type": "integer", "min": 18, "max": 70}]
    assert result.answer == "yes"
    assert "of the data" in str(result)


@pytest.mark.parametrize("engine", ["auto", "search"])
def test_data_shows_which_numbers_are_one_hot(engine):
    forest = stumps([("job_a", 1, 0), ("job_b", 1, 0), ("job_c", 1, 0)])
    for tree in forest["trees"]:
        tree["nodes"][0] |= {"le": 0.5, "if_true": 2, "if_false": 1}
    forest["features"] = [feature | {"type": "real"} for feature in forest["features"]]
    rows, claim = [[1, 0, 0], [0, 1, 0], [0, 0, 1]], {"if": [], "at_most": 1}
    assert not prove(forest, claim, engine=engine)
    result = prove(forest, claim, data=rows, engine=engine)
    assert result.domain["constraints"] == [{"exactly_one": ["job_a", "job_b", "job_c"]}]
    assert result
    found = prove(forest, {"if": [], "at_most": 0}, data=rows, engine=engine).counterexample
    assert sum(found.values()) == 1


def test_a_tree_made_for_rows_is_asked_about_them():
    tree = minimize("p(q(0,1),q(2,0))", scope="data", data=[[1, 0], [0, 1]]).tree
    assert prove(tree, {"ignores": ["p"]})
    assert not prove(tree, {"ignores": ["p", "q"]})


def test_a_rule_about_no_point_holds_with_a_note():
    tests = [{"feature": "age", "le": 1}, {"feature": "age", "le": 2, "not": True}]
    assert "says nothing" in str(prove(step(1), {"if": tests, "then": 0}))


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ({"monotone": {"aeg": "increasing"}}, 'claim.monotone: no feature is named "aeg"'),
        ({"ignores": ["sex"]}, 'claim.ignores: no feature is named "sex"'),
        ({"if": [{"feature": "x", "le": 1}], "then": 0}, r"claim.if\[0\]: no feature"),
        ({"if": [], "then": 7}, "not one of the model's labels, 0, 1"),
        ({"monotone": {"age": "up"}}, "increasing"),
        ({"if": []}, "a claim has"),
        ({"ignores": ["age"], "then": 0}, "a claim has"),
        ({"ignores": []}, "claim.ignores"),
    ],
)
def test_a_wrong_claim_is_refused_with_its_place(claim, cause):
    with pytest.raises(InputError, match=cause):
        prove(step(1), claim)


class CancelAt:
    def __init__(self, looks):
        self.looks = looks

    def is_set(self):
        self.looks -= 1
        return self.looks < 0


@pytest.mark.parametrize("claim", [{"ignores": ["x1"]}, {"if": [], "then": 0}])
def test_a_run_that_is_stopped_anywhere_never_says_yes(claim):
    forest, answers = random_forest(5, 6), set()
    for looks in (*range(0, 150, 2), 10**9):
        result = prove(forest, claim, cancel=CancelAt(looks), threads=1)
        answers.add((result.answer, result.stopped_by))
    assert answers == {("unknown", "cancel"), ("no", None)}


def test_a_gap_passes_no_test_that_does_not_name_it():
    nodes = [{"feature": "x", "le": 5, "missing_as": True, "if_true": 1, "if_false": 2}]
    features = [{"name": "x", "type": "real", "missing": True}]
    tree = {"format": "exactree/1", "features": features}
    tree["nodes"] = [*nodes, {"label": "low"}, {"label": "high"}]
    above = {"feature": "x", "le": 5, "not": True}
    assert prove(tree, {"if": [above], "then": "high"})
    gaps_too = prove(tree, {"if": [above | {"missing_as": False}], "then": "high"})
    assert gaps_too.counterexample == {"x": None}
    assert prove(tree, {"if": [], "then": "low"}, constraints=[{"never": [above]}], missing=False)


def test_a_dip_between_two_neighbouring_values_is_shown_on_a_row():
    nodes = [{"feature": "x", "le": 40, "if_true": 1, "if_false": 2}, {"label": 1}]
    nodes += [{"feature": "x", "le": 41, "if_true": 3, "if_false": 4}, {"label": 0}, {"label": 1}]
    tree = {"format": "exactree/1", "features": [{"name": "x", "type": "real"}], "nodes": nodes}
    result = prove(tree, {"monotone": {"x": "increasing"}}, data={"x": [40, 41, *[50] * 2000]})
    assert (result.engine, result.counterexample, result.versus) == ("data", {"x": 40}, {"x": 41})


def mean_of_three(if_true, if_false, precision):
    forest = stumps([("p", 0, 0)] * 3, precision) | {"combine": "mean"}
    forest["trees"][0]["nodes"][1:] = [{"scores": if_true}, {"scores": if_false}]
    return forest


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_the_division_of_a_mean_can_move_a_score_that_the_sums_do_not(engine, precision):
    forest = mean_of_three([4, 5], [1, 2], precision)
    result = prove(forest, {"ignores": ["p"]}, keep="output", engine=engine)
    assert breaks(forest, {"ignores": ["p"]}, result.counterexample, result.versus, "output")
    assert prove(mean_of_three([4, 5], [4, 5], precision), {"ignores": ["p"]}, keep="output")


def test_scores_that_differ_beyond_a_float_are_said_to():
    forest = stumps([("p", 1e-9, 2e-9)])
    for leaf in forest["trees"][0]["nodes"][1:]:
        leaf["scores"][0] = 1e9
    assert "beyond the last digit" in str(prove(forest, {"ignores": ["p"]}, keep="output"))


def test_data_may_lack_a_column_that_the_model_does_not_use_and_does_not_narrow_it():
    tree = step(17.5)
    tree["features"].append({"name": "id", "type": "integer", "min": 5})
    rule = {"if": [{"feature": "id", "le": 900, "not": True}], "then": 1}
    assert prove(tree, rule, data={"age": [3, 70]}).counterexample["id"] > 900
    assert prove(tree, rule, data={"age": [18, 70]})
