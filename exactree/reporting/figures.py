"""The report's figures: measures beside their baselines, calibration, and groups."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

from exactree.evaluation import measures
from exactree.evaluation.policies import ASSUMPTION
from exactree.evaluation.results import Evaluation
from exactree.model.forest import Model
from exactree.model.outline import arm_text, plain
from exactree.model.views.purpose import Purpose
from exactree.problem.fit.results import Estimate
from exactree.reporting.samples import Sample, has_recorded_weights, single_leaf
from exactree.statements.measures import written
from exactree.statements.words import counted, number


class Comparison(NamedTuple):
    """A table that sets the measures of some models side by side.

    `columns` are headings, each with something that has the measures as attributes.
    """

    title: str
    caveat: str
    columns: list[tuple[str, Any]]


class Calibration(NamedTuple):
    """How well the probabilities match what happened.

    Each of `bins` has its rows, their mean probability, and their share with its interval.
    """

    rows: str
    bins: list[tuple[int, float, measures.Measured]]
    is_training: bool = False


def figure(figures: Any, name: str) -> tuple[str, str]:
    """A measure and its interval, as text. Either may be empty."""
    write = partial(written, name)
    value, ends = getattr(figures, name, None), getattr(figures, "intervals", {}).get(name, ())
    return "" if value is None else write(value), " to ".join(map(write, ends))


def comparisons(
    model: Model, estimate: Estimate | None, samples: Sequence[Sample]
) -> Iterator[Comparison]:
    """Give the report's tables of measures. Those on unseen rows come first."""
    measured = [sample for sample in samples if isinstance(sample.evaluation, Evaluation)]
    yield from (_of_a_sample(sample) for sample in measured if sample.role == "held-out rows")
    if estimate is not None:
        yield _of_an_estimate(model, estimate)
    yield from (_of_a_sample(sample) for sample in measured if sample.role != "held-out rows")


def calibration(estimate: Estimate | None, samples: Sequence[Sample]) -> Calibration | None:
    """Give the calibration on the rows that say most: held out, then the folds, then others."""
    sources = [
        (
            sample.role != "held-out rows",
            f"the {sample.role}",
            sample.evaluation,
            sample.is_training,
        )
        for sample in samples
    ]
    sources.append((0.5, "the rows held out in folds", estimate, False))  # type: ignore[arg-type]
    for _, rows, source, is_training in sorted(sources, key=lambda source: source[0]):
        if bins := getattr(source, "calibration", None):
            found = [(b.rows, b.predicted, measures.wilson(b.observed, b.rows)) for b in bins]
            return Calibration(rows, found, is_training)
    return None


def _of_an_estimate(model: Model, estimate: Estimate) -> Comparison:
    title, heading = f"Held out in {estimate.folds} folds", "Such a tree"
    caveat = (
        "The fit held out each fold in turn, and predicted it with a tree made in the same way "
        "from the others. The same folds chose the tree's size, so the figures are a little "
        "optimistic."
    )
    if estimate.folds == 1:
        title, heading = "Set aside by the fit", "This tree"
        caveat = "These rows had no say in the tree."
    caveat += " CART is the usual greedy tree, with as many leaves and no rules."
    if not {"at_least", "at_most"}.isdisjoint(getattr(model, "rules", None) or ()):
        caveat += (
            " Its leaves are labelled to keep the limits on rates, if need be by picking none."
        )
    if Purpose.of(model.meta).treatment:
        caveat += f" {ASSUMPTION}"
    baselines = list(_for_everybody(estimate.always, {})) or _training_guess(model)
    return Comparison(
        f"{title}: {counted(estimate.rows, 'row')}",
        caveat,
        [(heading, estimate.tree), ("CART", estimate.cart), *baselines],
    )


def _for_everybody(
    values: Mapping[Any, float], intervals: Mapping[str, Any]
) -> Iterator[tuple[str, Any]]:
    """Give a column for each arm of a policy, as if every row got that arm."""
    for arm, value in values.items():
        own = {"value": ends} if (ends := intervals.get(f"always {arm}")) else {}
        yield f"{arm_text(arm)} for everybody", SimpleNamespace(value=value, intervals=own)


def _of_a_sample(sample: Sample) -> Comparison:
    found: Any = sample.evaluation
    caveat = {
        "held-out rows": "The ranges are 95% intervals.",
        "training rows": "The model was fitted to these rows, so expect less of it on new ones.",
        "given rows": "The ranges are 95% intervals. They hold only if the model has not seen "
        "these rows, which this report cannot tell.",
    }[sample.role]
    caveat += "".join(f" Warning: {warning}." for warning in found.warnings)
    if sample.weight_column is not None:
        caveat += f" The rows are weighted by {plain(sample.weight_column)}."
    elif sample.is_training and has_recorded_weights(sample.model):
        caveat += " The fit weighted its rows, and these figures do not."
    if found.assumes:
        caveat += f" {found.assumes}"
        baselines = list(_for_everybody(found.always, found.intervals))
    else:
        guess = sample.guess
        baselines = [(_always(guess.label), guess.figures.model_copy(update={"intervals": {}}))]
    title = f"{sample.role.capitalize()}: {found.rows:,} of {sample.name}"
    return Comparison(title, caveat, [("The model", found), *baselines])


def _training_guess(model: Model) -> Iterator[tuple[str, Any]]:
    """What the commonest label or the mean would score, from the rows that the leaves record."""
    if (leaf := single_leaf(model)) is None or Purpose.of(model.meta).loss:
        return
    if leaf.counts is not None and has_recorded_weights(model):
        return  # the counts are of rows, and the estimate beside them is weighted
    figures: dict[str, Any] = {"r2": 0.0}
    if leaf.counts is not None:
        shares = leaf.output().scores or ()
        brier = (1 - sum(share**2 for share in shares)) / (2 if len(shares) == 2 else 1)
        figures = {"accuracy": max(shares), "auc": 0.5, "brier": brier}
        if len(model.classes) == 2:
            named = Purpose.of(model.meta).positive
            picked = float(leaf.label == (max(model.classes) if named is None else named))
            figures |= {"sensitivity": picked, "specificity": 1 - picked, "share": picked}
    yield _always(leaf.label), Evaluation.model_construct(**figures)


def _always(label: Any) -> str:
    return f"Always {number(label) if isinstance(label, float) else plain(label)}"
