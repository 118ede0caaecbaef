"""Times Born-Again Trees on the forests that ours were converted from.

`BORN_AGAIN` names a checkout of vidalt/BA-Trees, after `make` in its `src/born_again_dp`.
"""

import os
import resource
import subprocess
import tempfile
from pathlib import Path

from benchmarks.harness import ADDRESS_SPACE, Row

_TIMEOUT = 600


def born_again_seconds(reference: Row) -> float:
    """Give its CPU seconds on this machine or, with no checkout, those that were recorded."""
    checkout = os.environ.get("BORN_AGAIN")
    if not (checkout and reference["born_again_seconds"]):
        return float(reference["born_again_seconds"] or "nan")
    table, _, number = Path(reference["model"]).stem.rpartition("-")
    forests = Path(checkout, "src/resources/forests").glob(f"*/*.RF{number}.txt")
    [forest] = [path for path in forests if path.name.lower().startswith(table)]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(checkout, "src/born_again_dp/bornAgain")
        command = [
            "prlimit",
            f"--as={ADDRESS_SPACE}",
            program,
            forest,
            f"{folder}/tree",
            "-obj",
            "1",
        ]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(list(map(str, command)), check=True, capture_output=True, timeout=_TIMEOUT)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
