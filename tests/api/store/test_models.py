import time

import pytest

from exactree.api.store.database import open_database
from exactree.api.store.jobs import Caller, Jobs, NewJob
from exactree.api.store.models import Models
from exactree.api.store.queries import OverQuota
from exactree.api.store.queue import Queue


def test_a_claim_outlasts_its_job_s_expiry_and_belongs_to_one_key(database):
    engine = open_database(database)
    jobs, models = Jobs(engine, Queue(engine)), Models(engine)
    models.add("ann", "digest", b"{}", quota=3)
    with pytest.raises(OverQuota):
        models.add("ann", "another", b"{}", quota=3)
    claim = NewJob("prove", None, True, result=b'{"answer": "no"}', question=b"{}", model="digest")
    jobs.add(Caller("ann"), [claim], {})
    models.expire(later := time.time() + 60)
    jobs.expire(later)
    assert [each.state for each in models.claims("ann", "digest")] == ["deleted"]
    assert (models.claims("bob", "digest"), models.use("bob", "digest")) == ([], None)
    models.expire(later)
    assert (models.claims("ann", "digest"), models.use("ann", "digest")) == ([], None)
