import json
from ctypes import c_bool
from types import SimpleNamespace

import pytest

from benchmarks.cases import README_TREE, noise_csv
from exactree.api.children.best import better
from exactree.api.children.messages import Started
from exactree.api.children.parent import Parent
from exactree.api.children.tasks import solve, trial
from exactree.api.settings import Limits
from exactree.solver.forests import certifying
from exactree.verbs import VERBS
from tests.solver.forests.test_prove import stumps

TABLE = "size,colour,w,y\n1.5,red,1,0\n2.5,blue,2,1\n,green,1,1\n4,red,3,2\n5,,1,0\n6,blue,1,2\n"
FIT = {"data": TABLE, "target": "y", "penalty": 0.01}
ROWS = {"columns": ["p", "q", "r"], "rows": [[1, 1, 0], [0, 1, 1], [0, 0, 0]]}


def run(verb, request, best=None, spent=0):
    blobs = {"request": json.dumps(request).encode()} | ({"best": best} if best else {})
    sent = []
    return solve(
        Parent(blobs, SimpleNamespace(send=sent.append), c_bool()), Limits(), verb, 2, spent
    ), sent


@pytest.mark.parametrize(
    ("verb", "body"),
    [
        *((verb.name, verb.example) for verb in VERBS.values() if verb.is_job),
        ("minimize", {"model": README_TREE, "scope": "data", "data": ROWS}),
        ("minimize", {"model": README_TREE, "constraints": [{"exactly_one": ["p", "q"]}]}),
        ("minimize", {"model": README_TREE, "keep": "output", "objective": "depth"}),
        ("decide", {"model": README_TREE, "max_size": 4}),
        ("fit", FIT | {"splits": "multiway"}),
        ("fit", FIT | {"splits": "subset", "bins": 2, "weight_column": "w"}),
        ("fit", FIT | {"task": "regression", "types": {"w": "categorical"}}),
    ],
)
def test_a_job_can_go_on_from_a_result_of_its_own(verb, body):
    first, _ = run(verb, body)
    again, _ = run(verb, body, best=first.result)
    assert (first.stopped_by, again.stopped_by) == (None, None)
    before, after = json.loads(first.result), json.loads(again.result)
    for field in ("answer", "status", "size", "objective"):
        assert after.get(field) == before.get(field)


def test_a_job_with_no_time_left_still_has_the_tree_that_it_had_found():
    body = {"data": noise_csv(0, 60, 6), "target": "y", "penalty": 0.01, "time_limit": 600}
    first, _ = run("fit", body)
    again, [started, *_] = run("fit", body, best=first.result, spent=600)
    assert isinstance(started, Started)
    assert started.time_limit == 0
    assert again.seconds >= 600
    assert json.loads(again.result)["objective"] == json.loads(first.result)["objective"]


@pytest.mark.parametrize(
    ("verb", "body"),
    [("minimize", {"model": README_TREE}), ("fit", FIT), ("frontier", {"model": README_TREE})],
)
def test_a_restart_that_is_stopped_at_once_keeps_the_tree_and_the_bound(verb, body):
    best = json.loads(run(verb, body)[0].result) | {"status": "feasible"}
    if "lower_bound" in best:
        best["lower_bound"] -= 1 if verb == "minimize" else 0.001
    again = json.loads(run(verb, body | {"time_limit": 0}, json.dumps(best).encode())[0].result)
    assert again["stopped_by"] == "time"
    for field in ("size", "objective", "lower_bound", "points"):
        assert again.get(field) == best.get(field)


def test_a_tree_that_meets_an_earlier_attempts_bound_is_optimal():
    body = {"model": README_TREE}
    optimum = json.loads(run("minimize", body)[0].result)
    bounded = json.loads(run("minimize", body | {"time_limit": 0})[0].result) | {"lower_bound": 4}
    found = optimum | {"status": "feasible", "lower_bound": 1, "stopped_by": "time"}
    assert better(bounded, found) == better(found, bounded) == optimum
    assert better(bounded | {"size": 9, "lower_bound": 8}, found) == found


def test_the_optimum_is_stored_before_it_is_certified():
    solved, sent = run("fit", FIT | {"certificate": True})
    stored = [json.loads(update.result) for update in sent[1:] if update.result]
    assert stored[-1]["objective"] == json.loads(solved.result)["objective"]


@pytest.mark.parametrize(
    "verb",
    [v for v in VERBS.values() if "certificate" in v.options.model_fields and v.is_job],
    ids=lambda v: v.name,
)
@pytest.mark.parametrize("seconds", [0, 0.002, 0.02, 60])
def test_a_trial_is_final_only_with_the_certificate_that_was_asked_for(verb, seconds):
    body = verb.example | {"certificate": True}
    parent = Parent({"request": json.dumps(body).encode()}, SimpleNamespace(), c_bool())
    tried = trial(parent, Limits(), verb.name, seconds)
    assert json.loads(tried.result)["certificate"] or not tried.is_final
    assert tried.is_final or seconds < 60
    solved, _ = run(verb.name, body, best=tried.result)
    assert solved.is_final
    assert json.loads(solved.result)["certificate"]


def test_an_answer_that_lacks_its_certificate_is_not_kept_for_later_requests(monkeypatch):
    monkeypatch.setattr(certifying, "attempted", lambda *_: (None, "the time ran out"))
    model = stumps([("r", 0.3, 0), ("r", 0, 0.3)])
    solved, _ = run("prove", {"model": model, "claim": {"ignores": ["r"]}, "certificate": True})
    assert (json.loads(solved.result)["answer"], solved.is_final) == ("yes", False)
