"""Random PMML documents, with rows at the edges of their fields."""

import math

import pandas as pd
from hypothesis import strategies as st

from tests.probes import neighbours

NUMBERS = [0, 0.1, 1, 2, 2.7, 3, 10]
WORDS = ["p", "q", "r s", "NA", "gone"]
ORDER = ["lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual"]
CELLS = {
    "string": [*WORDS, " p", "q ", "new", "", "1"],
    "boolean": [False, True],
    "integer": [-999, -1, 0, 1, 2, 3, 4, 10, 11, 50],
    "double": [-999.0, -1.0, 50.0, *map(float, NUMBERS * 4), *neighbours(0.1), *neighbours(2.7)],
}
CELLS["float"] = CELLS["double"]


def element(tag, *inside, **attributes):
    written = "".join(f' {key}="{value}"' for key, value in attributes.items() if value is not None)
    return f"<{tag}{written}>{''.join(inside)}</{tag}>".replace("x_mathContext", "x-mathContext")


class Writer:
    """`rarely` is the chance of each unusual feature, so that most documents can be imported."""

    def __init__(self, random, rarely, kinds):
        self.random, self.rarely = random, rarely
        self.inputs = {f"x{at}": kind for at, kind in enumerate(kinds)}
        self.optypes = {name: self.optype(kind) for name, kind in self.inputs.items()}
        self.fields, self.derived = dict(self.inputs), []
        self.uses = {name: self.treatment(kind) for name, kind in self.inputs.items()}
        self.context = "float" if random.random() < 0.2 else None
        for at in range(random.choice([0, 0, 1, 2])):
            kind = random.choice(["double", "double", "float", "boolean"])
            name = random.choice(list(self.fields))
            inside = self.truth(name, 1) if kind == "boolean" else self.number(name, 2)
            optype = self.optypes[f"d{at}"] = "categorical" if kind == "boolean" else "continuous"
            stated = {"name": f"d{at}", "optype": optype, "dataType": kind}
            self.derived.append(element("DerivedField", inside, **stated))
            self.fields[f"d{at}"] = kind

    def is_rare(self):
        return self.random.random() < self.rarely

    def perhaps(self, *choices):
        return self.random.choice(choices) if self.is_rare() else None

    def optype(self, kind):
        is_category = kind in ("string", "boolean") or self.random.random() < 0.15
        return "categorical" if is_category else "continuous"

    def value(self, kind):
        pools = {"string": WORDS, "boolean": ["true", "false"], "integer": [0, 1, 2, 3, 10]}
        return self.random.choice(pools.get(kind, NUMBERS))

    def data_field(self, name, kind):
        inside, values = [], list(dict.fromkeys(self.value(kind) for _ in range(4)))
        if self.is_rare():
            marked = values.pop() if kind == "string" else self.random.choice([-999, "NaN", "NA"])
            meaning = self.random.choice(["missing", "missing", "invalid"])
            inside.append(element("Value", value=marked, property=meaning))
        if self.random.random() < (0.7 if self.optypes[name] == "categorical" else self.rarely / 3):
            inside += [element("Value", value=value) for value in values]
        elif self.optypes[name] == "continuous" and self.random.random() < 0.4:
            closure = self.perhaps("openClosed", "closedOpen") or "closedClosed"
            high = 10 if kind == "integer" else self.random.choice([2.7, 10, None])
            inside.insert(0, element("Interval", closure=closure, leftMargin=0, rightMargin=high))
        return element("DataField", *inside, name=name, optype=self.optypes[name], dataType=kind)

    def treatment(self, kind):
        invalid = self.random.choice([None, "asIs", self.perhaps("asMissing", "asValue")])
        is_replaced = invalid == "asValue" or (invalid == "asIs" and self.is_rare())
        return {
            "invalidValueTreatment": invalid,
            "invalidValueReplacement": self.value(kind) if is_replaced else None,
            "missingValueReplacement": self.perhaps(self.value(kind)),
            "missingValueTreatment": self.perhaps("asMean", "asIs", "returnInvalid"),
        }

    def schema(self, is_inner=False, has_target=True):
        fields = []
        for name, use in self.uses.items():
            if is_inner and not self.is_rare():
                use = {}
            elif is_inner and self.is_rare():
                use = {"invalidValueTreatment": self.random.choice(["asIs", "asMissing"])}
            fields.append(element("MiningField", name=name, **use))
        target = element("MiningField", name="y", usageType="target")
        return element("MiningSchema", *fields, target if has_target else "")

    def constant(self, kind):
        if kind in ("double", "float"):
            kind = self.perhaps("float", "integer") or kind
        stated = self.random.choice([kind, kind, None]) if kind != "boolean" else kind
        return element("Constant", str(self.value(kind)), dataType=stated)

    def apply(self, function, kind, *operands):
        stand_ins = {
            key: self.perhaps(self.value(kind)) for key in ("mapMissingTo", "defaultValue")
        }
        invalid = self.perhaps("asIs", "asMissing")
        return element(
            "Apply", *operands, function=function, invalidValueTreatment=invalid, **stand_ins
        )

    def reference(self, name):
        stand_in = self.perhaps(self.value(self.fields[name]))
        return element("FieldRef", field=name, mapMissingTo=stand_in)

    def truth(self, name, depth):
        kind, subject = self.fields[name], self.reference(name)
        if depth and self.is_rare():
            kind, subject = "double", self.number(name, depth - 1)
        function = self.random.choice(["isMissing", "equal", "isIn"])
        constants = [self.constant(kind) for _ in range({"equal": 1, "isIn": 2}.get(function, 0))]
        if function == "isIn" and self.is_rare():
            constants.append(element("Constant", missing="true"))
        opposites = {"isMissing": "isNotMissing", "equal": "notEqual", "isIn": "isNotIn"}
        function = self.random.choice([function, opposites[function]])
        return self.apply(function, "boolean", subject, *constants)

    def number(self, name, depth):
        random, kind = self.random, self.fields[name]
        if depth and random.random() < 0.4:
            branches = [self.number(name, depth - 1), self.constant("double")]
            branches = random.sample(branches, 1 if self.is_rare() else 2)
            return self.apply("if", "double", self.truth(name, depth - 1), *branches)
        if depth and random.random() < 0.5:
            operands = [self.number(name, depth - 1), self.constant("double")]
            operands = operands[::-1] if self.is_rare() else operands
            return self.apply(random.choice("+-*/"), "double", *operands)
        if self.optypes[name] == "continuous" and random.random() > self.rarely / 3:
            return self.reference(name)
        gap = random.choice([None, 0, 2.7])
        if random.random() < 0.5:
            return element("NormDiscrete", field=name, value=self.value(kind), mapMissingTo=gap)
        keys = dict.fromkeys(self.value(kind) for _ in range(3))
        rows = (f"<row><a>{key}</a><b>{self.value('double')}</b></row>" for key in keys)
        inside = element("FieldColumnPair", field=name, column="a"), element("InlineTable", *rows)
        stated = {"dataType": random.choice([None, "double", "float"]), "mapMissingTo": gap}
        other = random.choice([None, 1, 3])
        return element("MapValues", *inside, outputColumn="b", defaultValue=other, **stated)

    def predicate(self, may_nest=True):
        random = self.random
        if may_nest and self.is_rare():
            operator = random.choice(["and", "or", "xor", "surrogate"])
            both = self.predicate(False), self.predicate(False)
            return element("CompoundPredicate", *both, booleanOperator=operator)
        name = random.choice([*self.fields, *list(self.fields)[len(self.inputs) :] * 2])
        kind = self.fields[name]
        if random.random() < 0.15:
            operator = random.choice(["isMissing", "isNotMissing"])
            return element("SimplePredicate", field=name, operator=operator)
        if kind == "string" and random.random() < 0.5:
            listed = element("Array", *(f'"{w}" ' for w in random.sample(WORDS, 2)), type="string")
            operator = random.choice(["isIn", "isNotIn"])
            return element("SimpleSetPredicate", listed, field=name, booleanOperator=operator)
        operators = ["equal", "notEqual", *ORDER * 2 * (self.optypes[name] == "continuous")]
        operator = random.choice(operators)
        return element("SimplePredicate", field=name, operator=operator, value=self.value(kind))

    def node(self, name, predicate, labels, depth):
        random, inside = self.random, []
        listed = (
            random.sample(labels, random.randint(1, len(labels)))
            if self.is_shuffled and labels
            else labels
        )
        for label in listed:
            count = random.randint(1, 3)
            share = count / 10 if self.has_probabilities else None
            inside.append(
                element("ScoreDistribution", value=label, recordCount=count, probability=share)
            )
        if depth:
            last = self.predicate() if self.is_rare() and self.is_rare() else "<True/>"
            for at, test in enumerate([self.predicate(), last]):
                inside.append(self.node(f"{name}{at}", test, labels, random.randrange(depth)))
        score = random.choice(labels or [-0.75, -0.1, 0, 0.3, 0.5, 2])
        default = f"{name}{random.randrange(2)}" if depth else None
        return element("Node", predicate, *inside, id=name, score=score, defaultChild=default)

    def tree(self, labels, depth, *extra, **schema):
        strategies = ["none", "defaultChild", "lastPrediction", self.perhaps("nullPrediction")]
        return element(
            "TreeModel",
            self.schema(**schema),
            *extra,
            self.node("n", "<True/>", labels, depth),
            functionName="classification" if labels else "regression",
            missingValueStrategy=self.random.choice(strategies),
            noTrueChildStrategy=self.random.choice([None, *["returnLastPrediction"] * 3]),
            x_mathContext=self.context,
        )

    def mining(self, method, members, labels, *extra, **schema):
        pool = self.random.choice([[1], [0.5], [1, 2, 0], [0.25, 0.5], [0.1, 0.2, 0.3]])
        segments = (
            element("Segment", "<True/>", member, weight=self.random.choice(pool))
            for member in members
        )
        return element(
            "MiningModel",
            self.schema(**schema),
            *extra,
            element("Segmentation", *segments, multipleModelMethod=method),
            functionName="classification" if labels else "regression",
            x_mathContext=self.context,
        )

    def forest(self, labels, *extra, **schema):
        methods = ["majorityVote", "weightedMajorityVote"] if labels else ["sum", "weightedSum"]
        inner = schema | {"is_inner": True}
        trees = [self.tree(labels, 2, **inner) for _ in range(self.random.randint(1, 6))]
        if not labels and self.random.random() < 0.4:
            field = "y" if schema.get("has_target", True) != self.is_rare() else None
            factor = self.perhaps(0.5, -2)
            target = element("Target", field=field, rescaleFactor=factor, rescaleConstant=0.125)
            extra += (element("Targets", target),)
        method = self.random.choice([*methods, "average", "weightedAverage"])
        return self.mining(method, trees, labels, *extra, **schema)

    def chain(self, labels):
        links = {0: ["none", "exp", "logit"], 2: ["logit", "softmax"]}.get(len(labels), ["softmax"])
        link, sums, tables = self.random.choice(links), [], []
        for at, label in enumerate(labels or [None]):
            term, intercept = "", 0
            if at == 0 or link == "softmax":
                field = element(
                    "OutputField", name=f"m{at}", optype="continuous", dataType="double"
                )
                output = element("Output", field)
                sums.append(self.forest([], output, is_inner=True, has_target=False))
                term = element("NumericPredictor", name=f"m{at}", coefficient=self.perhaps(-2) or 1)
                intercept = self.random.uniform(-1, 1)  # so that no tie is left to rounding
            tables.append(
                element("RegressionTable", term, intercept=intercept, targetCategory=label)
            )
        fields = [element("MiningField", name=f"m{at}") for at in range(len(sums))]
        last = element(
            "RegressionModel",
            element("MiningSchema", *fields, element("MiningField", name="y", usageType="target")),
            *tables,
            functionName="classification" if labels else "regression",
            normalizationMethod=link,
            x_mathContext=self.context,
        )
        return self.mining("modelChain", [*sums, last], labels)

    def document(self, shape, labels):
        self.is_shuffled = self.is_rare()
        self.has_probabilities = self.is_rare()
        declared = [self.data_field(name, kind) for name, kind in self.inputs.items()]
        values = (element("Value", value=label) for label in sorted(labels))
        kind = ("categorical", "string") if labels else ("continuous", "double")
        declared.append(element("DataField", *values, name="y", optype=kind[0], dataType=kind[1]))
        model = self.tree(labels, 3) if shape == "tree" else getattr(self, shape)(labels)
        derived = element("TransformationDictionary", *self.derived)
        inside = "<Header/>", element("DataDictionary", *declared), derived, model
        return element("PMML", *inside, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")

    def rows(self, height):
        cells = {}
        for name, kind in self.inputs.items():
            pool = [float(cell) if kind in ("double", "float") else cell for cell in CELLS[kind]]
            pool += [None] * math.ceil(len(pool) / 6)
            cells[name] = self.random.choices(pool, k=height)
        return pd.DataFrame(cells, dtype=object)


@st.composite
def documents_and_rows(draw, height=30):
    kinds = draw(st.lists(st.sampled_from(sorted(CELLS)), min_size=1, max_size=2))
    rarely = draw(st.sampled_from([0.05, 0.2, 0.35]))
    shape = draw(st.sampled_from(["tree", "tree", "forest", "forest", "chain"]))
    labels = list(draw(st.sampled_from(["", "ab", "ba", "cab"])))
    writer = Writer(draw(st.randoms(use_true_random=True)), rarely, kinds)
    return writer.document(shape, labels), writer.rows(height)
