import re

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.cases import README_TREE


def test_health_and_readiness(api):
    assert api.get("/healthz").json() == api.get("/readyz").json() == {"status": "ok"}


def test_metrics_count_requests_jobs_and_workers(api):
    api.ask("minimize", {"model": README_TREE})
    families = text_string_to_metric_families(api.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert values["exactree_request_seconds_count", "POST", "/v1/minimize", "200"] >= 1
    assert values["exactree_jobs", "done"] >= 1
    assert values["exactree_workers",] == values["exactree_database_up",] == 1


def test_the_docs_page_loads_nothing_from_elsewhere(api):
    links = re.findall(r'(?:src|href)="([^"]+)"', api.get("/docs").text)
    assert len(links) >= 2
    for link in links:
        assert re.match("/[^/]", link)
        assert api.get(link).status_code == 200
