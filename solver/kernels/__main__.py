"""Compile the kernels now, so that no request waits for it."""

import argparse
import sys

from exactree.model.errors import InputError
from exactree.solver.kernels import compiler_for, wait_for, warm
from exactree.solver.kernels.numba_ext.targets import other_targets, own_target

parser = argparse.ArgumentParser("python -m exactree.solver.kernels", description=__doc__)
parser.add_argument(
    "--every-processor", action="store_true", help="also for other x86-64 machines with AVX2"
)
targets = other_targets() if parser.parse_args().every_processor else []
try:
    warm()
    wait_for([compiler_for(target, "--as-for", *own_target()) for target in targets])
except InputError as error:
    sys.exit(f"exactree: {error}")
