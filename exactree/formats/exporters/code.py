"""Python and C source that needs no library. Users' text appears only in string literals."""

from collections.abc import Callable, Iterator, Sequence

from exactree.model.binary import Nodes, binary_nodes, leaf_counts
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value
from exactree.model.nodes import Leaf, Test, labels_of
from exactree.model.tree import Tree

_PYTHON = '''\
def _missing(value):
    return value is None or value != value


def predict(row):
    """The prediction for a mapping of feature names to values. None and NaN are missing."""
'''

_C = """\
#include <math.h>

/* x has one number for each of exactree_features: 0 or 1 for a boolean, NAN for a missing
   value, and for a category of feature i, its position in exactree_values_i. */
"""


def write_python(tree: Tree) -> str:
    def condition(test: Test) -> str:
        value = f"row[{test.feature!a}]"
        if test.is_missing:
            return f"_missing({value})"
        if test.le is not None:
            # NumPy would round the threshold to the type of a float32 value.
            holds = f"float({value}) <= {test.le!r}"
        else:
            holds = value if test.values is None else f"{value} in {test.values!a}"
        if test.missing_as:
            return f"_missing({value}) or {holds}"
        may_be_missing = tree.domain.by_name[test.feature].missing
        return f"not _missing({value}) and {holds}" if may_be_missing else holds

    forms = ("if {}:", "if not ({}):", "return {}", "")
    return _PYTHON + "".join(
        _statements(binary_nodes(tree.nodes, tree.domain), condition, ascii, *forms)
    )


def write_c(tree: Tree) -> str:
    features = tree.domain.features
    position = {feature.name: at for at, feature in enumerate(features)}

    def condition(test: Test) -> str:
        value = f"x[{position[test.feature]}]"
        if test.is_missing:
            return f"isnan({value})"
        if test.le is not None:
            holds = [f"{value} <= {test.le!r}"]
        else:
            codes = tree.domain.by_name[test.feature].codes
            listed = [1] if test.values is None else [codes[v] for v in test.values]
            holds = [f"{value} == {code}" for code in listed]
        return " || ".join([*holds, *[f"isnan({value})"] * test.missing_as]) or "0"

    lines = [_C, _c_array("exactree_features", list(position))] if features else []
    lines += [
        _c_array(f"exactree_values_{position[f.name]}", f.values) for f in features if f.values
    ]
    kind = "double " if tree.task == "regression" else _c_type(labels_of(tree.nodes, tree.labels))
    lines.append(f"\n{kind}exactree_predict(const double *x) {{\n")
    lines += ["    (void)x;\n"] * (tree.size == 0)
    forms = ("if ({}) {{", "if (!({})) {{", "return {};", "}")
    lines += _statements(binary_nodes(tree.nodes, tree.domain), condition, _c_literal, *forms)
    return "".join([*lines, "}\n"])


def _statements(
    nodes: Nodes,
    condition: Callable[[Test], str],
    literal: Callable[[Value | None], str],
    when: str,
    unless: str,
    give: str,
    end: str,
) -> Iterator[str]:
    """The smaller branch is nested and the other follows it, so nesting is at most log2(leaves)."""
    leaves = leaf_counts(nodes)
    stack: list[tuple[int | None, int]] = [(0, 1)]
    while stack:
        at, depth = stack.pop()
        if at is None:
            line = end
        elif isinstance(node := nodes[at], Leaf):
            line = give.format(literal(node.label))
        else:
            inner, outer = sorted(node.children, key=leaves.__getitem__)
            line = (when if inner == node.if_true else unless).format(condition(node.test))
            stack += [(outer, depth), (None, depth), (inner, depth + 1)]
        if line:
            yield f"{'    ' * depth}{line}\n"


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
