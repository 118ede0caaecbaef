"""The report's figures: measures beside their baselines, calibration, and groups."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from exactree.evaluation import measures
from exactree.evaluation.results import Evaluation
from exactree.model.forest import Model
from exactree.model.outline import plain
from exactree.problem.fit.results import Estimate
from exactree.reporting.samples import Sample, single_leaf
from exactree.reporting.words import counted, number, percent

MEASURES = {
    "accuracy": ("Accuracy", "the share of rows predicted rightly"),
    "balanced_accuracy": ("Balanced accuracy", "the mean of that over the labels"),
    "auc": ("AUC", "how well it ranks rows; 0.5 is chance"),
    "brier": ("Brier score", "the error of its probabilities; lower is better"),
    "r2": ("R²", "the share of the variance explained"),
    "mae": ("Mean error", "in the target's units; lower is better"),
}


class Comparison(NamedTuple):
    """A table that sets the measures of some models side by side.

    `columns` are headings, each with something that has the measures as attributes.
    """

    title: str
    caveat: str
    columns: list[tuple[str, Any]]

    @property
    def measures(self) -> list[str]:
        return [name for name in MEASURES if getattr(self.columns[0][1], name, None) is not None]


class Calibration(NamedTuple):
    """How well the probabilities match what happened.

    Each of `bins` has its rows, their mean probability, and their share with its interval.
    """

    rows: str
    bins: list[tuple[int, float, measures.Measured]]
    is_training: bool = False


def figure(figures: Any, name: str) -> tuple[str, str]:
    """A measure and its interval, as text. Either may be empty."""
    write: Any = percent if "accuracy" in name else number if name == "mae" else "{:.3f}".format
    value, ends = getattr(figures, name, None), getattr(figures, "intervals", {}).get(name, ())
    return "" if value is None else write(value), " to ".join(map(write, ends))


def comparisons(
    model: Model, estimate: Estimate | None, samples: Sequence[Sample]
) -> Iterator[Comparison]:
    """Give the report's tables of measures. Those on unseen rows come first."""
    measured = [sample for sample in samples if isinstance(sample.evaluation, Evaluation)]
    yield from (_of_a_sample(sample) for sample in measured if sample.role == "held-out rows")
    if estimate is not None:
        yield Comparison(
            f"Held out in {estimate.folds} folds: {counted(estimate.rows, 'row')}",
            "The fit held out each fold in turn, and predicted it with a tree made in the same way "
            "from the others. The same folds chose the tree's size, so the figures are a little "
            "optimistic. CART is the usual greedy tree, with as many leaves and none of the rules.",
            [("Such a tree", estimate.tree), ("CART", estimate.cart), *_training_guess(model)],
        )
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


def _of_a_sample(sample: Sample) -> Comparison:
    found: Any = sample.evaluation
    caveat = {
        "held-out rows": "The ranges are 95% intervals.",
        "training rows": "The model was fitted to these rows, so expect less of it on new ones.",
        "given rows": "The ranges are 95% intervals. They hold only if the model has not seen "
        "these rows, which this report cannot tell.",
    }[sample.role]
    caveat += "".join(f" Warning: {warning}." for warning in found.warnings)
    guess = sample.guess
    return Comparison(
        f"{sample.role.capitalize()}: {found.rows:,} of {sample.name}",
        caveat,
        [
            ("The model", found),
            (_always(guess.label), guess.figures.model_copy(update={"intervals": {}})),
        ],
    )


def _training_guess(model: Model) -> Iterator[tuple[str, Any]]:
    """What the commonest label or the mean would score, from the rows that the leaves record."""
    if (leaf := single_leaf(model)) is None:
        return
    figures: dict[str, Any] = {"r2": 0.0}
    if leaf.counts is not None:
        shares = leaf.output().scores or ()
        brier = (1 - sum(share**2 for share in shares)) / (2 if len(shares) == 2 else 1)
        figures = {"accuracy": max(shares), "auc": 0.5, "brier": brier}
    yield _always(leaf.label), Evaluation.model_construct(**figures)


def _always(label: Any) -> str:
    return f"Always {number(label) if isinstance(label, float) else plain(label)}"
