"""Trees that are hard to minimise and whose answers are known, after Zantema and Bodlaender."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Literal

from pydantic import Field

from exactree.formats.models import as_model
from exactree.formats.notation import parse_notation
from exactree.model.domain import Domain
from exactree.model.errors import InputError
from exactree.model.feature import Feature
from exactree.model.nodes import Split
from exactree.model.tree import Tree
from exactree.problem.boxes import atoms_in
from exactree.problem.options import Settings
from exactree.problem.results import Facts, TreeField
from exactree.theory.graphs import MOST_VERTICES, Graph, parse_dimacs
from exactree.theory.growing import blowups

Family = Literal["one-hot", "edges", "independent-set", "top-down", "top-down-monotone"]

_MOST_VERTICES_SOLVED = 16
_NEEDS = {
    "one-hot": {"features", "ones"},
    "edges": {"graph"},
    "independent-set": {"graph", "at_least"},
    "top-down": {"levels"},
    "top-down-monotone": {"levels"},
}


class InstanceOptions(Settings):
    family: Family = Field(description="Which construction.")
    features: int | None = Field(None, ge=0, le=MOST_VERTICES, description="For one-hot: n.")
    ones: int | None = Field(None, ge=0, le=MOST_VERTICES, description="For one-hot: m.")
    at_least: int | None = Field(
        None, ge=0, le=MOST_VERTICES, description="For independent-set: how many vertices."
    )
    levels: int | None = Field(None, ge=0, le=100, description="For the top-down families.")


class HardInstance(Facts):
    tree: TreeField
    minimum: int | None = Field(description="The least size of an equivalent tree, if known.")
    max_size: int | None = Field(
        description="An equivalent tree of this size exists exactly if the independent set does."
    )

    def __str__(self) -> str:
        known = {"size": self.tree.size, "minimum": self.minimum, "max_size": self.max_size}
        return ", ".join(f"{name} {value}" for name, value in known.items() if value is not None)


class IndependentSet(Facts):
    vertices: list[int] = Field(description="Numbered from 1, as in the graph's file.")

    def __str__(self) -> str:
        return " ".join(map(str, self.vertices))


@InstanceOptions.documents
def hard_instance(family: Family, *, graph: str | None = None, **options: Any) -> HardInstance:
    """Build a tree of one of the families. `graph` is the text of a DIMACS file."""
    settings = InstanceOptions.of(family=family, **options)
    values: dict[str, Any] = settings.model_dump(exclude={"family"}) | {"graph": graph}
    if {name for name, value in values.items() if value is not None} != _NEEDS[family]:
        raise InputError(f"{family} takes {' and '.join(sorted(_NEEDS[family]))}", "family")
    if family == "one-hot":
        return _one_hot(values["features"], values["ones"])
    if graph is None:
        build = blowups.doubling if family == "top-down" else blowups.monotone_doubling
        text, names = build(values["levels"])
        return HardInstance(tree=_tree(text, names), minimum=None, max_size=None)
    parsed = parse_dimacs(graph)
    if family == "independent-set":
        return _reduction(parsed, values["at_least"])
    known = len(parsed.neighbours) <= _MOST_VERTICES_SOLVED
    minimum = edges_minimum(parsed) if known else None
    return HardInstance(tree=_edges_tree(parsed), minimum=minimum, max_size=None)


def independent_set(model: Any, graph: str) -> IndependentSet:
    """Read an independent set from a tree for the family independent-set. It has the size that
    was asked for if the tree is equivalent to that instance and within its `max_size`.

    The tree's all-false path orders the vertices, and those with no later neighbour are the set.
    """
    tree, neighbours = as_model(model), parse_dimacs(graph).neighbours
    if not isinstance(tree, Tree):
        raise InputError("expected a tree, not a forest", "model")
    vertex_of = {name: vertex for vertex, name in enumerate(_names(len(neighbours)))}
    if not vertex_of.keys() <= tree.domain.by_name.keys():
        raise InputError("it lacks a feature for some vertex of the graph", "model")
    node, path = tree.nodes[0], []
    while isinstance(node, Split):
        path.append(node.feature)
        node = tree.nodes[node.if_false]
    later, chosen = (1 << len(neighbours)) - 1, []
    for name in dict.fromkeys([*path, *vertex_of]):
        if (vertex := vertex_of.get(name)) is not None:
            later ^= 1 << vertex
            chosen += [] if neighbours[vertex] & later else [vertex + 1]
    return IndependentSet(vertices=sorted(chosen))


def one_hot_minimum(features: int, ones: int) -> int:
    """g(n, m) of Lemma 1."""
    return features + ones * (ones - 1) // 2 if ones else 0


def edges_minimum(graph: Graph) -> int:
    """N(V, E) of Lemma 2, in time exponential in the vertices."""

    @cache
    def least(left: int) -> int:
        degrees = {v: (graph.neighbours[v] & left).bit_count() for v in atoms_in(left)}
        if not any(degrees.values()):
            return 0
        others = len(degrees) - 1
        return min(
            1 + one_hot_minimum(others, d) + least(left ^ 1 << v) for v, d in degrees.items()
        )

    return least((1 << len(graph.neighbours)) - 1)


def _one_hot(features: int, ones: int) -> HardInstance:
    """True where exactly one feature is, and that is among the first `ones`."""
    if ones > features:
        raise InputError("cannot be more than features", "ones")
    names = _names(features)
    tree = _tree(_one_of(names, names[:ones]), names)
    return HardInstance(tree=tree, minimum=one_hot_minimum(features, ones), max_size=None)


def _reduction(graph: Graph, wanted: int) -> HardInstance:
    """Theorem 5. Beside a large clique, what a tree saves is set by its independent set."""
    count = len(graph.neighbours)
    clique = count * (wanted + 3)
    if max(map(int.bit_count, graph.neighbours), default=0) > 3:
        raise InputError("the reduction holds only if no vertex has more than 3 edges", "graph")
    if wanted > count or not count:
        raise InputError("the graph must have a vertex, and at least so many", "at_least")
    if (total := count + clique) > MOST_VERTICES:
        cause = f"the tree would have {total} features, and the limit is {MOST_VERTICES}"
        raise InputError(cause, "graph")
    saved = 1 - sum(i * (i - 1) // 2 for i in range(clique)) + wanted * clique - 3 * count
    tree = _edges_tree(graph.with_clique(clique))
    return HardInstance(tree=tree, minimum=None, max_size=total * (total + 1) // 2 - saved)


def _edges_tree(graph: Graph) -> Tree:
    """True where exactly two features are, and they are an edge."""
    names = _names(len(graph.neighbours))
    branches = [
        (name, _one_of(names[at + 1 :], [names[v] for v in atoms_in(edges) if v > at], True))
        for at, (name, edges) in enumerate(zip(names, graph.neighbours, strict=True))
    ]
    return _tree(_chain(branches, "0"), names)


def _one_of(names: Sequence[str], ones: Sequence[str], is_smallest: bool = False) -> str:
    """Build a tree of the one-hot family. The smallest tree asks about the other features first."""
    if not ones:
        return "0"
    order = sorted(names, key=lambda name: (name in ones) == is_smallest)
    branches = (
        (name, _chain(((other, "0") for other in order[at + 1 :]), "1") if name in ones else "0")
        for at, name in enumerate(order)
    )
    return _chain(branches, "0")


def _chain(branches: Iterable[tuple[str, str]], otherwise: str) -> str:
    """In the short notation: the branch of the first feature that is true."""
    opened = [f"{name}({branch}," for name, branch in branches]
    return "".join(opened) + otherwise + ")" * len(opened)


def _names(count: int) -> list[str]:
    return [f"v{number}" for number in range(1, count + 1)]


def _tree(text: str, names: Sequence[str]) -> Tree:
    domain = Domain(tuple(Feature(name, "boolean") for name in names))
    return replace(parse_notation(text), domain=domain)
