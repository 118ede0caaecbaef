"""The parts of one job, as one of its workers writes and reads them."""

import time
from collections import deque
from collections.abc import Sequence

import sqlalchemy as sa

from exactree.api.store.jobs import UNFINISHED
from exactree.api.store.queue import Queue
from exactree.api.store.tables import jobs, parts
from exactree.solver.runtime.team import Part

# A part that does not last is kept until all who are present have had time to read it.
_PASSING_SECONDS = 5
_MOST_AT_ONCE = 2000


class Parts:
    def __init__(self, engine: sa.Engine, queue: Queue, job_id: str) -> None:
        self._engine, self._queue, self._id = engine, queue, job_id
        self._read = self._deleted = 0  # the numbers up to which that is done
        self._written: deque[tuple[float, range]] = deque()

    def trade(self, own: Sequence[Part], workers: int) -> list[Part]:
        """Store these, and give the others' that are new. The job's first part calls for help."""
        mine = self._write(own, workers) if own else range(0)
        new = (parts.c.job_id == self._id) & (parts.c.number > self._read)
        new &= ~parts.c.number.between(mine.start, mine.stop - 1)
        query = parts.select().where(new).order_by(parts.c.number).limit(_MOST_AT_ONCE)
        with self._engine.connect() as connection:
            rows = connection.execute(query).all()
        self._read = max(self._read, rows[-1].number if rows else 0)
        if len(rows) < _MOST_AT_ONCE:
            self._read = max(self._read, mine.stop - 1)
        return [Part(row.topic, row.writer, row.content, row.lasts) for row in rows]

    def _write(self, own: Sequence[Part], workers: int) -> range:
        # Counting in the job's row makes writers take turns, so numbers appear in their order.
        count = jobs.update().where(jobs.c.id == self._id, jobs.c.state.in_(UNFINISHED))
        count = count.values(parts=jobs.c.parts + len(own))
        now, passed = time.monotonic(), self._deleted
        while self._written and self._written[0][0] < now - _PASSING_SECONDS:
            passed = self._written.popleft()[1].stop
        with self._engine.begin() as connection:
            if (last := connection.scalar(count.returning(jobs.c.parts))) is None:
                return range(0)
            numbers = range(last - len(own) + 1, last + 1)
            rows = zip(numbers, own, strict=True)
            connection.execute(
                parts.insert(), [{"job_id": self._id, "number": n, **p._asdict()} for n, p in rows]
            )
            if passed > self._deleted:
                old = (parts.c.job_id == self._id) & parts.c.number.between(self._deleted, passed)
                connection.execute(parts.delete().where(old, ~parts.c.lasts))
            for number in range(1, workers if numbers.start == 1 else 0):
                self._queue.call_for_help(connection, self._id, number)
        self._written.append((now, numbers))
        self._deleted = passed
        return numbers
