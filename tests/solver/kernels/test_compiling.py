"""A run waits for the compiler off its clock, and a machine takes the best code that it can run."""

import time
from types import SimpleNamespace

import pytest

from exactree.problem.options import Options
from exactree.solver import kernels
from exactree.solver.kernels.numba_ext.targets import TARGETS, Target, own_target
from exactree.solver.runtime.run import Run


def test_compiling_is_told_and_takes_none_of_the_limit(monkeypatch, caplog):
    now, looks = [0.0], iter([False] * 5)
    child = SimpleNamespace(process=SimpleNamespace(poll=lambda: None), end=lambda: None)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda _: now.append(now.pop() + 100))
    monkeypatch.setattr(
        kernels, "stamp_of", lambda _: SimpleNamespace(exists=lambda: next(looks, True))
    )
    monkeypatch.setattr(kernels, "compiler_for", lambda *_: child)
    monkeypatch.setattr(kernels, "exercise", lambda _: None)
    monkeypatch.setattr(kernels, "_loaded", set())
    monkeypatch.setattr(kernels, "_compilers", {})
    run = Run(Options(time_limit=5))
    with run.stage(2) as stage:
        kernels.load("core", stage)
    assert now[0] >= 100
    assert (run.seconds_left, stage.seconds_left) == (5, 2)
    assert "compiling" in caplog.text
    now[0] += 3
    assert (run.is_over(), stage.is_over()) == (False, True)


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        (TARGETS["avx2"].features + ",+sha,-avx512f", TARGETS["avx2"]),
        (TARGETS["avx512"].features + ",+avx512vnni", TARGETS["avx512"]),
        (TARGETS["avx512-popcount"].features + ",+amx-tile", TARGETS["avx512-popcount"]),
        ("+sse4.2,+popcnt", Target("nehalem", "+sse4.2,+popcnt")),
    ],
)
def test_machines_of_one_kind_share_their_code(features, expected, monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", "nehalem")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", features)
    assert own_target.__wrapped__() == expected
