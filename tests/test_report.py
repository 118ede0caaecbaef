import re

import pytest

import exactree
from exactree import InputError, report

TREE = "p(q(3,r(1,2)),r(q(0,1),2))"


def words(page):
    return " ".join(re.sub(r"<[^>]+>", " ", page.html).split())


def test_a_report_says_what_its_certificate_proves():
    result = exactree.minimize(TREE, certificate=True, max_depth=3)
    text = words(report(result.tree, certificate=result.certificate))
    assert "It is optimal. No equivalent tree with a depth of at most 3 is below 4." in text
    assert "exactree verify certificate.json" in text
    assert "Nothing: no certificate" in words(report(result.tree))


def test_a_report_repeats_no_claim_that_it_has_not_checked():
    result = exactree.minimize(TREE, certificate=True)
    with pytest.raises(InputError, match="another tree"):
        report(TREE, certificate=result.certificate)
    with pytest.raises(InputError, match="not verified"):
        report(result.tree, certificate=result.certificate | {"lower_bound": "5"})


def test_rows_give_support_a_confusion_matrix_and_influences():
    rows = {"p": [1, 1, 0], "q": [1, 1, 1], "y": ["a", "c", "c"]}
    text = words(report("p(q(a,b),c)", data=rows, target="y"))
    assert "p and q a 2 0.500 of 2 rows, the bound says nothing p and not q b no rows" in text
    assert "Predicted a Predicted c a 1 0 c 1 1" in text
    assert "p 1.0000 q 0.0000" in text


def test_labels_that_are_spelled_otherwise_meet_on_the_diagonal():
    rows = {"p": [1, 0, 0], "y": ["1", "0", "0"]}
    text = words(report("p(1,0)", data=rows, target="y"))
    assert "Predicted 0 Predicted 1 0 2 0 1 0 1" in text


@pytest.mark.parametrize(
    "weighing",
    [{}, {"class_weight": {1: 3}}, {"sample_weight": [1, 2]}, {"cost_matrix": [[0, 2], [1, 0]]}],
)
def test_a_report_says_whether_errors_were_weighted(weighing):
    result = exactree.fit([[0], [1]], [0, 1], penalty=0.1, certificate=True, **weighing)
    text = words(report(result.tree, certificate=result.certificate))
    assert ("are weighted" in text) == bool(weighing)


def test_the_route_gives_a_page_unless_json_is_asked_for(api):
    page = api.post("/v1/report", json={"model": TREE})
    assert page.headers["content-type"].startswith("text/html")
    as_json = api.post("/v1/report", json={"model": TREE}, headers={"Accept": "application/json"})
    assert as_json.json() == {"html": page.text}


def test_trees_and_results_draw_themselves_in_a_notebook():
    result = exactree.minimize("<b>(1,0)")
    for page in (result._repr_html_(), result.tree._repr_html_()):
        assert ("<svg" in page, "&lt;b&gt;" in page, "<b>" in page) == (True, True, False)
    assert "optimal: size 1" in result._repr_html_()


def test_a_report_measures_all_rows_and_each_group():
    rows = {"p": [1, 1, 0, 0], "sex": ["<f>", "m", "<f>", "m"], "y": [1, 0, 0, 0]}
    text = words(report("p(1,0)", data=rows, target="y", group="sex"))
    assert re.search(r"All 4 0.75 \(.* &lt;f&gt; 2 1 \(.* m 2 0.5 \(", text)
    with pytest.raises(InputError, match="group: no column"):
        report("p(1,0)", data=rows, target="y", group="age")
