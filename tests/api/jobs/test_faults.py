"""Two servers and two workers take 200 jobs, while processes and the database are killed."""

import contextlib
import random
import time
from collections import Counter

import httpx
import psutil

import exactree
from benchmarks.cases import endless, random_tree
from benchmarks.processes import until
from tests.service import Api

JOBS = 200


def request_for(number):
    """Every tenth job lasts long enough to be caught by a fault."""
    if number % 10 == 9:
        return endless(number, time_limit=0.6)
    return {"model": random_tree(number, 4, 5), "engine": "search", "threads": 1}


class Cluster:
    def __init__(self, launch, database, postgres):
        settings = {"database": database, "takeover": 1.5, "attempts": 100}
        self.servers = [launch("serve", worker=False, quick=0, **settings) for _ in range(2)]
        self.workers = [launch("worker", **settings) for _ in range(2)]
        self.postgres = postgres
        self.chance = random.Random(7)
        self.apis = {}
        for process in self.servers + self.workers:
            process.wait()

    def send(self, call):
        """Ask any live server until one answers, as a careful client would."""

        def attempt():
            if not (started := self.chance.choice(self.servers).ready()):
                return None
            if started["url"] not in self.apis:
                self.apis[started["url"]] = Api(started["url"])
            with contextlib.suppress(httpx.TransportError):
                response = call(self.apis[started["url"]])
                return None if response.status_code == 503 else response.raise_for_status().json()

        return until(attempt, 300)

    def busy_worker(self):
        def starts():
            return [len(worker.logs("job started")) for worker in self.workers]

        before = starts()
        number = self.chance.randrange(10**6)
        self.send(lambda api: api.ask("minimize", endless(number, time_limit=0.6), wait=0))
        return until(
            lambda: next(
                (w for w, a, b in zip(self.workers, before, starts(), strict=True) if a < b), None
            ),
            300,
        )

    def kill_server(self):
        self.restart(self.chance.choice(self.servers))

    def kill_worker(self):
        self.restart(self.busy_worker())

    def kill_children(self):
        for process in (self.busy_worker(), self.chance.choice(self.servers)):
            with contextlib.suppress(psutil.NoSuchProcess):
                for child in process.solvers():
                    child.kill()

    def kill_database(self):
        """SQLite has no process of its own: it restarts when all its users die at once."""
        self.busy_worker()
        if self.postgres:
            self.postgres.crash()
            time.sleep(1)
            self.postgres.start()
        else:
            self.restart(*self.servers, *self.workers)

    def restart(self, *processes):
        for process in processes:
            process.kill()
        for process in processes:
            process.start()


def test_every_accepted_job_ends_once_with_the_right_answer(request, database, launch):
    postgres = request.getfixturevalue("postgres") if "://" in database else None
    cluster = Cluster(launch, database, postgres)
    faults = [cluster.kill_server, cluster.kill_worker, cluster.kill_children] * 2
    faults += [cluster.kill_database]
    cluster.chance.shuffle(faults)
    moments = dict(zip(cluster.chance.sample(range(JOBS), len(faults)), faults, strict=True))

    accepted = {}
    for number in range(JOBS):
        body = request_for(number)

        def submit(api, body=body, key=str(number)):
            return api.ask("minimize", body, wait=0, **{"Idempotency-Key": key})

        accepted[cluster.send(submit)["id"]] = body
        if number in moments:
            moments[number]()
            assert cluster.send(submit)["id"] in accepted
    assert len(accepted) == JOBS

    for id, body in accepted.items():

        def ended(id=id):
            job = cluster.send(lambda api: api.get(f"/v1/jobs/{id}"))
            return job["ended_at"] and job

        job = until(ended, 300)
        result = job["result"]
        assert job["state"] == "done", job
        rows = {key: body[key] for key in ("scope", "data") if key in body}
        assert exactree.equivalent(result["tree"], body["model"], **rows)
        if "time_limit" in body:
            assert result["lower_bound"] < result["size"] <= result["input_size"]
        else:
            assert (result["status"], result["size"]) == ("optimal", exactree.minimize(**body).size)

    logs = [entry for worker in cluster.workers for entry in worker.logs()]
    assert max(Counter(e["job"] for e in logs if e["event"] == "job ended").values()) == 1
    assert any(e["event"] == "job started" and e["attempt"] > 1 for e in logs)
