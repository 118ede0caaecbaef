import os
import signal
import subprocess
import sys

import pytest

# The pattern holds the GIL for ever, as a native solver can.
CHILD = """
import re, sys
from exactree.solver.runtime.child import end_when_closed
sys.platform = sys.argv[2]
end_when_closed(int(sys.argv[1]))
print("ready", flush=True)
re.match("(a+)+b", "a" * 99)
"""


@pytest.mark.parametrize("platform", [sys.platform, "any other POSIX system"])
def test_a_busy_child_ends_when_its_lifeline_closes(platform):
    theirs, ours = os.pipe()
    command = [sys.executable, "-c", CHILD, str(theirs), platform]
    options = {"pass_fds": [theirs], "start_new_session": True, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **options) as child:
        try:
            assert child.stdout.readline() == b"ready\n"
            assert child.poll() is None
            os.close(ours)
            assert -child.wait(120) in (signal.SIGIO, signal.SIGKILL)
        finally:
            child.kill()
            os.close(theirs)
