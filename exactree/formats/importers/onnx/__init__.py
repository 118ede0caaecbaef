"""ONNX tree ensembles, as ONNX Runtime evaluates them on one thread."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from exactree.formats import expect
from exactree.formats.importers import parts
from exactree.formats.importers.onnx.chains import Branch, require_safe_merges
from exactree.formats.importers.onnx.graph import Ensemble, read_ensemble
from exactree.formats.importers.onnx.outputs import (
    always_weighted,
    read_link,
    read_outputs,
    read_weights,
    require_plain_totals,
    require_weighted_winners,
)
from exactree.formats.importers.steps.folding import folded
from exactree.formats.shared.floats import float32_at_most, float32_below
from exactree.formats.shared.forks import Fork, Unfolder, at_most
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature
from exactree.model.forest import Forest, Model
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree
from exactree.polling import polled

_ORDER_MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GT", "BRANCH_GTE")


def from_bytes(content: bytes) -> Model:
    with parts.reading("ONNX"):
        ensemble = read_ensemble(content)
        trees = _branches(ensemble.attributes)
        features = _features(ensemble, trees)
        weights = read_weights(ensemble)
        ends = {
            n: [at for at, b in nodes.items() if b.mode == "LEAF"] for n, nodes in trees.items()
        }
        labels, leaf_of, last = read_outputs(ensemble, ends, weights)
        unfolder, members = Unfolder(), []
        by_leaf: dict[int, tuple[Leaf, dict[int, float]]] = {}
        for number, nodes in trees.items():
            with placed(f"tree {number}"):
                leaves = {at: leaf_of(weights[number, at]) for at in ends[number]}
                by_leaf |= {id(leaf): (leaf, weights[number, at]) for at, leaf in leaves.items()}
                step_at = partial(_step, nodes, features, leaves, ensemble.is_double)
                members.append(unfolder.nodes(step_at, root=next(iter(nodes))))
                require_safe_merges(nodes, {at: weights[number, at] for at in ends[number]})
        is_mean = ensemble.attributes.get("aggregate_function") == "AVERAGE"
        if is_mean and last:
            raise InputError("AVERAGE together with base_values is not supported")
        precision: Any = "float64" if ensemble.is_double else "float32"
        combine: Any = "mean" if is_mean else "sum"
        link = ensemble.link or read_link(ensemble, weights)
        forest = parts.forest(features, members + last, labels, combine, precision, link)
        has_base = len(ensemble.attributes.get("base_values", ())) == len(forest.classes)
        is_covered = has_base or len(always_weighted(ends, weights)) == len(forest.classes)
        if ensemble.is_classifier and len(forest.classes) > 2 and not is_covered:
            require_weighted_winners(forest, lambda leaf: by_leaf[id(leaf)][1])
        require_plain_totals(forest, ensemble)
        model = parts.checked(forest)
        if len(members) == 1 and isinstance(model, Forest):
            model = parts.checked(_as_tree(model, ensemble))
        elif ensemble.lookup is not None and not ensemble.has_scores:
            raise InputError("Gather is supported only after a single tree")
        else:
            model = replace(model, meta=parts.DEPLOYED)
        raw, columns, _, _ = ensemble.inputs
        return model if columns is None else parts.checked(folded(model, columns, raw))


def _branches(given: dict[str, Any]) -> dict[int, dict[int, Branch]]:
    keys = ("treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids")
    columns = [given[f"nodes_{key}"] for key in keys]
    tracks = given.get("nodes_missing_value_tracks_true") or [0] * len(columns[0])
    trees: dict[int, dict[int, Branch]] = defaultdict(dict)
    for tree, node, *fields in polled(zip(*columns, tracks, strict=True)):
        if node in trees[tree]:
            raise InputError(f"node {node} is listed twice", f"tree {tree}")
        trees[tree][node] = Branch(*fields)
    return trees


def _features(ensemble: Ensemble, trees: dict[int, dict[int, Branch]]) -> list[Feature]:
    """A feature that is only compared for equality is categorical."""
    equal_to, ordered = defaultdict(set), set()
    for branch in (branch for nodes in trees.values() for branch in nodes.values()):
        if branch.mode in _ORDER_MODES:
            ordered.add(branch.feature)
        elif branch.mode == "BRANCH_MEMBER":
            equal_to[branch.feature].update(branch.value)
        elif branch.mode != "LEAF":
            equal_to[branch.feature].add(branch.value)
    raw, columns, _, is_integer = ensemble.inputs
    names = [feature.name for feature in raw] if columns is None else None
    count = len(raw if columns is None else columns) or 1 + max([0, *ordered, *equal_to])
    features = []
    for at, name in enumerate(parts.feature_names(names, count)):
        missing = not is_integer
        if at not in equal_to:
            features.append(Feature(name, "real" if missing else "integer", missing=missing))
        elif at not in ordered and all(v.is_integer() and abs(v) < 2**24 for v in equal_to[at]):
            features.append(parts.open_categories(name, sorted(map(int, equal_to[at])), missing))
        else:
            raise InputError(f"a test of the number {quote(name)} for equality is not supported")
    return features


def _step(
    nodes: dict[int, Branch],
    features: list[Feature],
    leaves: dict[int, Leaf],
    is_double: bool,
    at: int,
) -> Leaf | Fork:
    branch = nodes[at]
    if branch.mode == "LEAF":
        return leaves[at]
    feature, value = parts.at(features, branch.feature), branch.value
    yes, no, missing_yes = branch.if_true, branch.if_false, bool(branch.missing_true)
    if branch.mode == "BRANCH_MEMBER":
        return parts.among(feature, sorted(map(int, value)), missing_yes, yes, no)
    if branch.mode == "BRANCH_NEQ":
        return parts.among(feature, [int(value)], False, no, yes)
    if branch.mode == "BRANCH_EQ":
        listed = {int(value)}
        # A set of categories is a chain of tests with one true child.
        while (link := nodes[no])[:2] == branch[:2] and link.if_true == yes:
            if int(link.value) in listed:
                break
            listed.add(int(link.value))
            no, missing_yes = link.if_false, missing_yes or bool(link.missing_true)
        return parts.among(feature, sorted(listed), missing_yes, yes, no)
    expect.choice(branch.mode, "nodes_modes", _ORDER_MODES)
    if branch.mode in ("BRANCH_GT", "BRANCH_GTE"):
        yes, no, missing_yes = no, yes, not missing_yes
    if branch.mode in ("BRANCH_LEQ", "BRANCH_GT"):
        boundary = value if is_double else float32_at_most(value)
    else:
        boundary = math.nextafter(value, -math.inf) if is_double else float32_below(value)
    return at_most(feature.name, boundary, missing_yes, yes, no)


def _as_tree(forest: Forest, ensemble: Ensemble) -> Tree:
    """One tree and its base scores are a tree."""
    totals = forest.scores[0] + sum(table[0] for table in forest.scores[1:])
    nodes = list(forest.trees[0].nodes)
    lookup = None if ensemble.has_scores else ensemble.lookup
    for at, node in enumerate(nodes):
        if not isinstance(node, Leaf):
            continue
        leaf = forest.output(totals[at])
        if lookup is not None:
            leaf = Leaf(parts.at(lookup, int(totals[at, 0])))
        elif forest.labels:
            leaf = Leaf(
                leaf.label, scores=tuple(forest.to_probabilities(totals[at, None])[0].tolist())
            )
        elif forest.link is None and not ensemble.gives_doubles:
            leaf = Leaf(float(np.float32(totals[at, 0])))
        nodes[at] = leaf
    tree = replace(forest.trees[0], nodes=tuple(nodes))
    if lookup is not None and ensemble.output == "label":
        return replace(tree, task="classification", labels=tuple(dict.fromkeys(lookup)))
    return tree
