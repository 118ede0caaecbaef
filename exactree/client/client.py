"""The client."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from numpy.typing import NDArray

from exactree.client.transport import Transport, as_exception
from exactree.client.wire import read_job, read_result, to_json, training_fields, write_fields
from exactree.envelope import (
    Batch,
    Dataset,
    Job,
    JobPage,
    JobProgress,
    JobSummary,
    ServerError,
    State,
)
from exactree.formats.files import read_bytes
from exactree.model.feature import value_array
from exactree.model.table import as_row
from exactree.problem.fit.alternatives import AlternativesResult
from exactree.problem.fit.results import FitCVResult, FitPathResult, FitResult
from exactree.problem.forests.equivalent import EquivalentResult
from exactree.problem.forests.explain import ExplainResult
from exactree.problem.forests.prove import ProveResult
from exactree.problem.minimize.frontier import FrontierResult
from exactree.problem.minimize.results import DecideResult, MinimizeResult
from exactree.problem.recourse.results import RecourseResult
from exactree.solver.certificates.verify import VerifyResult
from exactree.verbs import VERBS, Verb

OnProgress = Callable[[JobProgress], object]


class Client:
    """Calls a server. A request is tried again for `patience` seconds if that is away or busy.

    The key defaults to the variable EXACTREE_API_KEY. Wherever a verb takes a table, it also
    takes a `Dataset` from `upload`.
    """

    def __init__(self, url: str, key: str | None = None, *, patience: float = 30) -> None:
        self._transport = Transport(url, key or os.environ.get("EXACTREE_API_KEY"), patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def minimize(self, model: Any, **options: Any) -> MinimizeResult:
        return self.run("minimize", model=model, **options)

    def decide(self, model: Any, *, max_size: int, **options: Any) -> DecideResult:
        return self.run("decide", model=model, max_size=max_size, **options)

    def equivalent(self, a: Any, b: Any, **options: Any) -> EquivalentResult:
        return self.run("equivalent", a=a, b=b, **options)

    def prove(self, model: Any, claim: Mapping[str, Any], **options: Any) -> ProveResult:
        return self.run("prove", model=model, claim=claim, **options)

    def explain(self, model: Any, row: Any, **options: Any) -> ExplainResult:
        return self.run("explain", model=model, row=as_row(row), **options)

    def recourse(self, model: Any, rows: Any, **options: Any) -> RecourseResult:
        return self.run("recourse", model=model, rows=rows, **options)

    def frontier(self, model: Any, **options: Any) -> FrontierResult:
        return self.run("frontier", model=model, **options)

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        penalty: float | None = None,
        sample_weight: Any = None,
        **options: Any,
    ) -> FitResult:
        """Fit a tree on the server.

        With a `Dataset` for `X`, `y` is the name of its target column.
        """
        return self.run("fit", penalty=penalty, **training_fields(X, y, sample_weight) | options)

    def fit_path(
        self, X: Any, y: Any, *, min_penalty: float, sample_weight: Any = None, **options: Any
    ) -> FitPathResult:
        fields = training_fields(X, y, sample_weight) | options
        return self.run("fit-path", min_penalty=min_penalty, **fields)

    def fit_cv(self, X: Any, y: Any, *, sample_weight: Any = None, **options: Any) -> FitCVResult:
        return self.run("fit-cv", **training_fields(X, y, sample_weight) | options)

    def alternatives(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, **options: Any
    ) -> AlternativesResult:
        return self.run("alternatives", **training_fields(X, y, sample_weight) | options)

    def verify(self, certificate: Any, **options: Any) -> VerifyResult:
        return self.run("verify", certificate=certificate, **options)

    def predict(self, model: Any, X: Any, **options: Any) -> NDArray[Any]:
        result = self.run("predict", model=model, data=X, **options)
        for note in result.warnings:
            warnings.warn(note, stacklevel=2)
        return value_array(result.predictions)

    def export(self, model: Any, **options: Any) -> str | bytes:
        written = self.run("export", model=model, **options)
        return written.content if written.encoding == "text" else bytes(written)

    if TYPE_CHECKING:  # every other verb gets its method from the table, below

        def __getattr__(self, verb: str) -> Callable[..., Any]: ...

    def run(self, verb: str, *, progress: OnProgress | None = None, **fields: Any) -> Any:
        """The result of any verb. Ctrl-C cancels its job, and gives the best result so far."""
        answer = self._post(verb, fields, wait=0.1)
        if not VERBS[verb].is_job:
            return read_result(verb, answer)
        job = read_job(answer)
        try:
            if job.ended_at is None:
                job = self.wait(job.id, progress=progress)
        except KeyboardInterrupt:
            job = self.cancel(job.id)
            if job.result is None:
                raise
        if job.error:
            raise as_exception(job.error)
        if job.result is None:
            raise ServerError(f"job {job.id} was cancelled before it had a result")
        return job.result

    def submit(self, verb: str, **fields: Any) -> Job[Any]:
        """Make a job, and do not wait for it."""
        return read_job(self._post(verb, fields, wait=0))

    def submit_batch(
        self, verb: str, items: Iterable[Mapping[str, Any]], **shared: Any
    ) -> list[JobSummary]:
        """Make one job for each item, with the item's fields and the shared ones."""
        batch = {
            "verb": verb,
            "shared": write_fields(verb, shared),
            "items": [write_fields(verb, item) for item in items],
        }
        return Batch(**self._transport.call("POST", "/v1/batches", to_json(batch))).jobs

    def job(self, id: str) -> Job[Any]:
        return read_job(self._transport.call("GET", _path("jobs", id)))

    def wait(self, id: str, *, progress: OnProgress | None = None) -> Job[Any]:
        """The job once it has ended."""
        events = self._transport.events(f"{_path('jobs', id)}/events")
        while True:
            event, envelope = next(events)
            if event == "end":
                return read_job(envelope)
            if progress and envelope["progress"]:
                progress(JobProgress(**envelope["progress"]))

    def cancel(self, id: str) -> Job[Any]:
        return read_job(self._transport.call("POST", f"{_path('jobs', id)}/cancel"))

    def delete(self, id: str) -> None:
        self._transport.call("DELETE", _path("jobs", id))

    def jobs(self, state: State | None = None) -> Iterator[JobSummary]:
        """Your jobs, the newest first."""
        cursor: str | None = ""
        while cursor is not None:
            query = {"state": state, "cursor": cursor}
            page = JobPage(**self._transport.call("GET", "/v1/jobs", query=query))
            yield from page.jobs
            cursor = page.next

    def upload(
        self,
        file: str | os.PathLike[str] | bytes,
        *,
        sheet: str | None = None,
        decimal: str | None = None,
    ) -> Dataset:
        """Store a table file on the server, given its path or its content.

        A file that needs `sheet` or `decimal` needs them again in each call that names it.
        """
        content = file if isinstance(file, bytes) else read_bytes(file)
        return Dataset(
            **self._transport.call(
                "POST", "/v1/datasets", content, query={"sheet": sheet, "decimal": decimal}
            )
        )

    def delete_dataset(self, id: str) -> None:
        self._transport.call("DELETE", _path("datasets", id))

    def _post(self, verb: str, fields: Mapping[str, Any], wait: float) -> Any:
        body = to_json(write_fields(verb, fields))
        return self._transport.call("POST", f"/v1/{verb}", body, wait=wait)


