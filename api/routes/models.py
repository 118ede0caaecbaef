"""Models that are kept on the server, so that all who hold a key see the same audit of each."""

import re
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Path, Request, Response

from exactree.api.access import Owner
from exactree.api.openapi import json_body
from exactree.api.problems import Problem
from exactree.api.routes.requests import Body
from exactree.api.routes.responses import json_list, json_response, splice
from exactree.api.schemas import HASH_PATTERN, Claims, ModelUpload
from exactree.api.service import ServiceOf
from exactree.envelope import StoredModel

router = APIRouter(prefix="/v1/models", tags=["Models"])


def _missing() -> Problem:
    return Problem(404, "there is no such model", "id")


async def _id(id: Annotated[str, Path(examples=["0" * 64])]) -> str:
    if not re.fullmatch(HASH_PATTERN, id):
        raise _missing()
    return id


ModelId = Annotated[str, Depends(_id)]


@router.post(
    "",
    summary="Store a model as a tree file. Its id is that file's SHA-256.",
    status_code=201,
    responses={201: {"model": StoredModel}},
    openapi_extra=json_body(ModelUpload, {"model": "p(q(1,0),0)", "name": "both"}),
)
async def upload_model(request: Request, service: ServiceOf, owner: Owner, body: Body) -> Response:
    id, document = await service.intake.in_a_child("import_model", request=body)
    with service.intake.quota() as quota:
        await to_thread.run_sync(service.models.add, owner, id, document, quota)
    location = f"{request.scope['root_path']}/v1/models/{id}"
    return json_response(document, 201, {"Location": location})


@router.get("/{id}", summary="A stored model.", responses={200: {"model": StoredModel}})
def get_model(service: ServiceOf, owner: Owner, id: ModelId) -> Response:
    if document := service.models.use(owner, id):
        return json_response(document)
    raise _missing()


@router.get(
    "/{id}/claims",
    summary="Every claim that was put to a model, whatever became of its job.",
    responses={200: {"model": Claims}},
)
async def list_claims(service: ServiceOf, owner: Owner, id: ModelId) -> Response:
    claims = [
        splice(
            {"id": claim.id, "verb": "prove", "state": claim.state},
            question=claim.question,
            result=claim.result,
        )
        for claim in await to_thread.run_sync(service.models.claims, owner, id)
    ]
    return json_response(await service.intake.in_a_child("state_claims", claims=json_list(claims)))


@router.delete(
    "/{id}", summary="Delete a model, and the traces of its deleted claims.", status_code=204
)
def delete_model(service: ServiceOf, owner: Owner, id: ModelId) -> None:
    if not service.models.delete(owner, id):
        raise _missing()
