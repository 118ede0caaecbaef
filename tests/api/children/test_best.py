"""Which of a job's answers stands, and whether it may be reused."""

import pytest

from exactree.api.children.best import after_a_stop, is_settled


@pytest.mark.parametrize(("chosen", "is_final"), [(None, True), ({"max_depth": 2}, False)])
def test_a_proof_outlasts_a_stop_unless_an_automatic_fit_was_still_choosing(chosen, is_final):
    proven = {"status": "optimal", "objective": 0.2, "stopped_by": None, "chosen": chosen}
    stopped = proven | {"status": "feasible", "objective": 0.3, "stopped_by": "time"}
    found = after_a_stop(proven, stopped)
    assert (found["objective"], is_settled(found)) == (0.2, is_final)
