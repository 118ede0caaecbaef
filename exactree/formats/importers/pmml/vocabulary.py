"""The elements and attributes of PMML that the reader follows, or that cannot change a prediction.

Any other is refused by name, since it might.
"""

from xml.etree.ElementTree import Element

from exactree.formats import expect
from exactree.model.errors import InputError, placed, quote
from exactree.polling import poll

_PREDICATES = "True False SimplePredicate SimpleSetPredicate CompoundPredicate"
_EXPRESSIONS = "FieldRef Constant NormDiscrete MapValues Apply"
_MODEL = "modelName functionName algorithmName isScorable mathContext x-mathContext"
_IN_A_MODEL = "MiningSchema Output Targets LocalTransformations"
# By element: its attributes, and its children.
_ELEMENTS = {
    "DataField": ("name displayName optype dataType taxonomy isCyclic", "Interval Value"),
    "Interval": ("closure leftMargin rightMargin", ""),
    "Value": ("value displayValue property", ""),
    "MiningSchema": ("", "MiningField"),
    "MiningField": (
        "name usageType optype importance outliers lowValue highValue missingValueReplacement "
        "missingValueTreatment invalidValueTreatment invalidValueReplacement",
        "",
    ),
    "Targets": ("", "Target"),
    "Target": ("field optype rescaleFactor rescaleConstant", "TargetValue"),
    "TargetValue": ("value displayValue priorProbability defaultValue", ""),
    "TreeModel": (
        f"{_MODEL} missingValueStrategy missingValuePenalty noTrueChildStrategy "
        "splitCharacteristic",
        f"{_IN_A_MODEL} Node",
    ),
    "Node": ("id score recordCount defaultChild", f"{_PREDICATES} ScoreDistribution Node"),
    "ScoreDistribution": ("value recordCount confidence probability", ""),
    "True": ("", ""),
    "False": ("", ""),
    "SimplePredicate": ("field operator value", ""),
    "SimpleSetPredicate": ("field booleanOperator", "Array"),
    "Array": ("n type", ""),
    "CompoundPredicate": ("booleanOperator", _PREDICATES),
    "MiningModel": (_MODEL, f"{_IN_A_MODEL} Segmentation"),
    "Segmentation": (
        "multipleModelMethod missingPredictionTreatment missingThreshold "
        "x-missingPredictionTreatment x-missingThreshold",
        "Segment",
    ),
    "Segment": ("id weight", f"{_PREDICATES} TreeModel MiningModel RegressionModel"),
    "RegressionModel": (
        f"{_MODEL} modelType targetFieldName normalizationMethod",
        f"{_IN_A_MODEL} RegressionTable",
    ),
    "RegressionTable": ("intercept targetCategory", "NumericPredictor"),
    "NumericPredictor": ("name exponent coefficient", ""),
    "OutputField": (
        "name displayName optype dataType feature targetField isFinalResult x-isFinalResult "
        "ruleFeature algorithm rank rankBasis rankOrder isMultiValued value",
        "",
    ),
    "DerivedField": ("name displayName optype dataType", f"{_EXPRESSIONS} Interval Value"),
    "FieldRef": ("field mapMissingTo", ""),
    "Constant": ("dataType missing", ""),
    "NormDiscrete": ("field method value mapMissingTo", ""),
    "MapValues": ("outputColumn dataType defaultValue mapMissingTo", "FieldColumnPair InlineTable"),
    "FieldColumnPair": ("field column", ""),
    "Apply": ("function mapMissingTo defaultValue invalidValueTreatment", _EXPRESSIONS),
}
_KNOWN = {tag: tuple(frozenset(words.split()) for words in both) for tag, both in _ELEMENTS.items()}
# These only describe a model.
_REMARKS = {"Extension", "ModelStats", "ModelExplanation", "ModelVerification", "Partition"}
# The reader picks from these, and checks what it picks: the rest cannot change a prediction.
_COLLECTIONS = {"Output", "LocalTransformations", "InlineTable"}
_CHOICES = {
    "isScorable": "true 1",
    "mathContext": "double float",
    "x-mathContext": "double float",
    "property": "valid invalid missing",
    "closure": "openOpen openClosed closedOpen closedClosed",
    "usageType": "active target predicted supplementary frequencyWeight analysisWeight",
    "missingValueTreatment": "asIs asMean asMode asMedian asValue returnInvalid x-returnInvalid",
    "invalidValueTreatment": "returnInvalid asIs asMissing asValue",
    "missingValueStrategy": "none defaultChild lastPrediction nullPrediction weightedConfidence "
    "aggregateNodes",
    "noTrueChildStrategy": "returnNullPrediction returnLastPrediction",
    "operator": "equal notEqual lessThan lessOrEqual greaterThan greaterOrEqual isMissing "
    "isNotMissing",
    "booleanOperator": "and or xor surrogate isIn isNotIn",
    "method": "indicator",
}
_VALUES = {name: tuple(words.split()) for name, words in _CHOICES.items()}
_SCHEMA_HINT = "{http://www.w3.org/2001/XMLSchema-instance}"


def require_known(root: Element) -> None:
    """Check an element and all that is inside it."""
    stack = [root]
    while stack:
        element = stack.pop()
        attributes, children = _KNOWN[element.tag]
        for name, value in element.attrib.items():
            if name not in attributes and not name.startswith(_SCHEMA_HINT):
                raise InputError(f"the attribute {quote(name)} is not supported", _place(element))
            if name in _VALUES and value not in _VALUES[name]:
                with placed(_place(element)):
                    expect.choice(value, name, _VALUES[name])
        for child in element:
            if child.tag not in children and child.tag not in _REMARKS:
                raise InputError(f"a {quote(child.tag)} is not supported", _place(element))
            if child.tag in children and child.tag not in _COLLECTIONS:
                stack.append(child)
        if element.tag == "TreeModel":
            poll()


def _place(element: Element) -> str:
    name = element.get("name", element.get("id"))
    return element.tag if name is None else f"{element.tag} {quote(name)}"
