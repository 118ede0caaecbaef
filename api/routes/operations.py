"""Routes for operators."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from exactree.api.access import Owner
from exactree.api.problems import Problem
from exactree.api.routes.responses import json_response
from exactree.api.schemas import Health
from exactree.api.service import ServiceOf

HEALTHY = Health().model_dump_json().encode()
METRICS_EXAMPLE = 'exactree_jobs{state="queued"} 3.0\n'

router = APIRouter(tags=["Operations"])


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", summary="Whether the server lives.", responses={200: {"model": Health}})
async def health() -> Response:
    return json_response(HEALTHY)


@router.head("/readyz", include_in_schema=False)
@router.get("/readyz", summary="Whether it can accept jobs.", responses={200: {"model": Health}})
def readiness(service: ServiceOf) -> Response:
    if service.watch.closed:
        raise Problem(503, "the server is shutting down")
    service.probe.require_writable()
    return json_response(HEALTHY)


@router.get(
    "/metrics",
    summary="Metrics for Prometheus.",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"example": METRICS_EXAMPLE}}}},
)
def metrics(service: ServiceOf, _: Owner) -> Response:
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
