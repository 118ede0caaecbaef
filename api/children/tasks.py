"""What a child can be asked to do. Each task takes its parent and the server's limits."""

import hashlib
import json
import time
from importlib.metadata import version
from typing import Any

from exactree.api.children.best import Answer, after_a_stop, is_settled
from exactree.api.children.checkpoints import Checkpoints
from exactree.api.children.courier import in_team
from exactree.api.children.messages import Admitted, AdmittedBatch, Solved, Started, to_json
from exactree.api.children.parent import Parent
from exactree.api.children.reading import Request, parse_object, placed, read_table_file
from exactree.api.problems import Problem
from exactree.api.schemas import BatchRequest, DatasetName
from exactree.api.settings import Limits
from exactree.envelope import Dataset
from exactree.formats.exporters import digest_of
from exactree.formats.models import as_model
from exactree.model.forest import Model
from exactree.problem.options import MIB, validate
from exactree.solver.runtime.machine import available_cores, available_memory
from exactree.verbs.verb import ReadOptions

_VERSION = version("exactree")
# A proven answer is the same under any limits.
_LIMITS = ("time_limit", "memory_limit", "workers")
_CAPTIONS = ("title", "names", "outcomes")


def admit(parent: Parent, limits: Limits, verb: str) -> Admitted:
    document = parse_object(parent.blobs["request"])
    return _admit(Request(verb, document, limits), _digests(document), {})


def admit_batch(parent: Parent, limits: Limits) -> AdmittedBatch:
    batch = validate(BatchRequest, parse_object(parent.blobs["request"]))
    if len(batch.items) > limits.max_batch:
        raise Problem(413, f"a batch may have at most {limits.max_batch} items", "items")
    shared_digests = _digests(batch.shared)
    items, read = [], dict[bytes, str | None]()
    for at, item in enumerate(batch.items):
        with placed(f"items[{at}]"):
            request = Request(batch.verb, batch.shared | item, limits)
            items.append((to_json(item), _admit(request, shared_digests | _digests(item), read)))
    return AdmittedBatch(batch.verb, to_json(batch.shared), items)


def trial(parent: Parent, limits: Limits, verb: str, seconds: float) -> Solved:
    request = _request(parent, limits, verb)
    arguments = request.arguments(parent.blobs)
    arguments |= _resources(request, limits, 1) | {"time_limit": min(seconds, request.time_limit)}
    return _solved(request.verb.call(arguments).to_dict(), request)


def solve(parent: Parent, limits: Limits, verb: str, concurrency: int, spent: float) -> Solved:
    """Go on from the blob `best`, if there is one, with the time that is left."""
    began = time.monotonic()
    request = _request(parent, limits, verb)
    arguments = request.arguments(parent.blobs) | _resources(request, limits, concurrency)
    best = json.loads(parent.blobs.get("best", b"null"))
    start = as_model(best["tree"]) if best and _can_go_on(request, best) else None
    # With no tree to go on from, the earlier time bought nothing and is not charged.
    spent = (0 if start is None else spent) + time.monotonic() - began
    arguments["time_limit"] = max(0.0, request.time_limit - spent)
    parent.send(Started(arguments["time_limit"], arguments["memory_limit"]))
    if best and _lacks_its_certificate(best, request):
        best = None  # its bound must not end this search before the certificate is written
    checkpoints = Checkpoints(parent, spent, best)
    with in_team(parent, 0, request.workers):
        result = request.verb.call(arguments, progress=checkpoints, cancel=checkpoints, start=start)
    found = result.to_dict()
    if result.stopped_by:
        found = after_a_stop(checkpoints.best, found)
    return _solved(found | {"seconds": spent + result.seconds}, request)


