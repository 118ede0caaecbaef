"""The check that every minimised tree passes before it is returned."""

from dataclasses import replace

from exactree.check.answers.equivalence import differing_rows, disagreements
from exactree.check.answers.regions import Poll, Space
from exactree.model.errors import InternalError
from exactree.model.forest import Model, tree_for
from exactree.model.nodes import Leaf, Multiway, Node, Split
from exactree.model.tree import Tree


def same_function(model: Model, tree: Tree, whole_output: bool, poll: Poll = lambda: None) -> bool:
    domain = model.domain
    if whole_output:  # a tree that names no link stands for its model's scores alone
        tree = replace(tree, meta={**tree_for(model, tree.nodes).meta, **tree.meta})
    if domain.rows is not None:
        return not len(
            differing_rows(model, tree, domain.row_columns, len(domain.rows), whole_output)
        )
    return next(disagreements(model, tree, Space(domain, poll), whole_output), None) is None


def require_same_function(model: Model, tree: Tree, whole_output: bool, poll: Poll) -> None:
    if tree.domain != model.domain or not same_function(model, tree, whole_output, poll):
        raise InternalError("the checker found that the tree differs from its input")


def require_shape(tree: Tree, splits: str, max_depth: int | None) -> None:
    if max_depth is not None and tree.depth > max_depth:
        raise InternalError(f"the checker found depth {tree.depth}, past {max_depth}")
    if not all(in_family(node, splits) for node in tree.nodes):
        raise InternalError(f"the checker found a test outside the family {splits}")


def in_family(node: Node, splits: str) -> bool:
    if isinstance(node, Multiway):
        return splits == "multiway" and all(len(c.values) + c.is_missing == 1 for c in node.cases)
    if isinstance(node, Leaf) or (isinstance(node, Split) and node.test.values is None):
        return True
    return splits == "subset" or (splits == "value" and len(node.test.values or ()) == 1)
