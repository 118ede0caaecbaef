"""What a child sends to its parent."""

import json
from dataclasses import dataclass
from typing import Any

from exactree.model.errors import InputError
from exactree.solver.runtime.team import Part


def to_json(value: Any) -> bytes:
    try:
        return json.dumps(value, allow_nan=False).encode()
    except ValueError:
        raise InputError("a number is too large for float64") from None


@dataclass(frozen=True)
class Admitted:
    """A request that passed its checks."""

    fingerprint: str
    datasets: list[str]
    time_limit: float
    # One named engine on one thread promises the same tree every time, so it starts from scratch.
    must_repeat: bool
    # An automatic fit makes its choices to suit its time, so a short trial is no answer to it.
    suits_its_time: bool
    question: bytes
    # The SHA-256 of the tree file of its first model, if it has one.
    model: str | None


@dataclass(frozen=True)
class AdmittedBatch:
    verb: str
    shared: bytes
    items: list[tuple[bytes, Admitted]]


@dataclass(frozen=True)
class Started:
    """The limits that a solve runs under."""

    time_limit: float
    memory_limit: int


@dataclass(frozen=True)
class Update:
    """Progress as JSON, and the checked best result when that has changed."""

    seconds: float
    progress: bytes
    result: bytes | None


@dataclass(frozen=True)
class Trade:
    """Parts for the job's other workers. The parent replies with theirs."""

    parts: list[Part]
    workers: int


@dataclass(frozen=True)
class Solved:
    result: bytes
    seconds: float
    stopped_by: str | None
    lacks_its_certificate: bool = False

    @property
    def is_final(self) -> bool:
        """Whether other limits could add nothing to it, so that it may answer later requests."""
        return self.stopped_by is None and not self.lacks_its_certificate


@dataclass(frozen=True)
class Fault:
    """A fault of ours, described for the log."""

    description: dict[str, Any]


@dataclass(frozen=True)
class Returned:
    value: Any
