"""XGBoost's JSON and UBJSON documents, and its boosters and estimators through them."""

import itertools
import json
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from exactree.formats import expect, strict_json
from exactree.formats.importers import parts
from exactree.formats.shared.floats import as_float32, float32_at_most, float32_below, last_where
from exactree.formats.shared.forks import Fork, Unfolder, at_most
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, Value
from exactree.model.forest import Model, on_domain
from exactree.model.nodes import Leaf, Node, Split, Test
from exactree.model.probabilities import Link
from exactree.polling import poll


def probability_of(margin: float) -> float:
    """As XGBoost computes it, in float32."""
    return as_float32(1 / as_float32(1 + as_float32(math.exp(-as_float32(margin)))))


# The largest margin that is class 0. A slightly positive one has the probability 0.5 in float32.
_BOUNDARIES: dict[str, Callable[[], float]] = {
    "binary:logistic": lambda: as_float32(last_where(lambda margin: probability_of(margin) <= 0.5)),
    "binary:logitraw": lambda: 0.5,
    "binary:hinge": lambda: 0.0,
}
_MULTICLASS = ("multi:softmax", "multi:softprob")
_LOGISTIC = ("binary:logistic", "reg:logistic")
# The others' probabilities are the softmax of the totals, which needs no mention.
_LINKS = {"binary:logitraw": Link("identity"), "binary:hinge": Link("step")}
_EXPONENTIAL = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")
_REGRESSION_LINKS = dict.fromkeys(_LOGISTIC, Link("logistic"))
_REGRESSION_LINKS |= dict.fromkeys(_EXPONENTIAL, Link("exp"))
_PLAIN_SUMS = (
    *("reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:absoluteerror"),
    *("reg:pseudohubererror", "reg:quantileerror", "rank:pairwise", "rank:ndcg", "rank:map"),
)


# A key that a later version adds could change the predictions, so it is refused.
_MODEL_KEYS = (
    "trees",
    "tree_info",
    "gbtree_model_param",
    "iteration_indptr",
    "cats",
    "weight_drop",
)
_LEARNER_KEYS = (
    *("attributes", "feature_names", "feature_types"),
    *("gradient_booster", "learner_model_param", "objective"),
)
_SETTINGS = ("base_score", "boost_from_average", "num_class", "num_feature", "num_target")
_TREE_KEYS = (
    *("id", "tree_param", "parents", "left_children", "right_children", "default_left"),
    *("split_conditions", "split_indices", "split_type", "base_weights", "leaf_weights"),
    *("categories", "categories_nodes", "categories_segments", "categories_sizes"),
    *("loss_changes", "sum_hessian", "leaf_child_counts"),
)
# The numbers by which a file names the type of a feature's categories.
_CATEGORY_TYPES = {9: "i1", 10: "u1", 11: "i2", 12: "u2", 13: "i4", 14: "u4", 15: "i8", 16: "u8"}


def from_object(model: Any) -> Model:
    """An estimator predicts with the trees up to its best iteration, and a booster with all."""
    is_estimator = hasattr(model, "get_booster")
    if is_estimator and not model.__sklearn_is_fitted__():
        raise InputError(f"the {type(model).__name__} is not fitted")
    booster = model.get_booster() if is_estimator else model
    if not hasattr(booster, "save_raw"):
        raise InputError(f"expected a model, not {type(model).__name__}")
    settings = None
    if is_estimator:
        kind = "classifier" if hasattr(model, "classes_") else "regressor"
        settings = {"missing": model.missing, "_estimator_type": kind}
    document = json.loads(booster.save_raw("json"), strict=False)
    imported = from_document(document, settings, is_booster=not is_estimator)
    if is_estimator and hasattr(model, "classes_") != (imported.task == "classification"):
        objective = quote(model.objective)
        raise InputError(f"the objective {objective} is not supported in {type(model).__name__}")
    return imported


def types_of_categories(estimator: Any) -> list[str | None]:
    """Give, for each feature, the type of integer in which XGBoost expects its categories."""
    document = json.loads(estimator.get_booster().save_raw("json"), strict=False)
    booster = document["learner"]["gradient_booster"]
    saved = booster.get("gbtree", booster)["model"].get("cats", {}).get("enc", [])
    return [_CATEGORY_TYPES.get(known.get("type")) for known in saved]


