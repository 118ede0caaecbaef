"""How many cases the property tests draw.

`EXACTREE_TEST_EFFORT=50 make test` draws fifty times as many, for a long run before a release.
"""

import os

from hypothesis import settings

EFFORT = float(os.environ.get("EXACTREE_TEST_EFFORT", "1"))


def examples(usual):
    return max(1, round(usual * EFFORT))


def settings_for(usual):
    return settings(max_examples=examples(usual))
