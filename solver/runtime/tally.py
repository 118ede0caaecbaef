"""Counts what the engines do during one run, for the result's `statistics`."""

import threading
from collections import Counter

from exactree.problem.results import Contribution, Statistics


class Tally:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._subproblems = self._memo_hits = 0
        self.work = 0  # of the searches that run in turns
        self._posts: dict[str, Counter[str]] = {}

    def add_search(self, subproblems: int, memo_hits: int) -> None:
        with self._lock:
            self._subproblems += subproblems
            self._memo_hits += memo_hits

    def add_post(self, engine: str | None, kind: str) -> None:
        """Count a tree or a bound that an engine has posted.

        `kind` is a field of `Contribution`. What a verb posts by itself has no engine.
        """
        if engine is not None:
            with self._lock:
                self._posts.setdefault(engine, Counter())[kind] += 1

    def statistics(self) -> Statistics:
        with self._lock:
            posts = {name: Contribution(**counts) for name, counts in self._posts.items()}
        return Statistics(subproblems=self._subproblems, memo_hits=self._memo_hits, engines=posts)
