"""scikit-learn's estimators that wrap another, and the refusal of what may predict otherwise."""

import inspect
from collections.abc import Collection
from typing import Any, NamedTuple

from exactree.model.errors import InputError, quote

# imbalanced-learn's Pipeline predicts as scikit-learn's does. Its samplers are refused as steps.
_LIBRARIES = ("sklearn", "xgboost", "lightgbm", "catboost", "imblearn", "exactree", "builtins")
_PREDICTING = (
    *("predict", "predict_proba", "decision_function"),
    *("_predict", "_raw_predict", "_validate_X_predict", "get_booster"),
)
_THRESHOLD = ("estimator", "response_method")
_PARAMETERS = {
    "Pipeline": ("steps", "transform_input", "memory", "verbose"),
    "FrozenEstimator": ("estimator",),
    "CalibratedClassifierCV": ("estimator", "method", "cv", "n_jobs", "ensemble"),
    "FixedThresholdClassifier": (*_THRESHOLD, "threshold", "pos_label"),
    "TunedThresholdClassifierCV": (
        *_THRESHOLD,
        *("scoring", "thresholds", "cv", "refit", "n_jobs", "random_state", "store_cv_results"),
    ),
}


class Layers(NamedTuple):
    """Rows go through `steps` to `estimator`. `deciders` turn its output into the answer, with the
    outermost first."""

    steps: list[tuple[str, Any]]
    estimator: Any
    deciders: list[Any]


def is_a(thing: Any, name: str) -> bool:
    """Say whether it is of that class of scikit-learn's, which need not be installed."""
    kinds = type(thing).__mro__
    return any(kind.__name__ == name and kind.__module__.startswith("sklearn.") for kind in kinds)


def layers_of(estimator: Any) -> Layers:
    steps, deciders = [], []
    while True:
        require_own_predictions(estimator)
        name = type(estimator).__name__
        if name in _PARAMETERS and is_a(estimator, name):
            require_known_parameters(estimator, _PARAMETERS[name])
        if is_a(estimator, "Pipeline"):
            *before, (_, estimator) = estimator.steps
            steps += [(key, step) for key, step in before if not _does_nothing(step)]
        elif is_a(estimator, "FrozenEstimator"):
            estimator = estimator.estimator
        elif is_a(estimator, "BaseSearchCV"):
            if not hasattr(estimator, "best_estimator_"):
                raise InputError(f"the {name} is not fitted, or was fitted with refit=False")
            estimator = estimator.best_estimator_
        elif is_a(estimator, "BaseThresholdClassifier"):
            if is_a(estimator, "TunedThresholdClassifierCV") and "estimator_" not in vars(
                estimator
            ):
                raise InputError(f"the {name} is not fitted")
            deciders.append(estimator)
            estimator = getattr(estimator, "estimator_", estimator.estimator)
        elif is_a(estimator, "CalibratedClassifierCV") and len(_calibrated(estimator)) == 1:
            deciders.append(estimator)
            estimator = _calibrated(estimator)[0].estimator
        else:
            return Layers(steps, estimator, deciders)


def _does_nothing(step: Any) -> bool:
    if type(step).__name__ == "Pipeline" and is_a(step, "Pipeline"):
        return all(_does_nothing(inner) for _, inner in step.steps)
    return step in (None, "passthrough")


def _calibrated(estimator: Any) -> list[Any]:
    if not hasattr(estimator, "calibrated_classifiers_"):
        raise InputError(f"the {type(estimator).__name__} is not fitted")
    return estimator.calibrated_classifiers_


def require_own_predictions(estimator: Any) -> None:
    """Refuse an estimator whose predictions pass through code that is not its library's."""
    kinds = type(estimator).__mro__
    foreign = [kind for kind in kinds if kind.__module__.partition(".")[0] not in _LIBRARIES]
    if len(foreign) == len(kinds) - 1:  # it descends from no library's class
        return
    for method in _PREDICTING:
        holder = next((kind for kind in kinds if method in vars(kind)), None)
        if holder in foreign or method in getattr(estimator, "__dict__", ()):
            name = type(estimator).__name__
            raise InputError(f"this {name} is not supported: it has a {method} of its own")


def require_known_parameters(estimator: Any, known: Collection[str]) -> None:
    """Refuse a parameter that a later version has added, unless it is left at its default."""
    for name, parameter in inspect.signature(type(estimator)).parameters.items():
        value = getattr(estimator, name, parameter.default)
        if name not in known and repr(value) != repr(parameter.default):
            kind = type(estimator).__name__
            raise InputError(f"the parameter {quote(name)} of {kind} is not supported")
