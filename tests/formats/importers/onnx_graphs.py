"""Random ONNX graphs: steps on each input, and then trees. With rows at their edges."""

import math

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

from tests.probes import neighbours

NUMBERS = [-1.0, 0.0, 0.1, 1.0, 2.0, 2.7, 3.0]
WORDS = ["p", "q", "r", "nan", ""]
MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]  # in the order of their numbers in TreeEnsemble
REALS = [*NUMBERS * 4, *neighbours(0.1), *neighbours(2.7), -0.0, -0.5, 1.5, 77.0, *[None] * 10]
CELLS = {"float32": REALS, "float64": REALS, "int64": [-5, -1, 0, 1, 2, 3, 4, 2**24 + 1]}
CELLS["object"] = [*WORDS, "new", " p"]
_ML = ("Scaler", "Imputer", "LabelEncoder", "OneHotEncoder", "ArrayFeatureExtractor", "Tree")


def code(kind):
    return helper.np_dtype_to_tensor_dtype(np.dtype(kind))


def tensor(values, kind):
    return numpy_helper.from_array(np.array(values, kind))


class Writer:
    def __init__(self, random, version):
        self.random, self.version = random, version
        self.nodes, self.constants = [], []

    def add(self, operator, *inputs, outputs=1, **attributes):
        names = [f"t{len(self.nodes)}_{at}" for at in range(outputs)]
        given = {key: value for key, value in attributes.items() if value is not None}
        domain = "ai.onnx.ml" if operator.startswith(_ML) else ""
        self.nodes.append(helper.make_node(operator, inputs, names, domain=domain, **given))
        return names[0]

    def constant(self, values, kind):
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(values, kind), name))
        return name

    def values(self, kind, count):
        pool = {"object": WORDS, "int64": [-1, 0, 1, 2, 3]}.get(kind, NUMBERS)
        return self.random.choices(pool, k=count)

    def encoded(self, name, kind):
        random, suffixes = self.random, {"object": "string", "int64": "int64", "float32": "float"}
        kinds = ["int64", "float32", "object"] + ["float64"] * (self.version >= 4)
        new = random.choice(kinds[:2] if kind == "object" else kinds)
        if (kind, new) in (("float32", "float64"), ("float64", "float32"), ("float64", "object")):
            new = "int64"  # ONNX Runtime has no encoder for these
        keys = self.values(kind, 3) + [math.nan] * ("float" in kind and random.random() < 0.5)
        given = {}
        for key, own, listed in (
            ("keys", kind, keys),
            ("values", new, self.values(new, len(keys))),
        ):
            if own == "float64" or (self.version >= 4 and random.random() < 0.3):
                given[f"{key}_tensor"] = tensor(listed, own)
            else:
                given[f"{key}_{suffixes[own]}s"] = listed
        if self.version >= 4 and random.random() < 0.5:
            given["default_tensor"] = tensor(self.values(new, 1), new)
        elif random.random() < 0.7:
            given[f"default_{suffixes.get(new, 'float')}"] = self.values(new, 1)[0]
        return self.add("LabelEncoder", name, **given), new

    def truth(self, name, kind):
        random = self.random
        equal = self.add("Equal", name, self.constant(self.values(kind, 1), kind))
        if kind == "int64" or random.random() < 0.4:
            return self.add("Not", equal) if random.random() < 0.5 else equal
        other = random.choice([("IsNaN", {}), ("Cast", {"to": TensorProto.BOOL})])
        return self.add(
            random.choice(["And", "Or", "Or"]), self.add(other[0], name, **other[1]), equal
        )

    def step(self, name, kind):
        """One column from one column, with the type of its elements."""
        random, number = self.random, self.values(kind, 1)
        choices = ["LabelEncoder", "Cast", "Where", "Scaler", "Imputer", "Reshape"]
        choices += ["Clip", "arithmetic", "arithmetic"] * ("float" in kind)
        operator = "LabelEncoder" if kind == "object" else random.choice(choices)
        if operator == "LabelEncoder" and (kind != "float64" or self.version >= 4):
            return self.encoded(name, kind)
        if operator == "Cast":
            new = random.choice(["float32", "float64", "int64"])
            return self.add("Cast", name, to=code(new)), new
        if operator == "Where":
            branches = random.sample([name, self.constant(number, kind)], 2)
            return self.add("Where", self.truth(name, kind), *branches), kind
        if operator == "Scaler":
            scale = [random.choice([-3.0, 0.1, 1.0])]
            return self.add("Scaler", name, offset=[float(number[0])], scale=scale), "float32"
        if operator == "Imputer" and kind != "float64":
            suffix = "float" if kind == "float32" else "int64"
            old = random.choice([None, *self.values(kind, 1), *[math.nan] * (kind == "float32")])
            given = {f"imputed_value_{suffix}s": number, f"replaced_value_{suffix}": old}
            return self.add("Imputer", name, **given), kind
        if operator == "Clip":
            ends = (random.choice(["", self.constant(v, kind)]) for v in self.values(kind, 2))
            return self.add("Clip", name, *ends), kind
        if operator == "arithmetic":
            operands = random.sample([name, self.constant(number, kind)], 2)
            return self.add(
                random.choice(["Add", "Sub", "Mul", "Div", "Min", "Max"]), *operands
            ), kind
        return self.add("Reshape", name, self.constant([-1, 1], "int64")), kind

    def columns(self, name, kind, wanted):
        """A matrix of the `wanted` type, and its width."""
        for _ in range(self.random.randrange(3)):
            name, kind = self.step(name, kind)
        width = 1
        if kind == "object" or self.random.random() < 0.1:
            width, key = 3, "cats_strings" if kind == "object" else "cats_int64s"
            listed = self.values("object" if kind == "object" else "int64", 3)
            name = self.add("OneHotEncoder", name, **{key: listed})
            name = self.add("Flatten", name, axis=self.random.choice([None, 1, -2]))
        return self.add("Cast", name, to=code(wanted)), width

    def picked(self, name, width):
        order = self.random.choices(range(width), k=2)
        way = self.random.choice(["Gather", "ArrayFeatureExtractor", "Slice", None, None])
        if way == "Slice":
            limits = (self.constant([number], "int64") for number in (-1, -99, 1, -1))
            return self.add("Slice", name, *limits), width
        if way is None:
            return name, width
        axis = 1 if way == "Gather" else None
        return self.add(way, name, self.constant(order, "int64"), axis=axis), 2

    def branches(self, width, trees):
        """Rows of tree, node, mode, feature, value, the two children, and where a gap goes."""
        random, rows = self.random, []
        are_categories = [random.random() < 0.3 for _ in range(width)]
        for tree in range(trees):
            own, size = [], random.randint(1, 3)
            leaves = [0]
            for _ in range(size):
                at, feature = leaves.pop(random.randrange(len(leaves))), random.randrange(width)
                mode = random.choice(["EQ", "EQ", "NEQ"] if are_categories[feature] else MODES[:4])
                value = float(random.randrange(4)) if mode in MODES[4:] else random.choice(NUMBERS)
                children = [2 * len(own) + 1, 2 * len(own) + 2]
                leaves += children
                own.append(
                    (
                        tree,
                        at,
                        mode,
                        feature,
                        value,
                        *random.sample(children, 2),
                        random.randrange(2),
                    )
                )
            rows += sorted(own + [(tree, at, "LEAF", 0, 0.0, 0, 0, 0) for at in leaves])
        return rows

    def weights(self, rows, outputs):
        """Rows of tree, node, output and weight."""
        random = self.random
        pool = random.choice([[0.0, 0.1, 0.25, 0.5, 1.0], [-1.0, -0.3, 0.0, 0.1, 0.2, 2.0]])
        forms = (
            ["first", "first", "first", "mirrored", "mirrored", "all"]
            if outputs == 2
            else ["all", "by tree", "some"]
        )
        form, listed = random.choice(forms), []
        for tree, node, *_ in (row for row in rows if row[2] == "LEAF"):
            ids = {"first": [0], "by tree": [tree % outputs]}.get(form, range(outputs))
            if form == "some":
                ids = random.sample(range(outputs), random.randint(1, outputs))
            added = [random.choice(pool) for _ in ids]
            added = [-added[1], added[1]] if form == "mirrored" else added
            listed += [(tree, node, *entry) for entry in zip(ids, added, strict=True)]
        return listed

    def classic(self, name, kind, rows, labels, targets):
        random, outputs = self.random, len(labels) or targets
        keys = "treeids nodeids modes featureids values truenodeids falsenodeids"
        keys = [f"nodes_{key}" for key in [*keys.split(), "missing_value_tracks_true"]]
        given = dict(zip(keys, zip(*rows, strict=True), strict=True))
        given["nodes_modes"] = [m if m == "LEAF" else f"BRANCH_{m}" for m in given["nodes_modes"]]
        prefix = "class" if labels else "target"
        keys = [f"{prefix}_{key}" for key in ("treeids", "nodeids", "ids", "weights")]
        given |= zip(keys, zip(*self.weights(rows, outputs), strict=True), strict=True)
        if random.random() < 0.4:
            count = random.choice([outputs, 1 if labels else outputs])
            given["base_values"] = random.choices([0.0, 0.25, -0.5], k=count)
        if kind == "float64" and self.version == 3 and random.random() < 0.5:
            for key in {"nodes_values", "base_values", keys[-1]} & given.keys():
                given[f"{key}_as_tensor"] = tensor(given.pop(key), kind)
        if labels:
            given["classlabels_strings" if isinstance(labels[0], str) else "classlabels_int64s"] = (
                labels
            )
            transform = random.choice([None, "NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"])
            return self.add(
                "TreeEnsembleClassifier", name, outputs=2, post_transform=transform, **given
            )
        mean = random.choice([None, "SUM", "AVERAGE"])
        return self.add(
            "TreeEnsembleRegressor", name, n_targets=targets, aggregate_function=mean, **given
        )

    def modern(self, name, kind, rows, targets):
        random, members = self.random, []
        splits, leaves = (
            [row for row in rows if (row[2] == "LEAF") == way] for way in (False, True)
        )
        places = {row[:2]: at for each in (splits, leaves) for at, row in enumerate(each)}
        modes = [
            6 if row[2] == "EQ" and random.random() < 0.5 else MODES.index(row[2]) for row in splits
        ]
        for _ in range(modes.count(6)):
            members += [*random.sample(range(4), 2), math.nan]
        given = {}
        for way, at in (("true", 5), ("false", 6)):
            children = [(row[0], row[at]) for row in splits]
            given[f"nodes_{way}nodeids"] = [places[child] for child in children]
            given[f"nodes_{way}leafs"] = [int(c in {row[:2] for row in leaves}) for c in children]
        return self.add(
            "TreeEnsemble",
            name,
            n_targets=targets,
            aggregate_function=random.choice([None, 0, 1]),
            tree_roots=[places[row[:2]] for row in splits if row[1] == 0],
            nodes_modes=tensor(modes, "uint8"),
            nodes_featureids=[row[3] for row in splits],
            nodes_splits=tensor([row[4] for row in splits], kind),
            nodes_missing_value_tracks_true=[row[7] for row in splits],
            membership_values=tensor(members, kind) if members else None,
            leaf_targetids=[random.randrange(targets) for _ in leaves],
            leaf_weights=tensor(random.choices([-1.0, 0.1, 0.5, 2.0], k=len(leaves)), kind),
            **given,
        )

    def model(self, inputs, has_steps, labels):
        random, (name, kind), width = self.random, next(iter(inputs.items())), 1
        if has_steps or len(inputs) > 1 or kind == "object" or (kind, self.version) == ("int64", 5):
            kind = random.choice(["float32", "float32", "float64"])
            names, widths = zip(
                *(self.columns(*given, kind) for given in inputs.items()), strict=True
            )
            name, width = self.picked(self.add("Concat", *names, axis=1), sum(widths))
        rows = self.branches(width, random.randint(1, 4))
        if self.version == 5:
            name = self.modern(name, kind, rows, len(labels) or 1)
        elif labels and random.random() < 0.8:
            return self.finished(inputs, self.classic(name, kind, rows, labels, 0))
        else:
            name = self.add("Cast", name, to=code("float32")) if kind == "int64" else name
            name = self.classic(name, kind, rows, [], len(labels) or 1)
        if labels:
            table = self.constant(labels, object if isinstance(labels[0], str) else "int64")
            name = self.add("Gather", table, self.add("ArgMax", name, axis=1))
        elif random.random() < 0.2:
            name = self.add(random.choice(["Exp", "Sigmoid"]), name)
        return self.finished(inputs, name)

    def finished(self, inputs, output):
        given = [helper.make_tensor_value_info(n, code(k), [None, 1]) for n, k in inputs.items()]
        outputs = [helper.make_empty_tensor_value_info(output)]
        graph = helper.make_graph(self.nodes, "generated", given, outputs, self.constants)
        opsets = [helper.make_opsetid("", 19), helper.make_opsetid("ai.onnx.ml", self.version)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


@st.composite
def graphs_and_rows(draw, height=25):
    """The rows have the names that an import gives to the inputs."""
    kinds = draw(st.lists(st.sampled_from(sorted(CELLS)), min_size=1, max_size=2))
    inputs = {f"x{at}": kind for at, kind in enumerate(kinds)}
    labels = draw(st.sampled_from([[], [], [0, 1], [7, 5], ["b", "a"], [2, 0, 1], list("cab")]))
    random = draw(st.randoms(use_true_random=True))
    writer = Writer(random, draw(st.sampled_from([2, 3, 3, 4, 5])))
    content = writer.model(inputs, draw(st.booleans()), labels)
    cells = {name: random.choices(CELLS[kind], k=height) for name, kind in inputs.items()}
    return content, pd.DataFrame(cells, dtype=object)
