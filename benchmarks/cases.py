"""Inputs of known difficulty, for benchmarks and tests."""

import random
from typing import Any

README_TREE = "p(q(3,r(1,2)),r(q(0,1),2))"


def random_tree(seed: int, depth: int, features: int) -> str:
    """A full tree with random tests and two random labels, in the short notation."""
    chance = random.Random(seed)

    def grow(levels: int, unused: list[int]) -> str:
        if not levels:
            return str(chance.randrange(2))
        feature = chance.choice(unused)
        rest = [other for other in unused if other != feature]
        return f"x{feature}({grow(levels - 1, rest)},{grow(levels - 1, rest)})"

    return grow(depth, list(range(features)))


def noise_csv(seed: int, rows: int, columns: int) -> str:
    """Random bits. The last column, y, is as random as the others."""
    chance = random.Random(seed)
    header = ",".join([*(f"x{at}" for at in range(columns)), "y"])
    lines = (",".join(f"{chance.getrandbits(columns + 1):0{columns + 1}b}") for _ in range(rows))
    return "\n".join([header, *lines, ""])


def endless(seed: int = 0, **options: Any) -> dict[str, Any]:
    """A request to minimise that is far beyond proof: the smallest tree for 400 rows of noise."""
    columns, *lines = (line.split(",") for line in noise_csv(seed, 400, 30).split())
    data = {"columns": columns, "rows": [[int(bit) for bit in line] for line in lines]}
    request = {"model": random_tree(seed, 8, 30), "scope": "data", "data": data}
    return request | {"time_limit": 600, "threads": 1} | options


def dimacs(vertices: int, edges: list[tuple[int, int]]) -> str:
    return f"c a graph\np edge {vertices} {len(edges)}\n" + "".join(
        f"e {a} {b}\n" for a, b in edges
    )
