"""Tables that are uploaded once and then named by id."""

from typing import Annotated, Literal

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from exactree.api.access import Owner
from exactree.api.openapi import json_body
from exactree.api.problems import Problem
from exactree.api.routes.requests import Body, Cursor, Id, PageSize
from exactree.api.routes.responses import json_response, page_response
from exactree.api.schemas import AddedColumns
from exactree.api.service import Service, ServiceOf
from exactree.envelope import Dataset, DatasetPage
from exactree.verbs.verb import ReadOptions

_READING = ReadOptions.model_fields
UPLOAD = {
    "required": True,
    "content": {
        "text/csv": {"schema": {"type": "string"}, "example": "age,buys\n23,no\n41,yes\n"},
        "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
    },
}

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"])


def _missing() -> Problem:
    return Problem(404, "there is no such dataset", "id")


def content_of(service: Service, owner: str, id: str) -> bytes:
    if service.datasets.use(owner, id) and (content := service.datasets.content(id)):
        return content
    raise _missing()


@router.post(
    "",
    summary='Store a table file. Requests then name it as {"dataset": ID}.',
    status_code=201,
    responses={201: {"model": Dataset}},
    openapi_extra={"requestBody": UPLOAD},
)
async def upload_dataset(
    request: Request,
    service: ServiceOf,
    owner: Owner,
    body: Body,
    sheet: Annotated[str | None, Query(description=_READING["sheet"].description)] = None,
    decimal: Annotated[
        Literal[".", ","] | None, Query(description=_READING["decimal"].description)
    ] = None,
) -> Response:
    dataset = await service.intake.upload(owner, body, {"sheet": sheet, "decimal": decimal})
    location = f"{request.scope['root_path']}/v1/datasets/{dataset.id}"
    return json_response(dataset.description, 201, {"Location": location})


@router.get("", summary="List your datasets.", responses={200: {"model": DatasetPage}})
def list_datasets(
    service: ServiceOf, owner: Owner, cursor: Cursor = "", limit: PageSize = 100
) -> Response:
    datasets = service.datasets.page(owner, cursor, limit + 1)
    return page_response("datasets", datasets, limit, lambda dataset: dataset.description)


@router.get("/{id}", summary="A dataset's columns and size.", responses={200: {"model": Dataset}})
def get_dataset(service: ServiceOf, owner: Owner, id: Id) -> Response:
    if dataset := service.datasets.get(owner, id):
        return json_response(dataset.description)
    raise _missing()


@router.post(
    "/{id}/extended",
    summary="A dataset's file with columns added, and its own cells unchanged.",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
    openapi_extra=json_body(AddedColumns, {"columns": {"prediction": ["no", "yes"]}}),
)
async def extend_dataset(service: ServiceOf, owner: Owner, id: Id, body: Body) -> Response:
    table = await to_thread.run_sync(content_of, service, owner, id)
    ending, content = await service.intake.in_a_child("extend_table", table=table, request=body)
    saved_as = {"Content-Disposition": f'attachment; filename="{id}.{ending}"'}
    return Response(content, 200, saved_as, "application/octet-stream")


@router.delete("/{id}", summary="Delete a dataset. Jobs that use it still end.", status_code=204)
def delete_dataset(service: ServiceOf, owner: Owner, id: Id) -> None:
    if not service.datasets.delete(owner, id):
        raise _missing()
