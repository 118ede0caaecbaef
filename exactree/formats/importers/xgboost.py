"""XGBoost's JSON and UBJSON documents, and its boosters and estimators through them."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from exactree.formats import expect, ubjson
from exactree.formats.floats import as_float32, float32_below, last_where
from exactree.formats.forks import Fork, Unfolder, at_most
from exactree.formats.importers import parts
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, Value
from exactree.model.forest import Model
from exactree.model.nodes import Leaf


def _probability(margin: float) -> float:
    return as_float32(1 / as_float32(1 + as_float32(math.exp(-as_float32(margin)))))


# The largest margin that is class 0. A slightly positive one has the probability 0.5 in float32.
_BOUNDARIES: dict[str, Callable[[], float]] = {
    "binary:logistic": lambda: as_float32(last_where(lambda margin: _probability(margin) <= 0.5)),
    "binary:logitraw": lambda: 0.5,
    "binary:hinge": lambda: 0.0,
}
_MULTICLASS = ("multi:softmax", "multi:softprob")
_PLAIN_SUMS = (
    *("reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:absoluteerror"),
    *("reg:pseudohubererror", "reg:quantileerror", "rank:pairwise", "rank:ndcg", "rank:map"),
)


# A key that a later version adds could change the predictions, so it is refused.
_MODEL_KEYS = ("trees", "tree_info", "gbtree_model_param", "iteration_indptr", "cats")


def from_object(model: Any) -> Model:
    """An estimator predicts with the trees up to its best iteration, and a booster with all."""
    is_estimator = hasattr(model, "get_booster")
    if is_estimator and not model.__sklearn_is_fitted__():
        raise InputError(f"the {type(model).__name__} is not fitted")
    if is_estimator and model.missing is not None and not math.isnan(model.missing):
        raise InputError(f"XGBoost's missing={model.missing} is not supported; use NaN")
    booster = model.get_booster() if is_estimator else model
    if not hasattr(booster, "save_raw"):
        raise InputError(f"expected a model, not {type(model).__name__}")
    imported = from_document(ubjson.loads(bytes(booster.save_raw("ubj"))), is_estimator)
    if is_estimator and hasattr(model, "classes_") != (imported.task == "classification"):
        objective = quote(model.objective)
        raise InputError(f"the objective {objective} is not supported in {type(model).__name__}")
    return imported


def from_document(document: Any, is_estimator: bool = False) -> Model:
    with parts.reading("XGBoost"):
        learner = document["learner"]
        booster, settings = learner["gradient_booster"], learner["learner_model_param"]
        if booster["name"] != "gbtree":
            raise InputError(f"the booster {quote(booster['name'])} is not supported")
        objective = learner["objective"]["name"]
        count = max(int(settings["num_class"]), int(settings.get("num_target", 1)))
        labels = _labels(objective, count)
        margins = parts.Margins(labels, count)
        base = [as_float32(float(score)) for score in settings["base_score"].strip("[]").split(",")]
        if objective == "binary:logistic":
            base = [-as_float32(math.log(as_float32(as_float32(1 / base[0]) - 1)))]
        boundary = _BOUNDARIES[objective]() if objective in _BOUNDARIES else 0.0
        trees = [margins.start(base * count if len(base) == 1 else base, boundary)]

        model, attributes = booster["model"], learner.get("attributes", {})
        if "weight_drop" in model:  # in later versions, dart calls itself gbtree
            raise InputError("dart, which drops trees and weighs the rest, is not supported")
        expect.entries(model, "gradient_booster.model", (), _MODEL_KEYS)
        members = list(zip(model["trees"], model["tree_info"], strict=True))
        if "best_iteration" in attributes and (is_estimator or "scikit_learn" in attributes):
            each_round = count * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
            members = members[: (int(attributes["best_iteration"]) + 1) * each_round]
        features, unfolder = _features(learner, model), Unfolder()
        for number, (tree, margin) in enumerate(members):
            with placed(f"tree {number}"):
                trees.append(unfolder.nodes(_steps(tree, features, margins, margin)))
        return parts.checked(parts.forest(features, trees, labels, precision="float32"))


def _labels(objective: str, count: int) -> tuple[Value, ...] | None:
    if objective in _MULTICLASS:
        return parts.numbered_labels(count)
    if objective not in _BOUNDARIES and objective not in _PLAIN_SUMS:
        raise InputError(f"the objective {quote(objective)} is not supported")
    if count != 1:
        raise InputError("models with several targets are not supported")
    return (0, 1) if objective in _BOUNDARIES else None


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


def _steps(
    tree: Any, features: list[Feature], margins: parts.Margins, margin: int
) -> Callable[[int], Leaf | Fork]:
    if int(tree["tree_param"].get("size_leaf_vector", 1)) > 1:
        raise InputError("multi_output_tree is not supported")
    categories = _categories(tree)

    def step_at(node: int) -> Leaf | Fork:
        left, right = parts.at(tree["left_children"], node), tree["right_children"][node]
        number = as_float32(tree["split_conditions"][node])
        if left == -1:
            return margins.leaf(margin, number)
        feature = parts.at(features, tree["split_indices"][node])
        missing_left = bool(tree["default_left"][node])
        if node not in categories:
            return at_most(feature.name, float32_below(number), missing_left, left, right)
        listed: list[Any] = categories[node]
        if feature.unseen_as is None:
            listed = [parts.at(feature.values, code) for code in listed]
        return parts.among(feature, listed, not missing_left, right, left)

    return step_at
