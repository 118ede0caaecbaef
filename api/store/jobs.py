"""Jobs as callers see them: add, look up, list, cancel and delete."""

import json
import secrets
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from exactree.api.store.blobs import drop_unused_blobs
from exactree.api.store.models import record_claims
from exactree.api.store.queries import owned, page_of
from exactree.api.store.queue import Queue
from exactree.api.store.tables import blobs, inputs, jobs, parts

UNFINISHED = ("queued", "running")

JobRow = sa.Row[*tuple[Any, ...]]

_INSERT = jobs.insert().returning(jobs)
_PROVEN = (
    sa.select(jobs.c.result)
    .where(
        jobs.c.owner == sa.bindparam("owner"),
        jobs.c.fingerprint == sa.bindparam("fingerprint"),
        jobs.c.state == "done",
    )
    .limit(1)
)


def new_id() -> str:
    """Give a new job's id. Ids sort by age, which lets a list be paged by id."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def stopped(result: bytes | None, by: str | None) -> bytes | None:
    """A result that was saved on the way, marked with what ended the job."""
    return result and json.dumps(json.loads(result) | {"stopped_by": by}).encode()


@dataclass
class NewJob:
    """A job that is done already, or else one to queue with its inputs: blob ids by name."""

    verb: str
    fingerprint: str | None
    done: bool = False
    cached: bool = False
    result: bytes | None = None
    inputs: dict[str, str] = field(default_factory=dict)
    question: bytes | None = None
    model: str | None = None


@dataclass(frozen=True)
class Caller:
    owner: str
    idempotency_key: str | None = None
    body_digest: str | None = None


class Jobs:
    def __init__(self, engine: sa.Engine, queue: Queue) -> None:
        self._engine = engine
        self._queue = queue

    def add(
        self, caller: Caller, batch: Sequence[NewJob], contents: Mapping[str, bytes]
    ) -> list[JobRow]:
        """Store the jobs, their new blobs and their places in the queue, or nothing."""
        rows = []
        with self._engine.begin() as connection:
            for id, content in contents.items():
                connection.execute(blobs.insert(), {"id": id, "content": content})
            for item, job in enumerate(batch):
                now = time.time()
                values = {
                    "id": new_id(),
                    "item": item,
                    "verb": job.verb,
                    "state": "done" if job.done else "queued",
                    "created_at": now,
                    "ended_at": now if job.done else None,
                    "fingerprint": job.fingerprint,
                    "cached": job.cached,
                    "result": job.result,
                    "question": job.question,
                    "model": job.model,
                    **vars(caller),
                }
                row = connection.execute(_INSERT, values).one()
                rows.append(row)
                for name, blob_id in job.inputs.items():
                    link = {"job_id": row.id, "name": name, "blob_id": blob_id}
                    connection.execute(inputs.insert(), link)
                if not job.done:
                    self._queue.put(connection, row.id)
        return rows

    def get(self, owner: str, id: str) -> JobRow | None:
        return next(iter(self._read(jobs.select().where(owned(jobs, owner, id)))), None)

    def with_key(self, owner: str, key: str) -> Sequence[JobRow]:
        query = jobs.select().where(jobs.c.owner == owner, jobs.c.idempotency_key == key)
        return self._read(query.order_by(jobs.c.item))

    def proven_result(self, owner: str, fingerprint: str) -> bytes | None:
        with self._engine.connect() as connection:
            return connection.scalar(_PROVEN, {"owner": owner, "fingerprint": fingerprint})

    def page(
        self,
        owner: str,
        state: str | None,
        before: str | None,
        count: int,
        model: str | None = None,
    ) -> Sequence[JobRow]:
        """The newest jobs first, without their results."""
        columns = (column for column in jobs.c if column.name != "result")
        query = page_of(jobs, owner, before, count).with_only_columns(*columns)
        query = query.where(jobs.c.model == model) if model else query
        return self._read(query.where(jobs.c.state == state) if state else query)

    def revisions(self, ids: Collection[str]) -> dict[str, int]:
        query = sa.select(jobs.c.id, jobs.c.revision).where(jobs.c.id.in_(ids))
        return {row.id: row.revision for row in self._read(query)}

    def count_unfinished(self, owner: str) -> int:
        query = sa.select(sa.func.count()).where(
            jobs.c.state.in_(UNFINISHED), jobs.c.owner == owner
        )
        return self._read(query)[0][0]

    def count_by_state(self) -> dict[str, int]:
        query = sa.select(jobs.c.state, sa.func.count()).group_by(jobs.c.state)
        return {row[0]: row[1] for row in self._read(query)}

    def unfinished_among(self, ids: Collection[str]) -> list[str]:
        query = sa.select(jobs.c.id).where(jobs.c.id.in_(ids), jobs.c.state.in_(UNFINISHED))
        return [row.id for row in self._read(query)]

    def queue_again(self, id: str) -> None:
        with self._engine.begin() as connection:
            self._queue.put(connection, id)

    def cancel(self, owner: str, id: str) -> None:
        """End a queued job now. A running one is ended by its worker, which sees the flag."""
        flag = jobs.update().where(owned(jobs, owner, id), jobs.c.state.in_(UNFINISHED))
        with self._engine.begin() as connection:
            row = connection.execute(flag.values(cancel_requested=True).returning(jobs)).first()
            if row and row.state == "queued":
                result = stopped(row.result, "cancel")
                end_job(connection, id, sa.true(), state="cancelled", result=result)

    def delete(self, owner: str, id: str) -> bool:
        with self._engine.begin() as connection:
            record_claims(connection, owned(jobs, owner, id))
            found = connection.execute(jobs.delete().where(owned(jobs, owner, id))).rowcount
        drop_unused_blobs(self._engine)
        return bool(found)

    def expire(self, ended_before: float) -> None:
        with self._engine.begin() as connection:
            record_claims(connection, jobs.c.ended_at < ended_before)
            connection.execute(jobs.delete().where(jobs.c.ended_at < ended_before))

    def _read(self, query: sa.Select[*tuple[Any, ...]]) -> Sequence[JobRow]:
        with self._engine.connect() as connection:
            return connection.execute(query).all()


def end_job(
    connection: sa.Connection,
    id: str,
    allowed: sa.ColumnElement[bool],
    *,
    proven: bool = False,
    **values: Any,
) -> bool:
    """End a job. This is the one way out of the unfinished states, so a job ends at most once."""
    if not proven:
        values["fingerprint"] = None
    change = jobs.update().where(jobs.c.id == id, jobs.c.state.in_(UNFINISHED), allowed)
    change = change.values(ended_at=time.time(), revision=jobs.c.revision + 1, **values)
    ended = bool(connection.execute(change).rowcount)
    if ended:
        connection.execute(inputs.delete().where(inputs.c.job_id == id))
        connection.execute(parts.delete().where(parts.c.job_id == id))
    return ended
