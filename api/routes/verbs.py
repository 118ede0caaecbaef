"""One route for each verb of the table, and batches of them."""

import json
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from exactree.api.access import Owner
from exactree.api.openapi import json_body
from exactree.api.problems import Problem
from exactree.api.routes.jobs import found
from exactree.api.routes.requests import Body, CallerOf, Prefer, seconds_to_wait
from exactree.api.routes.responses import job_envelope, job_summary, json_list, json_response
from exactree.api.schemas import BATCH_EXAMPLE, REQUESTS, BatchRequest, job_schema
from exactree.api.service import ServiceOf
from exactree.api.store.jobs import UNFINISHED
from exactree.envelope import Batch
from exactree.verbs import VERBS, Verb

DEFAULT_WAIT = 10

router = APIRouter(prefix="/v1", tags=["Verbs"])


def _add_route(verb: Verb) -> None:
    async def make_job(
        request: Request, service: ServiceOf, caller: CallerOf, body: Body, prefer: Prefer
    ) -> Response:
        wait = seconds_to_wait(prefer, DEFAULT_WAIT)
        job = await service.intake.submit(caller, verb.name, body, wait)
        job = found(await service.watch.end(job, wait))
        if job.error and (error := json.loads(job.error))["status"] == 422:
            # Bad input gets the same answer whether the server or a worker found it.
            raise Problem(422, error["detail"], error.get("place"))
        location = {"Location": f"{request.scope['root_path']}/v1/jobs/{job.id}"}
        return json_response(job_envelope(job), 202 if job.state in UNFINISHED else 200, location)

    is_page = "html" in verb.result.model_fields

    async def answer(request: Request, service: ServiceOf, owner: Owner, body: Body) -> Response:
        result = await service.intake.answer(owner, verb.name, body)
        if is_page and "application/json" not in request.headers.get("accept", ""):
            return HTMLResponse(json.loads(result)["html"])
        return json_response(result)

    responses: dict[int | str, dict[str, Any]] = {200: {"model": verb.result}}
    if is_page:
        responses[200]["content"] = {"text/html": {"schema": {"type": "string"}}}
    if verb.is_job:
        responses = {
            200: {"model": job_schema(verb), "description": "The job has ended."},
            202: {"model": job_schema(verb), "description": "The job goes on at `Location`."},
        }
    router.add_api_route(
        f"/{verb.name}",
        make_job if verb.is_job else answer,
        methods=["POST"],
        name=verb.name,
        summary=verb.summary,
        responses=responses,
        openapi_extra=json_body(REQUESTS[verb.name], verb.example),
    )


for _verb in VERBS.values():
    _add_route(_verb)


@router.post(
    "/batches",
    summary="Make one job for each item, all or none.",
    status_code=202,
    responses={202: {"model": Batch}},
    openapi_extra=json_body(BatchRequest, BATCH_EXAMPLE),
)
async def submit_batch(service: ServiceOf, caller: CallerOf, body: Body) -> Response:
    jobs = await service.intake.submit_batch(caller, body)
    return json_response(b'{"jobs": %b}' % json_list([job_summary(job) for job in jobs]), 202)
