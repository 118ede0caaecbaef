import math
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.harness import references
from benchmarks.reproduce.page import require, table
from benchmarks.reproduce.shapes import shape_text, shapes_up_to
from exactree.theory import estimates, vc
from exactree.theory.shapes import Shape, nodes_in

Exact = dict[tuple[Shape, int], int]
BASES = {"2": 2, "e": math.e, "10": 10}


def unordered(shape: Shape) -> Shape:
    return tuple(sorted(map(unordered, shape)))


def depth(shape: Shape) -> int:
    return 1 + max(map(depth, shape)) if shape else 0


def design(exact: Exact, base: float, leaf: float) -> tuple[np.ndarray, np.ndarray]:
    """One row for each shape up to isomorphism and each d that is at least its depth."""
    cases = [(s, d) for s, d in exact if s and s == unordered(s) and depth(s) <= d]
    terms = [
        [
            1,
            sum(exact[c, d] if c else leaf for c in s),
            math.log(d, base),
            math.log(nodes_in(s), base),
        ]
        for s, d in cases
    ]
    return np.array(terms), np.array([exact[case] for case in cases])


def explained(terms: np.ndarray, values: np.ndarray, coefficients: object) -> float:
    return 1 - ((terms @ coefficients - values) ** 2).sum() / (values.var() * len(values))


def regressions(exact: Exact) -> tuple[str, str, int]:
    published = estimates.PUBLISHED[2]
    fits = {
        (name, leaf): explained(*design(exact, BASES[name], leaf), published)
        for name, leaf in product(BASES, (0, 1, 2))
    }
    readings = table(
        ["Base", "Leaf = 0", "Leaf = 1", "Leaf = 2"],
        ([name, *(f"{fits[name, leaf]:.3f}" for leaf in (0, 1, 2))] for name in BASES),
    )
    name, leaf = max(fits, key=fits.get)
    terms, values = design(exact, BASES[name], leaf)
    refitted = np.linalg.lstsq(terms, values)[0]
    require((BASES[name], leaf) == (estimates.LOG_BASE, estimates.LEAF_DIMENSION), "the reading")
    require(np.allclose(refitted, estimates.REFITTED, atol=1e-4), "the refitted coefficients")
    coefficients = table(
        ["", "Constant", "Children", "log d", "log M", "R², as published", "R² on our values"],
        [
            ["Published", *published, 0.9487, f"{fits[name, leaf]:.4f}"],
            ["Refitted", *estimates.REFITTED, "", f"{explained(terms, values, refitted):.4f}"],
        ],
    )
    return readings, coefficients, len(values)


def five_features() -> str:
    rows, by_size = [], defaultdict(list)
    for shape in dict.fromkeys(map(unordered, shapes_up_to(4))):
        by_size[nodes_in(shape)].append(vc(shape_text(shape), features=5, time_limit=5))
    for size, results in sorted(by_size.items()):
        solved = [result.vc_dimension for result in results if result.vc_dimension]
        gaps = [f"{r.lower_bound}–{r.upper_bound}" for r in results if not r.vc_dimension]
        rows.append([size, ", ".join(map(str, sorted(solved))), ", ".join(sorted(gaps))])
    return table(["Nodes", "Exact, for each shape", "Proven bounds, for the others"], rows)


def section(shared: Path) -> str:
    known = references(shared, "vc.csv")
    for row in known:
        found = vc(row["shape"], features=int(row["features"])).vc_dimension
        require(found == int(row["vc_dimension"]), f"the reference {row}")
    began = time.process_time()
    exact = {
        (shape, features): vc(shape_text(shape), features=features).vc_dimension
        for shape, features in product(shapes_up_to(4), range(1, 5))
    }
    seconds = time.process_time() - began
    require(all(exact.values()), "every shape with 4 features")
    classes = defaultdict(set)
    for shape in shapes_up_to(4):
        classes[unordered(shape)].add(exact[shape, 4])
    readings, coefficients, cases = regressions(exact)
    return f"""\
## Calculating the VC-dimension of decision trees

Aslan, Yıldız and Alpaydın. All {len(known)} reference values, found by listing every
truth table, are matched. All {len(shapes_up_to(4))} shapes up to depth 4 are solved exactly, for
1 to 4 features, in {seconds:.0f} s of one core.
The slides report two days on four cores for the full tree alone.

They take isomorphic trees to have one dimension. With a fixed true branch, as here, that fails for
{sum(len(values) > 1 for values in classes.values())} of the {len(classes)} classes at 4 features.

With 5 features, one shape of each class, and 5 s for each:

{five_features()}

### The regression

V = a + b (V_left + V_right) + c log d + e log M, where M counts internal nodes. The slides give
neither the logarithm's base nor a leaf's V. This is R² of their coefficients on our {cases} exact
values under each reading, and exactree uses the best:

{readings}

{coefficients}

Their 154 cases are not listed, so ours are not the same ones: we take each shape up to isomorphism,
with each d from its depth to 4. Both fits see only d ≤ 4, and the estimate for a large d is an
extrapolation. The estimates for 3, 4 and 5 values use the published coefficients.
"""
