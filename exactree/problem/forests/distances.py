"""How far each atom of the grid is from one row.

A number's change is the difference over its scale. A change of category counts 1, over its scale
if that is given by name, and so does a boolean's. Filling in a gap counts 1.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from exactree.formats.domain_file import named_feature
from exactree.model.errors import InputError
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.explain import ExplainOptions, Scales
from exactree.problem.forests.narrowing import Narrowing
from exactree.problem.forests.query import Atoms
from exactree.problem.ladders import Decimals, Ladder

# Costs are whole numbers of a unit that is 2 ** -COST_BITS of a known point's distance.
COST_BITS = 40
_FARTHEST = 1e300
_SHOWN_DIGITS, _MOST_DIGITS = 6, 16


class Distances:
    def __init__(
        self, cells: Cells, row: Sequence[float], narrowing: Narrowing, options: ExplainOptions
    ) -> None:
        self._cells, self._norm = cells, options.norm
        self.anchor: Atoms = cells.atoms_of(cells.columns([row]), 1)[0].tolist()
        self._seen = {} if narrowing.rows is None else narrowing.rows.columns
        spans = {name: cells.domain.by_name[name].span for name in self._seen}
        self.scale = scales_of(cells, options.scale, spans)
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

    def rounded_codes(self, point: Atoms) -> list[float]:
        """As `codes`, with each new real number rounded away from the row, within its atom.

        It gets the decimals that the data has, or else six digits, and more if the atom is narrow.
        """
        codes = self.codes(point)
        for at, (axis, atom) in enumerate(zip(self._cells.grid, point, strict=True)):
            if axis.feature.type != "real" or atom == self.anchor[at]:
                continue
            low, high = (float(end[atom]) for end in self._cells.ends[at])
            size = max(abs(codes[at]), self.scale[axis.feature.name])
            whole_digits = math.floor(math.log10(size)) + 1
            fewest = _SHOWN_DIGITS - whole_digits
            if (seen := self._seen.get(axis.feature.name)) is not None:
                fewest = min(fewest, Decimals.of(seen[~np.isnan(seen)]).places)
            for decimals in range(max(fewest, 0), _MOST_DIGITS - whole_digits):
                rungs = Ladder(0, 1, decimals).around(np.array([codes[at]]))
                if len(inside := rungs[(low <= rungs) & (rungs <= high)]):
                    codes[at] = float(inside[np.abs(inside - codes[at]).argmin()])
                    break
        return codes

    def no_farther(self, within: Sequence[int], radius: float) -> list[int]:
        """The atoms whose own change is at most `radius`."""
        masks = (np.packbits(change <= radius, bitorder="little") for change in self.changes)
        near = (int.from_bytes(mask.tobytes(), "little") for mask in masks)
        return [atoms & others for atoms, others in zip(within, near, strict=True)]

    def costs(self, known: float) -> tuple[list[NDArray[np.int64]], float]:
        """Rounded down, and capped just above a known distance; and their unit."""
        unit = 1.0 if self._norm == "l0" else max(math.ldexp(known, -COST_BITS), math.ulp(0))
        return [(np.minimum(c, 2 * known) / unit).astype(np.int64) for c in self.changes], unit


def scales_of(
    cells: Cells, given: Scales, spans: Mapping[str, tuple[float, float]]
) -> dict[str, float]:
    """A number with no scale given gets the width of its span, or else of its thresholds."""
    domain = cells.domain
    if isinstance(given, list):
        if len(given) != len(domain.features):
            counts = f"{len(given)} numbers, and the model has {len(domain.features)} features"
            raise InputError(f"it has {counts}", "scale")
        given = dict(zip(domain.by_name, given, strict=True))
    scales = {}
    for axis in cells.grid:
        spread = 1.0
        if axis.feature.is_numeric:
            ends = spans.get(axis.feature.name) or axis.thresholds.tolist()
            ends = [end for end in ends if abs(end) < 1e30] or [0]  # others stand for infinity
            spread = given if isinstance(given, int | float) else ends[-1] - ends[0]
        scales[axis.feature.name] = float(spread or 1)
    for name, scale in given.items() if isinstance(given, dict) else ():
        scales[named_feature(name, domain, "scale").name] = float(scale)
    return scales
