"""The parts of a request that several routes read."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Header, Path, Query, Request
from starlette.requests import ClientDisconnect

from exactree.api.access import Owner
from exactree.api.jobs.intake import SMALL
from exactree.api.problems import Problem
from exactree.api.schemas import ID_PATTERN
from exactree.api.service import ServiceOf
from exactree.api.store.jobs import Caller
from exactree.problem.options import MIB

LONGEST_WAIT = 3600
LONGEST_SILENCE = 60
# The server holds at most this many bodies of the largest size at once.
BODIES_HELD = 4


async def _body(request: Request, service: ServiceOf, _: Owner) -> AsyncIterator[bytes]:
    """The raw body, read only once the caller is known."""
    limit = service.settings.max_body * MIB
    too_large = Problem(413, f"a body may have at most {service.settings.max_body} MiB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Problem(415, "send the content itself, not a form: curl --data-binary @FILE")
    if request.headers.get("content-encoding", "identity") != "identity":
        raise Problem(415, "send the body uncompressed", "Content-Encoding")
    stream, chunks, size = request.stream(), [], 0
    try:
        while chunk := await _next_chunk(stream):
            chunks.append(chunk)
            size += len(chunk)
            service.bytes_held += len(chunk)
            if size > limit:
                raise too_large
            if size > SMALL and service.bytes_held > BODIES_HELD * limit:
                raise Problem(429, "too many large requests are being read")
        body = await to_thread.run_sync(b"".join, chunks) if size > SMALL else b"".join(chunks)
        chunks.clear()
        yield body
    finally:
        service.bytes_held -= size


async def _next_chunk(stream: AsyncIterator[bytes]) -> bytes:
    try:
        async with asyncio.timeout(LONGEST_SILENCE):
            return await anext(stream, b"")
    except (ClientDisconnect, TimeoutError):
        raise Problem(408, "the body broke off") from None


Body = Annotated[bytes, Depends(_body)]


async def _caller(
    request: Request,
    owner: Owner,
    body: Body,
    key: Annotated[
        str,
        Header(
            alias="Idempotency-Key",
            max_length=255,
            description="A request repeated with the same key gets the job of the first.",
        ),
    ] = "",
) -> Caller:
    if not key:
        return Caller(owner)
    digest = hashlib.sha256(f"{request.scope['route'].path}\0".encode())
    if len(body) > SMALL:
        await to_thread.run_sync(digest.update, body)
    else:
        digest.update(body)
    return Caller(owner, hashlib.sha256(key.encode()).hexdigest(), digest.hexdigest())


CallerOf = Annotated[Caller, Depends(_caller)]


async def _prefer(
    request: Request,
    _: Annotated[
        str,
        Header(
            alias="prefer",
            description="`wait=N` waits up to N seconds for the job to end.",
            examples=["wait=30"],
        ),
    ] = "",
) -> str:
    """Several such headers mean the same as one with commas."""
    return ",".join(request.headers.getlist("prefer"))


Prefer = Annotated[str, Depends(_prefer)]


def seconds_to_wait(prefer: str, default: float) -> float:
    """Read the wait from the `Prefer` header, ignoring what is not understood (RFC 7240)."""
    if wait := re.search(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer, re.IGNORECASE):
        return min(float(wait[1]), LONGEST_WAIT)
    return 0 if "respond-async" in prefer.lower() else default


async def _id(id: Annotated[str, Path(examples=["0" * 32])]) -> str:
    if not re.fullmatch(ID_PATTERN, id):
        raise Problem(404, "an id is 32 hexadecimal digits", "id")
    return id


Id = Annotated[str, Depends(_id)]
Cursor = Annotated[
    str, Query(pattern="^[0-9a-f]{0,32}$", description="The `next` of the page before.")
]
PageSize = Annotated[int, Query(ge=1, le=1000, description="The most entries on the page.")]
