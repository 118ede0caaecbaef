"""Each job's question, stored models, and what is left of their deleted claims."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# The fields of a request that were inputs, or said how to read or share them, at schema 0002.
_TABLES = ("data", "rows", "held_out")
_READING = ("sheet", "decimal")
_NO_OPTIONS = ("model", "a", "b", "target", "workers", *_TABLES, *_READING)

_jobs = sa.table("exactree_jobs", sa.column("id"), sa.column("question", sa.LargeBinary))
_inputs = sa.table("exactree_inputs", *map(sa.column, ("job_id", "name", "blob_id")))
_blobs = sa.table("exactree_blobs", sa.column("id"), sa.column("content", sa.LargeBinary))


def upgrade() -> None:
    op.add_column("exactree_jobs", sa.Column("model", sa.Text))
    op.add_column("exactree_jobs", sa.Column("question", sa.LargeBinary))
    op.create_index("exactree_jobs_by_model", "exactree_jobs", ["owner", "model", "id"])
    op.create_table(
        "exactree_models",
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("used_at", sa.Double, nullable=False),
        sa.Column("document", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("owner", "id"),
    )
    op.create_table(
        "exactree_deleted_claims",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("question", sa.LargeBinary, nullable=False),
        sa.Column("result", sa.LargeBinary),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(
            ["owner", "model"], ["exactree_models.owner", "exactree_models.id"], ondelete="CASCADE"
        ),
        sa.Index("exactree_deleted_claims_by_model", "owner", "model"),
    )
    _recover_questions(op.get_bind())


def _recover_questions(connection: sa.Connection) -> None:
    """An unfinished job still has its request. One that has ended has only its result."""
    for id in connection.scalars(sa.select(_inputs.c.job_id).distinct()).all():
        request: dict[str, Any] = {}
        for name in ("shared", "request"):
            query = sa.select(_blobs.c.content).join(_inputs, _inputs.c.blob_id == _blobs.c.id)
            content = connection.scalar(query.where(_inputs.c.job_id == id, _inputs.c.name == name))
            request |= json.loads(content or b"{}")
        question = json.dumps(_question_of(request)).encode()
        connection.execute(_jobs.update().where(_jobs.c.id == id).values(question=question))


def _question_of(request: dict[str, Any]) -> dict[str, Any]:
    reading = {name: request[name] for name in _READING if request.get(name)}
    tables = {
        name: reading | {key: value for key, value in request[name].items() if value}
        for name in _TABLES
        if isinstance(request.get(name), dict) and "dataset" in request[name]
    }
    options = {name: value for name, value in request.items() if name not in _NO_OPTIONS}
    if not isinstance(options.get("certificate", False), bool):
        del options["certificate"]  # that of `verify` is an input
    unknown: dict[str, Any] = {"title": None, "models": {}, "names": {}, "outcomes": {}}
    return unknown | {"target": request.get("target"), "options": options, "tables": tables}
