"""python -m benchmarks.tables: the CPU time of reading a large CSV file, beside pandas."""

import io
import time
from collections.abc import Callable
from itertools import starmap

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Row, print_table
from exactree.formats.tables import read_table
from exactree.problem.options import MIB

CELLS = 5_000_000


def cpu_seconds(read: Callable[[bytes], object], content: bytes) -> float:
    began = time.process_time()
    read(content)
    return time.process_time() - began


def compared(name: str, grid: np.ndarray) -> Row:
    content = pl.DataFrame(grid).write_csv().encode()
    ours = cpu_seconds(read_table, content)
    theirs = cpu_seconds(lambda content: pd.read_csv(io.BytesIO(content)), content)
    size = len(content) // MIB
    return {"cells": name, "MiB": size, "exactree": ours, "pandas": theirs, "ratio": ours / theirs}


def main() -> None:
    random = np.random.default_rng(0)
    shape = (CELLS // 50, 50)
    grids = {
        "bits": random.integers(0, 2, (10 * shape[0], 50), np.int8),
        "reals": random.normal(size=shape),
        "words": random.choice(["north", "south", "east", "west"], shape),
    }
    print_table("Reading CSV, in CPU seconds", starmap(compared, grids.items()))


if __name__ == "__main__":
    main()
