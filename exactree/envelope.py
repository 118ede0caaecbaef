"""What the server says about jobs and datasets. The API's schemas and the client share these."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar, get_args

from pydantic import BaseModel, Field

State = Literal["queued", "running", "done", "cancelled", "failed"]
STATES = get_args(State)

ResultT = TypeVar("ResultT")


class ServerError(RuntimeError):
    """The server refused a request, or, with a `status` of None, could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class ProblemDocument(BaseModel):
    """An error, after RFC 9457."""

    type: str
    title: str
    status: int
    detail: str = Field(description="The cause.")
    place: str | None = Field(None, description="Where in the request the cause lies.")


class JobProgress(BaseModel):
    seconds: float = Field(description="Time spent on solving.")
    incumbent: int | float | None = Field(description="The value of the best tree so far.")
    lower_bound: int | float | None
    gap: int | float | None


class Question(BaseModel):
    """What a job was asked. Its models and tables are named here, and not held."""

    title: str | None = None
    target: str | None = None
    options: dict[str, Any] | None = Field(
        None, description="Null for a job that ended before the server kept them."
    )
    tables: dict[str, dict[str, str]] = Field(
        {}, description="For each input that is an uploaded dataset: its id, and how it is read."
    )
    models: dict[str, str] = Field(
        {}, description="For each input that is a model: the SHA-256 of its tree file."
    )
    names: dict[str, str] = Field({}, description="What the request called each input.")
    outcomes: dict[str, str] = Field({}, description="What the request called each label.")


class JobSummary(BaseModel):
    id: str
    verb: str
    state: State
    cached: bool = Field(description="Whether an earlier job's proven result was used.")
    created_at: datetime
    ended_at: datetime | None
    progress: JobProgress | None
    error: ProblemDocument | None = Field(description="Why the job failed.")
    question: Question = Question()


class Job(JobSummary, Generic[ResultT]):
    result: ResultT | None = Field(description="The result, or the best one so far.")


class JobPage(BaseModel):
    jobs: list[JobSummary] = Field(description="The newest first.")
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class Batch(BaseModel):
    jobs: list[JobSummary] = Field(description="One for each item, in order.")


class Dataset(BaseModel):
    id: str
    columns: list[str]
    rows: int
    bytes: int


class DatasetPage(BaseModel):
    datasets: list[Dataset]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class StoredModel(BaseModel):
    id: str = Field(description="The SHA-256 of its tree file.")
    name: str
    content: str = Field(description="The text of its tree file.")
