"""The FastAPI app."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from exactree.api import openapi
from exactree.api.observer import Observer
from exactree.api.problems import INTERNAL_FAULT, Problem
from exactree.api.routes import datasets, jobs, models, operations, page, verbs
from exactree.api.routes.responses import problem_response
from exactree.api.service import Service
from exactree.api.store.database import UNAVAILABLE
from exactree.api.store.health import describe_outage


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="exactree",
        summary="Decision trees proven to be the best possible.",
        version=version("exactree"),
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for routes in (operations, verbs, jobs, datasets, models):
        app.include_router(routes.router)
    page.add_to(app)
    for fault in (Problem, HTTPException, RequestValidationError, *UNAVAILABLE, Exception):
        app.add_exception_handler(fault, _as_problem)
    app.add_middleware(Observer, metrics=service.metrics)
    openapi.complete(app.openapi())
    return app


async def _as_problem(_: Request, fault: Exception) -> Response:
    if isinstance(fault, Problem):
        return problem_response(fault)
    if isinstance(fault, HTTPException):
        return problem_response(Problem(fault.status_code, fault.detail), fault.headers)
    if isinstance(fault, RequestValidationError):
        first = fault.errors()[0]
        return problem_response(Problem(422, first["msg"], str(first["loc"][-1])))
    if isinstance(fault, UNAVAILABLE):
        return problem_response(Problem(503, describe_outage(fault)))
    return problem_response(Problem(500, INTERNAL_FAULT))
