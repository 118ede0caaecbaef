"""The outcome that people want, as goals for the search and as a test of a model's totals."""

import math

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError, placed
from exactree.model.forest import Forest, Model, require_outputs
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.query import Goal
from exactree.problem.forests.sums import Form, Sums

Totals = NDArray[np.floating]

# A link's probability lies nearer than this to the exact one, and so do our own logarithms.
_LINK_ROUNDING = 2.0**-44
# A plane that cuts a point off by less than this, in log-odds, is not worth a new layout.
_LEAST_CUT = 1e-6


class Target:
    """The label at `wanted`, by the model's own decision or from the probability `cutoff` on.

    Every point that gets it reaches `goals`, but one that reaches them may fail `is_met`.
    """

    def __init__(self, model: Model, cells: Cells, wanted: int, cutoff: float | None) -> None:
        self._model, self.wanted, self._cutoff = model, wanted, cutoff
        if cutoff is not None:
            with placed("cutoff"):
                require_outputs(model)
        self.sums = Sums(model, cells, cells.within, of_labels=cutoff is None)
        self._link = model.to_probabilities if isinstance(model, Forest) else None

    def is_met(self, totals: Totals) -> bool:
        """The totals are those of `sums`, already divided."""
        if self._cutoff is None:
            return int(totals.argmax()) == self.wanted
        chances = totals if self._link is None else self._link(totals[None])[0]
        return bool(chances[self.wanted] >= self._cutoff)

    def goals(self) -> list[Goal]:
        sums, wanted, link = self.sums, self.wanted, self._link
        if self._cutoff is None or (link is not None and link.kind == "step"):
            return sums.wins(wanted)
        if link is None:
            return [sums.at_least(sums.form(wanted), self._cutoff)]
        if (least := self._cutoff - _LINK_ROUNDING) <= 0:
            return []
        labels = len(sums.labels)
        if link.kind == "softmax":
            rivals = [sums.form(at) for at in range(labels) if at != wanted]
            mixes = [*rivals, np.mean(rivals, axis=0)] if labels > 2 else rivals
            return [self.plane(mix) for mix in mixes]
        if link.kind == "share" and min(table.min() for table in sums.tables) >= 0:
            return [self._at_least(sums.form(wanted) - least, 0)]
        # Of two labels, these links read the second total, and give the first label the rest.
        is_rest = (labels, wanted) == (2, 0)
        form = -sums.form(1) if is_rest else sums.form(wanted)
        if link.kind == "logistic":
            return [self._at_least(form, _log_odds(least))]
        if link.kind == "identity":
            return [self._at_least(form, least - 1 if is_rest else least)]
        raise InputError("this model's scores are not probabilities", "cutoff")

    def plane(self, mix: Form) -> Goal:
        """Give a goal that a softmax's cutoff implies, for shares `mix` of the other labels.

        The wanted total must pass the log-sum-exp of the others by the cutoff's log-odds. That
        log-sum-exp is at least any mix of those totals plus the mix's entropy (Gibbs' inequality).
        """
        return self._at_least(self.sums.form(self.wanted) - mix, self._least_lead(mix))

    def mix_against(self, totals: Totals) -> Form | None:
        """Give the mix whose plane cuts off these totals, if the link is curved and one does."""
        if self._cutoff is None or self._link is None or self._link.kind != "softmax":
            return None
        if len(totals) == 2 or self._cutoff <= _LINK_ROUNDING:
            return None
        scaled = totals.astype(np.float64) * self._link.scale
        others = np.where(np.arange(len(scaled)) == self.wanted, -np.inf, scaled)
        mix = np.exp(others - others.max())
        mix /= mix.sum()
        lead = scaled[self.wanted] - mix @ scaled
        return mix if lead < self._least_lead(mix) - _LEAST_CUT else None

    def _least_lead(self, mix: Form) -> float:
        assert self._cutoff is not None
        entropy = -math.fsum(share * math.log(share) for share in mix.tolist() if share > 0)
        return _log_odds(self._cutoff - _LINK_ROUNDING) + entropy

    def _at_least(self, form: Form, least: float) -> Goal:
        """Reached wherever the form of the totals, divided and scaled, is at least `least`."""
        assert self._link is not None
        per_unit = self.sums.divisor / self._link.scale
        slack = len(form) * self.sums.own_error(form) + _LINK_ROUNDING * (abs(least) + 1) * per_unit
        return self.sums.at_least(form, least * per_unit, slack=slack)


def _log_odds(probability: float) -> float:
    return math.log(probability) - math.log1p(-probability)
