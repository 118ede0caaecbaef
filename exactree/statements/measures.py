"""The measures that suit the job for which a model was fitted, and how each is written."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from exactree.model.forest import Model
from exactree.model.outline import plain
from exactree.model.views.purpose import Purpose
from exactree.statements.words import number, percent

_RATES = ("sensitivity", "specificity", "precision", "npv", "share")
_OF_LABELS = ("accuracy", "balanced_accuracy", "auc", "brier")
_IN_OWN_UNITS = ("value", "deviance", "mae")


class Measure(NamedTuple):
    """A row of a table of measures. `name` is the field of an evaluation that holds it."""

    name: str
    title: str
    meaning: str


def measures_of(model: Model, options: Mapping[str, Any] | None, positive: Any) -> list[Measure]:
    """List the measures that suit the job, with the most telling first.

    `options` are those of the fit, or None if they are not known.
    """
    purpose, label = Purpose.of(model.meta), plain(positive)
    value = "Mean outcome", f"estimated; {purpose.better} is better"
    if purpose.loss == "cost_columns" and not purpose.treatment:
        value = "Mean cost", "lower is better"
    words = {
        "value": value,
        "accuracy": ("Accuracy", "the share of rows predicted rightly"),
        "balanced_accuracy": ("Balanced accuracy", "the mean of that over the labels"),
        "auc": ("AUC", "how well it ranks rows; 0.5 is chance"),
        "brier": ("Brier score", "the error of its probabilities; lower is better"),
        "sensitivity": ("Sensitivity", f"of the rows that have {label}, the share that gets it"),
        "specificity": ("Specificity", f"of the other rows, the share that does not get {label}"),
        "precision": ("Precision", f"of the rows that get {label}, the share that has it"),
        "npv": ("Negative predictive value", f"of the rest, the share that does not have {label}"),
        "share": ("Share picked", f"of all rows, the share that gets {label}"),
        "concordance": ("Concordance", "how well it ranks durations; 0.5 is chance"),
        "deviance": ("Mean deviance", "lower is better"),
        "r2": ("R²", "the share of the variance explained"),
        "mae": ("Mean error", "in the target's units; lower is better"),
    }
    names = ["concordance", "deviance", "r2", "mae"]
    if purpose.treatment:
        names = ["value", "share"]
    elif model.classes and is_about_rates(model, options):
        names = ["value", *_RATES, *_OF_LABELS]
    elif model.classes:
        names = ["value", *_OF_LABELS, *(_RATES[:2] if len(model.classes) == 2 else ())]
    if not has_probabilities(model) and "brier" in names:
        names.remove("brier")
    return [Measure(name, *words[name]) for name in names]


def has_probabilities(model: Model) -> bool:
    """Say whether the leaves' scores are meant as probabilities. Class weights change them."""
    purpose = Purpose.of(model.meta)
    return not (purpose.is_weighted_by_class or purpose.treatment)


def is_about_rates(model: Model, options: Mapping[str, Any] | None) -> bool:
    """Say whether the fit traded accuracy for a rate, so that accuracy would mislead."""
    rules = getattr(model, "rules", None) or {}
    return (
        "at_least" in rules
        or "at_most" in rules
        or rules.get("shape") == "checklist"
        or Purpose.of(model.meta).is_weighted_by_class
        or (options or {}).get("loss") == "f1"
        or bool((options or {}).get("cost_matrix"))
    )


def written(name: str, value: float) -> str:
    if "accuracy" in name or name in _RATES:
        return percent(value)
    return number(value) if name in _IN_OWN_UNITS else f"{value:.3f}"
