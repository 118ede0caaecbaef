"""One attempt at a job: solve it in a child, and keep the database up to date."""

import contextlib
import logging
import math
import time
from collections.abc import Callable
from typing import Any

from exactree.api.children.child import ChildDied, Overrun, WarmChild
from exactree.api.children.messages import Returned, Solved, Started, Trade, Update
from exactree.api.children.pool import Pool
from exactree.api.logs import log
from exactree.api.problems import Problem
from exactree.api.settings import WorkerSettings
from exactree.api.store.claims import Claim
from exactree.api.store.database import UNAVAILABLE
from exactree.api.store.jobs import JobRow, stopped
from exactree.api.store.parts import Parts

SYNC_SECONDS = 0.1
# How long a child may take to stop when asked, before it is killed.
STOP_SECONDS = 0.5
# The solver holds its own time limit. A child this far beyond it has hung.
HUNG_SECONDS = 10


class Attempt:
    def __init__(
        self, claim: Claim, job: JobRow, settings: WorkerSettings, must_leave: Callable[[], bool]
    ) -> None:
        self._claim = claim
        self._job = job
        self._settings = settings
        self._must_leave = must_leave
        self._best: bytes | None = job.result
        self._unsaved: dict[str, Any] = {}
        self._cancelled: bool = job.cancel_requested
        self._lost = False

    def run(self, pool: Pool) -> None:
        """End the job or hand it back. Raises ChildDied if it needs another attempt."""
        if self._cancelled:
            self._end("cancelled", result=stopped(self._best, "cancel"))
        elif self._job.attempts > self._settings.attempts:
            crashes = self._job.attempts - 1
            self._fail(Problem(500, f"the process solving this job died {crashes} times"))
        else:
            try:
                with pool.lend() as child:
                    solved = self._solve(child)
            except ChildDied:
                self._sync()  # the next attempt goes on from what is stored
                raise
            except Problem as problem:
                self._fail(problem)
            except Overrun as overrun:
                self._end_overrun(overrun.limit)
            else:
                self._conclude(solved)

    def _solve(self, child: WarmChild) -> Solved | None:
        """Have a child solve the job. Give None if it was asked to stop and did not."""
        blobs = self._claim.inputs()
        if "request" not in blobs:
            self._lost = True
            return None
        if self._best:
            blobs["best"] = self._best
        settings, parts = self._settings, self._claim.parts()
        arguments = (settings.limits, self._job.verb, settings.concurrency, self._job.seconds_spent)
        hung_at = kill_at = math.inf
        sync_at = time.monotonic() + SYNC_SECONDS
        for message in child.run("solve", *arguments, blobs=blobs):
            now = time.monotonic()
            if isinstance(message, Returned):
                return message.value
            if isinstance(message, Started):
                hung_at = now + message.time_limit + HUNG_SECONDS
            elif isinstance(message, Update):
                self._note(message)
            elif isinstance(message, Trade):
                carry(message, parts, child)
            elif now > hung_at:
                # Only with no message waiting: a slow database may have held us up, not the child.
                raise Overrun("time")
            if now >= sync_at:
                self._sync()
                sync_at = time.monotonic() + SYNC_SECONDS
            if self._lost or now > kill_at:
                break
            if self._cancelled or self._must_leave():
                child.cancel()
                kill_at = min(kill_at, time.monotonic() + STOP_SECONDS)
        return None

    def _note(self, update: Update) -> None:
        self._unsaved |= {"progress": update.progress, "seconds_spent": update.seconds}
        if update.result:
            self._best = self._unsaved["result"] = update.result

    def _sync(self) -> None:
        # Solving goes on while the database is away.
        with contextlib.suppress(*UNAVAILABLE):
            if self._unsaved:
                self._claim.save(**self._unsaved)
                self._unsaved = {}
            requested = self._claim.cancel_requested()
            self._lost, self._cancelled = requested is None, bool(requested)

    def _conclude(self, solved: Solved | None) -> None:
        if solved:
            self._best = solved.result
            self._unsaved["seconds_spent"] = solved.seconds
        if self._lost:
            log("job dropped")
        elif solved and solved.stopped_by != "cancel":
            self._end("done", result=solved.result, proven=solved.is_final)
        elif self._cancelled:
            self._end("cancelled", result=stopped(self._best, "cancel"))
        else:
            self._claim.hand_back(**self._unsaved | {"result": stopped(self._best, None)})
            log("job handed back")

    def _end_overrun(self, limit: str) -> None:
        if self._best:
            self._end("done", result=stopped(self._best, limit))
        else:
            self._fail(Problem(422, f"the input alone needs more than the {limit} limit allows"))

    def _fail(self, problem: Problem) -> None:
        self._end("failed", error=problem.to_json(), result=self._best)

    def _end(self, state: str, **values: Any) -> None:
        while True:
            try:
                if self._claim.end(state=state, **self._unsaved | values):
                    log("job ended", verb=self._job.verb, state=state)
                return
            except UNAVAILABLE:
                if self._must_leave():
                    raise
                time.sleep(0.5)


def carry(trade: Trade, parts: Parts, child: WarmChild) -> None:
    """Store a child's parts, and hand it those of the other workers.

    While the database is away, parts are lost and each worker goes on alone.
    """
    others = []
    with contextlib.suppress(*UNAVAILABLE):
        others = parts.trade(trade.parts, trade.workers)
    child.reply(others)


def attempt_until_ended(
    claim: Claim, pool: Pool, settings: WorkerSettings, must_leave: Callable[[], bool]
) -> None:
    job = claim.take()
    while job:
        log("job started", verb=job.verb, attempt=job.attempts)
        try:
            Attempt(claim, job, settings, must_leave).run(pool)
            return
        except ChildDied:
            log("child died", logging.WARNING)
            job = claim.take() if claim.cancel_requested() is not None else None