def from_document(
    document: Any, estimator: dict[str, Any] | None = None, is_booster: bool = False
) -> Model:
    """`estimator` holds the settings of one. A file that an estimator saved has its own, which a
    booster that was loaded from it keeps, and does not predict by."""
    with parts.reading("XGBoost"):
        learner = document["learner"]
        booster, settings = learner["gradient_booster"], learner["learner_model_param"]
        expect.entries(learner, "learner", (), _LEARNER_KEYS)
        expect.entries(settings, "learner_model_param", (), _SETTINGS)
        weights = booster.get("weight_drop")
        if is_old_dart := booster["name"] == "dart":
            booster, weights = booster["gbtree"], booster["weight_drop"]
        if booster["name"] != "gbtree":
            raise InputError(f"the booster {quote(booster['name'])} is not supported")
        model, attributes = booster["model"], learner.get("attributes", {})
        if estimator is None and "scikit_learn" in attributes:
            estimator = strict_json.loads(attributes["scikit_learn"])
        objective = learner["objective"]["name"]
        count = max(int(settings["num_class"]), int(settings.get("num_target", 1)))
        labels = _labels(objective, count, estimator or {})
        estimator = None if is_booster else estimator
        margins = parts.Margins(labels, count)
        base = [as_float32(float(score)) for score in settings["base_score"].strip("[]").split(",")]
        if objective in _LOGISTIC:
            base = [-as_float32(math.log(as_float32(as_float32(1 / base[0]) - 1)))]
        if objective in _EXPONENTIAL:
            base = [as_float32(math.log(base[0]))]
        boundary = _BOUNDARIES[objective]() if objective in _BOUNDARIES else 0.0
        trees = [margins.start(base * count if len(base) == 1 else base, boundary)]

        weights = model.get("weight_drop", weights)  # in later versions, dart calls itself gbtree
        expect.entries(model, "gradient_booster.model", (), _MODEL_KEYS)
        members = list(zip(model["trees"], model["tree_info"], strict=True))
        if weights and len(weights) != len(members):
            raise InputError(f"dart has {len(weights)} weights for {len(members)} trees")
        if "best_iteration" in attributes and estimator is not None:
            members = members[: count * _best_trees(attributes, model, estimator)]
        features, unfolder = _features(learner, model), Unfolder()
        gap, tests = _gap_number(estimator or {}, features), _Tests(features)
        for number, (tree, margin) in enumerate(members):
            with placed(f"tree {number}"):
                expect.entries(tree, "", (), _TREE_KEYS)
                leaf = partial(margins.leaf, margin)
                if weights:
                    rounds = is_old_dart and estimator is not None
                    own = parts.at(base * count, margin) if rounds else 0.0
                    leaf = partial(_weighed, leaf, as_float32(weights[number]), own)
                step_at = _steps(tree, features, leaf, gap)
                is_plain = gap is None and not tree.get("categories_nodes")
                nodes = _plain_nodes(tree, tests, leaf) if is_plain else None
                trees.append(nodes or unfolder.nodes(step_at))
        link = (_LINKS if labels else _REGRESSION_LINKS).get(objective)
        coded = ", ".join(quote(f.name) for f in features if f.unseen_as is not None)
        warnings = [f"the categories of {coded} are codes, as in cat.codes"] if coded else []
        forest = parts.forest(features, trees, labels, "sum", "float32", link, warnings)
        return parts.checked(on_domain(forest, replace(forest.domain, absent_is_missing=True)))


def _best_trees(attributes: Any, model: Any, estimator: dict[str, Any]) -> int:
    """Give the number of trees that each margin has up to the best iteration.

    Before version 1.6 the model does not say how many grow in a round, and the estimator does.
    """
    holders = model["gbtree_model_param"], estimator, estimator.get("kwargs") or {}
    each_round = max(int(holder.get("num_parallel_tree") or 1) for holder in holders)
    return (int(attributes["best_iteration"]) + 1) * each_round


def _labels(objective: str, count: int, estimator: dict[str, Any]) -> tuple[Value, ...] | None:
    if objective not in (*_MULTICLASS, *_BOUNDARIES, *_PLAIN_SUMS, *_REGRESSION_LINKS):
        raise InputError(f"the objective {quote(objective)} is not supported")
    if count != 1 and objective not in _MULTICLASS:
        raise InputError("models with several targets are not supported")
    if objective not in _MULTICLASS and objective not in _BOUNDARIES:
        return None
    if estimator.get("_estimator_type") == "regressor" or estimator.get("type") == "XGBRegressor":
        if objective not in ("binary:logistic", "binary:logitraw"):
            raise InputError(f"the objective {quote(objective)} is not supported in a regressor")
        return None
    numbered = parts.numbered_labels(count if objective in _MULTICLASS else 2)
    # Before version 1.6 a classifier took any labels, and saved them with its encoder.
    named = (estimator.get("_le") or {}).get("classes_") or numbered
    if len(named) != len(numbered):
        raise InputError(f"it names {len(named)} labels, and its trees have {len(numbered)}")
    return expect.distinct_scalars(named, "classes_")


def _gap_number(estimator: dict[str, Any], features: list[Feature]) -> float | None:
    """The number that an estimator reads as missing, besides NaN."""
    gap = estimator.get("missing")
    if gap is None or not math.isfinite(gap):
        return None
    if any(feature.values for feature in features):
        raise InputError(f"missing={gap} is not supported with categories; use NaN")
    return as_float32(gap)


