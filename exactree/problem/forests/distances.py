"""How far each atom of the grid is from one row.

A number's change is the difference over its scale. A change of category counts 1, over its scale
if that is given by name, and so does a boolean's. A change to or from missing counts 1.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from exactree.formats.domain_file import named_feature
from exactree.model.errors import InputError
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.explain import ExplainOptions
from exactree.problem.forests.narrowing import Narrowing
from exactree.problem.forests.query import Atoms

# Costs are whole numbers of a unit that is 2 ** -COST_BITS of a known point's distance.
COST_BITS = 40
_FARTHEST = 1e300


class Distances:
    def __init__(
        self, cells: Cells, row: Sequence[float], narrowing: Narrowing, options: ExplainOptions
    ) -> None:
        self._cells, self._norm = cells, options.norm
        self.anchor: Atoms = cells.atoms_of(cells.columns([row]), 1)[0].tolist()
        self.scale = _scales(cells, narrowing, options)
        self._codes: list[NDArray[np.float64]] = []  # of the nearest value in each atom
        self.changes: list[NDArray[np.float64]] = []
        for at, axis in enumerate(cells.grid):
            codes, scale = np.clip(row[at], *cells.ends[at]), self.scale[axis.feature.name]
            with np.errstate(over="ignore"):
                change = (
                    np.abs(codes - row[at]) if axis.ordered else np.sign(np.abs(codes - row[at]))
                )
                change = np.minimum(np.where(np.isnan(change), 1, change / scale), _FARTHEST)
            change = np.ones_like(change) if self._norm == "l0" else change
            change[self.anchor[at]] = 0
            self._codes.append(codes)
            self.changes.append(change)

    def of(self, point: Atoms) -> float:
        changes = [float(change[atom]) for change, atom in zip(self.changes, point, strict=True)]
        return max(changes, default=0.0) if self._norm == "linf" else math.fsum(changes)

    def codes(self, point: Atoms) -> list[float]:
        """The nearest values in these atoms. Where the row has a gap, all are as near."""
        return [
            self._cells.plain_code(at, atom) if math.isnan(code := self._codes[at][atom]) else code
            for at, atom in enumerate(point)
        ]

    def no_farther(self, within: Sequence[int], radius: float) -> list[int]:
        """The atoms whose own change is at most `radius`."""
        masks = (np.packbits(change <= radius, bitorder="little") for change in self.changes)
        near = (int.from_bytes(mask.tobytes(), "little") for mask in masks)
        return [atoms & others for atoms, others in zip(within, near, strict=True)]

    def costs(self, known: float) -> tuple[list[NDArray[np.int64]], float]:
        """Rounded down, and capped just above a known distance; and their unit."""
        unit = 1.0 if self._norm == "l0" else max(math.ldexp(known, -COST_BITS), math.ulp(0))
        return [(np.minimum(c, 2 * known) / unit).astype(np.int64) for c in self.changes], unit


def _scales(cells: Cells, narrowing: Narrowing, options: ExplainOptions) -> dict[str, float]:
    given, domain = options.scale, cells.domain
    if isinstance(given, list):
        if len(given) != len(domain.features):
            counts = f"{len(given)} numbers, and the model has {len(domain.features)} features"
            raise InputError(f"it has {counts}", "scale")
        given = dict(zip(domain.by_name, given, strict=True))
    scales = {}
    for axis in cells.grid:
        spread = 1.0
        if axis.feature.is_numeric:
            has_rows = narrowing.rows is not None and axis.feature.name in narrowing.rows.columns
            ends = axis.feature.span if has_rows else axis.thresholds.tolist()
            ends = [end for end in ends if abs(end) < 1e30] or [0]  # others stand for infinity
            spread = given if isinstance(given, int | float) else ends[-1] - ends[0]
        scales[axis.feature.name] = float(spread or 1)
    for name, scale in given.items() if isinstance(given, dict) else ():
        scales[named_feature(name, domain, "scale").name] = float(scale)
    return scales
