"""Compile the kernels now, so that no request waits for it."""

import sys

from exactree.model.errors import InputError
from exactree.solver.kernels import warm
from exactree.solver.runtime.child import end_with_parent

end_with_parent()
try:
    warm(*sys.argv[1:])
except InputError as error:
    sys.exit(f"exactree: {error}")
