"""What the queries on jobs and on datasets have in common."""

from typing import Any

import sqlalchemy as sa


def owned(table: sa.Table, owner: str, id: str) -> sa.ColumnElement[bool]:
    return (table.c.id == id) & (table.c.owner == owner)


def page_of(
    table: sa.Table, owner: str, before: str | None, count: int
) -> sa.Select[*tuple[Any, ...]]:
    """An owner's rows by falling id, from the cursor on."""
    query = table.select().where(table.c.owner == owner).order_by(table.c.id.desc()).limit(count)
    return query.where(table.c.id < before) if before else query
