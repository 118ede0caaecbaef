"""What a job has shown is what it returns, or better, while every core is busy."""

import contextlib
import subprocess
import sys

import psutil
import pytest

from benchmarks.cases import endless, noise_csv
from benchmarks.processes import Process, until
from exactree.solver.runtime.machine import available_cores
from tests.random_models import random_forest
from tests.service import Api

FIT = {"data": noise_csv(0, 400, 30), "target": "y", "penalty": 0.003, "time_limit": 600}
JOBS = {
    "forest": ("minimize", {"model": random_forest(11, 20), "time_limit": 600}, "size"),
    "rows": ("minimize", endless(), "size"),
    "fit": ("fit", FIT, "objective"),
    "certified fit": ("fit", FIT | {"certificate": True}, "objective"),
}


@pytest.fixture(scope="module")
def overloaded(tmp_path_factory):
    folder, spin = tmp_path_factory.mktemp("overloaded"), [sys.executable, "-c", "while True: pass"]
    with Process("serve", folder, quick=0) as server, contextlib.ExitStack() as stack:
        server.wait()
        for _ in range(available_cores() + 1):
            spinner = stack.enter_context(subprocess.Popen(spin))
            stack.callback(spinner.kill)
            psutil.Process(spinner.pid).nice(psutil.Process().nice() + 5)  # as the solvers are
        yield server


def signal_solvers(server, signal):
    for child in server.solvers():
        with contextlib.suppress(psutil.NoSuchProcess):
            signal(child)


@pytest.mark.parametrize("trouble", [None, "suspend", "kill"])
@pytest.mark.parametrize("case", JOBS)
def test_a_cancel_returns_no_less_than_progress_showed(overloaded, case, trouble):
    (verb, body, value), api, shown = JOBS[case], Api(overloaded.url), []
    id = api.ask(verb, body, wait=0).json()["id"]

    def watch():
        job = api.job(id)
        if (progress := job["progress"]) and progress["incumbent"] is not None:
            state = progress["incumbent"], progress["lower_bound"]
            assert state == (job["result"][value], job["result"]["lower_bound"])
            shown.append(state)
        return len(set(shown))

    until(lambda: watch() > 1, 300)
    if trouble:
        signal_solvers(overloaded, getattr(psutil.Process, trouble))
    if trouble == "kill":
        until(lambda: [e for e in overloaded.logs("job started") if e["job"] == id][1:])
        resumed = api.job(id)["progress"]["seconds"]
        until(lambda: watch() and api.job(id)["progress"]["seconds"] != resumed, 300)
    job = api.post(f"/v1/jobs/{id}/cancel", headers={"Prefer": "wait=120"}).json()
    if trouble == "suspend":
        signal_solvers(overloaded, psutil.Process.resume)
    assert job["state"] == "cancelled"
    shown.append((job["progress"]["incumbent"], job["progress"]["lower_bound"]))
    incumbents, bounds = zip(
        *shown, (job["result"][value], job["result"]["lower_bound"]), strict=True
    )
    assert list(incumbents) == sorted(incumbents, reverse=True)
    assert list(bounds) == sorted(bounds)
