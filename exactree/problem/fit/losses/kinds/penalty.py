"""A penalty of any precision as a small fraction that ranks trees in the same way."""

from fractions import Fraction


def equivalent_fraction(value: Fraction, most: int) -> Fraction:
    """The simplest fraction that compares with every a/b, b ≤ `most`, as `value` does.

    Two trees change places only where the penalty equals Δerrors / Δleaves. So among trees
    whose leaves differ by at most `most`, the result ranks as `value` does, ties included.
    Its denominator is at most 2 × `most`.
    """
    if value.denominator <= most:
        return value
    # Descend the Stern–Brocot tree by whole runs, until the next mediant is too fine.
    older, newer = (0, 1), (1, 0)
    numerator, denominator = value.as_integer_ratio()
    while True:
        run, remainder = divmod(numerator, denominator)
        if older[1] + run * newer[1] > most:
            run = (most - older[1]) // newer[1] + 1
            return Fraction(older[0] + run * newer[0], older[1] + run * newer[1])
        older, newer = newer, (older[0] + run * newer[0], older[1] + run * newer[1])
        numerator, denominator = denominator, remainder
