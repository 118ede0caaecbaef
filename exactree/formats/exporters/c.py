"""C source that needs no library. Users' text appears only in string literals."""

from collections.abc import Sequence

from exactree.formats.exporters.statements import statements
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value
from exactree.model.nodes import Test, labels_of
from exactree.model.tree import Tree
from exactree.model.views.binary import binary_nodes

_C = """\
#include <math.h>

/* x has one number for each of exactree_features: 0 or 1 for a boolean, NAN for a missing
   value, the days since 1970-01-01 for a date, and for a category of feature i, its position in
   exactree_values_i, or -1 if it is not there. */
"""


def write(tree: Tree) -> str:
    features = tree.domain.features
    position = {feature.name: at for at, feature in enumerate(features)}

    def condition(test: Test) -> str:
        value = f"x[{position[test.feature]}]"
        if test.is_missing:
            return f"isnan({value})"
        feature = tree.domain.by_name[test.feature]
        if test.le is not None:
            day = f" /* {feature.written(test.le)} */" if feature.type == "date" else ""
            holds = [f"{value} <= {test.le!r}{day}"]
        elif test.values is None:
            holds = [f"{value} > 0.5"]
        else:
            holds = [f"{value} == {feature.codes[listed]}" for listed in test.values]
        return " || ".join([*holds, *[f"isnan({value})"] * test.missing_as]) or "0"

    lines = [_C, _c_array("exactree_features", list(position))] if features else []
    lines += [
        _c_array(f"exactree_values_{position[f.name]}", f.values) for f in features if f.values
    ]
    kind = "double " if tree.task == "regression" else _c_type(labels_of(tree.nodes, tree.labels))
    lines.append(f"\n{kind}exactree_predict(const double *x) {{\n")
    lines += ["    (void)x;\n"] * (tree.size == 0)
    forms = ("if ({}) {{", "if (!({})) {{", "return {};", "}")
    lines += statements(binary_nodes(tree.nodes, tree.domain), condition, _c_literal, *forms)
    return "".join([*lines, "}\n"])


def _c_type(values: Sequence[Value]) -> str:
    if isinstance(values[0], str):
        return "const char *"
    return "double " if any(isinstance(value, float) for value in values) else "long long "


def _c_array(name: str, values: Sequence[Value]) -> str:
    return f"{_c_type(values)}const {name}[] = {{{', '.join(map(_c_literal, values))}}};\n"


def _c_literal(value: Value | None) -> str:
    if isinstance(value, str) and "\0" not in value:
        # An octal escape has a fixed length, and a question mark could start a trigraph.
        plain = (32 <= byte < 127 and byte not in b'"\\?' for byte in value.encode())
        pairs = zip(value.encode(), plain, strict=True)
        return '"' + "".join(chr(b) if is_plain else f"\\{b:03o}" for b, is_plain in pairs) + '"'
    if isinstance(value, float):
        return repr(value)
    if not isinstance(value, int) or abs(value) >= 2**63:
        raise InputError(f"C has no literal for {quote(value)}")
    return str(int(value))
