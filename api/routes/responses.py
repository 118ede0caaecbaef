"""Rows as JSON. Stored JSON is spliced in as it is, since a result can be large."""

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from fastapi import Response

from exactree.api.problems import MEDIA_TYPE, Problem
from exactree.api.store.jobs import JobRow
from exactree.envelope import Question

RETRY_SECONDS = 1
_UNKNOWN_QUESTION = Question().model_dump_json().encode()


def json_response(
    content: bytes, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(content, status, headers, "application/json")


def problem_response(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    headers = dict(headers or {})
    if problem.status in (429, 503):
        headers["Retry-After"] = str(RETRY_SECONDS)
    if problem.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return Response(problem.to_json(), problem.status, headers, MEDIA_TYPE)


def splice(plain: Mapping[str, Any], **stored: bytes | None) -> bytes:
    parts = [f', "{name}": '.encode() + (value or b"null") for name, value in stored.items()]
    return b"".join([json.dumps(plain)[:-1].encode(), *parts, b"}"])


def job_summary(job: JobRow, **stored: bytes | None) -> bytes:
    plain = {
        "id": job.id,
        "verb": job.verb,
        "state": job.state,
        "cached": job.cached,
        "created_at": _timestamp(job.created_at),
        "ended_at": job.ended_at and _timestamp(job.ended_at),
    }
    question = job.question or _UNKNOWN_QUESTION
    return splice(plain, question=question, progress=job.progress, error=job.error, **stored)


def job_envelope(job: JobRow) -> bytes:
    return job_summary(job, result=job.result)


def json_list(entries: Sequence[bytes]) -> bytes:
    return b"[" + b", ".join(entries) + b"]"


def page_response(
    name: str, rows: Sequence[sa.Row[Any]], limit: int, write: Callable[[sa.Row[Any]], bytes]
) -> Response:
    """Answer with one page of a list.

    `rows` holds one more than `limit` if there is a next page.
    """
    cursor = rows[limit - 1].id if len(rows) > limit else None
    entries = json_list([write(row) for row in rows[:limit]])
    return json_response(splice({"next": cursor}, **{name: entries}))


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
