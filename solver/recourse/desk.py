"""Deals the people among threads and workers, in turns, so that no hard case starves the rest."""

import json
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TYPE_CHECKING

from exactree.model.errors import InputError
from exactree.problem.recourse.results import Notice
from exactree.solver.recourse.case import Case
from exactree.solver.recourse.notices import Notices
from exactree.solver.runtime.progress import OnProgress, Progress
from exactree.solver.runtime.run import Run, Stopped

if TYPE_CHECKING:
    from exactree.solver.recourse.adviser import Adviser

# A first turn is some tenths of a second, and each later one so many times longer.
_FIRST_WORK, _GROWTH = 3_000_000, 8
_REPORT_SECONDS = 0.1
_TOPIC = "recourse"


class Desk:
    """Threads take turns with the cases. The calling thread checks and reports what they finish."""

    def __init__(
        self, adviser: "Adviser", notices: Notices, run: Run, progress: OnProgress | None
    ) -> None:
        self._adviser, self._notices, self._run, self._progress = adviser, notices, run, progress
        self._waiting: deque[tuple[int | Case, float]] = deque(
            (person, _FIRST_WORK) for person in self._in_order()
        )
        self._ended: deque[Case] = deque()

    def work(self) -> None:
        """Return once every case is complete, or a limit is reached."""
        self._report()
        threads = max(1, min(self._run.threads, len(self._waiting)))
        with ThreadPoolExecutor(threads) as pool:
            busy = {pool.submit(self._serve) for _ in range(threads)}
            try:
                while busy:
                    done, busy = wait(busy, _REPORT_SECONDS, FIRST_EXCEPTION)
                    for thread in done:
                        thread.result()
                    self._report()
            except BaseException:
                self._run.halt()
                raise
        begun = (case for case, _ in self._waiting if isinstance(case, Case))
        self._notices.write([c for c in begun if not self._notices.of(c.person).is_complete])

    def _in_order(self) -> list[int]:
        """A worker takes its own share first, and then the others' from the far end.

        So nobody waits for a worker that never comes, and few cases are solved twice.
        """
        declined, team = self._notices.declined, self._run.team
        if team is None:
            return declined
        own = declined[team.number :: team.workers]
        return own + sorted(set(declined).difference(own), reverse=True)

    def _serve(self) -> None:
        for case, work in self._turns():
            try:
                self._adviser.take_turn(case, work)
            except InputError as error:
                case.error = str(error)
            except MemoryError:
                self._run.halt("memory")
            except Stopped:
                pass
            if case.is_complete or case.error:
                self._ended.append(case)
            else:
                self._waiting.append((case, work * _GROWTH))

    def _turns(self) -> Iterator[tuple[Case, float]]:
        setting = self._adviser.setting
        with suppress(IndexError):  # no case is waiting
            while not self._run.is_over():
                case, work = self._waiting.popleft()
                if not isinstance(case, Case):
                    case = Case(case, setting.codes[case].tolist(), setting.options.norm)
                if not self._notices.of(case.person).is_complete:
                    # A turn that is cut short loses a round, which is no use if nobody waits.
                    yield case, work if self._waiting else float("inf")

    def _report(self) -> None:
        notices, team = self._notices, self._run.team
        ended = [self._ended.popleft() for _ in range(len(self._ended))]
        notices.write(ended)
        if team is not None:
            if own := [(case.person, notices.of(case.person).to_dict()) for case in ended]:
                team.post(_TOPIC, json.dumps(own).encode())
            for content in team.take(_TOPIC):
                for person, written in json.loads(content):
                    notices.put(person, Notice.model_validate(written))
        if self._progress is not None:
            done = sum(row.is_complete or row.error is not None for row in notices.rows)
            seconds = self._run.seconds
            self._progress(
                Progress(seconds, len(notices.rows), done, lambda: notices.result(self._run))
            )
