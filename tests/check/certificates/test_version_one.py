"""A certificate in the first format is rejected once it claims more than its steps show."""

import json
from pathlib import Path

import pytest

from exactree import verify

FOLDER = Path(__file__).parents[2] / "released/certificates"


@pytest.fixture(params=["fit-search", "minimize-search"])
def certificate(request):
    document = json.loads((FOLDER / f"{request.param}.json").read_text())
    assert verify(document).optimal
    return document


def test_a_step_of_any_rule_cannot_claim_too_much(certificate):
    for step in {step[2]: step for step in certificate["evidence"]["steps"]}.values():
        bound, step[1] = step[1], 10**9
        assert verify(certificate).answer == "no", step
        step[1] = bound


def test_the_first_step_alone_does_not_show_the_bound(certificate):
    del certificate["evidence"]["steps"][1:]
    assert verify(certificate).answer == "no"
