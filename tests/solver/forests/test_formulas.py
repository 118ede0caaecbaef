"""Questions about points, exported and solved from their text alone."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from exactree import InputError, equivalent, explain
from exactree.solver.formulas import decode
from tests.forest_brute_force import breaks, claim_holds, models
from tests.minimize_brute_force import output_at, points_of
from tests.random_models import features, forests, randoms
from tests.solver.forests.test_prove import draw_claim, stumps
from tests.solver.test_formulas import answer_to, formula_of

each_language = pytest.mark.parametrize("language", ["cnf", "cpsat"])


def solved(language, options, **inputs):
    """Where rounding may decide, a solution can be refused."""
    text = formula_of(language, options, **inputs)
    try:
        decoded = decode(text, answer_to(text))
    except InputError as error:
        assume("rounding" not in str(error))
        raise
    return decoded and decoded.facts


@each_language
@settings(max_examples=80)
@given(models(), randoms)
def test_a_claim_s_formula_has_a_solution_exactly_if_it_fails(language, document, random):
    assume(points_of(document))
    claim, keep = draw_claim(random, document)
    facts = solved(language, {"claim": claim, "keep": keep}, model=document)
    assert (facts is None) == claim_holds(document, claim, keep)
    if facts:
        assert breaks(document, claim, facts["counterexample"], facts.get("versus"), keep)


@each_language
@settings(max_examples=40)
@given(features().flatmap(lambda listed: st.tuples(*[forests(st.just(listed))] * 2)))
def test_two_models_formula_has_a_solution_exactly_if_they_differ(language, pair):
    a, b = pair
    assert solved(language, {}, model=a, versus=a) is None
    facts = solved(language, {}, model=a, versus=b)
    assert (facts is None) == bool(equivalent(a, b))
    if facts:
        assert output_at(a, facts["counterexample"]) != output_at(b, facts["counterexample"])


@each_language
@settings(max_examples=40)
@given(models(), randoms)
def test_a_row_s_formula_has_the_nearest_counterfactual_as_its_optimum(language, document, random):
    assume(points := points_of(document))
    options = {"row": random.choice(points), "norm": random.choice(["l1", "l0"]), "scale": 1}
    facts, best = solved(language, options, model=document), explain(document, **options).distance
    assert (facts and facts["distance"]) == pytest.approx(best)


def test_a_solution_that_rounding_undoes_is_refused():
    forest = stumps([("p", 1, 1), ("q", 1e-9, 0), ("r", -1, -2)], "float32")
    text = formula_of("cnf", {"claim": {"if": [], "then": 0}}, model=forest)
    with pytest.raises(InputError, match=r"^answer.*rounding"):
        decode(text, answer_to(text))


def test_an_answer_with_no_point_is_refused():
    text = formula_of("cnf", {"claim": {"ignores": ["p"]}}, model="p(q(1,0),0)")
    with pytest.raises(InputError, match="does not solve this formula"):
        decode(text, "v 1 2 0")
