"""Whether the database takes writes, and why not."""

import secrets

import sqlalchemy as sa

from exactree.api.store.tables import blobs

# A full disk still takes a write that fits in a page which the database has already.
_PROBE_BYTES_AFTER_A_FAULT = 1 << 20
_FULL, _READ_ONLY, _DISK_FAULT = "its disk is full", "it is read-only", "its disk refused a write"
# By the start of SQLite's name for the error, or of PostgreSQL's SQLSTATE.
_CAUSES = {
    "SQLITE_FULL": _FULL,
    "53100": _FULL,
    "SQLITE_READONLY": _READ_ONLY,
    "25006": _READ_ONLY,
    "SQLITE_IOERR": _DISK_FAULT,
    "58030": _DISK_FAULT,
}


def why_unwritable(fault: BaseException) -> str | None:
    """Say why the database takes no write.

    The words are our own, since the driver's may quote a request or name a host.
    """
    fault = getattr(fault, "orig", None) or fault
    code = getattr(fault, "sqlite_errorname", None) or getattr(fault, "sqlstate", None) or ""
    return next((cause for start, cause in _CAUSES.items() if code.startswith(start)), None)


def describe_outage(fault: BaseException) -> str:
    cause = why_unwritable(fault)
    return f"the job database {f'cannot be written: {cause}' if cause else 'does not answer'}"


class WriteProbe:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._is_in_doubt = False
        sa.event.listen(engine, "handle_error", self._note)

    def require_writable(self) -> None:
        """Store some bytes and delete them. Raises what any other write would."""
        id, size = secrets.token_hex(16), _PROBE_BYTES_AFTER_A_FAULT if self._is_in_doubt else 1
        with self._engine.begin() as connection:
            # Random bytes, because PostgreSQL compresses what it stores.
            connection.execute(blobs.insert(), {"id": id, "content": secrets.token_bytes(size)})
        with self._engine.begin() as connection:
            connection.execute(blobs.delete().where(blobs.c.id == id))
        if size > 1:
            self._is_in_doubt = False

    def _note(self, context: sa.engine.ExceptionContext) -> None:
        if why_unwritable(context.original_exception):
            self._is_in_doubt = True
