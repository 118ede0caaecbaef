"""Following, cancelling and deleting jobs."""

import json
from collections.abc import AsyncIterator
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from fastapi.sse import format_sse_event

from exactree.api.access import Owner
from exactree.api.problems import Problem
from exactree.api.routes.datasets import content_of
from exactree.api.routes.requests import Cursor, Id, PageSize, Prefer, seconds_to_wait
from exactree.api.routes.responses import job_envelope, job_summary, json_response, page_response
from exactree.api.schemas import HASH_PATTERN, AnyJob
from exactree.api.service import Service, ServiceOf
from exactree.api.store.jobs import UNFINISHED, JobRow
from exactree.envelope import JobPage, State
from exactree.reporting.shown import Shown

CANCEL_WAIT = 10
KEEP_ALIVE_SECONDS = 15
EVENTS_EXAMPLE = 'event: progress\ndata: {"id": "…", "state": "running", "progress": {…}, …}\n\n'

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])


def _missing() -> Problem:
    return Problem(404, "there is no such job", "id")


def found(job: JobRow | None) -> JobRow:
    if job is None:
        raise _missing()
    return job


@router.get("", summary="List your jobs, without results.", responses={200: {"model": JobPage}})
def list_jobs(
    service: ServiceOf,
    owner: Owner,
    state: Annotated[State | None, Query(description="Only jobs in this state.")] = None,
    model: Annotated[
        str | None, Query(pattern=HASH_PATTERN, description="Only jobs about this model.")
    ] = None,
    cursor: Cursor = "",
    limit: PageSize = 100,
) -> Response:
    jobs = service.jobs.page(owner, state, cursor, limit + 1, model)
    return page_response("jobs", jobs, limit, job_summary)


@router.get(
    "/{id}", summary="A job, with its best result so far.", responses={200: {"model": AnyJob}}
)
async def get_job(
    service: ServiceOf,
    owner: Owner,
    id: Id,
    prefer: Prefer,
    brief: Annotated[bool, Query(description="Leave out the result until it is final.")] = False,
) -> Response:
    return await _awaited(service, owner, id, seconds_to_wait(prefer, 0), brief)


@router.get(
    "/{id}/answer",
    summary="A job's result in words and charts, as the web page shows it.",
    responses={200: {"model": Shown}},
)
async def show_answer(service: ServiceOf, owner: Owner, id: Id) -> Response:
    job = await _answered(service, owner, id)
    return json_response(await service.intake.in_a_child("show_job", job=job_envelope(job)))


@router.get(
    "/{id}/handout",
    summary="Pages to print: the notices of a recourse, or the card of a fitted checklist.",
    response_class=HTMLResponse,
)
async def write_handout(
    service: ServiceOf,
    owner: Owner,
    id: Id,
    row: Annotated[int | None, Query(ge=1, description="Only this row's notice.")] = None,
    by: Annotated[str | None, Query(description="The column that names each person.")] = None,
) -> Response:
    job = await _answered(service, owner, id)
    blobs = {"job": job_envelope(job)}
    if by is not None:
        people = json.loads(job.question or b"{}").get("tables", {}).get("rows")
        if people is None:
            raise Problem(422, "the job's rows were no uploaded dataset", "by")
        blobs["table"] = await to_thread.run_sync(content_of, service, owner, people["dataset"])
    return HTMLResponse(await service.intake.in_a_child("write_handout", row, by, **blobs))


@router.get(
    "/{id}/events",
    summary="Follow a job as server-sent events.",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {"example": EVENTS_EXAMPLE}}}},
)
async def follow_job(service: ServiceOf, owner: Owner, id: Id) -> Response:
    """A `progress` event has the job without its result. The last event, `end`, has all of it."""
    job = found(await to_thread.run_sync(service.jobs.get, owner, id))
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(_events(service, job), 200, headers, "text/event-stream")


@router.get(
    "/{id}/certificate",
    summary="Download the certificate of a job that was asked for one.",
    responses={200: {"model": dict[str, Any]}},
)
def download_certificate(service: ServiceOf, owner: Owner, id: Id) -> Response:
    job = found(service.jobs.get(owner, id))
    if not (certificate := json.loads(job.result or b"{}").get("certificate")):
        raise Problem(404, "the job has no certificate: it has not ended, or asked for none", "id")
    saved_as = {"Content-Disposition": f'attachment; filename="certificate-{job.id}.json"'}
    return json_response(json.dumps(certificate, separators=(",", ":")).encode(), 200, saved_as)


@router.post(
    "/{id}/cancel",
    summary="Stop a job, and keep its best tree.",
    responses={200: {"model": AnyJob}},
)
async def cancel_job(service: ServiceOf, owner: Owner, id: Id, prefer: Prefer) -> Response:
    await to_thread.run_sync(service.jobs.cancel, owner, id)
    return await _awaited(service, owner, id, seconds_to_wait(prefer, CANCEL_WAIT))


@router.delete("/{id}", summary="Stop a job, and delete all of it.", status_code=204)
def delete_job(service: ServiceOf, owner: Owner, id: Id) -> None:
    if not service.jobs.delete(owner, id):
        raise _missing()


async def _answered(service: Service, owner: str, id: str) -> JobRow:
    job = found(await to_thread.run_sync(service.jobs.get, owner, id))
    if job.state in UNFINISHED or job.result is None:
        raise Problem(404, "the job has no answer: it has not ended, or ended without one", "id")
    return job


async def _awaited(
    service: Service, owner: str, id: str, seconds: float, is_brief: bool = False
) -> Response:
    job = found(await to_thread.run_sync(service.jobs.get, owner, id))
    job = found(await service.watch.end(job, seconds))
    if is_brief and job.state in UNFINISHED:
        return json_response(job_summary(job, result=None))
    return json_response(job_envelope(job))


async def _events(service: Service, job: JobRow | None) -> AsyncIterator[bytes]:
    sent = None
    while job and job.state in UNFINISHED and not service.watch.closed:
        if job.revision == sent:
            yield format_sse_event(comment="alive")
        else:
            yield format_sse_event(event="progress", data_str=job_summary(job).decode())
        sent = job.revision
        job = await service.watch.next_change(job, KEEP_ALIVE_SECONDS)
    if job and job.state not in UNFINISHED:
        yield format_sse_event(event="end", data_str=job_envelope(job).decode())
