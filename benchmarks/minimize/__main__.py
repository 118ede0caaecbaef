"""The parts are in a module of their own, which child processes can import."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

if __name__ == "__main__":
    from benchmarks.harness import run_parts
    from benchmarks.minimize import parts

    run_parts(parts.__doc__, parts.PARTS)
