"""CatBoost's JSON document, and its estimators through it."""

import math
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from exactree.formats import expect, strict_json
from exactree.formats.importers import parts
from exactree.formats.shared.floats import float32_at_most
from exactree.formats.shared.forks import Fork, Step, Unfolder, at_most
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, Value
from exactree.model.forest import Model
from exactree.model.nodes import Leaf
from exactree.model.probabilities import Link

_CLASSIFYING = ("Logloss", "CrossEntropy", "Focal", "MultiClass", "MultiClassOneVsAll")
_LINKS = {"Poisson": Link("exp"), "Tweedie": Link("exp"), "MultiClassOneVsAll": Link("logistic")}
_PLAIN_SUMS = (
    *("RMSE", "MAE", "MAPE", "Quantile", "Expectile", "Huber", "Lq", "LogCosh", "LogLinQuantile"),
    *("YetiRank", "YetiRankPairwise", "PairLogit", "PairLogitPairwise", "QueryRMSE"),
)
# A key that a later version adds could change the predictions, so it is refused.
_KEYS = ("features_info", "model_info", "oblivious_trees", "trees", "scale_and_bias", "ctr_data")
_HASH = 2**32  # a test has it with a sign, and the list of categories without
_NUMBERED_CATEGORIES = range(-1, 1000)


def from_object(model: Any) -> Model:
    """A model keeps only the hashes of its categories. Those of small numbers can be found."""
    import catboost

    if not isinstance(model, catboost.CatBoost):
        raise InputError(f"expected a model, not {type(model).__name__}")
    if not model.is_fitted():
        raise InputError(f"the {type(model).__name__} is not fitted")
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise InputError("CatBoost's text and embedding features are not supported")
    pool = None
    if categorical := model.get_cat_feature_indices():
        rows = [[number] * len(model.feature_names_) for number in _NUMBERED_CATEGORIES]
        pool = catboost.Pool(rows, cat_features=categorical, feature_names=model.feature_names_)
    with tempfile.TemporaryDirectory() as folder:  # it writes to nothing but a file
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", pool=pool)
        return from_document(strict_json.loads(path.read_text("utf-8")))


def from_document(document: Any) -> Model:
    with parts.reading("CatBoost"):
        info, about = document["features_info"], document["model_info"]
        if info.get("ctrs"):
            cause = "target statistics of categories are not supported"
            raise InputError(f"{cause}; raise one_hot_max_size until all are one-hot")
        expect.entries(document, "", (), _KEYS)
        known = ("float_features", "categorical_features", "cat_features_hash", "ctrs")
        expect.entries(info, "features_info", (), known)
        loss = about["params"]["loss_function"]["type"]
        if loss not in (*_CLASSIFYING, *_LINKS, *_PLAIN_SUMS):
            raise InputError(f"the loss {quote(loss)} is not supported")
        scale, bias = document["scale_and_bias"]
        if scale != 1:
            raise InputError(f"a scale of {quote(scale)} is not supported, only of 1")
        labels = _labels(about, len(bias)) if loss in _CLASSIFYING else None
        margins, splits = parts.Margins(labels, len(bias)), _Splits(info)

        def leaf(values: Any) -> Leaf:
            values = values if isinstance(values, list) else [values]
            if len(values) != len(bias):
                raise InputError(f"a leaf has {len(values)} values for {len(bias)} outputs")
            if len(bias) == 1:
                return margins.leaf(0, float(values[0]))
            return Leaf(None, scores=tuple(map(float, values)))

        trees, unfolder = [], Unfolder()
        is_oblivious = "oblivious_trees" in document
        for number, tree in enumerate(document["oblivious_trees" if is_oblivious else "trees"]):
            with placed(f"tree {number}"):
                if is_oblivious:
                    step_at = _oblivious(tree, splits, leaf, len(bias))
                else:
                    step_at = partial(_nested, [tree], splits, leaf)
                trees.append(unfolder.nodes(step_at))
        least = float(about.get("binclass_probability_threshold", 0.5))
        if least != 0.5:
            raise InputError("a probability threshold other than 0.5 is not supported")
        trees.append(margins.start([float(value) for value in bias]))  # it is added last
        return parts.checked(parts.forest(splits.features, trees, labels, link=_LINKS.get(loss)))


