"""What `fit` and the verbs that choose its penalty answer."""

import math
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from exactree.model.errors import InternalError
from exactree.model.feature import Value
from exactree.problem.fit.losses import LOSSES
from exactree.problem.results import Bin, Certificate, Facts, FallsShort, Result, Status, TreeField
from exactree.statements.measures import is_about_rates
from exactree.statements.statement import wrapped
from exactree.statements.words import leaves

LOSS_WORDS = {kind.name: kind.title for kind in LOSSES}


_SCORE_WORDS = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
    "share": "share picked",
    "value": "mean outcome",
    "concordance": "concordance",
    "deviance": "mean deviance",
    "r2": "R²",
    "mae": "mean error",
}
_FIRST_TERMS = {"errors": "mean cost", "cost_columns": "mean cost"}
_IN_OWN_UNITS = ("value", "deviance", "mae")
_OF_RATES = ("sensitivity", "specificity", "precision", "share")


class Scores(Facts):
    """Measures on held-out rows, as `evaluate` defines them. Those that do not apply are null."""

    leaves: float
    loss: float = Field(description="The objective's first term, against the real targets.")
    accuracy: float | None = None
    auc: float | None = None
    brier: float | None = None
    r2: float | None = None
    mae: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    precision: float | None = None
    npv: float | None = None
    share: float | None = None
    deviance: float | None = None
    concordance: float | None = None
    value: float | None = None
    intervals: dict[str, tuple[float, float]] = Field({}, description="At 95%, by measure.")

    def __getitem__(self, name: str) -> float | None:
        return self.model_dump()[name]

    def __str__(self) -> str:
        return self.in_words(of_rates=False)

    def in_words(self, of_rates: bool) -> str:
        """List the measures that suit the job: the rates of a label, or else the others."""
        names = [name for name in _SCORE_WORDS if self[name] is not None]
        if self.value is None:
            names = [name for name in names if (name in _OF_RATES) == of_rates]
        return ", ".join(
            f"{_SCORE_WORDS[name]} {self[name]:{'.5g' if name in _IN_OWN_UNITS else '.3f'}}"
            for name in names
        )


class Size(Facts):
    """How trees with at most so many leaves do on held-out rows, by one measure."""

    leaves: int
    tree: float | None = Field(description="Null if so small a tree would break a rule.")
    cart: float | None


class Sizes(Facts):
    """Quality against size: the best smaller trees of the folds' trees' tests, beside CART."""

    measure: str = Field(description="The name of the measure, as in `Scores`.")
    each: list[Size]
    teacher: float | None = Field(description="The teacher's own figure, if there is one.")


class Price(Facts):
    """The fit beside one that has none of its rules, and may test any column."""

    with_rules: Scores
    without_rules: Scores | None = Field(description="Null if a limit came first.")
    is_held_out: bool = Field(description="If not, both are measured on their training rows.")


class Estimate(Facts):
    """How the automatic fit does on rows that it has not seen, by cross-validation."""

    tree: Scores
    cart: Scores = Field(
        description="CART with as many leaves, and no rule but the limits on rates."
    )
    folds: int = Field(description="It is 1 where the tree itself was measured on rows set aside.")
    rows: int = Field(description="How many were held out in all.")
    calibration: list[Bin] | None = Field(None, description="Of the label `positive`, on those.")
    always: dict[Value, float] = Field(
        {}, description="Of a policy: the value of giving one label to everybody, for each label."
    )
    curve: list[tuple[float, float]] | None = Field(
        None,
        repr=False,
        description="Specificity and sensitivity, as a cutoff on the scores falls.",
    )
    sizes: Sizes | None = Field(None, repr=False)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


