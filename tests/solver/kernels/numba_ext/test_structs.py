"""A kernel on a struct does what the same function does on plain Python objects."""

from types import SimpleNamespace

import numba
import numpy as np
import pytest

from exactree.solver.kernels.numba_ext.structs import Struct, address_of, call


def shift(outer, amount):
    outer.calls += 1
    outer.inner.cube[1, 2, 3] += amount
    outer.row[-1] = outer.inner.cube[1].sum() + outer.inner.cube.shape[1]
    return len(outer.row) + outer.calls


def count(outer, amount):
    outer.calls += amount
    return outer.calls * len(outer.row)


def made_of(kind):
    inner = kind(cube=np.arange(24, dtype=np.int32).reshape(2, 3, 4))
    return kind(calls=5, inner=inner, row=np.zeros(2))


def test_kernels_read_and_write_fields_also_after_python_replaces_an_array():
    struct, twin, compiled = made_of(Struct), made_of(SimpleNamespace), numba.njit(shift)
    for length in (2, 9):
        struct.row, twin.row = np.zeros(length), np.zeros(length)
        assert compiled(struct, -7) == shift(twin, -7)
        assert (struct.calls, struct.row.tolist()) == (twin.calls, twin.row.tolist())
        assert np.array_equal(struct.inner.cube, twin.inner.cube)


def test_a_call_through_an_address_reaches_the_function(monkeypatch):
    monkeypatch.setattr(
        "exactree.solver.kernels.numba_ext.structs.KernelCache",
        lambda _: numba.core.caching.NullCache(),
    )
    struct, twin = made_of(Struct), made_of(SimpleNamespace)
    caller = numba.njit(lambda function, address: call(function, address, 4))
    assert caller(address_of(count, struct), struct.address) == count(twin, 4)
    assert struct.calls == twin.calls


@pytest.mark.parametrize("row", [np.zeros(2, np.int64), np.zeros((2, 2)), np.zeros(4)[::2], 3])
def test_a_field_keeps_the_layout_that_kernels_were_compiled_for(row):
    with pytest.raises(TypeError):
        made_of(Struct).row = row
