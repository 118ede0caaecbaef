"""Opening the database, and bringing its schema up to date."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS
from filelock import FileLock
from psycopg import pq

from exactree.api.logs import log
from exactree.model.errors import InputError

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "exactree_schema"
MIGRATION_LOCK = int.from_bytes(b"exactree")
QUEUE_MIGRATION_LOCK = MIGRATION_LOCK + 1
START_SECONDS = 30
# After a large upload, SQLite's journal shrinks back to this.
JOURNAL_BYTES = 64 << 20

# What a call raises while the database is down, locked, full, read-only or out of connections.
UNAVAILABLE = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)


def open_database(location: str) -> sa.Engine:
    """Connect to a path or a URL, and create or migrate our tables and those of DBOS."""
    engine = connect(location)
    try:
        if engine.dialect.name == "sqlite":
            path = Path(str(engine.url.database))
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            # Changing the journal mode does not wait for another process that is starting too.
            with FileLock(f"{path}.lock"), engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        else:
            _await_server(engine)
        migrate(engine)
        _migrate_queue(engine)
    except (sa.exc.DBAPIError, OSError) as fault:
        raise InputError(_cause(fault), "database") from None
    return engine


def connect(location: str) -> sa.Engine:
    url = _parse(location)
    if url.drivername != "sqlite":
        return sa.create_engine(
            url,
            hide_parameters=True,
            pool_pre_ping=True,
            max_overflow=15,
            connect_args=connect_arguments(url),
        )
    engine = sa.create_engine(
        url,
        hide_parameters=True,
        max_overflow=-1,
        connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"},
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute(f"PRAGMA journal_size_limit={JOURNAL_BYTES}")

    return engine


def connect_arguments(url: sa.URL) -> dict[str, Any]:
    if url.drivername == "sqlite":
        return {}
    # A prepared statement belongs to one connection, and PgBouncer hands out any.
    return {"connect_timeout": 5, "tcp_user_timeout": 30_000, "prepare_threshold": None}


def full_url(engine: sa.Engine) -> str:
    return engine.url.render_as_string(hide_password=False)


def migrate(engine: sa.Engine, scripts: Path = MIGRATIONS) -> None:
    """Apply the missing migrations in one transaction, one process at a time."""
    config = Config()
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        found = context.get_current_revision()
        if found is not None and found not in known:
            raise InputError(
                f"its schema {found} comes from a later release: upgrade exactree", "database"
            )
        config.attributes.update(connection=connection, version_table=VERSION_TABLE)
        command.upgrade(config, "head")


def _migrate_queue(engine: sa.Engine) -> None:
    """Bring the queue's tables up to date, one process at a time.

    DBOS takes a lock for the session, which excludes nobody behind PgBouncer.
    """
    if engine.dialect.name == "sqlite":
        return DBOS.migrate(full_url(engine))
    # It builds indexes concurrently, which would wait for a statement that waits for this lock.
    lock = f"SELECT pg_try_advisory_xact_lock({QUEUE_MIGRATION_LOCK})"
    while True:
        with engine.begin() as connection:
            if connection.exec_driver_sql(lock).scalar():
                with _connecting_as(engine):
                    return DBOS.migrate(full_url(engine))
        time.sleep(0.1)


@contextmanager
def _connecting_as(engine: sa.Engine) -> Iterator[None]:
    """Apply our connection settings to the engines that are made meanwhile.

    `DBOS.migrate` makes its own engine, and takes no arguments for its connections.
    """

    def amend(dialect: sa.Dialect, _record: Any, _args: Any, arguments: dict[str, Any]) -> None:
        if dialect.name == engine.dialect.name:
            arguments.update(connect_arguments(engine.url))

    sa.event.listen(sa.Engine, "do_connect", amend)
    try:
        yield
    finally:
        sa.event.remove(sa.Engine, "do_connect", amend)


def _await_server(engine: sa.Engine) -> None:
    """Wait until the database accepts a connection.

    PostgreSQL may be starting along with us. Once it is up, its refusal is final.
    """
    give_up_at = time.monotonic() + START_SECONDS
    address = engine.url.set(drivername="postgresql").update_query_dict({"connect_timeout": "5"})
    while True:
        was_up = pq.PGconn.ping(address.render_as_string(False).encode()) == pq.Ping.OK
        try:
            return engine.connect().close()
        except sa.exc.OperationalError as fault:
            if was_up or time.monotonic() > give_up_at:
                raise
            log("waiting for the database", logging.WARNING, cause=_cause(fault))
            time.sleep(1)


def _cause(fault: Exception) -> str:
    return str(getattr(fault, "orig", fault)).partition("\n")[0]


def _parse(location: str) -> sa.URL:
    scheme, separator, rest = location.partition("://")
    if scheme.partition("+")[0] in ("postgres", "postgresql") and separator:
        try:
            return sa.make_url(f"postgresql+psycopg://{rest}")
        except (sa.exc.ArgumentError, ValueError):
            raise InputError("this is not a valid PostgreSQL URL", "database") from None
    path = rest.removeprefix("/") if separator else location
    if (separator and scheme != "sqlite") or path in ("", ":memory:"):
        raise InputError("expected the path of a SQLite file or a postgresql:// URL", "database")
    return sa.URL.create("sqlite", database=str(Path(path).expanduser().absolute()))