class FitResult(Result):
    status: Status
    tree: TreeField | None
    objective: float | None = Field(description="loss + penalty × leaves.")
    lower_bound: float | None = Field(
        description="No tree has a smaller objective. Null when no tree meets the options."
    )
    errors: int | float | None = Field(
        description="The loss before it is divided: the weighted errors, squares or costs."
    )
    leaves: int | None
    depth: int | None
    penalty: float | None = Field(description="Null if a limit came before it was chosen.")
    certificate: Certificate = None
    uncertified: FallsShort = None
    bins: int | None = Field(
        description="If not null, the status and the bound hold for that many bins only."
    )
    loss: str = Field("errors", description="The objective's first term.")
    teacher: Literal["ensemble", "none"] = Field(
        "none", description="With ensemble, the loss is against a teacher's predictions."
    )
    tests: int | None = Field(None, description="Of an automatic fit: how many were shortlisted.")
    covers: str | None = Field(None, description="Which tests were tried, if not all of them.")
    skipped: int = Field(0, description="How many rows were left out for having no target.")
    unrestricted_objective: float | None = Field(
        None, description="The best objective found without the rules on the whole tree."
    )
    unrestricted_bound: float | None = Field(
        None, description="Even without those rules, no tree has a smaller objective."
    )
    price: Price | None = Field(None, repr=False, description="Of rules on the whole tree, if any.")
    chosen: dict[str, Any] | None = Field(
        None, repr=False, description="Of an automatic fit: the options of the problem it solved."
    )
    estimate: Estimate | None = Field(None, description="Of an automatic fit, if rows sufficed.")
    notes: tuple[str, ...] = Field((), description="What the automatic fit decided, and why.")
    warnings: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.tree is None or self.objective is None or self.lower_bound is None:
            sound = self.tree is None and self.status in ("infeasible", "unknown")
        elif self.status == "optimal":
            sound = self.objective == self.lower_bound
        else:
            sound = self.status == "feasible" and self.objective >= self.lower_bound
        if not sound:
            raise InternalError(f"{self.status} at {self.objective} with bound {self.lower_bound}")
        return self

    def __str__(self) -> str:
        status = _qualified(self.status, self.bins)
        if self.tree is None:
            said = "no tree meets the options" if self.status == "infeasible" else "no tree yet"
            first = f"{status}: {said} {self._run_summary()} {self.uncertified or ''}".rstrip()
            return "\n".join([first, *(wrapped(note) for note in self.notes)])
        is_counted = self.loss in ("errors", "squared_error") and self.teacher == "none"
        first = "errors" if is_counted else _FIRST_TERMS.get(self.loss, self.loss)
        value = self.errors if is_counted else self._first_term
        facts = f"objective {self.objective:.6g}, leaves {self.leaves}, {first} "
        facts += f"{value:.10g}" if is_counted else f"{value:.6g}"
        if self.tree.purpose.treatment:
            # Its objective is an outcome with the sign turned, which would read as a loss.
            facts = f"a policy with {leaves(self.tree.leaves)}"
        elif self.status == "feasible":
            facts += f", lower bound {self.lower_bound:.6g}"
        summary = f"{status}: {facts} {self._run_summary()}"
        return "\n".join([summary, *self._in_words(), str(self.tree)])

    def _in_words(self) -> Iterator[str]:
        """Whoever gave a penalty stated the problem, and is told only what they do not know."""
        performance, proof = self.statements()
        if self.chosen is not None:
            yield wrapped(" ".join([performance.headline, *performance.details]))
            yield from map(wrapped, (*self._beside_cart(), *performance.notes))
            yield str(proof)
            return
        sentences = [*proof.notes, *performance.details]
        sentences += proof.details[bool(self.stopped_by) :] if self._needs_a_meaning else ()
        if self.covers:
            sentences.append(f"The tests that were tried are {self.covers}.")
        if self.objective is not None and self.unrestricted_bound is not None:
            sentences.append(self._price(self.objective, self.unrestricted_bound))
        yield from map(wrapped, sentences)

    @property
    def _needs_a_meaning(self) -> bool:
        return self.teacher == "ensemble" or bool(self.tree and self.tree.purpose.treatment)

    def _beside_cart(self) -> Iterator[str]:
        if (estimate := self.estimate) is None or self.tree is None:
            return
        of_rates = estimate.tree.sensitivity is not None and is_about_rates(self.tree, self.chosen)
        ours, theirs = (each.in_words(of_rates) for each in (estimate.tree, estimate.cart))
        if self.loss == "cost_columns" and not self.tree.purpose.treatment:
            ours, theirs = (each.replace("mean outcome", "mean cost") for each in (ours, theirs))
        if not {"at_least", "at_most"}.isdisjoint(self.chosen or ()):
            theirs += ", with its leaves labelled to keep the same limits"
        yield f"On unseen rows: {ours}. CART with as many leaves: {theirs}."

    @property
    def _first_term(self) -> float:
        return (self.objective or 0) - (self.penalty or 0) * (self.leaves or 0)

    def _price(self, objective: float, bound: float) -> str:
        best = bound if self.unrestricted_objective is None else self.unrestricted_objective
        proven = (self.uncertified or self).lower_bound or 0
        least, most = max(proven - best, 0), objective - bound
        price = f"{most:.4g}" if least >= most - 1e-12 else f"between {least:.4g} and {most:.4g}"
        return (
            f"The rules cost {price} of the objective: without them the best found is {best:.6g}."
        )


