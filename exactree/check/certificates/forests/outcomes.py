"""The ways to an outcome. Every point that has it reaches all the goals of some way."""

import math
from collections.abc import Iterator
from fractions import Fraction

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.forests.totals import Form, Goal, Totals
from exactree.model.forest import Forest, require_outputs

_LINK_ROUNDING = 2.0**-42  # more than a link's probability, or a logarithm here, can err


def ways_to_another_label(totals: Totals, own: int) -> list[list[Goal]]:
    others = (label for label in range(len(totals.model.classes)) if label != own)
    return [[totals.beats(other, own)] for other in others]


def ways_to_get(totals: Totals, label: int, cutoff: float | None) -> list[list[Goal]]:
    """Give the one way to a label: by the model's decision, or from a probability on."""
    goals = list(totals.wins(label) if cutoff is None else _past_a_cutoff(totals, label, cutoff))
    # A way with no goal is settled leaf by leaf, so the cases must know the trees.
    return [goals or [totals.at_least({}, 0, False)]]


def _past_a_cutoff(totals: Totals, label: int, cutoff: float) -> Iterator[Goal]:
    model, labels = totals.model, len(totals.model.classes)
    require_outputs(model)
    if not isinstance(model, Forest):
        yield totals.at_least({label: 1}, Fraction(cutoff), False)
        return
    link, least = model.to_probabilities, cutoff - _LINK_ROUNDING

    def at_least(form: Form, number: float) -> Goal:
        number -= _LINK_ROUNDING * (abs(number) + 1)
        need = Fraction(number) * totals.divisor / Fraction(link.scale)
        return totals.at_least(form, need - totals.error(form), False)

    if link.kind == "step":
        yield from totals.wins(label)
        return
    if least <= 0:
        return
    others = [other for other in range(labels) if other != label]
    log_odds = math.log(least) - math.log1p(-least)
    # Of two labels, `logistic` and `identity` read the second total, and give the first the rest.
    is_the_rest = (labels, label) == (2, 0)
    form: Form = {1: -1} if is_the_rest else {label: 1}
    if link.kind == "softmax":
        # The total must lead the others' log-sum-exp by the log-odds. That is at least each of
        # them, and at least their mean plus the logarithm of their number.
        yield from (at_least({label: 1, other: -1}, log_odds) for other in others)
        if len(others) > 1:
            mean: Form = dict.fromkeys(others, Fraction(-1, len(others)))
            yield at_least({label: 1} | mean, log_odds + math.log(len(others)))
    elif link.kind == "share" and min(table.min() for table in totals.tables) >= 0:
        yield at_least({at: int(at == label) - Fraction(least) for at in range(labels)}, 0)
    elif link.kind == "logistic":
        yield at_least(form, log_odds)
    elif link.kind == "identity":
        yield at_least(form, least - 1 if is_the_rest else least)
    else:
        raise Rejected("this model's scores are not probabilities")
