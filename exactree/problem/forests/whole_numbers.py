"""Columns that a library holds as real numbers, though a row or the trees show them to be whole."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from exactree.model.feature import LARGEST_INTEGER, Feature, Value
from exactree.model.forest import Model
from exactree.model.nodes import Split
from exactree.problem.atomise import nodes_of

# Where LightGBM, scikit-learn and XGBoost cut a column of zeros and ones, within rounding.
_CUTS_OF_A_FLAG, _ROUNDING = (0, 0.5, 1), 1e-6
_STANDS_FOR_INFINITY = 1e30


def whole_features(model: Model, row: Mapping[str, Value | None]) -> dict[str, Feature]:
    """Give those real features, as integers, whose value in the row is a boolean or an integer.

    A float counts if it is 0 or 1, and the trees cut its column only as they would cut a flag.
    """
    cuts: dict[str, set[float]] = defaultdict(set)
    for node in nodes_of(model):
        cut = node.test.le if isinstance(node, Split) else None
        if isinstance(node, Split) and cut is not None and abs(cut) < _STANDS_FOR_INFINITY:
            cuts[node.feature].add(cut)
    whole = {}
    for name, value in row.items():
        feature = model.domain.by_name[name]
        if feature.type != "real" or not isinstance(value, int | float):
            continue
        low, high = feature.span
        if isinstance(value, bool) or (value in (0, 1) and _cuts_a_flag(cuts[name])):
            whole[name] = replace(feature, type="integer", min=max(low, 0), max=min(high, 1))
        elif isinstance(value, int) and max(map(abs, [value, *cuts[name]])) < LARGEST_INTEGER:
            whole[name] = replace(feature, type="integer")
    return whole


def _cuts_a_flag(cuts: set[float]) -> bool:
    return bool(cuts) and any(
        all(0 <= cut < 1 and abs(cut - usual) < _ROUNDING for cut in cuts)
        for usual in _CUTS_OF_A_FLAG
    )
