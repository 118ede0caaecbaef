"""Tables that are uploaded once and then named by id."""

import hashlib
import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from exactree.api.store.blobs import drop_unused_blobs
from exactree.api.store.queries import owned, page_of, upsert, within_quota
from exactree.api.store.tables import blobs, datasets

DatasetRow = sa.Row[Any]


def dataset_id(owner: str, content: bytes) -> str:
    """Give a dataset's id.

    The same bytes from the same owner get the same id, so an upload can be repeated.
    """
    digest = hashlib.sha256(f"{owner}\0".encode())
    digest.update(content)
    return digest.hexdigest()[:32]


class Datasets:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def add(self, owner: str, id: str, content: bytes, description: bytes, quota: int) -> None:
        """Store a dataset, or raise OverQuota if its owner would then hold over `quota` bytes."""
        row = {"id": id, "owner": owner, "size": len(content), "description": description}
        with within_quota(self._engine, owner, quota) as connection:
            blob = {"id": id, "content": content}
            connection.execute(upsert(connection, blobs).on_conflict_do_nothing(), blob)
            row["used_at"] = time.time()
            connection.execute(upsert(connection, datasets).on_conflict_do_nothing(), row)

    def get(self, owner: str, id: str) -> DatasetRow | None:
        with self._engine.connect() as connection:
            return connection.execute(datasets.select().where(owned(datasets, owner, id))).first()

    def use(self, owner: str, id: str) -> DatasetRow | None:
        """Look a dataset up, and start its retention period again."""
        renewal = datasets.update().where(owned(datasets, owner, id)).values(used_at=time.time())
        with self._engine.begin() as connection:
            return connection.execute(renewal.returning(datasets)).first()

    def content(self, id: str) -> bytes | None:
        with self._engine.connect() as connection:
            return connection.scalar(sa.select(blobs.c.content).where(blobs.c.id == id))

    def page(self, owner: str, before: str | None, count: int) -> Sequence[DatasetRow]:
        with self._engine.connect() as connection:
            return connection.execute(page_of(datasets, owner, before, count)).all()

    def delete(self, owner: str, id: str) -> bool:
        with self._engine.begin() as connection:
            found = connection.execute(datasets.delete().where(owned(datasets, owner, id))).rowcount
        drop_unused_blobs(self._engine)
        return bool(found)

    def expire(self, unused_since: float) -> None:
        with self._engine.begin() as connection:
            connection.execute(datasets.delete().where(datasets.c.used_at < unused_since))
