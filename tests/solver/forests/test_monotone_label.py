"""A direction under a label is about that label alone, however many others there are."""

from itertools import pairwise, product

import pytest
from hypothesis import given

from exactree import InputError, prove, verify
from exactree.formats.tree_file import from_dict
from tests.effort import settings_for
from tests.forest_brute_force import ENGINES
from tests.random_models import randoms

FEATURES = [{"name": name, "type": "integer", "min": 0, "max": 2} for name in "xz"]


def draw_model(random, labels, combine, link=None):
    def leaf():
        shares = [0.0] * len(labels)
        for _ in range(4):
            shares[random.randrange(len(labels))] += 0.25
        label = labels[shares.index(max(shares))]
        return {"label": label} if combine == "vote" else {"label": label, "scores": shares}

    def tree():
        first, second = ({"feature": random.choice("xz"), "le": random.randrange(2)} for _ in "12")
        splits = [first | {"if_true": 1, "if_false": 4}, second | {"if_true": 2, "if_false": 3}]
        return {"nodes": [*splits, leaf(), leaf(), leaf()]}

    model = {"format": "exactree/2", "features": FEATURES, "labels": labels}
    if combine is None:
        return model | tree()
    model |= {"link": {"kind": link, "scale": 1.0}} if link else {}
    return model | {"combine": combine, "trees": [tree(), tree()]}


def chance(model, label, keep, point):
    if keep == "label":
        return int(model.predict([point]).tolist() == [label])
    return round(model.predict_proba([point])[0, sorted(model.classes).index(label)], 12)


@pytest.mark.parametrize("engine", ENGINES)
@settings_for(120)
@given(randoms)
def test_the_answer_and_its_certificate_are_those_of_brute_force(engine, random):
    labels = random.choice([["good", "bad"], [True, False], [2, 0, 1], ["b", "c", "a", "d"]])
    kinds = [(None,), ("vote",), ("mean",), ("sum",), ("sum", "logistic")]
    kind, keep = random.choice(kinds), random.choice(["label", "output"])
    model, label = from_dict(draw_model(random, labels, *kind)), random.choice(labels)
    way, sign = random.choice([("increasing", 1), ("decreasing", -1)])
    claim = {"monotone": {"x": {str(label): way}}}
    if kind == ("sum",) and keep == "output" and len(labels) > 2:
        with pytest.raises(InputError, match="softmax"):
            prove(model, claim, keep=keep)
        return

    def breaks(*points):
        before, after = (sign * chance(model, label, keep, point) for point in points)
        return after < before

    steps = product(pairwise(range(3)), range(3))
    fails = any(breaks({"x": a, "z": z}, {"x": b, "z": z}) for (a, b), z in steps)
    result = prove(model, claim, keep=keep, engine=engine, threads=1, certificate=True)
    assert result.answer == ("no" if fails else "yes")
    assert not fails or breaks(result.counterexample, result.versus)
    checked = verify(result.certificate)
    assert (checked.answer, checked.value) == ("yes", result.answer)
    assert f"{'choice' if keep == 'label' else 'probability'} of" in checked.statement
    if not fails:
        result.certificate["problem"]["claim"]["monotone"]["x"][str(label)] = other = (
            "increasing" if sign < 0 else "decreasing"
        )
        if prove(model, {"monotone": {"x": {str(label): other}}}, keep=keep).answer == "no":
            assert verify(result.certificate).answer == "no"


def test_a_label_that_the_model_lacks_is_refused():
    with pytest.raises(InputError, match="not one of the model's labels"):
        prove("p(1,0)", {"monotone": {"p": {"bad": "decreasing"}}})
