from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from exactree.problem.fit.losses.kinds.penalty import equivalent_fraction


@given(st.floats(0, 5) | st.fractions(0, 5, max_denominator=40), st.integers(1, 12))
def test_the_small_fraction_ranks_trees_as_the_penalty_does(penalty, most):
    value = Fraction(penalty)
    small = equivalent_fraction(value, most)
    assert small.denominator <= 2 * most
    for leaves in range(1, most + 1):
        for errors in range(5 * leaves + 2):
            tie = Fraction(errors, leaves)
            assert (small < tie, small == tie) == (value < tie, value == tie)
