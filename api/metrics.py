"""Prometheus metrics. Requests are this server's; jobs and workers are the whole cluster's."""

import contextlib
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from exactree.api.store.database import UNAVAILABLE
from exactree.api.store.health import WriteProbe
from exactree.api.store.heartbeats import Heartbeats
from exactree.api.store.jobs import Jobs
from exactree.envelope import STATES


class Metrics(Collector):
    def __init__(self, jobs: Jobs, heartbeats: Heartbeats, probe: WriteProbe) -> None:
        self._jobs = jobs
        self._heartbeats = heartbeats
        self._probe = probe
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.requests = Histogram(
            "exactree_request_seconds",
            "Time until the answer begins.",
            ["method", "route", "status"],
            registry=self.registry,
        )
        self.accepted = Counter(
            "exactree_jobs_accepted",
            "Jobs accepted, by how they are answered: cache, trial or queue.",
            ["verb", "path"],
            registry=self.registry,
        )

    def collect(self) -> Iterator[GaugeMetricFamily]:
        reachable = writable = False
        with contextlib.suppress(*UNAVAILABLE):
            counts, workers = self._jobs.count_by_state(), len(self._heartbeats.counts())
            reachable = True
            jobs = GaugeMetricFamily("exactree_jobs", "Stored jobs.", labels=["state"])
            for state in STATES:
                jobs.add_metric([state], counts.get(state, 0))
            yield jobs
            yield GaugeMetricFamily("exactree_workers", "Workers not known to be dead.", workers)
            self._probe.require_writable()
            writable = True
        yield GaugeMetricFamily("exactree_database_up", "Whether it answered.", int(reachable))
        yield GaugeMetricFamily(
            "exactree_database_writable", "Whether it took a write.", int(writable)
        )
