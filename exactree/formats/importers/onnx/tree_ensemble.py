"""The operator `TreeEnsemble`, restated in the attributes of the `TreeEnsembleRegressor`."""

from collections import defaultdict
from itertools import takewhile
from typing import Any

from exactree.formats.importers import parts
from exactree.model.errors import InputError

_MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
_NODE_KEYS = ("treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids")


def as_regressor(given: dict[str, Any]) -> dict[str, Any]:
    """The value of a `BRANCH_MEMBER` is the tuple of its members."""
    modes = [parts.at(_MODES, mode) for mode in given["nodes_modes"]]
    members = iter(given.get("membership_values", ()))  # each set ends with NaN
    values = [
        tuple(takewhile(lambda value: value == value, members)) if mode == "MEMBER" else split
        for mode, split in zip(modes, given["nodes_splits"], strict=True)
    ]
    tracks = given.get("nodes_missing_value_tracks_true") or [0] * len(modes)
    listed: dict[str, list[Any]] = defaultdict(list)

    def add_node(*fields: Any, missing_true: int = 0) -> None:
        for key, field in zip(_NODE_KEYS, fields, strict=True):
            listed[f"nodes_{key}"].append(field)
        listed["nodes_missing_value_tracks_true"].append(missing_true)

    met = set()
    for tree, root in enumerate(given["tree_roots"]):
        queue = [(root, False)]
        for number, (at, is_leaf) in enumerate(queue):
            if is_leaf:
                add_node(tree, number, "LEAF", 0, 0, 0, 0)
                listed["target_treeids"].append(tree)
                listed["target_nodeids"].append(number)
                listed["target_ids"].append(parts.at(given["leaf_targetids"], at))
                listed["target_weights"].append(given["leaf_weights"][at])
                continue
            if at in met:
                raise InputError("is shared by two parents, or lies on a cycle", f"node {at}")
            met.add(at)
            test = f"BRANCH_{parts.at(modes, at)}", given["nodes_featureids"][at], values[at]
            add_node(tree, number, *test, len(queue), len(queue) + 1, missing_true=tracks[at])
            for way in ("true", "false"):
                queue.append((given[f"nodes_{way}nodeids"][at], given[f"nodes_{way}leafs"][at]))
    return {
        **listed,
        "n_targets": given.get("n_targets", 1),
        "aggregate_function": parts.at(_AGGREGATES, given.get("aggregate_function", 1)),
        "post_transform": parts.at(_TRANSFORMS, given.get("post_transform", 0)),
    }