def assist(
    parent: Parent, limits: Limits, verb: str, concurrency: int, spent: float, number: int
) -> Solved | None:
    """Share the search. Gives the job's answer if it is proven, and needs no certificate."""
    request = _request(parent, limits, verb)
    arguments = request.arguments(parent.blobs) | _resources(request, limits, concurrency)
    arguments["time_limit"] = request.time_limit  # the leader's clock ends the job
    is_certified = arguments.pop("certificate", False)
    parent.send(Started(arguments["time_limit"], arguments["memory_limit"]))
    with in_team(parent, number, request.workers):
        result = request.verb.call(arguments, cancel=parent)
    found = result.to_dict() | {"seconds": spent + result.seconds}
    return _solved(found, request) if is_settled(found) and not is_certified else None


def _can_go_on(request: Request, best: Answer) -> bool:
    """Say whether the verb can start from the stored tree.

    A verb that chooses its own problem may choose one that the tree does not fit.
    """
    return bool(best.get("tree")) and request.verb.takes("start") and not best.get("chosen")


def datasets_named(parent: Parent, limits: Limits, verb: str) -> list[str]:
    return _request(parent, limits, verb).datasets


def answer(parent: Parent, limits: Limits, verb: str) -> bytes:
    request = _request(parent, limits, verb)
    return to_json(request.verb.call(request.arguments(parent.blobs)).model_dump())


def describe_table(parent: Parent, limits: Limits, id: str, reading: dict[str, Any]) -> bytes:
    content = parent.blobs["table"]
    table = read_table_file(content, limits, ReadOptions.of(**reading))
    dataset = Dataset(id=id, columns=list(table.headers), rows=table.height, bytes=len(content))
    return to_json(dataset.model_dump())


def _request(parent: Parent, limits: Limits, verb: str) -> Request:
    shared = parse_object(parent.blobs.get("shared", b"{}"))
    return Request(verb, shared | parse_object(parent.blobs["request"]), limits)


def _admit(request: Request, digests: dict[str, bytes], read: dict[bytes, str | None]) -> Admitted:
    """Read each input that is in the request itself, unless an earlier item of its batch had it.

    `read` has those that were, and for a model the digest of its tree file.
    """
    for name, raw in request.inputs.items():
        if not isinstance(raw, DatasetName) and digests[name] not in read:
            found = request.read(name, {})
            read[digests[name]] = digest_of(found) if isinstance(found, Model) else None
    models = {name: digest for name in request.inputs if (digest := read.get(digests[name]))}
    suits_its_time = getattr(request.checked, "penalty", 0) is None
    left_out = _CAPTIONS if suits_its_time else (*_CAPTIONS, *_LIMITS)
    problem = [digests[name] for name in sorted(digests) if name not in left_out]
    fingerprint = hashlib.sha256(to_json([_VERSION, request.verb.name]) + b"".join(problem))
    options = request.options
    must_repeat = options.get("engine", "auto") != "auto" and options.get("threads") == 1
    return Admitted(
        fingerprint.hexdigest(),
        request.datasets,
        request.time_limit,
        must_repeat,
        suits_its_time,
        to_json(request.question(models).model_dump()),
        next(iter(models.values()), None),
    )


def _digests(fields: dict[str, Any]) -> dict[str, bytes]:
    return {name: hashlib.sha256(to_json([name, value])).digest() for name, value in fields.items()}


def _resources(request: Request, limits: Limits, concurrency: int) -> dict[str, int]:
    """Give the memory limit and the threads for a job.

    By default the jobs of one worker together leave a share of the memory to the rest.
    """
    share = max(1, min(limits.max_memory, available_memory() // (concurrency + 1) // MIB))
    resources = {"memory_limit": request.options.get("memory_limit") or share}
    if threads := request.options.get("threads"):
        resources["threads"] = min(threads, available_cores())
    return resources


def _lacks_its_certificate(answer: Answer, request: Request) -> bool:
    return bool(request.options.get("certificate")) and not answer.get("certificate")


def _solved(answer: Answer, request: Request) -> Solved:
    lacks = _lacks_its_certificate(answer, request)
    return Solved(to_json(answer), answer["seconds"], answer["stopped_by"], lacks)
