import random

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import exactree
from tests.consumers import run_pmml
from tests.probes import probes

INPUTS = """<MiningField name="d"/><MiningField name="f" missingValueReplacement="1.5"/>
<MiningField name="s"/>"""
TARGET = '<MiningField name="y" usageType="target"/>'
DERIVED = """
<DerivedField name="scaled" optype="continuous" dataType="double"><Apply function="/">
 <Apply function="-"><Constant dataType="double">0.3</Constant><FieldRef field="d"/></Apply>
 <Constant dataType="double">0.7</Constant></Apply></DerivedField>
<DerivedField name="rounded" optype="continuous" dataType="float"><FieldRef field="scaled"/>
</DerivedField>
<DerivedField name="single" optype="continuous" dataType="float"><Apply function="*">
 <FieldRef field="f"/><Constant dataType="float">0.1</Constant></Apply></DerivedField>
<DerivedField name="filled" optype="continuous" dataType="double"><Apply function="if">
 <Apply function="equal" mapMissingTo="true"><FieldRef field="d"/><Constant>0</Constant></Apply>
 <Constant>2.5</Constant><FieldRef field="d"/></Apply></DerivedField>
<DerivedField name="hot" optype="continuous" dataType="double">
 <NormDiscrete field="s" value="u" mapMissingTo="0"/></DerivedField>
<DerivedField name="code" optype="continuous" dataType="double">
 <MapValues outputColumn="to" defaultValue="-1"><FieldColumnPair field="s" column="from"/>
 <InlineTable><row><from>v</from><to>2</to></row><row><from>w</from><to>0</to></row></InlineTable>
 </MapValues></DerivedField>"""
TESTED = ["d", "f", "scaled", "rounded", "single", "filled", "hot", "code"]


def document(model, labels=""):
    target = (
        'optype="categorical" dataType="string"'
        if labels
        else 'optype="continuous" dataType="double"'
    )
    return f"""<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"><Header/><DataDictionary>
    <DataField name="d" optype="continuous" dataType="double"/>
    <DataField name="f" optype="continuous" dataType="float"/>
    <DataField name="s" optype="categorical" dataType="string"/>
    <DataField name="y" {target}>{"".join(f'<Value value="{v}"/>' for v in labels)}</DataField>
    </DataDictionary><TransformationDictionary>{DERIVED}</TransformationDictionary>{model}</PMML>"""


def node(draw, labels, test, depth):
    if depth:
        field, value = draw.choice(TESTED), draw.choice([0.1, 0.7, 1.3])
        test_of_child = f'<SimplePredicate field="{field}" operator="lessThan" value="{value}"/>'
        children = (node(draw, labels, t, depth - 1) for t in (test_of_child, "<True/>"))
        return f"<Node>{test}{''.join(children)}</Node>"
    shares = (
        f'<ScoreDistribution value="{v}" recordCount="{draw.randint(1, 3)}"/>' for v in labels[::-1]
    )
    score = draw.choice(labels or [-0.3, -0.1, 0, 1e-8, 0.1, 0.2])
    return f'<Node score="{score}">{test}{"".join(shares)}</Node>'


def mining(method, members, task, schema, extra="", context=""):
    segments = (
        f'<Segment weight="{1 + at % 2}"><True/>{m}</Segment>' for at, m in enumerate(members)
    )
    return f"""<MiningModel functionName="{task}" {context}>
    <MiningSchema>{schema}</MiningSchema>{extra}
    <Segmentation multipleModelMethod="{method}">{"".join(segments)}</Segmentation></MiningModel>"""


def forest(seed, method, labels="", schema=INPUTS + TARGET, extra="", context="", count=4):
    draw, task = random.Random(seed), "classification" if labels else "regression"
    trees = [
        f"""<TreeModel functionName="{task}" {context}><MiningSchema>{INPUTS}</MiningSchema>
        {node(draw, labels, "<True/>", 3)}</TreeModel>"""
        for _ in range(count)
    ]
    return mining(method, trees, task, schema, extra, context)


