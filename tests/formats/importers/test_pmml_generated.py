"""Wherever JPMML and an import both predict, they agree."""

import random
import warnings

import pandas as pd
import pytest
from hypothesis import event, given

import exactree
from tests.consumers import predictions, try_pmml
from tests.effort import settings_for
from tests.formats.importers.pmml_documents import documents_and_rows, element
from tests.formats.sql_columns import trees_and_columns


def test_generated_documents_predict_as_in_jpmml():
    compared = []

    @settings_for(300)
    @given(documents_and_rows())
    def agrees(case):
        text, rows = case
        compared.append(False)
        try:
            model = exactree.parse(text)
        except exactree.InputError as error:
            event(f"refused: {error.cause[:40]}")
            return
        both = zip(predictions(model, rows), try_pmml(text, rows), strict=True)
        for at, (ours, theirs) in enumerate(both):
            if ours is not None and theirs is not None:
                expected = theirs if model.labels else pytest.approx(theirs, rel=1e-5, abs=1e-6)
                assert ours == expected, f"{rows.iloc[at].to_dict()} in {text}"
                compared[-1] = True

    agrees()
    assert sum(compared) > len(compared) / 2


def document(model, declared="", kind="double"):
    optype = "categorical" if kind == "string" else "continuous"
    fields = element("DataField", declared, name="x", optype=optype, dataType=kind)
    fields += element("DataField", name="y", optype="categorical", dataType="string")
    inside = "<Header/>", element("DataDictionary", fields), model
    return element("PMML", *inside, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")


def schema(**use):
    fields = element("MiningField", name="x", **use), '<MiningField name="y" usageType="target"/>'
    return element("MiningSchema", *fields)


def stump(labels="ab", operator="lessThan", value=5, expression="", **use):
    derived = element("DerivedField", expression, name="d", optype="continuous", dataType="double")
    test = element(
        "SimplePredicate", field="d" if expression else "x", operator=operator, value=value
    )
    leaves = element("Node", test, score=labels[0]), element("Node", "<True/>", score=labels[1])
    local = element("LocalTransformations", derived) if expression else ""
    root = element("Node", "<True/>", *leaves)
    return element("TreeModel", schema(**use), local, root, functionName="classification")


def vote(trees, weights, **use):
    pairs = zip(trees, weights, strict=True)
    segments = (element("Segment", "<True/>", tree, weight=weight) for tree, weight in pairs)
    inside = element("Segmentation", *segments, multipleModelMethod="weightedMajorityVote")
    return element("MiningModel", schema(**use), inside, functionName="classification")


X, ZERO, NINE = '<FieldRef field="x"/>', "<Constant>0</Constant>", "<Constant>9</Constant>"
IS_LISTED = element("Apply", X, ZERO, NINE, function="isNotIn")
LOOKUP = """<MapValues outputColumn="b"><FieldColumnPair field="x" column="a"/>
<InlineTable><row><a>u</a><b>1</b></row></InlineTable></MapValues>"""
IS_A_GAP = element("Apply", X, function="isMissing")
IS_GIVEN = element("Apply", X, function="isNotMissing")
RANGE = '<Interval closure="closedClosed" leftMargin="0" rightMargin="9"/>'
WORDS = '<Value value="u"/><Value value="v"/>'
LATE_TIE = [stump(labels) for labels in ["dd"] * 60 + ["bc"] * 70 + ["cb"] * 70]
# The document, the values of x, and their labels. A dash is a row that the import refuses.
CASES = {
    "a gap is in no list": (
        document(stump(expression=element("Apply", IS_LISTED, ZERO, NINE, function="if"))),
        [None, 0.0, 1.0],
        "aba",
    ),
    "a branch that is not taken may have a gap": (
        document(
            stump(expression=element("Apply", IS_GIVEN, X, ZERO, function="if", mapMissingTo=7))
        ),
        [None, 8.0],
        "ab",
    ),
    "an if without an else is missing for any number": (
        document(stump(expression=element("Apply", IS_A_GAP, ZERO, function="if"))),
        [None, 1.0],
        "ab",
    ),
    "a word that gets no prediction does not pass for another": (
        document(stump(expression=LOOKUP), kind="string").replace(
            "<TreeModel", '<TreeModel missingValueStrategy="nullPrediction"'
        ),
        ["u", " u", None],
        "a--",
    ),
    "the first vote settles a late tie": (document(vote(LATE_TIE, [1] * 200)), [1.0, 8.0], "bc"),
    "the first vote settles a tie of fractions": (
        document(vote([stump("ba"), stump("ab"), stump("cc")], [0.3, 0.3, 0.1])),
        [1.0, 8.0],
        "ba",
    ),
    "a replaced number is outside the domain": (
        document(stump(invalidValueTreatment="asIs", invalidValueReplacement=2), RANGE),
        [8.0, 10.0],
        "b-",
    ),
    "the first scorable model counts": (
        document(stump().replace("<TreeModel", '<TreeModel isScorable="false"') + stump("cd")),
        [1.0, 8.0],
        "cd",
    ),
    "a padded word is invalid": (
        document(stump("ab", "equal", "u", invalidValueTreatment="asMissing"), WORDS, "string"),
        ["u", "u ", "v"],
        "abb",
    ),
    "a number may stand for a gap": (
        document(stump(), '<Value value="-1" property="missing"/>'),
        [-2.0, -1.0, 0.0, None],
        "abab",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_an_edge_is_read_as_in_jpmml(name):
    text, values, labels = CASES[name]
    rows = pd.DataFrame({"x": values}, dtype=object)
    ours = predictions(exactree.parse(text), rows)
    assert ours == [None if label == "-" else label for label in labels]
    assert all(
        label in (None, theirs) for label, theirs in zip(ours, try_pmml(text, rows), strict=True)
    )


def test_a_large_vote_whose_ties_cannot_all_be_settled_says_so(monkeypatch):
    monkeypatch.setattr("exactree.formats.importers.cells.MOST_STEPS", 10)
    assert (
        "JPMML may take another"
        in exactree.parse(CASES["the first vote settles a late tie"][0]).meta["warnings"][0]
    )


def test_casting_votes_settle_every_tie_of_a_hundred_trees_with_three_labels(monkeypatch):
    monkeypatch.setattr("exactree.formats.importers.cells.MOST_STEPS", 0)
    rest = ["bc", "cb"] * 34
    random.Random(0).shuffle(rest)
    model = exactree.parse(
        document(vote([stump(labels) for labels in ["aa"] * 32 + rest], [1] * 100))
    )
    assert "warnings" not in model.meta
    assert model.predict({"x": [1, 8]}).tolist() == list(rest[0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (document(stump()).replace("<Node ", '<Node x-bias="1" '), '"x-bias"'),
        (document(stump()).replace("<True/>", "<True/><Regression/>"), '"Regression"'),
        (document(stump(invalidValueTreatment="asMean")), "asMean"),
        (document(stump(expression=X.replace("/>", ' x-lag="1"/>'))), '"x-lag"'),
        (document(stump(expression='<Lag field="x"/>')), '"Lag"'),
        (document(stump(invalidValueTreatment="asMissing"), '<Value value="1"/>'), "asMissing"),
        (
            document(
                vote([stump(invalidValueTreatment="asMissing")], [1], invalidValueTreatment="asIs"),
                RANGE,
            ),
            "invalidValueTreatment .* outermost",
        ),
    ],
    ids=range(7),
)
def test_what_is_not_known_to_be_harmless_is_refused_by_name(text, message):
    with pytest.raises(exactree.InputError, match=message):
        exactree.parse(text)


def test_an_export_reads_padded_words_as_predict_does_and_reads_back():
    tree = exactree.fit({"x": ["u", "v", "w", None] * 4}, list("abbc") * 4, penalty=0.01).tree
    rows = pd.DataFrame({"x": ["u", " u", "u\t", "\u00a0u", "v ", " nA ", " ", None]}, dtype=object)
    text = exactree.export(tree, format="pmml")
    assert try_pmml(text, rows) == tree.predict(rows).tolist() == list("aaaabccc")
    assert exactree.parse(text).predict(rows).tolist() == list("aaaabccc")


@settings_for(60)
@given(trees_and_columns("sqlite", kinds=["words"]))
def test_an_export_and_its_import_agree_with_predict_on_any_text(case):
    tree, columns = case
    rows = pd.DataFrame({column.name: column.cells for column in columns}, dtype=object)
    rows = rows[rows.map(lambda cell: cell is None or isinstance(cell, str)).all(axis=1)]
    with warnings.catch_warnings(action="ignore"):
        expected = predictions(tree, rows)
    rows = rows[[label is not None for label in expected]] if expected else rows
    expected, text = [e for e in expected if e is not None], exactree.export(tree, format="pmml")
    if expected:
        assert try_pmml(text, rows) == expected, f"{rows.to_dict('list')} in {text}"
        back = predictions(exactree.parse(text), rows)
        assert all(ours in (None, label) for ours, label in zip(back, expected, strict=True))
