"""LightGBM's text model and JSON dump, and its boosters and estimators through the first."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from exactree.formats import expect, strict_json
from exactree.formats.importers import lightgbm_frames as frames
from exactree.formats.importers import parts
from exactree.formats.importers.steps.derived import Derived
from exactree.formats.shared.floats import as_float32, last_where
from exactree.formats.shared.forks import Fork, Unfolder, at_most
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, Value
from exactree.model.forest import Combine, Model, on_domain, trees_of
from exactree.model.nodes import Leaf, Split
from exactree.model.probabilities import Link

# LightGBM reads every number within this of 0 as 0.
_ZERO = as_float32(1e-35)
_BELOW_ZERO = math.nextafter(-_ZERO, -math.inf)
_MISSING_TYPES = ("None", "Zero", "NaN")
_PLAIN_SUMS = (
    *("regression", "regression_l1", "huber", "fair", "quantile", "mape"),
    *("lambdarank", "rank_xendcg"),
)
_REGRESSION_LINKS = dict.fromkeys(("poisson", "gamma", "tweedie"), Link("exp"))
_REGRESSION_LINKS["cross_entropy"] = Link("logistic")
# An estimator passes its parameters on when it predicts, and these then stop short of some trees.
_CHANGING_PREDICTIONS = ("pred_early_stop", "start_iteration_predict", "num_iteration_predict")
# A key that a later version adds could change the predictions, so it is refused.
_HEADER_KEYS = (
    *("tree", "name", "version", "num_class", "num_tree_per_iteration", "label_index", "objective"),
    *("max_feature_idx", "average_output", "feature_names", "feature_infos", "tree_sizes"),
    *("monotone_constraints", "tree_info", "feature_importances", "pandas_categorical", frames.KEY),
    "boost_from_average",
)
_TREE_KEYS = (
    *("num_leaves", "num_cat", "split_feature", "split_gain", "threshold", "decision_type"),
    *("left_child", "right_child", "leaf_value", "leaf_weight", "leaf_count", "shrinkage"),
    *("internal_value", "internal_weight", "internal_count", "cat_boundaries", "cat_threshold"),
    *("is_linear", "leaf_const", "num_features", "leaf_features", "leaf_coeff"),
    *("leaf_parent", "has_categorical"),  # of version 2.0
)


class _Split(NamedTuple):
    feature: int
    threshold: float | list[int]  # or the categories that go left
    missing_type: str
    default_left: bool
    left: int
    right: int


# By number, a split or a leaf's value. The root is the first entry.
_Nodes = dict[int, _Split | float]


def from_object(model: Any) -> Model:
    is_estimator = hasattr(model, "__sklearn_is_fitted__")
    if is_estimator and not model.__sklearn_is_fitted__():
        raise InputError(f"the {type(model).__name__} is not fitted")
    for name, value in model.get_params().items() if is_estimator else ():
        if value and name in _CHANGING_PREDICTIONS:
            raise InputError(f"the parameter {quote(name)} of LightGBM is not supported")
    booster = model.booster_ if is_estimator else model
    labels = model.classes_.tolist() if hasattr(model, "classes_") else None
    imported = from_text(booster.model_to_string(), labels)
    if is_estimator and (labels is not None) != (imported.task == "classification"):
        objective = quote(model.objective_)
        raise InputError(f"the objective {objective} is not supported in {type(model).__name__}")
    return imported


def as_read_when_sparse(columns: list[Derived], model: Model, estimator: Any) -> list[Derived]:
    """In a sparse matrix the least number that counts as 0 is not made 0, and so it passes the test
    that parts the negative numbers from 0."""
    if estimator.get_params().get("zero_as_missing"):
        return columns
    splits = (node for tree in trees_of(model) for node in tree.nodes if type(node) is Split)
    parted = {split.feature for split in splits if split.test.le == _BELOW_ZERO}
    return [
        column.replaced(-_ZERO, _BELOW_ZERO) if name in parted else column
        for name, column in zip(model.domain.by_name, columns, strict=False)
    ]


def from_text(text: str, labels: Sequence[Value] | None = None) -> Model:
    with parts.reading("LightGBM"):
        text = text.replace("\r\n", "\n")
        # Version 2 goes straight on to the importances.
        body, *tail = re.split(r"\n(?:end of trees|feature importances:)", text, maxsplit=1)
        if not tail:
            raise InputError('it breaks off before "end of trees"')
        header, *blocks = map(_entries, body.split("\nTree="))
        if "tree_sizes" in header and len(header["tree_sizes"].split()) != len(blocks):
            raise InputError("it does not hold all of the trees that tree_sizes counts")
        _require_known([*header][1:], _HEADER_KEYS)
        for block in blocks:  # each begins with its number
            _require_known([*block][1:], _TREE_KEYS)
        infos = list(map(_text_info, header["feature_infos"].split(" ")))
        declared = re.search(r"^\[categorical_feature: ([\d,]+)\]", tail[0], re.MULTILINE)
        for key in ("pandas_categorical", frames.KEY):
            line = re.search(f"^{key}:(.*)", tail[0], re.MULTILINE)
            header[key] = line and strict_json.loads(line[1])
        if "parameters:" in tail[0] and "end of parameters" not in tail[0]:
            raise InputError('it breaks off before "end of parameters"')
        header["feature_names"] = header["feature_names"].split(" ")
        header["average_output"] = "average_output" in header
        categorical = set(map(int, declared[1].split(","))) if declared else set()
        return _model(header, infos, categorical, list(map(_text_nodes, blocks)), labels)


def from_document(document: Any) -> Model:
    with parts.reading("LightGBM"):
        _require_known(document, _HEADER_KEYS)
        known = document.get("feature_infos", {})
        infos = [known.get(name, {}) for name in document["feature_names"]]
        trees = [_json_nodes(tree["tree_structure"]) for tree in document["tree_info"]]
        return _model(document, infos, set(), trees, None)


def _require_known(keys: Iterable[str], known: Sequence[str]) -> None:
    for key in keys:
        if key and key not in known:
            raise InputError(f"the key {quote(key)} is not supported")


def _text_info(info: str) -> dict[str, Any]:
    """What training saw of a feature, as the JSON dump has it."""
    if info == "none":
        return {}
    if info.startswith("["):
        low, high = map(float, info.strip("[]").split(":"))
        return {"min_value": low, "max_value": high}
    codes = list(map(int, info.split(":")))
    return {"min_value": min(codes), "max_value": max(codes), "values": codes}


def _entries(block: str) -> dict[str, Any]:
    return dict(line.rstrip().partition("=")[::2] for line in block.split("\n"))


def _text_nodes(block: dict[str, str]) -> _Nodes:
    def numbers(key: str, kind: Callable[[str], Any] = int) -> list[Any]:
        return list(map(kind, block.get(key, "").split()))

    if block.get("is_linear", "0") != "0":
        raise InputError("linear_tree is not supported")
    starts, words = numbers("cat_boundaries"), numbers("cat_threshold")
    columns = map(numbers, ("split_feature", "decision_type", "left_child", "right_child"))
    nodes: _Nodes = {}
    for threshold, feature, kind, *children in zip(
        numbers("threshold", float), *columns, strict=True
    ):
        if kind & 1:
            bits = words[parts.at(starts, int(threshold)) : starts[int(threshold) + 1]]
            threshold = [at for at in range(32 * len(bits)) if bits[at // 32] >> at % 32 & 1]
        missing_type = _MISSING_TYPES[kind >> 2 & 3]
        nodes[len(nodes)] = _Split(feature, threshold, missing_type, bool(kind & 2), *children)
    if int(block["num_leaves"]) != len(nodes) + 1:
        raise InputError(f"a tree has {len(nodes)} splits for {int(block['num_leaves'])} leaves")
    return nodes | {~at: value for at, value in enumerate(numbers("leaf_value", float))}


def _json_nodes(root: Any) -> _Nodes:
    nodes: _Nodes = {}
    queue = [root]
    for at, raw in enumerate(queue):
        if "leaf_coeff" in raw:
            raise InputError("linear_tree is not supported")
        if "leaf_value" in raw:
            nodes[at] = float(raw["leaf_value"])
            continue
        given = raw["threshold"]
        is_set = {"<=": False, "==": True}[raw["decision_type"]]
        threshold = list(map(int, str(given).split("||"))) if is_set else float(given)
        if not is_set and abs(given) == 1e300:  # the dump's spelling of infinity
            threshold = given * math.inf
        missing = expect.choice(raw["missing_type"], "missing_type", _MISSING_TYPES)
        children = len(queue), len(queue) + 1
        default_left = expect.flag(raw["default_left"], "default_left")
        nodes[at] = _Split(raw["split_feature"], threshold, missing, default_left, *children)
        queue += [raw["left_child"], raw["right_child"]]
    return nodes


def _model(
    header: Any,
    infos: list[Any],
    categorical: set[int],
    trees: list[_Nodes],
    labels: Sequence[Value] | None,
) -> Model:
    objective, *settings = header.get("objective", "custom").split(" ")
    _require_known((part.partition(":")[0] for part in settings), ("sigmoid", "num_class", "sqrt"))
    count = int(header["num_tree_per_iteration"])
    if objective in ("binary", "multiclass", "multiclassova"):
        labels = labels or parts.numbered_labels(2 if objective == "binary" else count)
    elif objective in (*_PLAIN_SUMS, *_REGRESSION_LINKS) and "sqrt" not in settings:
        labels = None
    else:
        raise InputError(
            f"the objective {quote(' '.join([objective, *settings]))} is not supported"
        )
    margins = parts.Margins(labels, count)
    features, warnings = _features(header, infos, categorical, trees)
    is_mean = header.get("average_output", False)
    members, unfolder = [], Unfolder()
    slope = float(dict(part.partition(":")[::2] for part in settings).get("sigmoid", 1))
    rounds = max(1, len(trees) // count) if is_mean else 1
    link = _REGRESSION_LINKS.get(objective)
    if labels is not None and (slope != rounds or objective == "multiclassova"):
        link = Link("softmax" if objective == "multiclass" else "logistic", slope / rounds)
    if objective == "binary":
        boundary = last_where(lambda total: 1 / (1 + math.exp(-slope * (total / rounds))) <= 0.5)
        members.append(margins.start([0.0], boundary))
    for number, nodes in enumerate(trees):
        with placed(f"tree {number}"):
            step_at = partial(_step, nodes, features, partial(margins.leaf, number % count))
            members.append(unfolder.nodes(step_at, root=0 if 0 in nodes else -1))
    combine: Combine = "mean" if is_mean and labels is None else "sum"
    forest = parts.forest(features, members, labels, combine, link=link, warnings=warnings)
    return parts.checked(on_domain(forest, replace(forest.domain, rounds_integers=True)))


def _features(
    header: Any, infos: list[Any], categorical: set[int], trees: list[_Nodes]
) -> tuple[list[Feature], list[str]]:
    """The features, and doubts about them."""
    given = header["feature_names"]
    is_unnamed = given == [f"Column_{at}" for at in range(len(given))]
    names = parts.feature_names(None if is_unnamed else given, len(given))
    categorical |= {at for at, info in enumerate(infos) if info.get("values")}
    codes: dict[int, set[int]] = {at: {0} for at in categorical}
    fractional = set()
    for split in (node for nodes in trees for node in nodes.values() if isinstance(node, _Split)):
        if isinstance(split.threshold, list):
            codes.setdefault(split.feature, {0}).update(split.threshold)
        elif abs(math.remainder(min(abs(split.threshold), 2**31), 0.5)) > 1e-6:
            fractional.add(split.feature)  # a threshold lies halfway between two values

    def seen(at: int) -> frames.Seen:
        low, high = (float(infos[at].get(f"{end}_value", 0)) for end in ("min", "max"))
        is_whole = low >= 0 and low.is_integer() and high.is_integer() and at not in fractional
        high = max([high, *codes.get(at, ())])
        return frames.Seen(names[at], at in codes, low, high, is_whole or at in codes)

    lists, reading = header.get("pandas_categorical") or [], frames.Reading(())
    if header.get(frames.KEY) is not None:
        reading = frames.Reading(_positions(header[frames.KEY], names, len(lists)))
    elif lists:
        reading = frames.reading_of(lists, list(map(seen, range(len(names)))))
    named = dict(zip(reading.columns, lists, strict=True))
    numbered = {at: sorted(listed) for at, listed in codes.items() if at not in named}
    _number_by_position(trees, numbered)
    features = [Feature(name, "real", missing=True) for name in names]
    for at, listed in (named | numbered).items():
        features[at] = parts.open_categories(parts.at(names, at), listed)
        if reading.closes_numbers and at in named:
            features[at] = replace(features[at], values=tuple(listed), unseen_as=None)
    taken = ", ".join(quote(names[at]) for at in named)
    doubt = f"the pandas categories are taken to be those of {taken}; {frames.KEY} can name others"
    return features, [] if reading.certain else [doubt]


def _positions(wanted: Any, names: list[str], count: int) -> tuple[int, ...]:
    listed = [
        expect.text(name, frames.KEY).replace(" ", "_")
        for name in expect.items(wanted, frames.KEY, True)
    ]
    if len(set(listed)) != count or len(listed) != count or not set(listed) <= set(names):
        raise InputError(f"expected the names of {count} of its features", frames.KEY)
    return tuple(sorted(map(names.index, listed)))


def _number_by_position(trees: list[_Nodes], values: dict[int, list[int]]) -> None:
    """Without pandas a category is its own code. Make it its position, as it is with pandas."""
    positions = {at: {code: p for p, code in enumerate(listed)} for at, listed in values.items()}
    for nodes in trees:
        for at, node in nodes.items():
            if (
                isinstance(node, _Split)
                and isinstance(node.threshold, list)
                and node.feature in values
            ):
                listed = [positions[node.feature][code] for code in node.threshold]
                nodes[at] = node._replace(threshold=listed)


def _step(
    nodes: _Nodes, features: list[Feature], leaf: Callable[[float], Leaf], at: int
) -> Leaf | Fork:
    node = nodes[at]
    if not isinstance(node, _Split):
        return leaf(node)
    feature, threshold = parts.at(features, node.feature), node.threshold
    left, right = node.left, node.right
    if isinstance(threshold, list):
        listed = [parts.at(feature.values, code) for code in threshold]
        return parts.among(feature, listed, False, left, right)
    name, zero_left = feature.name, threshold >= 0
    if -_ZERO <= threshold < _ZERO:
        threshold = _ZERO if zero_left else _BELOW_ZERO
    missing_left = zero_left if node.missing_type == "None" else node.default_left
    if feature.values:  # an ordered category, which LightGBM knows by its code

        def goes_left(code: int, value: Value) -> bool:
            is_missing = value == feature.unseen_as or (code == 0 and node.missing_type == "Zero")
            return missing_left if is_missing else code <= threshold

        listed = [value for code, value in enumerate(feature.values) if goes_left(code, value)]
        return parts.among(feature, listed, missing_left, left, right)
    if node.missing_type != "Zero" or missing_left == zero_left:
        return at_most(name, threshold, missing_left, left, right)
    # Zero counts as missing, and goes against the threshold.
    if threshold in (_ZERO, _BELOW_ZERO):
        return at_most(name, _ZERO if missing_left else _BELOW_ZERO, missing_left, left, right)
    if zero_left:
        positive = at_most(name, threshold, False, left, right)
        return at_most(name, _BELOW_ZERO, False, left, at_most(name, _ZERO, True, right, positive))
    negative = at_most(name, threshold, False, left, right)
    return at_most(name, _ZERO, True, at_most(name, _BELOW_ZERO, False, negative, left), right)
