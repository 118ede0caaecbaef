import random

import pytest

import exactree
from tests.consumers import run_pmml
from tests.probes import probes

FIELDS = """
<DataField name="d" optype="continuous" dataType="double"/>
<DataField name="f" optype="continuous" dataType="float"/>
<DataField name="i" optype="continuous" dataType="integer"/>
<DataField name="b" optype="categorical" dataType="boolean"/>
<DataField name="s" optype="categorical" dataType="string"/>
<DataField name="c" optype="categorical" dataType="string">
 <Value value="x y"/><Value value="z"/><Value value="w"/></DataField>
<DataField name="y" optype="categorical" dataType="string"/>"""
ORDER = ["lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual", "equal", "notEqual"]
SETTINGS = 'missingValueStrategy="{}" noTrueChildStrategy="returnLastPrediction"'


def document(nodes, settings=""):
    inputs = "".join(f'<MiningField name="{name}"/>' for name in "dfibsc")
    return f"""<PMML xmlns="http://www.dmg.org/PMML-4_3" version="4.3"><Header/>
    <DataDictionary>{FIELDS}</DataDictionary>
    <TreeModel functionName="classification" {settings}>
    <MiningSchema>{inputs}<MiningField name="y" usageType="predicted"/></MiningSchema>
    {nodes}</TreeModel></PMML>"""


def simple(field, operator, value=None):
    given = "" if value is None else f' value="{value}"'
    return f'<SimplePredicate field="{field}" operator="{operator}"{given}/>'


def predicate(draw, may_nest=True):
    if may_nest and draw.random() < 0.4:
        operator = draw.choice(["and", "or", "xor", "surrogate"])
        inside = predicate(draw, False) + predicate(draw, False)
        return f'<CompoundPredicate booleanOperator="{operator}">{inside}</CompoundPredicate>'
    field = draw.choice("ddffibsc")
    if draw.random() < 0.1:
        return simple(field, draw.choice(["isMissing", "isNotMissing"]))
    if field in "dfi":
        return simple(
            field, draw.choice(ORDER), draw.choice([1, 3] if field == "i" else [0.1, 2.7])
        )
    if field == "b":
        return simple(field, draw.choice(ORDER[4:]), draw.choice(["true", "false"]))
    listed = draw.choice(['"x y" z', '"w"', "z w"])
    operator = draw.choice(["isIn", "isNotIn"])
    return f"""<SimpleSetPredicate field="{field}" booleanOperator="{operator}">
    <Array type="string">{listed}</Array></SimpleSetPredicate>"""


def node(draw, name, test, depth):
    children = [
        node(draw, f"{name}{at}", predicate(draw), depth - 1)
        for at in range(depth and draw.randint(2, 3))
    ]
    default = f'defaultChild="{name}1"' if children else ""
    return f'<Node id="{name}" score="{name}" {default}>{test}{"".join(children)}</Node>'


def random_document(seed, strategy):
    return document(node(random.Random(seed), "n", "<True/>", 2), SETTINGS.format(strategy))


@pytest.mark.parametrize("strategy", ["none", "defaultChild", "lastPrediction", "nullPrediction"])
@pytest.mark.parametrize("seed", range(4))
def test_a_tree_predicts_as_in_jpmml(strategy, seed):
    text = random_document(seed, strategy)
    tree = exactree.parse(text)
    rows = probes(tree, height=100).drop_duplicates()
    rows = rows.sample(min(len(rows), 1500), random_state=0)
    assert tree.domain.features[0].missing == (strategy != "nullPrediction")
    assert tree.predict(rows).tolist() == run_pmml(text, rows)


def test_surrogates_that_unfold_too_far_take_missing_values_out_of_the_domain(monkeypatch):
    def surrogates(depth, test):
        if not depth:
            return f'<Node score="a">{test}</Node>'
        sides = (
            "".join(simple(field, operator, depth) for field in "dfi")
            for operator in ("lessThan", "greaterOrEqual")
        )
        tests = (
            f'<CompoundPredicate booleanOperator="surrogate">{s}</CompoundPredicate>' for s in sides
        )
        return f'<Node score="b">{test}{"".join(surrogates(depth - 1, t) for t in tests)}</Node>'

    text = document(surrogates(3, "<True/>"), SETTINGS.format("lastPrediction"))
    assert exactree.parse(text).predict([[None, None, 0, True, "z", "z"]]) == ["a"]
    monkeypatch.setattr("exactree.formats.importers.pmml.trees._SPARE_WORK", -700)
    tree = exactree.parse(text)
    assert "missing values are outside the domain" in tree.meta["warnings"][0]
    with pytest.raises(exactree.InputError, match="no missing value"):
        tree.predict([[None, None, 0, True, "z", "z"]])


LEAF = document('<Node score="a"><True/></Node>')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE PMML [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><PMML>&b;</PMML>', "entities"),
        ("<PMML>" + "<Node>" * 100_000, "nested more than 1000 deep"),
        (LEAF.replace("TreeModel", "Scorecard"), "Scorecard"),
        (LEAF[:-9], "not valid XML"),
        (
            LEAF.replace("<True/>", simple("log d", "lessThan", 1)),
            "neither an input nor a derived field",
        ),
        (LEAF.replace("<True/>", simple("d", "lessThan", 1)), "no prediction"),
        (LEAF.replace('name="d"/>', 'name="d" outliers="asExtremeValues"/>'), "outliers"),
    ],
    ids=range(7),
)
def test_what_cannot_be_matched_is_refused_by_name(text, message):
    with pytest.raises(exactree.InputError, match=message):
        exactree.parse(text)
