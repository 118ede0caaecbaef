"""What the importers share: features, boosted sums, and the checking of what a file held."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from exactree.formats import tree_file
from exactree.formats.domain_file import read_test
from exactree.formats.shared.forks import Fork, Step
from exactree.model.document import condition_to_dict
from exactree.model.domain import Domain
from exactree.model.errors import InputError, quote
from exactree.model.feature import MOST_LABELS, Feature, Value
from exactree.model.forest import Combine, Forest, Model, Precision
from exactree.model.nodes import Leaf, Node, Split, Test
from exactree.model.probabilities import Link
from exactree.model.tree import Task, Tree
from exactree.polling import polled

# A file states this number in a few bytes, and we would build that many things.
MOST_FEATURES = 100_000
# In `meta`: the domain is what some program happens to accept, and not a statement of the user's.
DEPLOYED = {"domain": "as deployed"}
# The same of a library's own model, whose features have the names that it was trained with.
TRAINED = {"domain": "as trained"}


def feature_names(given: Iterable[Any] | None, count: int) -> list[str]:
    if not 0 < count <= MOST_FEATURES:
        raise InputError(f"a model has 1 to {MOST_FEATURES} features, not {count}")
    names = [] if given is None else list(map(str, given))
    if names and len(names) != count:
        raise InputError(f"it has {len(names)} names for {count} features")
    return names or [f"x{at}" for at in range(count)]


def numbered_labels(count: int) -> tuple[Value, ...]:
    if not 0 < count <= MOST_LABELS:
        raise InputError(f"a model has 1 to {MOST_LABELS} labels, not {count}")
    return tuple(range(count))


def open_categories(name: str, values: Sequence[Any], missing: bool = True) -> Feature:
    """A categorical feature with one more value, which stands for all that are not listed."""
    if any(isinstance(value, bool) for value in values):
        return Feature(name, "categorical", tuple(values), missing=missing)
    other: Value = "(unseen)"
    if values and isinstance(values[0], str):
        while other in values:
            other = f"({other})"
    else:
        other = min([0, *values]) // 1 - 1
    return Feature(name, "categorical", (*values, other), missing=missing, unseen_as=other)


def among(
    feature: Feature, values: Iterable[Value], missing_as: bool, if_true: Step, if_false: Step
) -> Fork:
    if feature.type != "categorical":
        raise InputError(f"{quote(feature.name)} is tested as a category and as a number")
    test = Test(feature.name, values=tuple(dict.fromkeys(values)), missing_as=missing_as)
    return Fork(test, if_true, if_false)


def at(items: Sequence[Any], position: Any) -> Any:
    """Python would count a negative position from the end."""
    if type(position) is not int or not 0 <= position < len(items):
        raise InputError(f"it refers to position {quote(position)} in a list of {len(items)}")
    return items[position]


class Margins:
    """A sum of trees, each of which adds to one margin.

    With two labels and one margin, the first label holds a constant: the largest margin at
    which the library still predicts it.
    """

    def __init__(self, labels: Sequence[Value] | None, count: int) -> None:
        self._labels = None if labels is None else tuple(labels)
        self._is_binary = labels is not None and len(labels) == 2 and count == 1
        self._count = count
        if not self._is_binary and count != (1 if labels is None else len(labels)):
            raise InputError("models with several outputs are not supported")

    def leaf(self, margin: int, score: float) -> Leaf:
        if self._is_binary and margin == 0:
            return Leaf(None, None, (0.0, score))
        at(range(self._count), margin)
        if self._labels is None:
            return Leaf(score)
        scores = [0.0] * len(self._labels)
        scores[margin + self._is_binary] = score
        return Leaf(None, scores=tuple(scores))

    def start(self, margins: Sequence[float], boundary: float = 0.0) -> tuple[Node, ...]:
        """The tree of one leaf that holds the base scores."""
        if self._labels is None:
            return (Leaf(margins[0]),)
        return (Leaf(None, scores=(*[boundary] * self._is_binary, *margins)),)


def forest(
    features: Sequence[Feature],
    trees: Iterable[tuple[Node, ...]],
    labels: Sequence[Value] | None,
    combine: Combine = "sum",
    precision: Precision = "float64",
    link: Link | None = None,
    warnings: Sequence[str] = (),
) -> Forest:
    domain = Domain(tuple(features))
    meta = {**TRAINED, "warnings": list(warnings)} if warnings else dict(TRAINED)
    task: Task = "regression" if labels is None else "classification"
    order = None if labels is None else tuple(labels)
    members = tuple(Tree(domain, nodes, task, order) for nodes in trees)
    return Forest(domain, members, combine, task, order, precision, meta, link)


def checked(model: Model) -> Model:
    """Held to every rule of the tree file, since the source may have been damaged.

    A forest's trees were written by us and have a sound shape, so each distinct test is read once,
    and the leaves are checked as arrays. Only a fault takes the long way, which names its place.
    """
    if isinstance(model, Forest) and (quick := _checked_in_bulk(model)) is not None:
        return quick
    return tree_file.from_dict(model.to_dict())


def _checked_in_bulk(forest: Forest) -> Forest | None:
    tests = {node.test for tree in forest.trees for node in tree.nodes if type(node) is Split}
    try:
        leaf = next(node for node in forest.trees[0].nodes if type(node) is Leaf)
        stub = replace(forest, trees=(replace(forest.trees[0], nodes=(leaf,)),))
        domain = tree_file.from_dict(stub.to_dict()).domain
        read = {t: read_test(condition_to_dict(t, True, domain), domain, "") for t in tests}
        read = {test: new for test, new in read.items() if new != test}
        members = []
        for tree in polled(forest.trees, 1):
            nodes = (
                Split(read[node.test], node.if_true, node.if_false)
                if type(node) is Split and node.test in read
                else node
                for node in tree.nodes
            )
            members.append(replace(tree, domain=domain, nodes=tuple(nodes) if read else tree.nodes))
        result = replace(forest, domain=domain, trees=tuple(members))
        with np.errstate(over="ignore"):
            return result if np.isfinite(sum(np.abs(t).max() for t in result.scores)) else None
    except (LookupError, ValueError):
        return None


@contextlib.contextmanager
def reading(library: str) -> Iterator[None]:
    """A field that is absent or of the wrong kind is the file's fault."""
    try:
        yield
    except InputError as error:
        raise error.within(f"{library} model") from None
    except KeyError as error:
        raise InputError(f"{quote(error.args[0])} is missing", f"{library} model") from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(f"a field is malformed: {quote(str(error))}", f"{library} model") from None