class PathStep(Facts):
    """The best tree for every penalty from `min_penalty` to `max_penalty`."""

    min_penalty: float
    max_penalty: float
    tree: TreeField
    errors: int | float
    leaves: int
    depth: int
    proven: bool = Field(description="Whether it is proven optimal on the whole of that range.")


class FitPathResult(Result):
    status: Status
    steps: list[PathStep] = Field(description="From the largest penalty to the smallest.")
    bins: int | None = Field(description="If not null, the proofs hold for that many bins only.")

    def __str__(self) -> str:
        lines = [f"{_qualified(self.status, self.bins)} {self._run_summary()}"]
        lines += [
            f"penalty {step.max_penalty:.6g} to {step.min_penalty:.6g}: leaves {step.leaves}, "
            f"errors {step.errors:.10g}{'' if step.proven else ', not proven'}"
            for step in self.steps
        ]
        return "\n".join(lines)


class HeldOut(Facts):
    """How one penalty did on the rows that were held out."""

    penalty: float
    loss: float | None = Field(None, description="The objective's first term, which ranks them.")
    cart_loss: float | None = None
    accuracy: float = Field(
        description="The weighted share of right labels; for regression, 1 - the loss, such as R²."
    )
    cart_accuracy: float = Field(description="The same for CART with at most as many leaves.")
    leaves: float = Field(description="The mean over the folds.")
    proven_folds: int = Field(description="In how many folds the tree was proven optimal.")


class FitCVResult(FitResult):
    """The fit on all rows at the penalty that did best."""

    accuracy: float | None = Field(description="Held out. Null if no fold was finished.")
    cart_accuracy: float | None
    folds: int = Field(description="How many were finished.")
    held_out: list[HeldOut]

    def __str__(self) -> str:
        lines = []
        for row in self.held_out:
            name, ours, theirs = "accuracy", row.accuracy, row.cart_accuracy
            if row.loss is not None and row.cart_loss is not None:
                is_plain = self.loss == "errors" and math.isclose(row.loss + row.accuracy, 1)
                if not is_plain:
                    name, ours, theirs = LOSS_WORDS[self.loss], row.loss, row.cart_loss
            lines.append(
                f"{'*' if row.penalty == self.penalty else ' '} penalty {row.penalty:g}: held-out "
                f"{name} {ours:.4f}, CART's {theirs:.4f}, leaves {row.leaves:.1f}, "
                f"proven in {row.proven_folds} of {self.folds} folds"
            )
        return "\n".join([*lines, super().__str__()])


def _qualified(status: Status, bins: int | None) -> str:
    return status if bins is None else f"{status} for {bins} bins"