def chain(method, labels, context):
    count, sums, tables = len(labels) if method == "softmax" else 1, [], ""
    for at in range(count):
        extra = f"""<Output><OutputField name="m{at}" dataType="double" optype="continuous"
        isFinalResult="false"/></Output><Targets><Target rescaleConstant="{at / 7}"/></Targets>"""
        sums.append(forest(at, "sum", "", INPUTS, extra, context))
    for at, label in enumerate(labels[::-1] or [None]):
        term = f'<NumericPredictor name="m{at}" coefficient="1"/>' if at < count else ""
        category = f'targetCategory="{label}"' if label else ""
        tables += f'<RegressionTable intercept="0" {category}>{term}</RegressionTable>'
    task = "classification" if labels else "regression"
    margins = "".join(f'<MiningField name="m{at}"/>' for at in range(count))
    last = f"""<RegressionModel functionName="{task}" normalizationMethod="{method}" {context}>
    <MiningSchema>{margins}{TARGET}</MiningSchema>{tables}</RegressionModel>"""
    return document(mining("modelChain", [*sums, last], task, INPUTS + TARGET, "", context), labels)


RESCALED = '<Targets><Target field="y" rescaleFactor="0.1" rescaleConstant="3"/></Targets>'
DOCUMENTS = {
    "two labels vote": document(forest(0, "majorityVote", "ab"), "ab"),
    "an odd number votes": document(forest(1, "majorityVote", "ab", count=3), "ab"),
    "three labels vote": document(forest(2, "majorityVote", "abc", count=5), "abc"),
    "weighted votes": document(forest(3, "weightedMajorityVote", "abc"), "abc"),
    "mean shares": document(forest(4, "average", "ab", count=2), "ab"),
    "mean": document(forest(5, "average")),
    "weighted mean": document(forest(6, "weightedAverage")),
    "rescaled sum": document(forest(7, "weightedSum", extra=RESCALED)),
    "logit": chain("logit", "ab", ""),
    "logit in float": chain("logit", "ab", 'x-mathContext="float"'),
    "softmax": chain("softmax", "abc", ""),
    "exp": chain("exp", "", ""),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_mining_model_on_derived_fields_predicts_as_in_jpmml(name):
    model = exactree.parse(DOCUMENTS[name])
    assert list(model.domain.by_name) == ["d", "f", "s"]
    rows = probes(model, height=200).drop_duplicates()
    rows = rows.sample(min(len(rows), 500), random_state=0)
    theirs = run_pmml(DOCUMENTS[name], rows)
    if model.labels:
        assert model.predict(rows).tolist() == theirs
    else:
        assert_allclose(model.predict(rows), theirs, atol=1e-15)


@pytest.mark.parametrize(
    "name", ["gbm-pima", "knime-ensemble-iris", "r-forest-sample", "rpart-audit", "xgboost-iris"]
)
def test_the_files_of_other_tools_predict_as_in_jpmml(name, shared):
    path = shared / "data" / "pmml" / name
    rows = pd.read_csv(path.with_suffix(".csv"), dtype={"expected": str})
    predicted = exactree.load(path.with_suffix(".pmml")).predict(rows)
    assert list(map(str, predicted)) == rows.expected.tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('Method="average"', 'Method="median"', "median"),
        ('<Apply function="*">', '<Apply function="pow">', '"single".*"pow"'),
        ('<Constant dataType="double">0.7</Constant>', '<FieldRef field="f"/>', "a constant"),
        ('<FieldRef field="scaled"/>', '<FieldRef field="rounded" mapMissingTo="0"/>', "derived"),
        ('"1"><True/>', '"1"><False/>', "segment 1"),
        ('Replacement="1.5"', 'Replacement="2"', "outermost"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(old, new, message):
    with pytest.raises(exactree.InputError, match=message):
        exactree.parse(DOCUMENTS["mean"].replace(old, new, 1))
