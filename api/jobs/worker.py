"""A worker: takes jobs from the DBOS queue and solves each in a child."""

import contextlib
import logging
import math
import os
import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer, error

from exactree.api.children.child import start_fork_server
from exactree.api.children.pool import Pool
from exactree.api.jobs.attempt import attempt_until_ended
from exactree.api.jobs.helping import Helping
from exactree.api.jobs.upkeep import Upkeep
from exactree.api.logs import configure_logs, describe_fault, log, logging_for
from exactree.api.settings import WorkerSettings
from exactree.api.store.claims import Claim
from exactree.api.store.database import UNAVAILABLE, connect_arguments, full_url, open_database
from exactree.api.store.heartbeats import Heartbeats
from exactree.api.store.queue import (
    APPLICATION,
    APPLICATION_VERSION,
    HELP_WORKFLOW,
    QUEUE,
    WORKFLOW,
    Queue,
)

REFILL_PAUSES = (0.005, 0.01, 0.02)
# Queued jobs yield the cores to the server and to small requests.
NICENESS = 5
HAND_BACK_SECONDS = 5


class Worker:
    """Takes jobs from the queue and solves them.

    DBOS keeps its state in the process, so a process has at most one worker.
    """

    def __init__(self, engine: sa.Engine, settings: WorkerSettings) -> None:
        self._id = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._engine = engine
        self._settings = settings
        self._queue = Queue(engine)
        self._heartbeats = Heartbeats(engine)
        self._pool = Pool(NICENESS)
        self._pool.warm_up()
        self._leave_at = math.inf
        self._draining = threading.Event()
        self._stopped = threading.Event()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        try:
            self._start()
            yield
        finally:
            self._drain()

    def _start(self) -> None:
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "executor_id": self._id,
                "system_database_url": full_url(self._engine),
                "db_engine_kwargs": {"connect_args": connect_arguments(self._engine.url)},
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "WARNING",
            }
        )

        @DBOS.step(name="attempt")
        def attempt(job_id: str) -> None:
            claim = Claim(self._engine, self._queue, job_id)
            with logging_for(job_id):
                attempt_until_ended(claim, self._pool, self._settings, self._must_leave)

        # The job counts its own attempts, so that it can fail with a reason.
        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        def solve(job_id: str) -> None:
            attempt(job_id)
            threading.Thread(target=self._refill, daemon=True).start()

        @DBOS.step(name="assist")
        def assist(job_id: str, number: int) -> None:
            claim = Claim(self._engine, self._queue, job_id)
            with logging_for(job_id):
                helping = Helping(claim, self._queue, self._settings, self._draining.is_set)
                helping.run(number, self._pool)

        @DBOS.workflow(name=HELP_WORKFLOW, max_recovery_attempts=self._settings.attempts)
        def join(job_id: str, number: int) -> None:
            assist(job_id, number)
            threading.Thread(target=self._refill, daemon=True).start()

        period = self._settings.takeover / 5
        self._heartbeats.beat(self._id)
        _repeat(lambda: self._heartbeats.beat(self._id), period, self._stopped)
        self._queue.configure(self._settings.concurrency)
        DBOS.launch()
        upkeep = Upkeep(self._engine, self._queue, self._settings)
        _repeat(upkeep.take_over_from_the_dead, period, self._draining)
        _repeat(upkeep.clear_ended_workflows, period, self._draining)
        _repeat(upkeep.expire, min(60, self._settings.retention / 2), self._draining)
        log("worker started", worker=self._id)

    def wake(self) -> None:
        """Look at the queue now."""
        with contextlib.suppress(error.DBOSException):  # it has shut down
            DBOS.wake_queue(QUEUE)

    def _refill(self) -> None:
        """Have DBOS look for the next job once this one has ended.

        DBOS frees a job's place soon after its end, but would not look for the next job then.
        """
        for pause in REFILL_PAUSES:
            time.sleep(pause)
            self.wake()

    def _drain(self) -> None:
        """Take no more jobs, let the running ones end for a while, and hand the rest back."""
        self._draining.set()
        self._leave_at = time.monotonic() + self._settings.drain
        patience = math.ceil(self._settings.drain) + HAND_BACK_SECONDS
        # While the database is away, the threads of DBOS retry for ever and keep the process up.
        last_resort = threading.Timer(patience + HAND_BACK_SECONDS, os._exit, [1])
        last_resort.daemon = True
        last_resort.start()
        DBOS.destroy(workflow_completion_timeout_sec=patience)
        self._stopped.set()
        self._pool.close()
        with contextlib.suppress(*UNAVAILABLE):
            self._heartbeats.forget(self._id)
        log("worker stopped", worker=self._id)

    def _must_leave(self) -> bool:
        return time.monotonic() >= self._leave_at


def work(settings: WorkerSettings) -> None:
    configure_logs(settings.log_level)
    engine = open_database(settings.database)
    start_fork_server()
    worker = Worker(engine, settings)
    stop = stop_signal()
    with worker.running():
        stop.wait()


def stop_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _repeat(chore: Callable[[], None], period: float, until: threading.Event) -> None:
    def loop() -> None:
        while not until.wait(period):
            try:
                chore()
            except Exception as fault:
                log("upkeep failed", logging.WARNING, **describe_fault(fault))

    threading.Thread(target=loop, daemon=True).start()
