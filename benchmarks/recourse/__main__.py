"""The parts are in a module of their own, which child processes can import."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

if __name__ == "__main__":
    from benchmarks.recourse import parts

    parts.main()