def _method_for(verb: Verb) -> Callable[..., Any]:
    """Make the client's method for a verb.

    It takes the verb's required inputs in order. Rows to learn from are `X` and `y`.
    """
    names = [given.name for given in verb.inputs if given.required]
    if learns := "data" in names and "target" in verb.options.model_fields and verb.takes("X"):
        names[names.index("data") :] = "X", "y"
    parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in ("self", *names)]
    signature = Signature([*parameters, Parameter("options", Parameter.VAR_KEYWORD)])

    def method(*arguments: Any, **keywords: Any) -> Any:
        given = signature.bind(*arguments, **keywords).arguments
        client, fields = given.pop("self"), given.pop("options", {}) | given
        if learns:
            rows = fields.pop("X"), fields.pop("y"), fields.pop("sample_weight", None)
            fields = training_fields(*rows) | fields
        if isinstance(fields.get("held_out"), tuple):
            X, y = fields["held_out"]
            fields["held_out"] = training_fields(X, y, None)["data"]
        return client.run(verb.name, **fields)

    method.__doc__, vars(method)["__signature__"] = verb.summary, signature
    return method


for _verb in VERBS.values():
    if not hasattr(Client, _name := _verb.name.replace("-", "_")):
        setattr(Client, _name, _method_for(_verb))


def _path(collection: str, id: str) -> str:
    return f"/v1/{collection}/{quote(id, safe='')}"
