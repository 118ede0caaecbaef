"""Threads that share cells end with what one thread would, taking their steps in turn."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from exactree.solver.kernels.numba_ext.atomics import (
    prefetch,
    shared_add,
    shared_claim,
    shared_max,
    shared_min,
)
from exactree.solver.kernels.numba_ext.jit import lowest_bit, popcount, shared_read


@numba.njit(nogil=True)
def contend(cells, slots, values, tickets):
    won = 0
    for at, value in enumerate(values):
        tickets[at] = shared_add(cells, 0, 1)
        shared_max(cells, 1, value)
        shared_min(cells, 2, value)
        prefetch(slots, at)
        won += shared_claim(slots, at, value | 1)
        won -= shared_read(slots, at) == 0  # it never is, after a claim
    return won


def test_no_update_is_lost_and_each_slot_is_claimed_once():
    values = np.random.default_rng(0).integers(-(2**62), 2**62, (4, 300_000))
    cells, slots, tickets = np.zeros(3, np.int64), np.zeros_like(values[0]), np.empty_like(values)
    with ThreadPoolExecutor(4) as pool:
        won = list(pool.map(lambda at: contend(cells, slots, values[at], tickets[at]), range(4)))
    assert cells.tolist() == [values.size, values.max(), values.min()]
    assert np.array_equal(np.sort(tickets, axis=None), np.arange(values.size))
    assert sum(won) == len(slots)
    assert (slots == values | 1).any(axis=0).all()


def test_bits_are_counted_and_found_as_python_does():
    both = numba.njit(lambda word: (popcount(word), lowest_bit(word)))
    for word in (1, 6, 2**63, 2**64 - 1, 0xF0F0 << 40):
        assert both(np.uint64(word)) == (word.bit_count(), (word & -word).bit_length() - 1)
