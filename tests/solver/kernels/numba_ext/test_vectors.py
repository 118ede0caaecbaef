"""Each vector operation beside NumPy, its naive twin."""

import numba
import numpy as np
import pytest

from exactree.solver.kernels.numba_ext.vectors import (
    LANES,
    bytes_of,
    choose,
    count_bits,
    greatest,
    greatest_real,
    larger,
    least,
    load,
    log,
    smaller,
    splat,
    store,
    widen,
)

RANDOM = np.random.default_rng(0)


def mask_of(truths):
    return sum(int(truth) << lane for lane, truth in enumerate(truths))


@numba.njit
def arithmetic(first, second, at, mask, out):
    a, b = load(first, at), load(second, 0)
    results = (
        a + b,
        a - b,
        a * b,
        3 - a,
        larger(a, b),
        smaller(a, 2),
        choose(mask, a, b),
        splat(7, a),
    )
    for row, result in enumerate(results):
        store(out[row], 1, result)
    return a < b, a >= b


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32, np.float64])
def test_arithmetic_choice_and_comparison_go_lane_by_lane(dtype):
    for at in range(5):
        first, b = (
            RANDOM.integers(-9, 9, 2 * LANES).astype(dtype),
            RANDOM.integers(-9, 9, LANES).astype(dtype),
        )
        a, chosen, out = (
            first[at : at + LANES],
            RANDOM.random(LANES) < 0.5,
            np.zeros((8, LANES + 2), dtype),
        )
        masks = arithmetic(first, b, at, mask_of(chosen) | 1 << LANES, out)
        twins = [
            a + b,
            a - b,
            a * b,
            3 - a,
            np.maximum(a, b),
            np.minimum(a, 2),
            np.where(chosen, a, b),
            a * 0 + 7,
        ]
        assert np.array_equal(out, np.pad(twins, ((0, 0), (1, 1))))
        assert masks == (mask_of(a < b), mask_of(a >= b))


@numba.njit
def bitwise(numbers, bits, out, wide, real):
    a = load(numbers, 0)
    for row, result in enumerate((a & 0xF0F, a | 5, a << 3, a >> 3, count_bits(a), bytes_of(bits))):
        store(out[row], 0, result)
    store(wide, 0, widen(a, wide))
    store(real, 0, widen(a, real) / 8)
    return greatest(a), least(a)


def test_bits_reductions_and_conversions_keep_to_their_signs():
    for _ in range(5):
        a, bits = (
            RANDOM.integers(-(2**31), 2**31, LANES, np.int32),
            RANDOM.integers(-(2**63), 2**63),
        )
        out, wide, real = np.empty((6, LANES), np.int32), np.empty(LANES, np.int64), np.empty(LANES)
        assert bitwise(a, bits, out, wide, real) == (a.max(), a.min())
        unsigned = a.view(np.uint32)
        assert np.array_equal(
            out[:5], [a & 0xF0F, a | 5, a << 3, unsigned >> 3, np.bitwise_count(unsigned)]
        )
        assert out[5].view(np.uint8).tolist() == [int(bits) >> at & 1 for at in range(64)]
        assert np.array_equal([wide, real], [a, a / 8])


@numba.njit
def logs_and_greatest(values, out):
    store(out, 0, log(load(values, 0)))
    return greatest_real(load(values, 0))


def test_the_log_and_the_greatest_of_reals_are_numpys():
    for scale in (1, 1e3, 2e9):
        values, out = RANDOM.uniform(1, 1 + scale, LANES).astype(np.float32), np.empty(LANES, "f")
        assert logs_and_greatest(values, out) == values.max()
        assert out == pytest.approx(np.log(values.astype(float)), rel=3e-7, abs=2e-7)
