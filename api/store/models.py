"""Stored models, and the claims that were put to each."""

import json
import time
from typing import Any

import sqlalchemy as sa

from exactree.api.store.queries import owned, upsert, within_quota
from exactree.api.store.tables import deleted_claims, jobs, models

_IS_ABOUT_A_MODEL = (jobs.c.owner == models.c.owner) & (jobs.c.model == models.c.id)
# Nothing of a deleted job's result is kept but these, which hold none of its rows or points.
_VERDICT = ("answer", "is_empty")


class Models:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def add(self, owner: str, id: str, document: bytes, quota: int) -> None:
        """Store a model, or raise OverQuota. One that is stored already takes the new name."""
        row = {"size": len(document), "used_at": time.time(), "document": document}
        with within_quota(self._engine, owner, quota) as connection:
            insert = upsert(connection, models).values(owner=owner, id=id, **row)
            connection.execute(
                insert.on_conflict_do_update(index_elements=["owner", "id"], set_=row)
            )

    def use(self, owner: str, id: str) -> bytes | None:
        """Give a model's document, and start its retention period again."""
        renewal = models.update().where(owned(models, owner, id)).values(used_at=time.time())
        with self._engine.begin() as connection:
            return connection.scalar(renewal.returning(models.c.document))

    def claims(self, owner: str, id: str) -> list[sa.Row[Any]]:
        """Give every job of `prove` about the model, and those that have gone, oldest first."""
        living = sa.select(jobs.c.id, jobs.c.state, jobs.c.question, jobs.c.result)
        living = living.where(jobs.c.owner == owner, jobs.c.model == id, jobs.c.verb == "prove")
        columns = deleted_claims.c
        gone = sa.select(columns.id, sa.literal("deleted"), columns.question, columns.result)
        gone = gone.where(columns.owner == owner, columns.model == id)
        with self._engine.connect() as connection:
            return list(connection.execute(sa.union_all(living, gone).order_by("id")))

    def delete(self, owner: str, id: str) -> bool:
        with self._engine.begin() as connection:
            return bool(
                connection.execute(models.delete().where(owned(models, owner, id))).rowcount
            )

    def expire(self, unused_since: float) -> None:
        """A model stays for as long as any job about it does."""
        is_unused = (models.c.used_at < unused_since) & ~sa.exists().where(_IS_ABOUT_A_MODEL)
        with self._engine.begin() as connection:
            connection.execute(models.delete().where(is_unused))


def record_claims(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    """Keep a trace of these jobs, if they are claims about a stored model, before they are deleted.

    Otherwise an audit could be made to look clean by deleting the claims that were refuted.
    """
    query = sa.select(jobs).join(models, _IS_ABOUT_A_MODEL).where(which, jobs.c.verb == "prove")
    for job in connection.execute(query).all():
        result = json.loads(job.result or b"{}")
        verdict = json.dumps({name: result.get(name) for name in _VERDICT}).encode()
        trace = {name: getattr(job, name) for name in ("id", "owner", "model", "question")}
        insert = upsert(connection, deleted_claims).on_conflict_do_nothing()
        connection.execute(insert, trace | {"result": verdict})
