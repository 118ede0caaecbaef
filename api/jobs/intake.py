"""From a request body to a job. The server hands bodies to children and never parses one.

A job is answered from the cache if it can be, else by a short trial, and only then queued.
"""

import contextlib
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa
from anyio import CapacityLimiter, to_thread

from exactree.api.children.child import ChildDied, Overrun
from exactree.api.children.messages import Admitted, AdmittedBatch, Solved
from exactree.api.children.pool import Pool
from exactree.api.logs import log
from exactree.api.metrics import Metrics
from exactree.api.problems import Problem
from exactree.api.settings import ServerSettings
from exactree.api.store.datasets import DatasetRow, Datasets, dataset_id
from exactree.api.store.jobs import Caller, JobRow, Jobs, NewJob, stopped
from exactree.api.store.queries import OverQuota
from exactree.problem.options import MIB
from exactree.solver.runtime.machine import available_cores

T = TypeVar("T")

# Inputs up to this size are small: they get a trial, and never wait behind a large one.
SMALL = MIB
READ_SECONDS = 300
READ_ATTEMPTS = 2
TRIAL_GRACE_SECONDS = 0.5
# A caller that asks not to wait gets this share of the trial.
IMPATIENT_SHARE = 0.2


class Intake:
    def __init__(
        self,
        jobs: Jobs,
        datasets: Datasets,
        settings: ServerSettings,
        metrics: Metrics,
        wake: Callable[[], None],
    ) -> None:
        self._jobs = jobs
        self._datasets = datasets
        self._settings = settings
        self._limits = settings.limits
        self._metrics = metrics
        self._wake = wake
        self._small = Pool(niceness=0)
        self._small.warm_up()
        self._large = Pool(niceness=5)
        self._small_turns = CapacityLimiter(min(16, max(4, available_cores())))
        self._large_turns = CapacityLimiter(2)

    def close(self) -> None:
        self._small.close()
        self._large.close()

    async def submit(self, caller: Caller, verb: str, body: bytes, wait: float) -> JobRow:
        quick = self._settings.quick * (1 if wait else IMPATIENT_SHARE)

        def add() -> Sequence[JobRow]:
            admitted: Admitted = self._call("admit", verb, blobs={"request": body})
            datasets = self._use(caller.owner, admitted.datasets)
            job, blobs = self._plan(caller.owner, verb, admitted, body)
            if not (job.done or admitted.suits_its_time) and quick and _is_small(body, datasets):
                self._try(job, admitted, self._blobs(body, datasets), quick)
            return self._store(caller, [job], blobs)

        return (await self._in_turn(_is_small(body), lambda: self._once(caller, add)))[0]

    async def submit_batch(self, caller: Caller, body: bytes) -> Sequence[JobRow]:
        def add() -> Sequence[JobRow]:
            batch: AdmittedBatch = self._call("admit_batch", blobs={"request": body})
            self._use(caller.owner, {id for _, item in batch.items for id in item.datasets})
            shared_id = secrets.token_hex(16)
            jobs, blobs = [], {shared_id: batch.shared}
            for request, admitted in batch.items:
                job, own = self._plan(caller.owner, batch.verb, admitted, request)
                if not job.done:
                    job.inputs["shared"] = shared_id
                jobs.append(job)
                blobs |= own
            return self._store(caller, jobs, blobs)

        return await self._in_turn(False, lambda: self._once(caller, add))

    async def answer(self, owner: str, verb: str, body: bytes) -> bytes:
        """Run a verb that makes no job."""
        datasets = await self._in_turn(
            _is_small(body),
            lambda: self._use(owner, self._call("datasets_named", verb, blobs={"request": body})),
        )
        return await self._in_turn(
            _is_small(body, datasets),
            lambda: self._call("answer", verb, blobs=self._blobs(body, datasets)),
        )

    async def upload(self, owner: str, content: bytes, reading: dict[str, Any]) -> DatasetRow:
        def add() -> DatasetRow:
            id = dataset_id(owner, content)
            if not self._datasets.get(owner, id):
                description = self._call("describe_table", id, reading, blobs={"table": content})
                with self.quota() as quota:
                    self._datasets.add(owner, id, content, description, quota)
            return self._use(owner, [id])[0]

        return await self._in_turn(_is_small(content), add)

    async def in_a_child(self, task: str, *arguments: Any, **blobs: bytes) -> Any:
        is_small = sum(map(len, blobs.values())) <= SMALL
        return await self._in_turn(is_small, lambda: self._call(task, *arguments, blobs=blobs))

    @contextlib.contextmanager
    def quota(self) -> Iterator[int]:
        """Give the bytes that a key may store, and refuse an upload that would pass them."""
        most = self._limits.max_datasets
        try:
            yield most * MIB
        except OverQuota:
            cause = f"the datasets and models of a key may hold at most {most} MiB; delete some"
            raise Problem(413, cause) from None

    async def _in_turn(self, small: bool, work: Callable[[], T]) -> T:
        turns = self._small_turns if small else self._large_turns
        if turns.statistics().tasks_waiting >= self._limits.max_queue:
            raise Problem(429, "too many requests are waiting to be read")
        return await to_thread.run_sync(work, limiter=turns)

    def _once(self, caller: Caller, add: Callable[[], Sequence[JobRow]]) -> Sequence[JobRow]:
        """Add jobs, unless the caller's Idempotency-Key names some already."""
        try:
            return self._earlier(caller) or add()
        except sa.exc.IntegrityError:
            # Either a twin of this request came first, or its dataset went while it was read.
            return self._earlier(caller) or add()

    def _earlier(self, caller: Caller) -> Sequence[JobRow]:
        if caller.idempotency_key is None:
            return []
        jobs = self._jobs.with_key(caller.owner, caller.idempotency_key)
        if jobs and jobs[0].body_digest != caller.body_digest:
            raise Problem(422, "this key was used for a different request", "Idempotency-Key")
        return jobs

    def _plan(
        self, owner: str, verb: str, admitted: Admitted, request: bytes
    ) -> tuple[NewJob, dict[str, bytes]]:
        """The job, done if the cache has its answer, and the new blobs that it would need."""
        job = NewJob(verb, admitted.fingerprint, question=admitted.question, model=admitted.model)
        if result := self._jobs.proven_result(owner, admitted.fingerprint):
            job.done, job.cached, job.result = True, True, result
            return job, {}
        job.inputs = {id: id for id in admitted.datasets} | {"request": secrets.token_hex(16)}
        return job, {job.inputs["request"]: request}

    def _try(
        self, job: NewJob, admitted: Admitted, blobs: Mapping[str, bytes], quick: float
    ) -> None:
        """Solve for a moment. A child that dies or hangs leaves the job to the queue."""
        most = quick + TRIAL_GRACE_SECONDS
        with contextlib.suppress(ChildDied, Overrun), self._small.lend() as child:
            solved: Solved = child.call(
                "trial", self._limits, job.verb, quick, blobs=blobs, seconds=most
            )
            if solved.is_final or admitted.time_limit <= quick:
                job.done, job.result, job.inputs = True, solved.result, {}
                job.fingerprint = job.fingerprint if solved.is_final else None
            elif not admitted.must_repeat:
                job.result = stopped(solved.result, None)

    def _store(
        self, caller: Caller, jobs: Sequence[NewJob], blobs: Mapping[str, bytes]
    ) -> Sequence[JobRow]:
        waiting = sum(not job.done for job in jobs)
        if waiting and self._jobs.count_unfinished(caller.owner) + waiting > self._limits.max_queue:
            raise Problem(429, f"a key may have at most {self._limits.max_queue} unfinished jobs")
        needed = {id for job in jobs for id in job.inputs.values()}
        rows = self._jobs.add(caller, jobs, {id: blobs[id] for id in needed & blobs.keys()})
        if waiting:
            self._wake()
        for row in rows:
            path = "cache" if row.cached else "trial" if row.state == "done" else "queue"
            self._metrics.accepted.labels(row.verb, path).inc()
            log("job accepted", job=row.id, verb=row.verb, path=path)
        return rows

    def _use(self, owner: str, ids: Iterable[str]) -> list[DatasetRow]:
        """The datasets that a request names, which must be its owner's."""
        return [_present(self._datasets.use(owner, id), id) for id in ids]

    def _blobs(self, body: bytes, datasets: Iterable[DatasetRow]) -> dict[str, bytes]:
        contents = {row.id: _present(self._datasets.content(row.id), row.id) for row in datasets}
        return contents | {"request": body}

    def _call(self, task: str, *arguments: Any, blobs: Mapping[str, bytes]) -> Any:
        pool = self._large if sum(map(len, blobs.values())) > SMALL else self._small
        arguments = (self._limits, *arguments)
        for _ in range(READ_ATTEMPTS):
            try:
                with contextlib.suppress(ChildDied), pool.lend() as child:
                    return child.call(task, *arguments, blobs=blobs, seconds=READ_SECONDS)
            except Overrun as overrun:
                raise Problem(413, f"this input takes too much {overrun.limit} to read") from None
        raise Problem(503, "the process reading this request died; send it again")


def _is_small(body: bytes, datasets: Iterable[DatasetRow] = ()) -> bool:
    return len(body) + sum(dataset.size for dataset in datasets) <= SMALL


def _present(dataset: T | None, id: str) -> T:
    if dataset is None:
        raise Problem(422, f"there is no dataset {id}", "data.dataset")
    return dataset