def _features(learner: Any, model: Any) -> list[Feature]:
    count = int(learner["learner_model_param"]["num_feature"])
    names = parts.feature_names(learner.get("feature_names"), count)
    kinds = learner.get("feature_types") or [""] * count
    saved = model.get("cats", {}).get("enc") or [{"values": []}] * count
    codes: dict[int, set[int]] = {at: set() for at, kind in enumerate(kinds) if kind == "c"}
    for tree in model["trees"]:
        for node, listed in _categories(tree).items():
            codes.setdefault(parts.at(tree["split_indices"], node), set()).update(listed)
    features = []
    for at, (name, known) in enumerate(zip(names, saved, strict=True)):
        if known["values"]:  # XGBoost refuses any other category
            features.append(Feature(name, "categorical", _known(known, name), missing=True))
        elif at in codes:
            features.append(parts.open_categories(name, sorted(codes[at] | {0})))
        else:
            features.append(Feature(name, "real", missing=True))
    return features


def _known(saved: Any, name: str) -> tuple[Value, ...]:
    if "offsets" not in saved:
        return tuple(saved["values"])
    if not all(0 <= byte < 128 for byte in saved["values"]):
        raise InputError("XGBoost garbles categories that are not ASCII", f"feature {quote(name)}")
    text = bytes(saved["values"]).decode()
    return tuple(text[start:end] for start, end in itertools.pairwise(saved["offsets"]))


def _categories(tree: Any) -> dict[int, list[int]]:
    """By node, the codes that go right."""
    keys = ("categories_nodes", "categories_segments", "categories_sizes")
    spans = zip(*(tree.get(key, ()) for key in keys), strict=True)
    return {node: tree["categories"][start : start + size] for node, start, size in spans}


def _weighed(leaf: Callable[[float], Leaf], weight: float, base: float, score: float) -> Leaf:
    """An older estimator's dart adds `base` to each tree and takes it off again, which rounds."""
    return leaf(as_float32(as_float32(as_float32(base + score) - base) * weight))


class _Tests(dict[tuple[int, float, int], Test | None]):
    """By feature, threshold and way of a gap. None where that is not simply one of our tests."""

    def __init__(self, features: list[Feature]) -> None:
        self._features = features

    def __missing__(self, key: tuple[int, float, int]) -> Test | None:
        name, boundary = parts.at(self._features, key[0]).name, float32_below(as_float32(key[1]))
        test = Test(name, boundary, missing_as=bool(key[2])) if math.isfinite(boundary) else None
        self[key] = test
        return test


def _plain_nodes(
    tree: Any, tests: _Tests, leaf: Callable[[float], Leaf]
) -> tuple[Node, ...] | None:
    """The quick way, for a sound tree of thresholds. For any other, `_steps` names the fault."""
    lefts, rights, numbers = (
        tree[k] for k in ("left_children", "right_children", "split_conditions")
    )
    features, gap_ways = tree["split_indices"], tree["default_left"]
    if set(map(type, chain(lefts, rights, features))) != {int}:
        return None
    nodes: list[Node] = []
    order, count = [0], len(lefts)
    for at in order:
        if not 0 <= at < count or len(order) > count:
            return None
        if not len(nodes) % 1024:
            poll()
        if lefts[at] == -1:
            nodes.append(leaf(as_float32(numbers[at])))
        elif test := tests[features[at], numbers[at], gap_ways[at]]:
            nodes.append(Split(test, len(order), len(order) + 1))
            order += lefts[at], rights[at]
        else:
            return None
    return tuple(nodes) if len(set(order)) == len(order) else None


def _steps(
    tree: Any, features: list[Feature], leaf: Callable[[float], Leaf], gap: float | None
) -> Callable[[int], Leaf | Fork]:
    if int(tree["tree_param"].get("size_leaf_vector", 1)) > 1:
        raise InputError("multi_output_tree is not supported")
    categories = _categories(tree)

    def step_at(node: int) -> Leaf | Fork:
        left, right = parts.at(tree["left_children"], node), tree["right_children"][node]
        number = as_float32(tree["split_conditions"][node])
        if left == -1:
            return leaf(number)
        feature = parts.at(features, tree["split_indices"][node])
        missing_left = bool(tree["default_left"][node])
        if node not in categories:
            return _below(feature.name, number, gap, missing_left, left, right)
        listed: list[Any] = categories[node]
        if feature.unseen_as is None:
            listed = [parts.at(feature.values, code) for code in listed]
        return parts.among(feature, listed, not missing_left, right, left)

    return step_at


def _below(
    name: str, number: float, gap: float | None, missing_left: bool, left: int, right: int
) -> Fork:
    """The test `feature < number`, where the number `gap` goes the way of a missing value."""
    plain = at_most(name, float32_below(number), missing_left, left, right)
    if gap is None or (gap < number) == missing_left:
        return plain
    before, through = float32_below(gap), float32_at_most(gap)
    if missing_left:  # the gap lies at or above the threshold, and goes left
        under = left if gap == number else at_most(name, before, False, plain, left)
        return at_most(name, through, True, under, right)
    return at_most(name, before, False, left, at_most(name, through, True, right, plain))
