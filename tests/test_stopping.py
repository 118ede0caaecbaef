"""Each verb of the table is stopped at every poll in turn. No clock decides where."""

import itertools
import json
import threading
import time

import pytest

from benchmarks.cases import noise_csv
from exactree.api.children.reading import Request
from exactree.api.settings import Limits
from exactree.client.wire import read_result
from exactree.solver.runtime import race
from exactree.solver.runtime import run as run_module
from exactree.solver.runtime.run import Run
from exactree.solver.runtime.signals import POLLS_LEFT
from exactree.verbs import VERBS
from tests.random_models import random_forest

FOREST = {"model": random_forest(3, 3)}
NOISE = {"data": noise_csv(1, 12, 3), "target": "y"}
# The work grows with the square of the polls, so these verbs make fewer fits than by default.
FEWER = {"frontier": {"max_leaves": 3}, "fit-cv": {"penalties": [0.1]}}
CASES = [
    *(
        (verb.name, verb.example | FEWER.get(verb.name, {}))
        for verb in VERBS.values()
        if verb.is_job
    ),
    ("minimize", FOREST),
    ("fit", VERBS["fit"].example | {"penalty": None}),
    ("minimize", VERBS["minimize"].example | {"certificate": True}),
    ("decide", VERBS["decide"].example | {"certificate": True}),
    ("prove", VERBS["prove"].example | {"certificate": True}),
    ("explain", VERBS["explain"].example | {"certificate": True}),
    ("recourse", VERBS["recourse"].example | {"certificate": True}),
    ("fit", NOISE | {"penalty": 0.02, "max_depth": 2, "max_columns": 1, "certificate": True}),
    ("equivalent", {"a": FOREST["model"], "b": FOREST["model"], "certificate": True}),
    ("fit", NOISE | {"penalty": 0.02}),
    ("fit", NOISE | {"penalty": 0.02, "certificate": True}),
    (
        "fit",
        VERBS["fit"].example | {"thresholds": {"age": [35]}, "monotone": {"age": "increasing"}},
    ),
    ("fit-path", VERBS["fit-path"].example | {"thresholds": {"age": [35]}}),
    ("fit", NOISE | {"penalty": 0.02, "top": "x0(1,0)"}),
]


class Stopper:
    """Cancels at the nth poll of Python code, or of the kernels."""

    def __init__(self, monkeypatch, in_kernels):
        self.stop_at, self.polls, self.cancel = 0, 0, threading.Event()
        monkeypatch.setattr(run_module, "_GRACE_SECONDS", 0)
        monkeypatch.setattr(run_module, "_MEMORY_LOOK_SECONDS", 0)
        monkeypatch.setattr(race, "_REPORT_SECONDS", 0)
        if in_kernels:
            monkeypatch.setattr(Run, "__init__", self._arming(Run.__init__))
        else:
            for name in ("poll", "poll_late", "_poll_while_preparing"):
                monkeypatch.setattr(Run, name, self._counting(getattr(Run, name)))

    def call(self, verb, arguments, stop_at):
        self.stop_at, self.polls, self.cancel, shown = stop_at, 0, threading.Event(), []

        def progress(state):
            shown.append((state, state.result().to_dict()))

        return verb.call(arguments, cancel=self.cancel, progress=progress), shown

    def _arming(self, begin):
        def armed(run, *arguments):
            begin(run, *arguments)
            run.signals[POLLS_LEFT] = self.stop_at

        return armed

    def _counting(self, poll):
        def counted(*arguments):
            self.polls += 1
            if self.polls == self.stop_at:
                self.cancel.set()
            time.sleep(0)  # lets the race report what was posted since the last poll
            return poll(*arguments)

        return counted


def value_of(answer):
    return answer.get("objective", answer.get(answer.get("minimized"), answer.get("distance")))


def assert_no_worse(answer, earlier):
    """Of the same problem, a tree and a bound as good. Of many, a part as good for each."""
    if answer.get("penalty") == earlier.get("penalty"):
        assert value_of(earlier) is None or value_of(answer) <= value_of(earlier)
        if earlier.get("lower_bound") is not None and answer["lower_bound"] is not None:
            assert answer["lower_bound"] >= earlier["lower_bound"]
    for point in earlier.get("points", ()):
        as_small = (p for p in answer["points"] if p["leaves"] <= point["leaves"])
        assert min(p["disagreement"] for p in as_small) <= point["disagreement"]
    for step in earlier.get("steps", ()):
        assert any(s["errors"] <= step["errors"] for s in answer["steps"])


def assert_true_of(answer, whole):
    """A stopped answer claims nothing that the whole one refutes."""
    for verdict in ("answer", "status"):
        assert answer.get(verdict) in ("unknown", "feasible", whole.get(verdict))
    if answer.get("penalty") == whole.get("penalty") and value_of(whole) is not None:
        assert answer["lower_bound"] <= value_of(whole) + 1e-12
        assert value_of(answer) is None or value_of(answer) >= value_of(whole) - 1e-12
    if "unknown" in (answer.get("answer"), answer.get("status")):
        assert answer["stopped_by"] == "cancel"


@pytest.mark.parametrize("in_kernels", [False, True], ids=["Python", "kernels"])
@pytest.mark.parametrize(("name", "body"), CASES, ids=[name for name, _ in CASES])
def test_wherever_it_stops_the_answer_is_true_and_no_worse_than_its_progress(
    name, body, in_kernels, monkeypatch
):
    verb = VERBS[name]
    one_thread = {"threads": 1} if "threads" in verb.options.model_fields else {}
    arguments = Request(name, body | one_thread, Limits()).arguments({})
    whole = verb.call(arguments).to_dict()
    stopper = Stopper(monkeypatch, in_kernels)
    for stop_at in itertools.count(1):
        result, shown = stopper.call(verb, arguments, stop_at)
        answer = result.to_dict()
        assert str(read_result(name, json.loads(json.dumps(answer)))) == str(result)
        assert_true_of(answer, whole)
        for _, earlier in shown[-1:]:
            assert_no_worse(answer, earlier)
        if (
            shown
            and "lower_bound" in answer
            and answer.get("penalty") == shown[-1][1].get("penalty")
        ):
            last = shown[-1][0]
            assert answer["lower_bound"] >= last.lower_bound - 1e-12
            if last.incumbent is not None and value_of(answer) is not None:
                assert value_of(answer) <= last.incumbent + 1e-12
        for state, stored in shown:
            if "points" in stored:
                assert (
                    min(point["disagreement"] for point in stored["points"])
                    <= state.incumbent + 1e-12
                )
            assert "steps" not in stored or stored["steps"]
        if not (result.stopped_by if in_kernels else stopper.cancel.is_set()):
            break
    assert result.stopped_by is None
    assert in_kernels or stop_at > 1
