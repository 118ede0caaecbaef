"""Functions on which TopDown's tree doubles with each level, while the smallest grows by a step.

At each level a few control features pass the decision to the level below, or else to a feature y.
That y is more influential than any control, so TopDown asks it first, and then needs the level
below on both sides of it. Each function gives a tree in the short notation, and its features.
"""

from itertools import product


def doubling(levels: int) -> tuple[str, list[str]]:
    """y if a or b, and else the level below."""
    text, names = "z(1,0)", ["z"]
    for level in range(1, levels + 1):
        a, b, y = (f"{letter}{level}" for letter in "aby")
        text, names = f"{a}({y}(1,0),{b}({y}(1,0),{text}))", [a, b, y, *names]
    return text, names


def monotone_doubling(levels: int) -> tuple[str, list[str]]:
    """The level below where the four controls are 0011; 1 above that, 0 below it, and else y."""
    text, names, pivot = "z(1,0)", ["z"], (0, 0, 1, 1)
    for level in range(1, levels + 1):
        *controls, y = (f"{letter}{level}" for letter in "abcdy")
        branches = []
        for point in product((1, 0), repeat=4):
            above = all(ours >= theirs for ours, theirs in zip(point, pivot, strict=True))
            below = all(ours <= theirs for ours, theirs in zip(point, pivot, strict=True))
            branches.append(
                text if above and below else "1" if above else "0" if below else f"{y}(1,0)"
            )
        for name in reversed(controls):
            pairs = zip(branches[::2], branches[1::2], strict=True)
            branches = [high if high == low else f"{name}({high},{low})" for high, low in pairs]
        text, names = branches[0], [*controls, y, *names]
    return text, names
