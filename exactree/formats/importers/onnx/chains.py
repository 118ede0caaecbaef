"""Chains of tests for equality, which ONNX Runtime merges into one test of membership.

It merges two links if their true subtrees look alike. In judging that, it overlooks where gaps go
and all but the first weight of a leaf. Where that would show, a file means one thing by the
standard and another there, so it is refused.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from exactree.model.errors import InputError
from exactree.polling import poll

_EQUALITIES = ("BRANCH_EQ", "BRANCH_MEMBER")


class Branch(NamedTuple):
    mode: str
    feature: int
    value: Any  # a number, or the members of a set
    if_true: int
    if_false: int
    missing_true: int


def require_safe_merges(
    nodes: Mapping[int, Branch], weights: Mapping[int, dict[int, float]]
) -> None:
    """`weights` has, for each leaf of the tree, what it adds to each output."""
    for at, link in nodes.items():
        if link.mode not in _EQUALITIES:
            continue
        onward = nodes[link.if_false]
        if onward.mode in _EQUALITIES and onward.feature == link.feature:
            look_alike, are_alike = _compared(nodes, weights, link.if_true, onward.if_true)
            loses_gaps = onward.missing_true and not link.missing_true
            if look_alike and (loses_gaps or not are_alike):
                cause = "ONNX Runtime merges it with the next test for equality, which differs"
                raise InputError(cause, f"node {at}")


def _compared(
    nodes: Mapping[int, Branch], weights: Mapping[int, dict[int, float]], first: int, second: int
) -> tuple[bool, bool]:
    """Whether two subtrees look alike to ONNX Runtime, and whether they are."""
    poll()
    are_alike, pairs, met = True, [(first, second)], set()
    while pairs:
        left, right = pair = pairs.pop()
        if left == right or pair in met:
            continue
        met.add(pair)
        one, other = nodes[left], nodes[right]
        if one.mode == other.mode == "LEAF":
            if [*weights[left].values()][:1] != [*weights[right].values()][:1]:
                return False, False
            are_alike &= weights[left] == weights[right]
        elif one[:3] == other[:3]:
            are_alike &= one.missing_true == other.missing_true
            pairs += [(one.if_true, other.if_true), (one.if_false, other.if_false)]
        else:
            return False, False
    return True, are_alike
