"""Jobs as a worker sees them.

A worker that was taken for dead may still be running. Each claim therefore writes a fresh token
into the job, and every later write requires it: only the latest claim has any effect.
"""

import secrets
from functools import partial
from typing import Any

import sqlalchemy as sa

from exactree.api.store.jobs import UNFINISHED, JobRow, end_job
from exactree.api.store.parts import Parts
from exactree.api.store.queue import Queue
from exactree.api.store.tables import blobs, inputs, jobs


class Claim:
    def __init__(self, engine: sa.Engine, queue: Queue, job_id: str) -> None:
        self._engine = engine
        self._queue = queue
        self._id = job_id
        self.parts = partial(Parts, engine, queue, job_id)
        self._token = secrets.token_hex(8)
        self._held = (
            (jobs.c.id == job_id) & (jobs.c.run == self._token) & (jobs.c.state == "running")
        )

    def take(self) -> JobRow | None:
        """Begin an attempt. None if the job has ended or was deleted."""
        change = jobs.update().where(jobs.c.id == self._id, jobs.c.state.in_(UNFINISHED))
        change = change.values(
            state="running",
            run=self._token,
            attempts=jobs.c.attempts + 1,
            revision=jobs.c.revision + 1,
        )
        with self._engine.begin() as connection:
            return connection.execute(change.returning(jobs)).first()

    def inputs(self) -> dict[str, bytes]:
        query = sa.select(inputs.c.name, blobs.c.content).join(blobs)
        with self._engine.connect() as connection:
            rows = connection.execute(query.where(inputs.c.job_id == self._id))
            return {row.name: row.content for row in rows}

    def cancel_requested(self) -> bool | None:
        """Say whether the job is to stop, or None if it was deleted or has another worker."""
        with self._engine.connect() as connection:
            return connection.scalar(sa.select(jobs.c.cancel_requested).where(self._held))

    def save(self, **values: Any) -> None:
        with self._engine.begin() as connection:
            self._update(connection, **values)

    def end(self, **values: Any) -> bool:
        with self._engine.begin() as connection:
            return end_job(connection, self._id, self._held, **values)

    def hand_back(self, **values: Any) -> None:
        """Return the job to the queue. This was no crash, so the attempt does not count."""
        with self._engine.begin() as connection:
            attempts = jobs.c.attempts - 1
            if self._update(connection, state="queued", attempts=attempts, **values):
                self._queue.put(connection, self._id)

    def look(self) -> JobRow | None:
        """Give the job as it stands, or None if it is over. A helper looks, and takes no claim."""
        query = sa.select(jobs.c.verb, jobs.c.seconds_spent).where(self._is_wanted)
        with self._engine.connect() as connection:
            return connection.execute(query).first()

    def end_as_a_helper(self, result: bytes) -> bool:
        """End the job with a helper's proven answer, which the leader could only match."""
        with self._engine.begin() as connection:
            values: dict[str, Any] = {"state": "done", "result": result, "proven": True}
            return end_job(connection, self._id, self._is_wanted, **values)

    def call_for_help(self, number: int) -> None:
        with self._engine.begin() as connection:
            self._queue.call_for_help(connection, self._id, number)

    @property
    def _is_wanted(self) -> sa.ColumnElement[bool]:
        return (jobs.c.id == self._id) & jobs.c.state.in_(UNFINISHED) & ~jobs.c.cancel_requested

    def _update(self, connection: sa.Connection, **values: Any) -> bool:
        change = jobs.update().where(self._held).values(revision=jobs.c.revision + 1, **values)
        return bool(connection.execute(change).rowcount)
