"""One SQL expression: a flat CASE of plain tests, over a subquery that reads each column once.

The CASE is flat because databases limit how deeply expressions nest.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Literal

from exactree.formats.exporters.categories import forms_of
from exactree.formats.exporters.sql.cells import Row, kind_of
from exactree.formats.exporters.sql.dialects import DIALECTS
from exactree.formats.exporters.sql.readings import reading
from exactree.formats.exporters.sql.standard import Standard
from exactree.model.feature import Feature, day_text
from exactree.model.nodes import Leaf, Split, Test
from exactree.model.tree import Tree
from exactree.model.views.binary import Nodes, binary_nodes

Dialect = Literal["standard", "sqlite", "postgresql", "mysql", "sqlserver", "bigquery"]


def write(tree: Tree, dialect: Dialect) -> str:
    sql, nodes = DIALECTS[dialect], binary_nodes(tree.nodes, tree.domain)
    if isinstance(root := nodes[0], Leaf):
        return f"{sql.literal(root.label)}\n"
    tests: dict[str, list[Test]] = defaultdict(list)
    for split in (node for node in nodes if isinstance(node, Split)):
        tests[split.feature].append(split.test)
    row = Row(tests)
    for feature in (feature for feature in tree.domain.features if feature.name in tests):
        if tree.domain.is_open:  # a new row may have a gap anywhere
            feature = replace(feature, missing=True)
        name = sql.name(feature.name)
        value = reading(sql, row.cell(name), feature, tests[feature.name])
        row.add_value(name, value, kind_of(feature))
    return f"(SELECT {_case(sql, nodes, tree)}\n{sql.source(row)})\n"


def _case(sql: Standard, nodes: Nodes, tree: Tree) -> str:
    """True branches come first, so a leaf's WHEN can leave out the tests that it fails."""
    lines = ["CASE"]
    stack: list[tuple[int, tuple[str, ...]]] = [(0, ())]
    while stack:
        at, passed = stack.pop()
        node = nodes[at]
        if not isinstance(node, Leaf):
            holds = _condition(sql, node.test, tree.domain.by_name[node.feature])
            stack += [(node.if_false, passed), (node.if_true, (*passed, holds))]
        elif passed:
            lines.append(f"  WHEN {' AND '.join(passed)} THEN {sql.literal(node.label)}")
        else:
            lines.append(f"  ELSE {sql.literal(node.label)}")
    return "\n".join([*lines, "END"])


def _condition(sql: Standard, test: Test, feature: Feature) -> str:
    name = sql.name(feature.name)
    if test.is_missing:
        return f"{name} IS NULL"
    if test.le is not None:
        bound = sql.string(day_text(test.le)) if feature.type == "date" else sql.compared(test.le)
        holds = f"{name} <= {bound}"
    elif test.values is None:
        holds = f"{name} > 0.5"
    else:
        holds = sql.among(name, forms_of(test.values, feature))
    return f"({holds} OR {name} IS NULL)" if test.missing_as else holds
