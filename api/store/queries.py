"""What the queries on jobs, datasets and models have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from exactree.api.store.tables import datasets, models


class OverQuota(Exception):
    pass


def upsert(connection: sa.Connection, table: sa.Table) -> Any:
    """Give an INSERT that can say what happens on a conflict."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)


@contextmanager
def within_quota(engine: sa.Engine, owner: str, quota: int) -> Iterator[sa.Connection]:
    """Give a transaction that raises OverQuota if the owner then holds over `quota` bytes."""
    with engine.begin() as connection:
        if engine.dialect.name != "sqlite":
            # One upload of an owner at a time, as SQLite has by itself.
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(owner))))
        yield connection
        sums = (
            sa.select(sa.func.sum(table.c.size)).where(table.c.owner == owner)
            for table in (datasets, models)
        )
        if sum(connection.scalar(held) or 0 for held in sums) > quota:
            raise OverQuota


def owned(table: sa.Table, owner: str, id: str) -> sa.ColumnElement[bool]:
    return (table.c.id == id) & (table.c.owner == owner)


def page_of(
    table: sa.Table, owner: str, before: str | None, count: int
) -> sa.Select[*tuple[Any, ...]]:
    """An owner's rows by falling id, from the cursor on."""
    query = table.select().where(table.c.owner == owner).order_by(table.c.id.desc()).limit(count)
    return query.where(table.c.id < before) if before else query
