"""Logs as one JSON object a line, with none of the users' data."""

import json
import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

logger = logging.getLogger("exactree")
_job: ContextVar[str | None] = ContextVar("_job", default=None)


def log(event: str, level: int = logging.INFO, **fields: Any) -> None:
    logger.log(level, event, extra={"fields": fields})


@contextmanager
def logging_for(job_id: str) -> Iterator[None]:
    """Name the job in every line that this thread logs meanwhile."""
    token = _job.set(job_id)
    try:
        yield
    finally:
        _job.reset(token)


def describe_fault(fault: BaseException) -> dict[str, Any]:
    """The type and the stack. The message is left out, since it may quote a request."""
    frames = traceback.extract_tb(fault.__traceback__)
    return {
        "exception": type(fault).__name__,
        "stack": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    }


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if job := _job.get():
            entry["job"] = job
        if record.exc_info and record.exc_info[1]:
            entry |= describe_fault(record.exc_info[1])
        return json.dumps(entry)


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logger.setLevel(level.upper())
    # DBOS adds a plain-text handler of its own unless it finds one.
    dbos = logging.getLogger("dbos")
    dbos.handlers, dbos.propagate = [handler], False
    dbos.setLevel(logging.WARNING)
