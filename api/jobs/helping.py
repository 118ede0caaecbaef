"""A worker's turn at a job that another leads. The job goes on without it."""

import contextlib
import logging
import math
import random
import time
from collections.abc import Callable

from exactree.api.children.child import ChildDied, Overrun, WarmChild
from exactree.api.children.messages import Returned, Solved, Trade
from exactree.api.children.pool import Pool
from exactree.api.jobs.attempt import STOP_SECONDS, SYNC_SECONDS, carry
from exactree.api.logs import log
from exactree.api.problems import Problem
from exactree.api.settings import WorkerSettings
from exactree.api.store.claims import Claim
from exactree.api.store.database import UNAVAILABLE
from exactree.api.store.jobs import JobRow
from exactree.api.store.queue import Queue

# How long a job may wait before a helper gives way. Each draws its own, so that one goes first.
_PATIENCE_SECONDS = 0.3, 1.5
_LOOK_SECONDS = 3 * SYNC_SECONDS


class Helping:
    def __init__(
        self, claim: Claim, queue: Queue, settings: WorkerSettings, must_leave: Callable[[], bool]
    ) -> None:
        self._claim, self._queue, self._settings = claim, queue, settings
        self._must_leave = must_leave
        self._patience = random.uniform(*_PATIENCE_SECONDS)
        self._waited_since = math.inf

    def run(self, number: int, pool: Pool) -> None:
        """Help with the job until it is over. A helper that gives way queues again."""
        if (job := self._claim.look()) is None:
            return
        if not (gave_way := self._must_leave() or self._queue.has_a_waiting_job()):
            log("help started", number=number)
            try:
                with pool.lend() as child:
                    solved, gave_way = self._help(child, job, number)
            except (ChildDied, Overrun, Problem):
                log("help failed", logging.WARNING, number=number)
                return
            if solved and self._claim.end_as_a_helper(solved.result):
                log("job ended", verb=job.verb, state="done")
        if gave_way:
            self._claim.call_for_help(number)

    def _help(self, child: WarmChild, job: JobRow, number: int) -> tuple[Solved | None, bool]:
        """Share the search. Give a proven answer, if any, and whether the helper gave way."""
        if "request" not in (blobs := self._claim.inputs()):
            return None, False
        settings, parts = self._settings, self._claim.parts()
        arguments = settings.limits, job.verb, settings.concurrency, job.seconds_spent, number
        kill_at, look_at, gave_way = math.inf, 0.0, False
        for message in child.run("assist", *arguments, blobs=blobs):
            if isinstance(message, Returned):
                return message.value, gave_way
            if isinstance(message, Trade):
                carry(message, parts, child)
            if (now := time.monotonic()) > kill_at:
                break
            if now >= look_at and kill_at == math.inf:
                look_at = now + _LOOK_SECONDS
                gave_way = self._must_leave()
                is_over = False
                with contextlib.suppress(*UNAVAILABLE):
                    is_over = self._claim.look() is None
                    gave_way = not is_over and (gave_way or self._is_in_the_way(now))
                if is_over or gave_way:
                    child.cancel()
                    kill_at = now + STOP_SECONDS
        return None, gave_way

    def _is_in_the_way(self, now: float) -> bool:
        is_waiting = self._queue.has_a_waiting_job()
        self._waited_since = min(self._waited_since, now) if is_waiting else math.inf
        return now - self._waited_since >= self._patience
