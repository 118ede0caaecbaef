"""The numbers that a certificate claims, and the two ways in which checking them can end."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

Cost = int | float  # an integer, or infinity
Bound = Fraction | float  # a float only for infinity
INFINITE = math.inf
MOST_SUBSET_VALUES = 14


class Rejected(Exception):
    """The certificate does not show what it claims."""


class Shown(NamedTuple):
    """What a certificate shows besides its bound."""

    value: Fraction | int | str | None  # of its tree, or else its answer
    tolerance: Fraction = Fraction()  # the gap up to which its tree is optimal
    relaxed: tuple[str, ...] = ()  # the rules that the tree obeys, and the bound leaves out


def exact(text: str) -> Bound:
    if text != "infinity" and not re.fullmatch(r"-?[0-9]+(/[0-9]+)?", text):
        raise Rejected("a number is written as p or p/q")
    return INFINITE if text == "infinity" else Fraction(text)


def require_reached(reaches_the_bound: bool) -> None:
    if not reaches_the_bound:
        raise Rejected("the steps hold, but do not reach the stated lower bound")
