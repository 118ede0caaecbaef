"""Compile the kernels now, so that no request waits for it."""

import sys

from exactree.solver.child import end_with_parent
from exactree.solver.kernels import warm

end_with_parent()
warm(*sys.argv[1:])
