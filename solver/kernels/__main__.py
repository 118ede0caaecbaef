"""Compile the kernels now, so that no request waits for it."""

import sys

from exactree.solver.kernels import warm
from exactree.solver.runtime.child import end_with_parent

end_with_parent()
warm(*sys.argv[1:])
