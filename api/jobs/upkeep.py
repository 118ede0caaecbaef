"""What every worker does on the side: show that it lives, and tidy up after those that died."""

import logging
import time

import sqlalchemy as sa
from dbos import DBOS

from exactree.api.logs import log
from exactree.api.settings import WorkerSettings
from exactree.api.store.blobs import drop_unused_blobs
from exactree.api.store.datasets import Datasets
from exactree.api.store.heartbeats import Heartbeats
from exactree.api.store.jobs import Jobs
from exactree.api.store.models import Models
from exactree.api.store.queue import Queue, job_of

LIVE = ["ENQUEUED", "PENDING"]
ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class Upkeep:
    def __init__(self, engine: sa.Engine, queue: Queue, settings: WorkerSettings) -> None:
        self._engine = engine
        self._jobs = Jobs(engine, queue)
        self._heartbeats = Heartbeats(engine)
        self._settings = settings
        # For each worker, its last count of beats and when we first saw that count.
        self._seen: dict[str, tuple[int | None, float]] = {}

    def take_over_from_the_dead(self) -> None:
        """Silence is timed on our own clock, so the machines' clocks need not agree."""
        # Should the database be away, nobody can beat, and all timing starts afresh.
        seen, self._seen = self._seen, {}
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        beats = self._heartbeats.counts()
        now = time.monotonic()
        for worker in {w.executor_id for w in pending if w.executor_id} | beats.keys():
            count, since = seen.get(worker, (-1, now))
            if count != beats.get(worker):
                count, since = beats.get(worker), now
            if now - since <= self._settings.takeover or worker == DBOS.executor_id:
                self._seen[worker] = (count, since)
                continue
            recovered = [job_of(handle.workflow_id) for handle in DBOS.recover_workflows([worker])]
            self._heartbeats.forget(worker)
            log("worker died", logging.WARNING, worker=worker, jobs=recovered)

    def clear_ended_workflows(self) -> None:
        """Delete them, after queueing again any job that its workflow left unfinished."""
        ended = DBOS.list_workflows(status=ENDED, limit=1000, load_input=False, load_output=False)
        if not ended:
            return
        for job in self._jobs.unfinished_among({job_of(w.workflow_id) for w in ended}):
            if not DBOS.list_workflows(workflow_id_prefix=job, status=LIVE, load_input=False):
                self._jobs.queue_again(job)
                log("job queued again", logging.WARNING, job=job)
        DBOS.delete_workflows([workflow.workflow_id for workflow in ended])

    def expire(self) -> None:
        cutoff = time.time() - self._settings.retention
        self._jobs.expire(cutoff)
        Datasets(self._engine).expire(cutoff)
        Models(self._engine).expire(cutoff)
        drop_unused_blobs(self._engine)