def _labels(about: Any, outputs: int) -> tuple[Value, ...]:
    settings = about.get("class_params", {})
    names = settings.get("class_names")
    if not names and settings.get("classes_count"):  # it leaves out those that training did not see
        return expect.distinct_scalars(list(map(int, settings["class_to_label"])), "class_to_label")
    if not names:
        return parts.numbered_labels(max(outputs, 2))
    kind = {"Float": float, "Integer": int}.get(settings.get("class_label_type"), lambda name: name)
    named = [kind(parts.at(names, int(at))) for at in settings["class_to_label"]]
    return expect.distinct_scalars(named, "class_names")


class _Splits:
    def __init__(self, info: Any) -> None:
        self._numbers = info.get("float_features", [])
        self._categories = info.get("categorical_features", [])
        every = sorted([*self._numbers, *self._categories], key=lambda f: f["flat_feature_index"])
        given = [feature.get("feature_id", "") for feature in every]
        is_unnamed = not all(given) or given == [str(at) for at in range(len(given))]
        names = parts.feature_names(None if is_unnamed else given, len(every))
        self.features = [Feature(name, "real", missing=True) for name in names]
        texts = {e["hash"] % _HASH: e["value"] for e in info.get("cat_features_hash", [])}
        self._values: dict[tuple[int, int], Value] = {}
        for feature in self._categories:
            at, hashes = feature["flat_feature_index"], feature.get("values", [])
            if not all(code % _HASH in texts for code in hashes):
                advice = 'save_model("model.json", format="json", pool=pool), and load that file'
                cause = f"the model holds only hashes of its categories; write it with {advice}"
                raise InputError(cause, f"feature {quote(parts.at(names, at))}")
            values = [texts[code % _HASH] for code in hashes]
            if values and all(re.fullmatch("0|-?[1-9][0-9]{0,14}", text) for text in values):
                values = list(map(int, values))
            self._values |= {(at, code): v for code, v in zip(hashes, values, strict=True)}
            self.features[at] = parts.open_categories(names[at], values or [""], missing=False)

    def fork(self, split: Any, left: Step, right: Step) -> Fork:
        """What is above the border, or is the category, goes right."""
        kind = expect.choice(split["split_type"], "split_type", ("FloatFeature", "OneHotFeature"))
        if kind == "OneHotFeature":
            at = parts.at(self._categories, split["cat_feature_index"])["flat_feature_index"]
            listed = [self._values[at, split["value"]]]
            return parts.among(self.features[at], listed, False, right, left)
        about = parts.at(self._numbers, split["float_feature_index"])
        name = parts.at(self.features, about["flat_feature_index"]).name
        gap_is_high = about["has_nans"] and about["nan_value_treatment"] == "AsTrue"
        return at_most(name, float32_at_most(split["border"]), not gap_is_high, left, right)


def _oblivious(
    tree: Any, splits: _Splits, leaf: Callable[[Any], Leaf], width: int
) -> Callable[[int], Leaf | Fork]:
    """Each level has one test, and the last is the highest bit of the leaf's number. The nodes
    are numbered level by level."""
    levels, values = (tree["splits"] or [])[::-1], tree["leaf_values"]
    if len(levels) != math.log2(len(values) / width):
        raise InputError(f"it has {len(values)} values for {len(levels)} tests")
    forks, inner = [splits.fork(split, 1, 2) for split in levels], 2 ** len(levels) - 1

    def step_at(node: int) -> Leaf | Fork:
        if node >= inner:
            return leaf(values[(node - inner) * width : (node - inner + 1) * width])
        test, if_true, if_false = forks[(node + 1).bit_length() - 1]
        return Fork(test, 2 * node + if_true, 2 * node + if_false)  # type: ignore[operator]

    return step_at


def _nested(met: list[Any], splits: _Splits, leaf: Callable[[Any], Leaf], at: int) -> Leaf | Fork:
    node = met[at]
    if "split" not in node:
        return leaf(node["value"])
    met += [node["left"], node["right"]]
    return splits.fork(node["split"], len(met) - 2, len(met) - 1)
